"""Printable guides for the saw, the drill and the planned position, and a model to bend plates on."""
