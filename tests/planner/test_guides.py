import numpy as np
import pytest
from manifold3d import Manifold

import jawplan
from jawplan.errors import JawplanError, OutOfDateError
from jawplan.files.mesh import read_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.solids import to_solid
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.reports.export import export_guides


@pytest.fixture(scope="module", params=["demo", "label_map"])
def guided(request):
    case = request.getfixturevalue(request.param)
    plan = case.plan.cut("lefort1", "bsso", "chin").move("jaws", forward=2, up=1).move("chin", forward=4, left=1)
    return case.with_plan(plan), {guide.name: guide for guide in jawplan.make_guides(plan)}


def bore_through(guide, near, axis):
    """A point on the middle of the bore that passes `near`, from the mesh alone."""
    across = np.linalg.svd(axis[None])[2][1:]
    ways = np.c_[np.cos(angles := np.arange(12) * np.pi / 6), np.sin(angles)] @ across
    start = near + 1.3 * axis
    lengths = SurfaceQueries(guide).ray_lengths(np.tile(start, (12, 1)), ways)
    assert lengths.max() < 1
    return start + 2 * np.mean(lengths[:, None] * ways, axis=0)


@pytest.mark.parametrize(("site", "bone"), [("lefort1", "cranium"), ("chin", "mandible")])
def test_guides_seat_come_off_and_share_their_holes(guided, site, bone):
    case, guides = guided
    plan, cutting, positioning = case.plan, guides[f"{site}_cutting"], guides[f"{site}_positioning"]
    planned = Surface.joined(piece for name, piece in plan.planned_pieces().items() if plan.bone_of(name) == bone)
    for guide, under in ((cutting, getattr(plan.anatomy, bone)), (positioning, planned)):
        assert guide.is_closed and guide.face_components.max() == 0 and plan.code in guide.label
        assert np.mean(SurfaceQueries(under).distance(guide.vertices) < 0.3) > 0.1
        low, high = guide.vertices.min(axis=0) - 10, guide.vertices.max(axis=0) + 10
        solid, near = to_solid(guide), to_solid(under) ^ Manifold.cube(high - low).translate(low)
        assert max((solid.translate(way * guide.path) ^ near).volume() for way in (0, 0.5, 2, 8)) < 0.05
        across = np.linalg.svd(guide.path[None])[2][1:]
        assert min((solid.translate(slide) ^ near).volume() for slide in (*across, *-across)) > 1
    assert len(cutting.holes) >= 4 and len({hole.segment for hole in cutting.holes}) == 2
    for hole in cutting.holes:
        matrix = plan.matrices[hole.segment]
        drilled = transform_points(matrix, bore_through(cutting, hole.point, hole.axis))
        held = bore_through(positioning, transform_points(matrix, hole.point), matrix[:3, :3] @ hole.axis)
        assert np.linalg.norm(drilled - held) < 0.1
        drill = hole.point - np.outer(np.linspace(0, 4, 9), hole.axis)
        assert all(
            SurfaceQueries(harm).height(drill).min() > 1.5 for harm in (plan.anatomy.whole_teeth, plan.anatomy.nerves)
        )


def test_the_slot_lets_a_saw_reach_the_cut(guided):
    case, guides = guided
    blade, solid = (
        next(cut for cut in case.plan.cuts if cut.segment == "chin").blades[0],
        to_solid(guides["chin_cutting"]),
    )
    level = solid.transform(np.c_[blade.axes.T, -blade.axes.T @ blade.origin])
    assert level.slice(0).area() < 0.4 * min(level.slice(height).area() for height in (-1.5, 1.5))


def test_the_model_is_one_solid_and_guides_are_gated_as_splints_are(guided, tmp_path):
    case, guides = guided
    assert guides["model"].is_closed and guides["model"].face_components.max() == 0
    marks = case.plan.planned_landmarks()
    assert SurfaceQueries(guides["model"]).distance(np.array([marks["A"], marks["Pog"], marks["Go_L"]])).max() < 1
    export_guides(case, [guides["chin_cutting"]], tmp_path)
    assert read_mesh(tmp_path / "guide_chin_cutting.stl").volume == pytest.approx(guides["chin_cutting"].volume, 1e-3)
    with pytest.raises(OutOfDateError):
        export_guides(case.with_plan(case.plan.move("chin", forward=3)), list(guides.values()), tmp_path)
    with pytest.raises(JawplanError, match="too_far_chin"):
        jawplan.make_guides(case.plan.move("chin", forward=17))
