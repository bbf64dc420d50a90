"""Keeping bone under the skin and the lips in order."""
