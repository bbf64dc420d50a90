from dataclasses import replace

import numpy as np
import pytest

import jawplan
from jawplan.dental.arches import planned_teeth, read_arch
from jawplan.dental.bite import hinge
from jawplan.dental.splints import shaped_splint
from jawplan.errors import PlanError
from jawplan.files.mesh import read_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import scatter
from jawplan.geometry.solids import closed, to_solid
from jawplan.geometry.transforms import transform_points, unit
from jawplan.head.teeth import occlusal_frame
from jawplan.osteotomy.splint_settings import SplintSettings
from jawplan.reports.export import export_splints
from jawplan.research.dental_scans import planted


def assert_seats(splint, upper, lower):
    """`upper` and `lower` are closed solids that hold the teeth, where the stage has them."""
    settings, solid = splint.settings, to_solid(splint)
    assert splint.is_closed and splint.face_components.max() == 0
    samples = scatter(splint, 0.25)
    points, queries = np.r_[splint.vertices, samples.points], SurfaceQueries(splint)
    for jaw, way in ((upper, 1), (lower, -1)):
        teeth = SurfaceQueries(jaw)
        assert teeth.distance(points).min() == pytest.approx(settings.clearance, abs=0.05)
        assert (solid ^ to_solid(jaw)).is_empty()
        # All along the path of insertion, no part of the splint has a tooth behind it.
        assert np.isinf(teeth.ray_lengths(points, -way * splint.insertion)).all()
        crowns = scatter(jaw, 0.4)
        facing = crowns[crowns.normals @ splint.insertion * way < -0.5]
        # Where a tooth leaves the splint, the gap opens out; elsewhere there is material just beyond it.
        covered = queries.height(facing.points + (settings.clearance + 0.3) * facing.normals) < -0.27
        gaps = queries.distance(facing.points[covered])
        assert len(gaps) > 1000 and np.percentile(np.abs(gaps - settings.clearance), 99) < 0.05
    if not splint.opening:
        return
    assert solid.genus() == settings.wire_holes
    floors = samples[SurfaceQueries(upper).distance(samples.points) < settings.clearance + 0.05]
    assert SurfaceQueries(lower).distance(floors.points).min() > settings.thickness + settings.clearance - 0.1


def test_the_intermediate_splint_seats_on_the_moved_and_the_unmoved_jaw(demo, tmp_path):
    plan, settings = demo.plan, SplintSettings(thickness=1.5, depth=2.5, clearance=0.2, wire_holes=4)
    splint = jawplan.make_splint(plan, "mandible_first", settings)
    assert splint.opening > 1
    lower = plan.pieces["mandible"].transformed(hinge(plan.anatomy, splint.opening) @ plan.matrices["mandible"])
    assert_seats(splint, plan.pieces["maxilla"], lower)
    export_splints(demo, [replace(splint, stage="maxilla_first")], tmp_path)
    export_splints(demo, [splint], tmp_path)
    assert read_mesh(tmp_path / "splint_mandible_first.stl").is_closed and not list(tmp_path.glob("*maxilla_first*"))


def test_the_final_splint_holds_real_teeth_in_the_planned_bite_and_is_holed_where_they_touch(real_teeth):
    plan = real_teeth.plan.move("jaws", forward=3)
    splint = jawplan.make_splint(plan)
    upper, lower = (planned_teeth(plan, jaw) for jaw in ("upper", "lower"))
    np.testing.assert_allclose(splint.upper.vertices, upper.vertices, atol=1e-6)
    np.testing.assert_allclose(splint.lower.vertices, lower.vertices, atol=1e-6)
    assert splint.opening_mm == 0 and to_solid(splint).genus() > splint.settings.wire_holes
    for teeth in (upper, lower):
        assert SurfaceQueries(teeth).distance(splint.vertices).min() == pytest.approx(0.1, abs=0.03)


def test_a_thick_final_splint_seats_on_real_casts_and_reports_its_opening(demo, real_data):
    casts = {jaw: read_arch(real_data / "artisynth" / f"{jaw}-cast.obj") for jaw in ("upper", "lower")}
    case = demo.with_anatomy(planted(demo.anatomy, casts))
    plan = case.plan.cut("bsso").with_splint_settings(SplintSettings(hinged_final=True))
    splint = jawplan.make_splint(plan)
    upper, lower = (closed(case.anatomy.arches[jaw].surface) for jaw in ("upper", "lower"))
    opened, incisor = hinge(plan.anatomy, splint.opening), plan.anatomy.landmarks["L1"]
    assert_seats(splint, upper, lower.transformed(opened))
    assert 1 < splint.opening_mm == pytest.approx(np.linalg.norm(transform_points(opened, incisor) - incisor))


def test_a_maxilla_in_pieces_gets_a_strap_clear_of_the_palate_and_the_label_is_raised(demo):
    plan = demo.plan.with_operation("lefort1_two_piece")
    splint, marks = shaped_splint(plan, "final", plan.splint_settings), plan.planned_landmarks()
    below_palate = ((marks["U6_L"] + marks["U6_R"]) / 2 - 20 * splint.insertion)[None]
    assert np.isfinite(SurfaceQueries(splint).ray_lengths(below_palate, splint.insertion)).all()
    assert (to_solid(splint) ^ to_solid(plan.planned_pieces()["maxilla_left"])).is_empty()
    assert splint.face_components.max() == 0 and splint.label == f"{plan.code} FINAL"
    # A plain wall is upright, so a level facet halfway up it is the top of a letter.
    frame, forwards = occlusal_frame(marks, "upper"), splint.face_centres @ splint.front
    level = unit(splint.face_vectors) @ splint.insertion > 0.9
    centres = splint.face_centres[level & (forwards > forwards.max() - 12)]
    under_wall = SurfaceQueries(splint).ray_lengths(centres + 0.3 * splint.insertion, -splint.front) < 0.7
    outermost = np.isinf(SurfaceQueries(splint).ray_lengths(centres + 0.3 * splint.insertion, splint.front))
    across = centres[under_wall & outermost] @ frame[:3, 0]
    assert len(across) > 200 and 15 < np.ptp(across) < 60


def test_ct_teeth_and_impossible_settings_are_refused_with_the_reason(demo):
    with pytest.raises(PlanError, match="CT shows teeth too coarsely.*load a scan of the upper and the lower"):
        jawplan.make_splint(demo.with_anatomy(replace(demo.anatomy, arches={})).plan)
    with pytest.raises(PlanError, match="Only surgery on both jaws"):
        jawplan.make_splint(demo.plan.cut("bsso"), "maxilla_first")
    with pytest.raises(PlanError, match="clearance can't be -0.1"):
        SplintSettings(clearance=-0.1)
