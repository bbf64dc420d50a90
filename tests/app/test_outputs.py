"""What commands replace, refuse and say."""

import json
import resource
import subprocess
import sys
from dataclasses import replace

import pytest

import jawplan
from jawplan_app.command_line import main


@pytest.fixture
def run(capsys):
    def status_and_words(*words):
        status = main([str(word) for word in words])
        return status, "".join(capsys.readouterr())

    return status_and_words


def test_only_a_commands_own_output_for_that_patient_is_replaced_unless_forced(
    run, demo, demo_file, another_patient, tmp_path
):
    (scan := tmp_path / "ct.zip").write_bytes(b"a CT")
    assert run("demo", "-o", scan)[0] == 1 and scan.read_bytes() == b"a CT"
    replace(demo, label="By hand").save(out := tmp_path / "planned.jawplan")
    assert run("plan", demo_file, "-o", out)[0] == 1 and jawplan.load(out).label == "By hand"
    assert run("plan", demo_file, "-o", out, "--force")[0] == 0
    assert run("plan", demo_file, "--surgeon", "Again", "-o", out)[0] == 0
    another_patient.save(other := tmp_path / "other.jawplan")
    status, said = run("plan", other, "--cut", "chin", "-o", out)
    assert status == 1 and "another patient's case" in said and jawplan.load(out).details.surgeon == "Again"


def test_a_table_replaces_its_own_earlier_copy_and_no_other_file(run, demo_file, tmp_path):
    (table := tmp_path / "tables.csv").write_text("my own sums")
    assert run("report", demo_file, "-o", table)[0] == 1 and table.read_text() == "my own sums"
    table.unlink()
    assert [run("report", demo_file, "-o", table)[0] for _ in range(2)] == [0, 0]


def test_every_command_tells_of_teeth_through_teeth_and_no_splint_is_made_unasked(run, demo_file, tmp_path):
    planned, accepted = tmp_path / "planned.jawplan", tmp_path / "accepted.jawplan"
    assert "Stop (teeth_overlap)" in run("plan", demo_file, "--move", "mandible forward=-8 up=9", "-o", planned)[1]
    assert run("check", planned)[0] == 1
    status, said = run("splint", planned, "-o", tmp_path / "splints")
    assert status == 1 and "teeth_overlap" in said and not (tmp_path / "splints").exists()
    assert "teeth_overlap" in run("predict", planned, "-o", tmp_path / "out")[1]
    findings = json.loads((tmp_path / "out" / "summary.json").read_bytes())["findings"]
    stops = [finding["name"] for finding in findings if finding["level"] == "stop"]
    assert "teeth_overlap" in stops
    run("plan", planned, *(word for name in stops for word in ("--accept", name)), "-o", accepted)
    status, said = run("check", accepted)
    assert status == 0 and "Accepted stop (teeth_overlap)" in said


def test_a_name_too_long_for_the_disk_gives_one_line(run, demo_file, tmp_path):
    status, said = run("plan", demo_file, "-o", tmp_path / ("x" * 300 + ".jawplan"))
    assert status == 1 and len(said.splitlines()) == 1 and "too long" in said


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_running_out_of_memory_gives_one_sentence(tmp_path):
    header = (
        "NRRD0004\ntype: short\ndimension: 3\nspace: left-posterior-superior\nsizes: 1000 1000 1100\n"
        "space directions: (0.2,0,0) (0,0.2,0) (0,0,0.2)\nendian: little\nencoding: raw\nspace origin: (0,0,0)\n\n"
    )
    with (scan := tmp_path / "big.nrrd").open("wb") as file:
        file.write(header.encode())
        file.truncate(len(header) + 2200 * 10**6)
    ended = subprocess.run(
        [sys.executable, "-m", "jawplan_app.command_line", "import", scan, "-o", tmp_path / "case.jawplan"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (3_500_000_000,) * 2),
    )
    assert ended.returncode == 1 and "Traceback" not in ended.stderr and "memory" in ended.stderr.splitlines()[-1]
