"""Sorts a source's slices into volumes, the best for planning first."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jawplan.files.dicom.headers import ORIGINAL_SERIES, DamagedFile, Slice, read_slices
from jawplan.files.dicom.sources import Source
from jawplan.files.refusals import Unusable
from jawplan.files.voxel_grid import Stack
from jawplan.geometry.transforms import unit
from jawplan.progress import Progress

FEWEST_SLICES = 4
SAME_PLACE_MM = 0.01
SAME_GEOMETRY = 1e-3
"""Slices of one volume differ by less in direction cosines and relative pixel spacing."""
WHOLE_HEAD_MM = 180.0


@dataclass(frozen=True, eq=False)
class Volume:
    """Parallel slices of one series of one patient, one in each place, in order along their normal."""

    slices: list[Slice]
    doubled: int
    files: frozenset[str]
    """Includes those of the doubled slices."""

    @cached_property
    def stack(self) -> Stack:
        first = self.slices[0]
        return Stack(_axes(first), first.pixel, first.size, np.array([each.position for each in self.slices]))

    @cached_property
    def key(self) -> str:
        first = self.slices[0]
        identity = (first.patient, first.series, first.size, first.pixel, first.orientation.tolist())
        return hashlib.sha256(repr(identity).encode()).hexdigest()[:12]

    @property
    def spacing(self) -> tuple[float, float, float]:
        return (*self.stack.pixel, float(np.median(np.diff(self.stack.depths))))

    @property
    def merit(self) -> tuple:
        """Planning needs the whole head first, then slices of a millimetre, then the scanner's own and finest data."""
        extent = min(*np.multiply(self.stack.size, self.stack.pixel), self.stack.depths[-1], WHOLE_HEAD_MM)
        coverage = round(5 * np.log(extent / max(*self.spacing, 1.0) ** 0.5 / WHOLE_HEAD_MM))
        return coverage, self.slices[0].is_original, -round(float(np.prod(self.spacing)), 4), len(self.slices)


@dataclass(frozen=True)
class Survey:
    volumes: list[Volume]
    """Never empty; the best comes first."""
    set_aside: int
    """Images that belong to no volume."""
    damaged: dict[str, str | None]
    """The series of each damaged file, where that much could be read."""

    @property
    def patients(self) -> list[str]:
        return list(dict.fromkeys(volume.slices[0].patient for volume in self.volumes))


def survey(source: Source, progress: Progress) -> Survey:
    slices: list[Slice] = []
    refused: dict[str, Unusable] = {}
    damaged: dict[str, str | None] = {}
    for index, (name, open_file) in enumerate(source.files.items()):
        progress(index / len(source.files), "Looking through the files")
        try:
            with open_file() as file:
                slices += read_slices(name, file)
        except Unusable as refusal:
            refused[name] = refusal
        except Exception as error:
            damaged[name] = error.series if isinstance(error, DamagedFile) else None
    volumes = [_volume(group) for group in _parallel_groups(_with_lone_slices_joined(slices))]
    volumes = [volume for volume in volumes if len(volume.slices) >= FEWEST_SLICES]
    volumes.sort(key=lambda volume: (source.chosen in volume.files, volume.merit), reverse=True)
    if source.chosen in refused:
        raise refused[source.chosen]
    if source.chosen in damaged:
        raise Unusable("is a damaged DICOM file")
    if source.chosen and volumes and source.chosen not in volumes[0].files:
        raise Unusable("is not a slice of a CT or CBCT series", "open the whole folder that it is in")
    if not volumes:
        raise _why_nothing(len(slices), refused, len(damaged))
    unused = len(slices) - sum(len(volume.slices) + volume.doubled for volume in volumes)
    return Survey(volumes, unused + len(refused), damaged)


def _why_nothing(slices: int, refused: dict[str, Unusable], damaged: int) -> Unusable:
    if damaged > max(slices, len(refused)):
        return Unusable("holds damaged DICOM files and no whole scan")
    if len(refused) > slices:
        return Unusable(*Counter((error.cause, error.remedy) for error in refused.values()).most_common(1)[0][0])
    if slices:
        return Unusable("holds only single images, not a stack of slices", f"{ORIGINAL_SERIES}, with all its files")
    return Unusable(
        "holds no DICOM images", "open the folder with the scan's slices, or a NIfTI, NRRD or MHA file itself"
    )


def _with_lone_slices_joined(slices: list[Slice]) -> list[Slice]:
    """Some anonymisers give every file a series of its own. The series' number then tells which belong together."""
    sizes = Counter(each.series for each in slices)
    return [
        replace(each, series=f"number {each.series_number}")
        if sizes[each.series] == 1 and each.series_number is not None
        else each
        for each in slices
    ]


def _parallel_groups(slices: list[Slice]) -> list[list[Slice]]:
    by_series: dict[tuple, list[list[Slice]]] = defaultdict(list)
    for each in slices:
        groups = by_series[each.patient, each.series, each.size]
        group = next((group for group in groups if _same_geometry(group[0], each)), None)
        if group is None:
            groups.append([each])
        else:
            group.append(each)
    return [group for groups in by_series.values() for group in groups]


def _same_geometry(one: Slice, other: Slice) -> bool:
    stretch = max(abs(a / b - 1) for a, b in zip(one.pixel, other.pixel, strict=True))
    return stretch < SAME_GEOMETRY and np.abs(one.orientation - other.orientation).max() < SAME_GEOMETRY


def _axes(of: Slice) -> np.ndarray:
    along, normal = unit(of.orientation[0]), unit(np.cross(*of.orientation))
    return np.stack([along, np.cross(normal, along), normal], axis=1)


def _volume(group: list[Slice]) -> Volume:
    normal = _axes(group[0])[:, 2]
    places: list[list[Slice]] = []
    for each in sorted(group, key=lambda each: float(each.position @ normal)):
        if places and (each.position - places[-1][0].position) @ normal < SAME_PLACE_MM:
            places[-1].append(each)
        else:
            places.append([each])
    kept = [min(place, key=lambda each: (each.acquired, each.frame)) for place in places]
    return Volume(kept, len(group) - len(kept), frozenset(each.file for each in group))
