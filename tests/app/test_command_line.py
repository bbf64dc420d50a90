import copy
import json
import os
import socket
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import pyvista as pv
from PIL import Image
from pypdf import PdfReader

import jawplan
from jawplan.completion.statismo import read_statismo
from jawplan.errors import JawplanError
from jawplan.files.mesh import write_mesh
from jawplan.geometry.transforms import transform_points
from jawplan.prediction import DISCLAIMER
from jawplan.research.evaluation.completion import hide_band
from jawplan_app.command_line import main
from jawplan_app.commands.words import parse_move
from tests.planner.files.phantom import Acquisition, save


def test_predict_writes_what_python_predicts(demo, demo_file, predictor, tmp_path):
    moves = ["--move", "jaws forward=4 pitch=2", "--move", "Chin left=-1,5"]
    assert main(["predict", str(demo_file), "--cut", "lefort1,bsso,chin", *moves, "-o", str(tmp_path)]) == 0
    plan = demo.plan.cut("lefort1", "bsso", "chin").move("jaws", forward=4, pitch=2).move("chin", left=-1.5)
    face, summary = predictor.predict(plan), json.loads((tmp_path / "summary.json").read_bytes())
    before, after = (pv.read(tmp_path / f"face_{when}.ply") for when in ("before", "predicted"))
    np.testing.assert_allclose(before.points, demo.anatomy.face.vertices, atol=1e-4)
    np.testing.assert_allclose(after.points, face.vertices, atol=1e-3)
    assert b"property float deviation" in (tmp_path / "face_predicted.ply").read_bytes()[:600]
    assert summary["engine"] == "network" and set(summary["segments"]) == set(plan.segments)
    np.testing.assert_allclose(summary["landmarks"]["Pog'"]["after"], face.landmarks["Pog'"], atol=1e-3)
    chin = transform_points(np.array(summary["segments"]["chin"]["matrix"]), plan.pieces["chin"].vertices)
    np.testing.assert_allclose(pv.read(tmp_path / "chin.stl").points.max(axis=0), chin.max(axis=0), atol=1e-3)
    assert np.asarray(Image.open(tmp_path / "overview.png").convert("L")).std() > 20


def test_a_case_is_planned_proposed_splinted_audited_and_reported(demo_file, later_case, tmp_path, capsys):
    def run(*words):
        assert main([str(word) for word in words]) == 0
        return capsys.readouterr().out

    one, two, three = (tmp_path / f"{number}.jawplan" for number in range(3))
    surgery = ("--cut", "lefort1,bsso,chin", "--move", "maxilla forward=4", "--move", "mandible forward=-4 up=2")
    run("plan", demo_file, *surgery, "--bite", "settle", "--lock", "--swing", "--name", "=Ours <b>&", "-o", one)
    assert "was reached" in run("propose", one, "--wish", "soft tissue pogonion forward=-1,5", "-o", two)
    case = jawplan.load(two)
    assert [plan.name for plan in case.plans] == ["Plan 1", "=Ours <b>&", "Proposal 1"] and case.plan.bite_locked
    assert "| Chin |" in run("audit", two, later_case, "--plan", "Plan 1", "-o", three)
    run("plan", three, "--plan", "=Ours <b>&", "--cut", "bsso", "--move", "mandible forward=-7", "-o", one)
    run("splint", one, "--clearance", "0,15", "--report", tmp_path / "r.pdf", "-o", tmp_path / "splints")
    assert pv.read(tmp_path / "splints" / "splint_final.stl").is_manifold
    text = " ".join(" ".join(page.extract_text() for page in PdfReader(tmp_path / "r.pdf").pages).split())
    assert all(
        part in text for part in ("=Ours <b>&", "Final holed 2 mm 0.15 mm", "OUTSIDE", "As operated", DISCLAIMER)
    )


