import gc
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings

import jawplan
from jawplan.dental.arches import read_arch
from jawplan.geometry.solids import capped
from jawplan.geometry.volume import Volume
from jawplan.research.dental_scans import planted
from tests.shapes import random_pose, scan_of, write_scan

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_collection_finish():
    """The libraries' millions of objects stay for good, so the garbage collector need not walk them again."""
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests stay in one process. So do all that open a window, since they share the keyboard's focus."""
    for item in items:
        in_window = "surgeon" in item.fixturenames or "window" in item.name
        item.add_marker(pytest.mark.xdist_group("window" if in_window else item.path.stem))


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """The path of a case that is slow to make, and that the test processes share."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def path_of(name, make):
        with FileLock(folder / f"{name}.lock"):
            if not (path := folder / f"{name}.jawplan").exists():
                make().save(path)
        return path

    return path_of


@pytest.fixture(scope="session")
def real_data():
    """The folder of public scans beside the checkout. CI must have it; elsewhere its tests skip."""
    if not REAL_DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the public data in {REAL_DATA}")
    return REAL_DATA


@pytest.fixture(scope="session")
def demo():
    return jawplan.demo_case()


@pytest.fixture(scope="session")
def another_patient(demo):
    """With a slightly wider face, and only the chin cut."""
    envelope = demo.anatomy.envelope
    case = demo.with_anatomy(replace(demo.anatomy, envelope=envelope.with_vertices(envelope.vertices * (1.01, 1, 1))))
    return case.with_plan(case.plan.cut("chin"))


@pytest.fixture(scope="session")
def three_cuts(demo):
    return demo.plan.cut().with_cuts(*demo.plan.cuts)


@pytest.fixture(scope="session")
def predictor(demo):
    return jawplan.Predictor(demo)


@pytest.fixture(scope="session")
def demo_file(demo, tmp_path_factory):
    demo.save(path := tmp_path_factory.mktemp("demo") / "demo.jawplan")
    return path


@pytest.fixture(scope="session")
def demo_scan(demo):
    """The built-in patient as a 1.5 mm CT, with the teeth in contact and no model-only knowledge left in it."""
    anatomy = demo.anatomy
    lattice = Volume.around(anatomy.skin.vertices, 1.5, 8)
    values = np.where(lattice.inside(capped(anatomy.envelope)), 30, -1000).astype(np.float32)
    for part, density in ((anatomy.cranium, 1000), (anatomy.mandible, 1000), (anatomy.teeth, 2400)):
        values[lattice.inside(part)] = density
    noise = np.random.default_rng(0).normal(0, 12, values.shape)
    return lattice.holding((lattice.holding(values).blurred(0.8).values + noise).astype(np.int16))


@pytest.fixture(scope="session")
def visible_human(real_data, made_once):
    scan = real_data / "scans" / "visible-human-male.zip"
    return jawplan.load(made_once("visible_human", lambda: jawplan.import_scan(scan)))


@pytest.fixture(scope="session")
def label_map(real_data, made_once):
    scan = real_data / "scans" / "dental-segmentator-labels.nii.gz"
    return jawplan.load(made_once("label_map", lambda: jawplan.import_scan(scan)))


@pytest.fixture(scope="session")
def real_teeth(real_data, demo, made_once):
    """The built-in patient, cut for both jaws, with a real person's crowns as arches that bite together."""

    def make():
        arches = {jaw: read_arch(real_data / "crowns" / f"person2-{jaw}.ply") for jaw in ("upper", "lower")}
        case = demo.with_anatomy(planted(demo.anatomy, arches))
        return case.with_plan(case.plan.cut("lefort1", "bsso"))

    return jawplan.load(made_once("real_teeth", make))


@pytest.fixture(scope="session")
def artisynth(real_data, made_once):
    meshes = (real_data / "artisynth" / f"{name}.obj" for name in ("maxilla", "mandible", "face"))
    return jawplan.load(made_once("artisynth", lambda: jawplan.import_meshes(*meshes)))


@pytest.fixture(scope="session")
def from_scan(demo_scan, made_once, tmp_path_factory):
    scan = tmp_path_factory.mktemp("scan") / "head.nrrd"
    return jawplan.load(made_once("from_scan", lambda: jawplan.import_scan(write_scan(scan, demo_scan))))


@pytest.fixture(scope="session")
def operated(demo):
    """The built-in plan as a surgeon might have carried it out: near enough, but for the chin."""
    return demo.plan.move("jaws", forward=-0.9, left=0.7, yaw=1.2, pitch=1.5).move("chin", forward=3, up=-1, roll=2)


@pytest.fixture(scope="session")
def later_case(demo, operated, predictor, made_once, tmp_path_factory):
    """From a noisy 1 mm CT after that surgery, in another pose."""
    path = tmp_path_factory.mktemp("later") / "later.nrrd"
    return made_once(
        "later", lambda: jawplan.import_scan(write_scan(path, later_scan(demo, operated, predictor), random_pose(4)))
    )


def later_scan(demo, operated, predictor):
    pieces, teeth = operated.planned_pieces(), demo.anatomy.teeth
    upper = teeth.face_centres[:, 2] > np.median(teeth.face_centres[:, 2])
    upper = (np.bincount(teeth.face_components, upper) > np.bincount(teeth.face_components) / 2)[teeth.face_components]
    rows = [
        teeth.only(row).transformed(operated.matrices[jaw]) for row, jaw in ((upper, "maxilla"), (~upper, "mandible"))
    ]
    face = predictor.predict(operated)
    skin = demo.anatomy.skin.with_vertices(face.vertices[: len(demo.anatomy.skin.vertices)])
    return scan_of(skin, list(pieces.values()), rows, 1.0, noise=40)


@pytest.fixture(scope="session")
def audited(demo, later_case):
    return jawplan.with_audit(demo, later_case)
