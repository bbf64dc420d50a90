"""One patient in more than one volume."""

import numpy as np
import pytest

import jawplan
from jawplan.errors import AnatomyError
from jawplan.geometry.surface import NO_SURFACE
from jawplan.geometry.transforms import affine
from jawplan.geometry.volume import Volume
from jawplan.preparation.labels import check_labels
from jawplan.preparation.stitching import stitched
from tests.shapes import write_scan


@pytest.fixture(scope="module")
def halves(demo, demo_scan):
    bite = round(demo_scan.indices_of(demo.anatomy.landmarks["U1"])[0])
    rest = [slice(0, size) for size in demo_scan.values.shape[1:]]
    return [demo_scan.cropped((part, *rest)) for part in (slice(bite - 3, None), slice(0, bite + 3))]


def shifted(volume, by):
    return Volume(volume.values, affine(np.eye(3), by) @ volume.mm_from_index)


def labels_of(demo, lattice):
    values = lattice.inside(demo.anatomy.cranium) + 2 * lattice.inside(demo.anatomy.mandible)
    return lattice.holding(np.where(lattice.inside(demo.anatomy.teeth), 4, values).astype(np.uint8))


def test_two_halves_and_a_label_map_give_one_case_with_its_face_and_its_roots(
    demo, demo_scan, from_scan, halves, tmp_path
):
    volumes = [labels_of(demo, demo_scan), *halves]
    found = jawplan.import_scan([write_scan(tmp_path / f"{n}.nrrd", each) for n, each in enumerate(volumes)]).anatomy
    assert "face" not in found.estimated and found.roots.volume == pytest.approx(demo.anatomy.teeth.volume, rel=0.3)
    assert found.mandible.volume == pytest.approx(from_scan.anatomy.mandible.volume, rel=0.03)


@pytest.mark.parametrize("by", [(0, 4, 0), (0, 0, -30), (900, 0, 0)])
def test_parts_that_do_not_line_up_are_refused(halves, by):
    with pytest.raises(AnatomyError, match="does not line up"):
        stitched([halves[0], shifted(halves[1], by)])


def test_labels_that_lie_beside_the_scans_teeth_are_refused(demo, from_scan):
    teeth = demo.anatomy.teeth
    check_labels(teeth, NO_SURFACE, NO_SURFACE, from_scan.scan)
    with pytest.raises(AnatomyError, match="has no labelled teeth"):
        check_labels(teeth.with_vertices(teeth.vertices + (0, 3, 0)), NO_SURFACE, NO_SURFACE, from_scan.scan)
