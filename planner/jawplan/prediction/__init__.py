"""The face after surgery."""

LIVE_ENGINES = ("network", "mechanics")
ENGINES = (*LIVE_ENGINES, "paper")
DISCLAIMER = (
    "The prediction has not been compared with real surgical outcomes, and jawplan is not a certified medical device."
)
