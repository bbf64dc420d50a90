"""The teeth: scans of the arches, the bite, and splints."""
