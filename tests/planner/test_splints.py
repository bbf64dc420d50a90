from dataclasses import replace

import numpy as np
import pytest

import jawplan
from jawplan.dental.arches import planned_teeth
from jawplan.dental.bite import hinge, proposed_bite
from jawplan.dental.splints import SplintSettings
from jawplan.errors import PlanError
from jawplan.files.mesh import read_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import scatter
from jawplan.geometry.solids import closed, to_solid
from jawplan.reports.export import export_splints


def assert_seats(splint, upper, lower):
    """`upper` and `lower` are closed solids that hold the teeth, where the stage has them."""
    settings, solid = splint.settings, to_solid(splint)
    assert splint.is_closed and splint.face_components.max() == 0 and solid.genus() == settings.wire_holes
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


def test_real_casts_are_registered_set_in_a_bite_and_splinted(artisynth, real_data):
    case = artisynth
    for jaw in ("upper", "lower"):
        case = jawplan.with_arch(case, real_data / "artisynth" / f"{jaw}-cast.obj", jaw)
    plan = proposed_bite(case.plan.cut("lefort1", "bsso").move("maxilla", forward=3))
    splint = jawplan.make_splint(plan)
    upper, lower = (closed(case.anatomy.arches[jaw].surface) for jaw in ("upper", "lower"))
    opened = hinge(plan.anatomy, splint.opening) @ plan.matrices["mandible"]
    assert_seats(splint, upper.transformed(plan.matrices["maxilla"]), lower.transformed(opened))
    np.testing.assert_allclose(splint.upper.vertices, planned_teeth(plan, "upper").vertices, atol=1e-6)


def test_ct_teeth_and_impossible_settings_are_refused_with_the_reason(demo):
    with pytest.raises(PlanError, match="CT shows teeth too coarsely.*load a scan of the upper and the lower"):
        jawplan.make_splint(demo.with_anatomy(replace(demo.anatomy, arches={})).plan)
    with pytest.raises(PlanError, match="Only surgery on both jaws"):
        jawplan.make_splint(demo.plan.cut("bsso"), "maxilla_first")
    with pytest.raises(PlanError, match="clearance can't be -0.1"):
        SplintSettings(clearance=-0.1)
