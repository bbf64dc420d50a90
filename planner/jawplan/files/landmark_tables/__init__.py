"""The parts of `files.landmarks`."""
