"""3D Slicer's point lists: .mrk.json and the older .fcsv."""

import csv
import io
import json
import re
from collections.abc import Mapping

import numpy as np

from jawplan.files.refusals import Unusable

SCHEMA = (
    "https://raw.githubusercontent.com/Slicer/Slicer/main/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.0.json#"
)
"""Slicer reads the version from this name. Nothing fetches it."""
FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
FCSV_PLACED = "2"
LPS_SIGNS = {"LPS": (1, 1, 1), "RAS": (-1, -1, 1)}
MM_PER_UNIT = {"mm": 1.0, "um": 0.001}

Points = list[tuple[str, np.ndarray]]
"""Each label as typed, and its position in LPS millimetres."""


def parse_json(text: str) -> Points:
    points = []
    for markup in json.loads(text)["markups"]:
        unit = markup.get("coordinateUnits", "mm")
        scale = (
            _lps_signs(markup.get("coordinateSystem", "LPS")) * MM_PER_UNIT[unit if isinstance(unit, str) else unit[0]]
        )
        for point in markup.get("controlPoints", ()):
            if point.get("positionStatus", "defined") in ("defined", "preview"):
                points.append((str(point.get("label", "")), np.array(point["position"], float).reshape(3) * scale))
    return points


def format_json(landmarks: Mapping[str, np.ndarray], descriptions: Mapping[str, str]) -> str:
    points = [
        {"label": name, "description": descriptions[name], "position": point.tolist(), "positionStatus": "defined"}
        for name, point in landmarks.items()
    ]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": points}
    return json.dumps({"@schema": SCHEMA, "markups": [markup]}, indent=2) + "\n"


def parse_fcsv(text: str) -> Points:
    settings = {name.lower(): value for name, value in re.findall(r"^#\s*(\w+)\s*=\s*(\S+)", text, re.MULTILINE)}
    # Older versions of Slicer number the systems, and the oldest know only RAS.
    system = settings.get("coordinatesystem", "RAS").rstrip(",")
    signs = _lps_signs({"0": "RAS", "1": "LPS"}.get(system, system))
    columns = settings.get("columns", FCSV_COLUMNS).rstrip(",").split(",")
    points = []
    for row in csv.reader(io.StringIO(text)):
        if not any(cell.strip() for cell in row) or row[0].startswith("#"):
            continue
        # Slicer 5 adds a point's status after the columns that it announces.
        status = row[len(columns)] if len(row) > len(columns) else ""
        if status in ("", FCSV_PLACED):
            position = np.array([row[columns.index(axis)] for axis in "xyz"], float)
            points.append((row[columns.index("label")], position * signs))
    return points


def format_fcsv(landmarks: Mapping[str, np.ndarray], descriptions: Mapping[str, str]) -> str:
    text = io.StringIO()
    text.write(f"# Markups fiducial file version = 4.13\n# CoordinateSystem = LPS\n# columns = {FCSV_COLUMNS}\n")
    csv.writer(text, lineterminator="\n").writerows(
        [number, *point.tolist(), 0, 0, 0, 1, 1, 1, 0, name, descriptions[name], ""]
        for number, (name, point) in enumerate(landmarks.items())
    )
    return text.getvalue()


def _lps_signs(system: str) -> np.ndarray:
    if system.upper() not in LPS_SIGNS:
        raise Unusable(f"is in the coordinate system {system}, not LPS or RAS", "save it again from 3D Slicer")
    return np.array(LPS_SIGNS[system.upper()])
