import doctest
import inspect
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import jawplan
from jawplan.files.mesh import write_mesh
from jawplan.head.colours import skin_colours
from jawplan.preparation.assembly import Prepared
from tests.shapes import random_pose, write_scan


@pytest.fixture(scope="module")
def files(demo, demo_scan, later_case, tmp_path_factory):
    """What the examples open."""
    folder, anatomy = tmp_path_factory.mktemp("examples"), demo.anatomy
    write_scan(folder / "ct.nrrd", demo_scan)
    shutil.copy(later_case, folder / "after.jawplan")
    write_mesh(folder / "upper.stl", anatomy.arches["upper"].surface.transformed(random_pose(1)))
    write_mesh(folder / "skull.stl", anatomy.cranium)
    write_mesh(folder / "mandible.stl", anatomy.mandible)
    write_mesh(folder / "face.ply", anatomy.face, values={"colour": skin_colours(anatomy)})
    Image.new("RGB", (600, 600), "tan").save(folder / "front.jpg")
    return folder


@pytest.mark.parametrize("name", jawplan.__all__)
def test_each_public_name_explains_its_parameters_and_its_example_runs(
    name, files, demo, from_scan, predictor, monkeypatch
):
    public = getattr(jawplan, name)
    text = inspect.getdoc(public)
    if inspect.isfunction(public):
        assert not [word for word in inspect.signature(public).parameters if word.removesuffix("_points") not in text]
    monkeypatch.chdir(files)
    # The shared patient has been scanned, cut and predicted already, which saves minutes.
    monkeypatch.setitem(vars(jawplan), "demo_case", lambda: demo)
    monkeypatch.setattr("jawplan.importing.patient.prepare_scan", lambda *_: Prepared(from_scan.anatomy, ()))
    if name != "Predictor":
        monkeypatch.setitem(vars(jawplan), "Predictor", lambda _: predictor)
    example = doctest.DocTestParser().get_doctest(text, {"jawplan": jawplan, "Path": Path}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_a_type_checker_sees_every_public_name(tmp_path):
    reveals = "".join(f"reveal_type(jawplan.{name})\n" for name in jawplan.__all__)
    (script := tmp_path / "script.py").write_text(f"import jawplan\n{reveals}")
    command = [sys.executable, "-m", "mypy", script]
    said = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2]).stdout
    assert said.count('Revealed type is "def (') == len(jawplan.__all__), said
    assert (Path(jawplan.__file__).parent / "py.typed").exists()


def test_importing_jawplan_loads_no_large_library():
    code = "import sys, jawplan; print(sorted({'torch', 'numpy', 'vtkmodules'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