def test_a_model_is_built_from_the_users_own_meshes(demo, tmp_path):
    head = demo.anatomy.envelope
    for number, stretch in enumerate(((1, 1, 1), (1.1, 1, 1), (1, 1.1, 1))):
        write_mesh(tmp_path / "heads" / f"{number}.ply", head.with_vertices(head.vertices * stretch))
    assert main(["model", "skin", str(tmp_path / "heads"), "-o", str(tmp_path / "own.h5")]) == 0
    model = read_statismo(tmp_path / "own.h5")
    assert len(model.shape.modes) == 2 and np.sqrt(model.shape.variance.mean()) > 2
    np.testing.assert_allclose(np.ptp(model.shape.mean, axis=0), np.ptp(head.vertices, axis=0), rtol=0.04)


def test_the_demo_needs_no_display(tmp_path, monkeypatch):
    monkeypatch.setattr("jawplan_app.commands.demo.has_display", lambda: False)
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    assert json.loads((tmp_path / "demo-output" / "summary.json").read_bytes())["movements"]["maxilla"].startswith(
        "5.0 mm forward"
    )


def test_from_dicom_to_export_the_patient_keeps_their_side_and_loses_their_name(
    demo_scan, tmp_path, capsys, monkeypatch
):
    network_calls = []
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect"), (socket.socket, "sendto")):
        monkeypatch.setattr(owner, name, lambda *arguments, **_: network_calls.append(arguments))
    template = Acquisition().slices()[0]
    template.PatientName, template.PatientID, template.PatientBirthDate = "Zzyzx^Quentin", "ID90210X", "19610203"
    datasets = []
    for index, pixels in enumerate(demo_scan.values):
        dataset = copy.deepcopy(template)
        dataset.Rows, dataset.Columns = pixels.shape
        dataset.PixelSpacing, dataset.RescaleSlope, dataset.RescaleIntercept, dataset.PixelRepresentation = (
            [1.5, 1.5],
            1,
            0,
            1,
        )
        dataset.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        dataset.ImagePositionPatient = transform_points(demo_scan.mm_from_index, (0, 0, index)).round(4).tolist()
        dataset.SOPInstanceUID, dataset.PixelData = f"1.2.3.{index + 1}", pixels.tobytes()
        datasets.append(dataset)
    save(datasets, tmp_path / "Zzyzx")
    assert main(["import", str(tmp_path / "Zzyzx"), "-o", str(tmp_path / "case.jawplan")]) == 0
    assert main(["predict", str(tmp_path / "case.jawplan"), "--cut", "chin", "-o", str(out := tmp_path / "out")]) == 0
    with zipfile.ZipFile(tmp_path / "case.jawplan") as archive:
        written = b"".join(map(archive.read, archive.namelist())) + "".join(capsys.readouterr()).encode()
    written += b"".join(path.read_bytes() for path in out.iterdir())
    assert not any(secret in written for secret in (b"Zzyzx", b"Quentin", b"ID90210X", b"19610203"))
    copy_details = ["--details-from", str(tmp_path / "Zzyzx"), "-o", str(tmp_path / "named.jawplan")]
    assert main(["plan", str(tmp_path / "case.jawplan"), *copy_details]) == 0
    details = jawplan.load(tmp_path / "named.jawplan").details
    assert "Quentin" in details.name and (details.number, details.birth_date) == ("ID90210X", "1961-02-03")
    assert network_calls == []
    assert pv.read(out / "chin.stl").center[0] > 1.5, "the chin lies to the left"


