"""The ways to turn a set of cuts into a response of the skin."""
