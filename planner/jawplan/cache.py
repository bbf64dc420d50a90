"""Derived values that live only as long as what they were derived from, so that a closed patient leaves none behind."""

import hashlib
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from threading import RLock
from typing import Any


class Cache:
    """Of each kind of value, the few most recently used. Any thread may use it."""

    def __init__(self) -> None:
        self._kinds: dict[str, OrderedDict[Hashable, Any]] = defaultdict(OrderedDict)
        self._lock = RLock()

    def get[Value](self, kind: str, key: Hashable, make: Callable[[], Value], keep: int = 4) -> Value:
        with self._lock:
            values = self._kinds[kind]
            if key in values:
                values.move_to_end(key)
                return values[key]
        made = make()
        with self._lock:
            # If two threads made it at once, both get the first one's.
            value = values.setdefault(key, made)
            while len(values) > keep:
                values.popitem(last=False)
            return value

    def clear(self) -> None:
        with self._lock:
            self._kinds.clear()

    def __reduce__(self) -> tuple[type, tuple]:
        return Cache, ()


def digest(*parts: Any) -> str:
    """A name for the content of some strings and contiguous arrays, the same in every run."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part.encode() + b"\0" if isinstance(part, str) else part)
    return hashed.hexdigest()
