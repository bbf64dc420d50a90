import numpy as np
import pytest

from jawplan.dental import bite
from jawplan.dental.arches import planned_teeth, teeth_by_segment
from jawplan.dental.contact_map import contact_map
from jawplan.errors import FileError, PlanError
from jawplan.files.mesh import MeshConvention, write_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.solids import to_solid
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head.movement import Movement
from jawplan.head.orientation import frame_turned_by
from jawplan.head.teeth import BONES
from jawplan.measuring.cephalometry import measure
from tests.shapes import random_pose


def bite_of(plan, upper="maxilla"):
    """Where the lower teeth are, seen from the upper ones."""
    return transform_points(
        np.linalg.inv(plan.matrices[upper]) @ plan.matrices["mandible"], plan.anatomy.arches["lower"].surface.vertices
    )


def overlap_mm3(plan):
    pieces = plan.planned_pieces()
    return (to_solid(pieces["maxilla"]) ^ to_solid(pieces["mandible"])).volume()


@pytest.fixture(scope="module")
def apart(demo):
    return demo.plan.move("mandible", forward=3, left=2, yaw=3)


def test_the_proposed_bite_is_normal_and_has_no_penetration(apart):
    plan = bite.proposed_bite(apart)
    values = measure({**plan.anatomy.landmarks, **plan.planned_landmarks()}, plan.anatomy.head_frame)
    assert 1.5 < values["Overjet"] < 4.5 and 0.5 < values["Overbite"] < 4
    assert abs(values["Upper midline"] - values["Lower midline"]) < 0.6
    assert overlap_mm3(plan) < 0.01 < 1 < overlap_mm3(plan.placed("jaws", np.eye(4)).move("mandible", forward=-3, up=7))
    contacts = contact_map(plan)
    assert contacts.in_words() == "The teeth touch without overlapping."
    green = np.argwhere(contacts.pictures["upper"][..., 1] > 2 * contacts.pictures["upper"][..., 0].astype(int))
    assert green[:, 1].min() < 90 and green[:, 1].max() > 150, "it rests on both sides"


def test_three_roughly_picked_pairs_give_the_bite(demo, apart):
    upper = np.array([demo.anatomy.landmarks[name] for name in ("U6_R", "U1", "U6_L")])
    lower = transform_points(np.linalg.inv(demo.plan.matrices["mandible"]) @ demo.plan.matrices["maxilla"], upper)
    plan = bite.bite_from_pairs(apart, upper, lower + np.random.default_rng(0).normal(0, 0.4, (3, 3)))
    assert np.linalg.norm(bite_of(plan) - bite_of(demo.plan), axis=1).mean() < 1 and overlap_mm3(plan) < 0.01
    assert plan.movement("maxilla") == apart.movement("maxilla")
    with pytest.raises(PlanError, match="left goes with left"):
        bite.bite_from_pairs(apart, upper, lower[::-1])


def test_a_scan_of_the_casts_sets_the_bite_and_the_pieces_of_the_maxilla(demo, tmp_path):
    cuts = demo.plan.cut("lefort1_two_piece", "bsso")
    wanted = cuts.move("maxilla_left", left=1.5).move("maxilla_right", left=-1.5).move("mandible", forward=-8, up=1)
    casts = Surface.joined(planned_teeth(wanted, jaw) for jaw in BONES)
    write_mesh(path := tmp_path / "bite.stl", casts.transformed(random_pose(2)), MeshConvention("LPS", 1000.0))
    plan = bite.bite_from_scan(cuts, path)
    for piece in teeth_by_segment(cuts, "upper"):
        assert np.abs(bite_of(plan, piece) - bite_of(wanted, piece)).max() < 0.1
    write_mesh(path, planned_teeth(wanted, "upper"))
    with pytest.raises(FileError, match="does not show"):
        bite.bite_from_scan(demo.plan, path)


@pytest.mark.parametrize("sides", [(1,), (1, -1)])
def test_scans_of_real_teeth_from_the_cheek_set_the_bite(real_teeth, tmp_path, sides):
    wanted = real_teeth.plan
    teeth, paths = Surface.joined(planned_teeth(wanted, jaw) for jaw in BONES), []
    offsets = teeth.face_centres - wanted.anatomy.landmarks["U1"]
    for side in sides:
        cheek = np.array([side * 0.95, -0.3, 0])
        seen = np.isinf(SurfaceQueries(teeth).ray_lengths(teeth.face_centres + 0.05 * cheek, cheek))
        paths.append(tmp_path / f"{side}.ply")
        write_mesh(paths[-1], teeth.only(seen & (side * offsets[:, 0] > 10)).transformed(random_pose(side + 4)))
    plan = bite.bite_from_scan(wanted.move("mandible", forward=4, left=2, yaw=3), *paths)
    assert np.linalg.norm(bite_of(plan) - bite_of(wanted), axis=1).max() < 0.2


def test_with_only_the_maxilla_cut_it_comes_to_the_mandible(demo):
    plan = bite.settle_bite(demo.plan.cut("lefort1").move("maxilla", forward=8))
    assert set(plan.movements) == {"maxilla"} and plan.movement("maxilla").up < -1 and overlap_mm3(plan) < 0.01


def test_a_locked_bite_survives_every_other_change(demo):
    locked = demo.plan.with_bite_locked()
    with pytest.raises(PlanError, match="bite is locked"):
        locked.move("mandible", forward=1)
    anatomy = demo.anatomy.with_landmarks({"L1": demo.anatomy.landmarks["L1"] + 3})
    anatomy = anatomy.with_head_frame(frame_turned_by(anatomy.landmarks, Movement(pitch=7, yaw=3)))
    for plan in (
        locked.move("jaws", forward=3, roll=2),
        bite.autorotate(locked, 3),
        locked.with_pivot("mandible", "Pog"),
        demo.with_plan(locked).with_anatomy(anatomy).plan,
    ):
        np.testing.assert_allclose(bite_of(plan), bite_of(demo.plan), atol=1e-5)


def test_the_mandible_autorotates_about_its_condyles_until_the_teeth_touch(demo):
    impacted = demo.plan.cut("lefort1").move("maxilla", up=3)
    plan = bite.autorotate(impacted)
    before, after = demo.anatomy.landmarks, plan.planned_landmarks()
    np.testing.assert_allclose([after["Co_L"], after["Co_R"]], [before["Co_L"], before["Co_R"]], atol=1e-6)
    assert after["Pog"][2] > before["Pog"][2] + 2 and after["Pog"][1] < before["Pog"][1] - 2
    assert 0 <= contact_map(plan).rise < 0.05 < 2 < contact_map(impacted).rise
