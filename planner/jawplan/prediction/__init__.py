"""The face after surgery."""

ENGINES = ("network", "mechanics")
