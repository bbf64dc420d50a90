"""The face after surgery."""

from typing import Literal, get_args

EngineName = Literal["network", "mechanics", "paper"]
ENGINES: tuple[EngineName, ...] = get_args(EngineName)
LIVE_ENGINES: tuple[EngineName, ...] = ("network", "mechanics")
DISCLAIMER = (
    "The prediction has not been compared with real surgical outcomes, and jawplan is not a certified medical device."
)
