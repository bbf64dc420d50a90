"""What clinics really scan: an open mouth, a chin rest, missing teeth, and a nerve that nobody has labelled."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import jawplan
from jawplan.dental import bite
from jawplan.errors import PlanError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.solids import capped
from jawplan.geometry.surface import NO_SURFACE
from jawplan.geometry.volume import Volume
from jawplan.head.dentition import ROWS, jaw_of, present
from jawplan.head.provenance import Provenance
from jawplan.measuring.cephalometry import measure
from jawplan.osteotomy.joints import joints_of
from jawplan.reports.tables import measurement_table
from jawplan.research.clinic.bending import read_profiles
from jawplan.research.clinic.heads import source_head
from jawplan.research.clinic.scanning import Visit, scan_visit
from jawplan.research.evaluation.clinic import imported, scored
from tests.shapes import assert_same_place, gaps, write_scan

PULLED = (14, 36)


@pytest.fixture(scope="module")
def upright(demo, tmp_path_factory):
    """A CBCT with the mouth 9° open, two teeth missing, and the chin in a plastic cup."""
    anatomy, turn = demo.anatomy, bite.hinge(demo.anatomy, 9)
    lattice = Volume.around(np.array([[-85, -135, -120], [85, 20, 60.0]]), 1.0, 0)
    moved = anatomy.skin.transformed(turn).vertices - anatomy.skin.vertices
    share = np.clip(-anatomy.lips.height(anatomy.skin.vertices) / 14, 0, 1) * (anatomy.skin.vertices[:, 1] < -20)
    share *= np.clip((-20 - anatomy.skin.vertices[:, 1]) / 40, 0, 1)
    skin = anatomy.skin.with_vertices(anatomy.skin.vertices + share[:, None] * moved)
    body = lattice.inside(capped(skin))
    values = np.where(body, 30, -1000).astype(np.float32)
    values[lattice.inside(anatomy.cranium) | lattice.inside(anatomy.mandible.transformed(turn))] = 900
    for tooth in present(anatomy.dentition):
        tooth = tooth.transformed(turn) if jaw_of(tooth.number) == "lower" else tooth
        if tooth.number in PULLED:
            values[ndimage.binary_dilation(lattice.inside(tooth.crown))] = 30
        else:
            values[lattice.inside(tooth.surface)] = 2200
    chin = (turn @ (*(anatomy.landmarks["Pog'"] + anatomy.landmarks["Me'"]) / 2, 1))[:3]
    near = np.linalg.norm(lattice.points_of(~body) - chin, axis=1) < 22
    values[~body] = np.where(near & (ndimage.distance_transform_edt(~body)[~body] < 4.5), 100, -1000)
    scan = lattice.holding(lattice.holding(values).blurred(0.5).values.astype(np.int16))
    return jawplan.import_scan(write_scan(tmp_path_factory.mktemp("upright") / "cbct.nrrd", scan)), skin, chin


def test_an_open_mouth_is_closed_before_anything_is_measured_and_can_be_opened_again(demo, upright, tmp_path):
    upright[0].save(tmp_path / "a.jawplan")
    case = jawplan.load(tmp_path / "a.jawplan")
    scanned = case.with_mouth_closed(False)
    true, closed, opened = (measure(c.anatomy.landmarks, c.anatomy.head_frame)["ANB"] for c in (demo, case, scanned))
    assert abs(closed - true) < 1.5 and opened > true + 4
    assert "mouth_closed" in {each.name for each in jawplan.check(case)}
    assert "mouth_open" in {each.name for each in jawplan.check(scanned)}
    assert max(gaps(scanned.with_mouth_closed().anatomy.landmarks, case.anatomy.landmarks).values()) < 1e-3


def test_cuts_go_with_a_mandible_that_is_opened_again(upright):
    case = upright[0].with_plan(upright[0].plan.cut("chin").move("chin", forward=4))
    scanned = case.with_mouth_closed(False)
    assert scanned.plan.pieces["chin"].volume == pytest.approx(case.plan.pieces["chin"].volume, rel=1e-4)
    assert_same_place(scanned.with_mouth_closed().plan, case.plan)


def test_a_chin_cup_is_not_skin(upright):
    case, skin, chin = upright
    anatomy = case.with_mouth_closed(False).anatomy
    heights = SurfaceQueries(skin).height(anatomy.skin.vertices)
    near = np.linalg.norm(anatomy.skin.vertices - chin, axis=1) < 30
    assert heights[near & ~anatomy.rebuilt_skin].max() < 1 and np.abs(heights[near]).max() < 3.5
    assert "Pog'" in anatomy.estimated


def test_missing_teeth_are_absent_and_the_others_keep_their_numbers(demo, upright):
    anatomy = upright[0].anatomy
    assert {n for n, tooth in anatomy.dentition.items() if not tooth.is_present} == {*PULLED, 18, 28, 38, 48}
    assert anatomy.provenance("L6_L") is Provenance.ABSENT
    upper = (tooth for tooth in present(anatomy.dentition, "upper"))
    assert max(np.linalg.norm(tooth.tip - demo.anatomy.dentition[tooth.number].tip) for tooth in upper) < 3


def test_a_bare_ridge_has_no_overjet_and_gets_no_bite(demo):
    teeth = demo.anatomy.dentition
    bare = {**teeth, **{number: replace(teeth[number], provenance=Provenance.ABSENT) for number in ROWS["upper"]}}
    lost = frozenset({"U1", "U1A", "U3_L", "U3_R", "U6_L", "U6_R"})
    case = demo.with_anatomy(replace(demo.anatomy, dentition=bare, arches={}, estimated=lost, absent=lost))
    assert {row[0]: row[1] for row in measurement_table(case, []).rows}["Overjet"] == "no teeth"
    with pytest.raises(PlanError, match="teeth"):
        bite.proposed_bite(case.plan)


def test_the_visible_humans_teeth_are_counted_and_his_lost_molars_leave_him_an_overjet(visible_human):
    readings = {row[0]: row[1] for row in measurement_table(visible_human, []).rows}
    assert readings["Overjet"].startswith("≈") and readings["Upper molar width"] == "no teeth"
    teeth = visible_human.anatomy.dentition
    assert sorted(number for number in teeth if not teeth[number].is_present) == [18, 26, 36, 38, 48]


@pytest.fixture(scope="module")
def unlabelled(real_data, label_map, tmp_path_factory):
    """The label map's owner, bent to other jaws, as a plain CBCT."""
    label_map.save((work := tmp_path_factory.mktemp("clinic")) / "clinic label map.jawplan")
    visit = Visit("medium CBCT", (0.7,) * 3, 40, 0, frozenset({25}), frozenset({46}), False, False, "one volume")
    scanned = scan_visit(
        source_head("label map", real_data, work), read_profiles(real_data), visit, np.random.default_rng(2)
    )
    return imported(scanned, 0), scanned


