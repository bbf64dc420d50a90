"""Measuring how well jawplan does. Every figure in the docs comes from here."""
