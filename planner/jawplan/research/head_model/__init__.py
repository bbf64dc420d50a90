"""Learning the head model from the public data."""