def test_the_real_canal_is_traced_without_its_label(unlabelled):
    case, score = unlabelled[0], scored(*unlabelled)
    assert max(score["canal"]) < 1.2 and not score["wrong teeth"] and not score["mirrored"]
    assert np.mean([error for name, error in score["errors"].items() if name not in score["estimated"]]) < 1
    assert {canal.provenance for canal in case.anatomy.canals.values()} == {Provenance.MEASURED}


def test_default_cuts_spare_the_real_canal_without_its_label(unlabelled):
    case, scanned = unlabelled
    plan = case.plan.cut("bsso", "chin")
    for ramus in ("ramus_left", "ramus_right"):
        assert SurfaceQueries(plan.pieces[ramus]).distance(scanned.canal).min() > 0.2
    assert SurfaceQueries(plan.pieces["chin"]).distance(scanned.canal).min() > 0.5


def test_default_cuts_spare_the_real_canal_from_the_bone_alone(label_map, tmp_path):
    anatomy = label_map.anatomy
    anatomy.mandible.to_pyvista().save(tmp_path / "mandible.ply")
    blind = jawplan.import_meshes(mandible=tmp_path / "mandible.ply")
    assert {canal.provenance for canal in blind.anatomy.canals.values()} == {Provenance.ESTIMATED}
    judged = jawplan.Plan(replace(anatomy, roots=NO_SURFACE)).with_cuts(*blind.plan.cut("bsso", "chin").cuts)
    assert all(joint.to_canal > 0 for joint in joints_of(judged))


def test_a_split_is_refused_on_the_side_that_the_scan_lacks(demo):
    anatomy = demo.anatomy
    jaw = capped(anatomy.mandible.only(np.all(anatomy.mandible.face_centres[:, :2] < (20, 200), axis=1)))
    plan = jawplan.Plan(replace(anatomy, mandible=jaw, estimated=frozenset({"MaF_L", "Co_L", "Go_L"})))
    with pytest.raises(PlanError, match="left ramus needs bone.*bsso_right"):
        plan.cut("bsso")
    assert plan.cut("bsso_right").layout.rami == ("ramus_right",)
