from dataclasses import replace

import numpy as np
import pytest

import jawplan
from jawplan.errors import FileError, PlanError
from jawplan.files.mesh import write_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.solids import to_solid
from jawplan.geometry.surface import Surface
from jawplan.osteotomy.plan import Plan
from tests.shapes import head_moves, random_pose


def heights_over_bone(plan):
    (implant,) = plan.planned_implants().values()
    bone = Surface.joined(plan.planned_pieces().values())
    assert implant.is_closed and (to_solid(implant) ^ to_solid(bone)).volume() < 0.01 * implant.volume
    return SurfaceQueries(bone).distance(implant.vertices)


@pytest.fixture(scope="module")
def padded(demo):
    return jawplan.with_implant(demo.with_plan(demo.plan.cut("bsso")), site="chin", thickness=5)


def test_a_pad_sits_on_the_bone_rides_on_it_and_brings_the_skin_out(padded, predictor, tmp_path):
    heights = heights_over_bone(padded.plan)
    assert heights.min() < 0.05 and heights.max() == pytest.approx(5, abs=0.4)
    assert 2 < -head_moves(padded.plan, predictor.predict(padded.plan))["Pog'"][1] < 5.5
    (before,), (after,) = (p.planned_implants().values() for p in (padded.plan, padded.plan.move("mandible", left=3)))
    np.testing.assert_allclose(after.vertices - before.vertices - 3 * padded.anatomy.head_frame[:3, 0], 0, atol=1e-9)
    padded.save(tmp_path / "padded.jawplan")
    assert jawplan.load(tmp_path / "padded.jawplan").plan.code == padded.plan.code


def test_a_mesh_is_seated_where_it_lies_or_brought_to_its_site_from_any_pose(demo, padded, tmp_path):
    bare, (pad,) = demo.with_plan(demo.plan.cut()), padded.plan.planned_implants().values()
    write_mesh(there := tmp_path / "there.stl", pad)
    write_mesh(elsewhere := tmp_path / "elsewhere.stl", pad.transformed(random_pose(1)))
    for case, within in ((jawplan.with_implant(bare, there), 0.1), (jawplan.with_implant(bare, elsewhere, "chin"), 3)):
        (seated,) = case.plan.planned_implants().values()
        assert heights_over_bone(case.plan).min() < 0.05
        assert np.percentile(SurfaceQueries(pad).distance(seated.vertices), 95) < within
    with pytest.raises(FileError, match="name its site"):
        jawplan.with_implant(bare, elsewhere)


def test_the_mirror_image_of_the_good_side_fills_a_sunken_cheek(demo):
    anatomy = demo.anatomy
    left, back, up = anatomy.head_frame[:3, :3].T
    vertices, cheek = anatomy.cranium.vertices, anatomy.landmarks["Or_L"] + 14 * left - 13 * up
    dent = 5 * np.exp(-np.sum((vertices - cheek) ** 2, axis=1) / 14**2)[:, None] * (0.75 * back - 0.65 * left)
    sunken = jawplan.Case((Plan(replace(anatomy, cranium=anatomy.cranium.with_vertices(vertices + dent))),))
    plan = jawplan.with_implant(sunken, site="cheek_left").plan
    assert 3 < heights_over_bone(plan).max() < 6.5
    mirrored = anatomy.cranium.transformed(
        anatomy.head_frame @ np.diag([-1, 1, 1, 1]) @ np.linalg.inv(anatomy.head_frame)
    )
    assert np.percentile(SurfaceQueries(mirrored).height(plan.implants[0].surface.vertices), 99) < 1
    with pytest.raises(PlanError, match="lacks under 1 mm"):
        jawplan.with_implant(sunken, site="cheek_right")
