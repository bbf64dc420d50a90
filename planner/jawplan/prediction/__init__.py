"""The face after surgery."""

ENGINES = ("network", "mechanics")
DISCLAIMER = (
    "The prediction has not been compared with real surgical outcomes, and jawplan is not a certified medical device."
)
