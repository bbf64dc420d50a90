import json

import numpy as np
import pytest

from jawplan.errors import FileError
from jawplan.files.landmark_tables.names import MIDLINE, PAIRED, standard_name
from jawplan.files.landmarks import read_landmarks, write_landmarks

OUR_NAMES = [*MIDLINE, *(f"{name}_{side}" for name in PAIRED for side in "LR")]
EXPECTED = {"Pog'": [1.5, -82.25, 3.0], "Co_L": [51.125, 2.0, 1005.5]}


def read_text(tmp_path, text, name="points.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return {name: point.tolist() for name, point in read_landmarks(tmp_path / name).items()}


@pytest.mark.parametrize("ending", [".mrk.json", ".fcsv", ".CSV"])
def test_landmarks_come_back_as_written(tmp_path, ending):
    names = [*OUR_NAMES, 'screw, "2"; Müller', "=1+1", "'=2", "-x", "#3", "007"]
    points = np.random.default_rng(0).normal(0, 80, (len(names), 3))
    write_landmarks(tmp_path / f"a{ending}", dict(zip(names, points, strict=True)))
    read = read_landmarks(tmp_path / f"a{ending}")
    assert list(read) == names
    np.testing.assert_allclose(list(read.values()), points, atol=1e-6)


def test_a_spreadsheet_runs_no_typed_name(tmp_path):
    write_landmarks(tmp_path / "a.csv", dict.fromkeys(["=A1", "+A1", "-A1", "@A1"], (-1, 2, 3)))
    rows = (tmp_path / "a.csv").read_text(encoding="utf-8-sig").splitlines()[1:]
    assert all(row.startswith("'") and ",-1.0" in row for row in rows)


@pytest.mark.parametrize(
    ("name", "others"),
    {
        "Pog": ["POG", "Pg", "pogonion"],
        "Pog'": ["pog’", "Pg′", "Soft tissue pogonion", "Pog_soft", "ST Pog"],
        "Co_L": ["LCo", "co l", "Co-left", "Left Condylion", "Co (L)"],
        "A": ["a", "A point", "Point A", "A-point"],
        "Al_R": ["AlR", "right alare", "al' r"],
        "G": ["G'", "Glabella"],
        "Ls": ["LS", "labrale superius"],
        "L6_L": ["LL6", "L6L"],
        "U3_R": ["UR3O"],
    }.items(),
)
def test_other_names_become_ours(name, others):
    assert {standard_name(other) for other in others} == {name}


def test_our_names_in_any_case_and_unknown_ones_are_kept():
    assert [standard_name(name.swapcase()) for name in OUR_NAMES] == OUR_NAMES
    unknown = ["Ba", "Go", "A'", "UR1O", "UR6R", "Implant 1"]
    assert [standard_name(name) for name in unknown] == unknown


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffCeph, 2 May\r\n\r\nLandmark;X (mm);Y (mm);Z (mm)\r\npog';1,5;−82,25;3\r\n;;;\r\nLCo;51,125;2;1.005,5",
        'Nr,z,y,x,Name,\n1,3,"-82,25","1,5",Pog\',\n2,"1005,5",2,"51,125",Co_L,\n3,,,,Me,\nSigned off\n',
        "Pog'\t1.5\t-82.25\t3\nCo_L\t51.125\t2\t1005.5\n",
        "label,r,a,s,defined\nPog',-1.5,82.25,3,1\nCo_L,-51.125,-2,1005.5,1\nMe,0,0,0,0\nTotal,9,9,9\n",
        "# RAS\n,x,y,z\nPog',-1.5 mm,82.25 mm,3 mm\nCo_L,-51.125,-2,1005.5\n",
        "point, x [cm], y [cm], z in cm\nPog', 0.15, -8.225, 0.3\nCo_L, 5.1125, 0.2, 100.55\n",
    ],
)
def test_tables_as_people_write_them(tmp_path, text):
    assert read_text(tmp_path, text) == {name: pytest.approx(point) for name, point in EXPECTED.items()}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,x,y,z\nPog,1,5,2,5,3,5\n", "more cells than headings on line 2"),
        ("name;x;y;z\nPog;1;2;1,005\n", '"1,005" on line 2'),
        ("name;x;y;z\nPog;1,5;2,5;1.005\n", '"1.005" on line 2'),
        ("name,x,y,z\nPog,1,2,3\nMe,1,2\n", "lacks a coordinate on line 3"),
        ("name,x,y,z\nPog,1,2,abc\n", '"abc" on line 2'),
        ("name,x,y,z\nPog,1,2,3\npogonion,1,9,3\n", 'Pog in two places, as "Pog" and "pogonion"'),
        ("name,x,y,z,x,y,z\nPog,1,2,3,4,5,6\n", "more than one set"),
        ("x,y,z\n1,2,3\n", "no column of landmark names"),
        ("name,x,y,z\n", "no placed landmarks"),
        ("Pog,1,2,3,4\n", "no columns that are clearly"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, cause):
    with pytest.raises(FileError, match=cause):
        read_text(tmp_path, text)


def test_slicers_ras_is_converted_and_unplaced_points_are_left_out(tmp_path):
    fcsv = "# CoordinateSystem = 0\n1,1,2,3,0,0,0,1,1,1,0,N,,,2,0\n2,0,0,0,0,0,0,1,1,1,0,S,,,0,0\n"
    points = [{"label": "N", "position": [1, 2, 3]}, {"label": "S", "position": "", "positionStatus": "undefined"}]
    markups = json.dumps({"markups": [{"coordinateSystem": "RAS", "controlPoints": points}]})
    assert read_text(tmp_path, fcsv, "a.fcsv") == read_text(tmp_path, markups, "a.mrk.json") == {"N": [-1, -2, 3]}
    for text, name in ((fcsv[:28], "a.fcsv"), (markups[:-9], "a.mrk.json"), ("[]", "a.json")):
        with pytest.raises(FileError, match="is damaged"):
            read_text(tmp_path, text, name)


def test_a_real_patients_points_keep_their_sides(real_data):
    points = {}
    for path in (real_data / "landmarks").glob("*.mrk.json"):
        points |= read_landmarks(path)
    assert len(points) == 60 and {"U1", "L1", "S", "N", "A", "B", "Pog", "Ba"} <= set(points)
    assert all(points[f"{name}_L"][0] > points[f"{name}_R"][0] for name in ("Co", "Go", "Or", "Po", "U3", "L3"))


def test_what_automatic_landmarking_and_stray_clicks_leave_in_a_file_loads(tmp_path):
    given = [("UR1O", -4), ("UL1O", 6), ("", 7), ("F-1", 8), ("F-1", 9), ("N", 3)]
    points = [{"label": label, "position": [x, -80, 0], "positionStatus": "preview"} for label, x in given]
    read = read_text(tmp_path, json.dumps({"markups": [{"controlPoints": points}]}), "a.mrk.json")
    assert (read["U1"], read["N"], len(read)) == ([1, -80, 0], [3, -80, 0], 7)
