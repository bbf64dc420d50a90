"""Trained networks, read once for each device until their file changes."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from jawplan.files.refusals import reading
from jawplan_models.weights import load_weights, read_metadata


def loaded[Network: torch.nn.Module](
    path: Path, kind: str, new: Callable[[dict[str, str]], Network], device: torch.device
) -> Network:
    """`new` makes the empty network from the file's metadata."""
    with reading(path, kind):
        written = path.stat().st_mtime_ns
    return _kept(path, kind, new, device, written)


@lru_cache(maxsize=4)
def _kept(path: Path, kind: str, new: Callable[[dict[str, str]], Any], device: torch.device, _written: int) -> Any:
    with reading(path, kind):
        load_weights(network := new(read_metadata(path)), path)
    # Only now, so that a failing GPU is not taken for a damaged file.
    return network.to(device).eval()
