"""Named points: 3D Slicer's .mrk.json and .fcsv, and CSV."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jawplan.errors import FileError
from jawplan.files.atomic import replacing
from jawplan.files.landmark_tables import markups, spreadsheet
from jawplan.files.landmark_tables.names import standard_name
from jawplan.files.refusals import MAX_TABLE_BYTES, Unusable, reading
from jawplan.head.landmarks import NAMES


class _Format(NamedTuple):
    parse: Callable[[str], markups.Points]
    format: Callable[[Mapping[str, np.ndarray], Mapping[str, str]], str]
    encoding: str = "utf-8"


FORMATS = {
    ".json": _Format(markups.parse_json, markups.format_json),
    ".fcsv": _Format(markups.parse_fcsv, markups.format_fcsv),
    # Excel takes a file for UTF-8 only if it has the byte order mark.
    **dict.fromkeys((".csv", ".txt", ".tsv"), _Format(spreadsheet.parse_csv, spreadsheet.format_csv, "utf-8-sig")),
}
INCISORS = {"U1": ("UR1O", "UL1O"), "L1": ("LR1O", "LL1O")}
"""Dentists mark the edges of both central incisors, and ours lies between them."""


def read_landmarks(path: Path | str) -> dict[str, np.ndarray]:
    """Positions in LPS millimetres, under our names where a label is one of their synonyms, else as typed."""
    path = Path(path)
    with reading(path, "a table of landmarks"):
        parse = _format(path).parse
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise Unusable("is far too large for a table of landmarks", "check that it is the right file")
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise Unusable("is not UTF-8 text", 'save it again, from a spreadsheet as "CSV UTF-8"') from None
        return _by_name(parse(text))


def write_landmarks(
    path: Path | str, landmarks: Mapping[str, ArrayLike], provenance: Mapping[str, str] | None = None
) -> None:
    """Writes LPS millimetres in the format that the name's ending asks for, each described by its provenance."""
    kind = _format(Path(path))
    points = {name: np.asarray_chkfinite(point, float).reshape(3) for name, point in landmarks.items()}
    text = kind.format(points, {name: str((provenance or {}).get(name, "")) for name in points})
    with replacing(path) as temporary:
        temporary.write_text(text, encoding=kind.encoding, newline="")


def _format(path: Path) -> _Format:
    if path.suffix.lower() not in FORMATS:
        raise FileError(
            path, "is not named as a table of landmarks", "use a file that ends in .mrk.json, .fcsv or .csv"
        )
    return FORMATS[path.suffix.lower()]


def _by_name(points: markups.Points) -> dict[str, np.ndarray]:
    landmarks: dict[str, np.ndarray] = {}
    labels: dict[str, str] = {}
    for number, (label, position) in enumerate(points, start=1):
        name = standard_name(label.strip())
        if not name or (name in landmarks and name not in NAMES):
            name = f"{name or 'unnamed'} (point {number})"
        if not np.isfinite(position).all():
            raise Unusable(f"has a position for {label} that is not a number", "place it again")
        if name in landmarks and not np.allclose(landmarks[name], position, rtol=0, atol=1e-3):
            raise Unusable(
                f'puts {name} in two places, as "{labels[name]}" and "{label}"',
                "delete one, or tell them apart with _L and _R, or with a prime for the one on the skin",
            )
        landmarks[name], labels[name] = position, label
    if not landmarks:
        raise Unusable("holds no placed landmarks", "choose a file that does")
    for name, pair in INCISORS.items():
        if name not in landmarks and landmarks.keys() >= set(pair):
            landmarks[name] = np.mean([landmarks[tooth] for tooth in pair], axis=0)
    return landmarks
