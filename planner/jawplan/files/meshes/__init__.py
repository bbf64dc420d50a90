"""The parts of `files.mesh`. The formats are parsed here because VTK's readers return part of a damaged file."""
