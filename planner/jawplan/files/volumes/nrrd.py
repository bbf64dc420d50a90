"""NRRD, through pynrrd, with 3D Slicer's layered segmentations."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from jawplan.files.refusals import Unusable, check_voxels
from jawplan.files.volumes.layout import Layout, detached, no_orientation, not_one_volume

LPS_SIGNS = {"lps": (1, 1, 1), "ras": (-1, -1, 1), "las": (1, -1, 1)}
MM_PER_UNIT = {
    **dict.fromkeys(("", "mm", "millimeter", "millimetre"), 1.0),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 10.0),
    **dict.fromkeys(("m", "meter", "metre"), 1000.0),
    **dict.fromkeys(("um", "micron", "micrometer", "micrometre"), 0.001),
}


def read_layout(path: Path) -> Layout:
    with path.open("rb") as file:
        # Given bytes, pynrrd drops the letters outside ASCII. It also splits a vector at a space.
        lines = (re.sub(r"\s*,\s*(?=[-+.\d])", ",", line.decode(errors="replace")) for line in iter(file.readline, b""))
        header = nrrd.read_header(lines)
        start = file.tell()
    words = header.get("space", "").lower().removesuffix("-time").split("-")
    space = "".join(word[0] for word in words) if len(words) == 3 else words[0]
    if space not in LPS_SIGNS or "space directions" not in header:
        raise no_orientation()
    # A list of layers or colours is an axis with no direction.
    directions, sizes = header["space directions"], header["sizes"]
    spatial = np.isfinite(directions).any(axis=1)
    is_layered = "Segment0_Layer" in header
    if spatial.sum() != 3 or (sizes[~spatial].prod() > 1 and not is_layered):
        raise not_one_volume()
    check_voxels(sizes)
    if name := header.get("data file", header.get("datafile")):
        header["data file"] = str(detached(path, name).absolute())
        header.pop("datafile", None)
    columns = np.r_[directions[spatial], [header.get("space origin", np.zeros(3))]]
    lps_from_index = (columns * LPS_SIGNS[space] * _mm_per_unit(header)).T
    return Layout(tuple(sizes[spatial].tolist()), lps_from_index, partial(_slices, path, start, header, spatial))


def _mm_per_unit(header: dict[str, Any]) -> list[float]:
    units = [unit.lower().removesuffix("s") for unit in header.get("space units", ["mm"])]
    if not MM_PER_UNIT.keys() >= set(units):
        raise Unusable("gives its lengths in an unknown unit", "save it in millimetres")
    return [MM_PER_UNIT[unit] for unit in units]


def _slices(path: Path, start: int, header: dict[str, Any], spatial: np.ndarray) -> Iterator[np.ndarray]:
    with path.open("rb") as file:
        file.seek(start)
        voxels = nrrd.read_data(header, file)
    layers = np.moveaxis(voxels, np.flatnonzero(spatial), (-1, -2, -3)).reshape(-1, *header["sizes"][spatial][::-1])
    return iter(layers[0] if len(layers) == 1 else _one_label_map(layers))


def _one_label_map(layers: np.ndarray) -> np.ndarray:
    """Each segment gets its own number. Where they overlap, as a canal does its jaw, the smaller one shows."""
    segments = []
    for index, layer in enumerate(layers):
        values, counts = np.unique(layer[layer > 0], return_counts=True)
        segments += [(count, index, value) for value, count in zip(values, counts, strict=True)]
    labels = np.zeros(layers.shape[1:], np.int16)
    for number, (_, index, value) in enumerate(sorted(segments, reverse=True), 1):
        labels[layers[index] == value] = number
    return labels