def test_a_folder_is_completed_past_a_bad_file(demo, tmp_path, capsys):
    write_mesh(tmp_path / "in" / "b.vtp", hide_band(demo.anatomy.envelope, np.array([0, 0, 1.0]))[0])
    (tmp_path / "in" / "a.stl").write_text("not a mesh")
    assert main(["complete", str(tmp_path / "in"), "--sigma", "2", "--lambda", "0,5", "-o", str(tmp_path / "out")]) == 1
    whole = pv.read(tmp_path / "out" / "b.vtp")
    assert (
        whole.points[:, 2].max() == pytest.approx(demo.anatomy.envelope.vertices[:, 2].max(), abs=3)
        and whole["estimated"].any()
    )
    assert capsys.readouterr().err.startswith("a.stl ")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("import --face {mesh} -o {mesh}", "is the input"),
        ("complete {mesh} -o {mesh}", "is the input"),
        ("import {case} -o {mesh}", "is not a case"),
        ("import {mesh} -o {new}", "is a mesh and not a scan"),
        ("import --skull {mesh} -o {new}", "ball.stl does not look like a skull"),
        ("import --face {mesh} -o {new}", "ball.stl does not look like a face"),
        ("import -o {new}", "Give either"),
        ("predict {mesh} -o {new}", "not a jawplan case"),
        ("predict {case} --cut lefort2 -o {new}", "no cut called"),
        ("predict {case} --cut chin --move maxilla:up=1 -o {new}", "lefort1"),
        ("predict {case} --plan One --plan Two -o {new}", "--plan is given twice"),
        ("plan {case} --lock -o {case}", "is the input"),
        ("plan {case} --plan Other -o {new}", "no plan called"),
        ("plan {case} --bite {mesh}x -o {new}", "does not exist"),
        ("propose {case} --wish Pog:up=1 -o {new}", "not a landmark of the skin"),
        ("report {case} -o {mesh}", "is not named as a report"),
        ("splint {case} --clearance 3 -o {new}", "give 0.05 to 0.5"),
        ("audit {case} {mesh} -o {new}", "does not look like a skull"),
        ("estimate face {case} --face {mesh} -o {new}", "only to estimate bone"),
        ("train estimator {mesh} -o {new}", "is not a folder"),
        ("{new}", "neither a file nor a command"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_nothing(demo_file, tmp_path, capsys, arguments, cause):
    pv.Sphere(radius=70).save(mesh := tmp_path / "ball.stl")
    saved = mesh.read_bytes()
    assert main([word.format(mesh=mesh, case=demo_file, new=tmp_path / "new") for word in arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and list(tmp_path.iterdir()) == [mesh] and mesh.read_bytes() == saved


@pytest.mark.parametrize(
    "text", ["mandible forward=6 yaw=-2", "mandible  Forward = 6 mm, yaw=−2°", "mandible: forward=6,0; yaw=-2"]
)
def test_moves_are_read_as_people_type_them(text):
    assert parse_move(text) == ("mandible", {"forward": 6, "yaw": -2})


@pytest.mark.parametrize("text", ["forward=6", "mandible", "mandible up=1 up=2", "mandible up=lots"])
def test_unclear_moves_are_refused(text):
    with pytest.raises(JawplanError):
        parse_move(text)


@pytest.mark.parametrize(
    ("module", "later"), [("launch", {"torch", "vtkmodules", "open3d", "scipy"}), ("workbench", {"torch"})]
)
def test_each_stage_of_the_start_leaves_the_heavy_libraries_for_later(module, later):
    code = f"import sys, jawplan_app.command_line, jawplan_app.window.{module}\nprint(*{later} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip() == ""


CLOSE_WHEN_READY = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication
from jawplan_app.command_line import main
from jawplan_app.window.main_window import Window

def show(window):
    Window.showNormal(window)
    window.workspace.opened.connect(lambda: QTimer.singleShot(500, window.close))
    print(QGuiApplication.platformName())

Window.show = show
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Wayland is Linux's")
def test_on_a_wayland_desktop_the_window_starts_through_xcb_and_exits_cleanly_mid_work(demo_file, tmp_path):
    desktop = {"WAYLAND_DISPLAY": "wayland-0", "XDG_SESSION_TYPE": "wayland", "XDG_DATA_HOME": str(tmp_path)}
    command = [sys.executable, "-c", CLOSE_WHEN_READY, str(demo_file)]
    ended = subprocess.run(command, env=os.environ | desktop, capture_output=True, text=True, timeout=180)
    assert (ended.returncode, ended.stdout.strip()) == (0, "xcb") and "Traceback" not in ended.stderr
