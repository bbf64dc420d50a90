import csv
import multiprocessing
import os
from dataclasses import replace

import pytest
from pypdf import PdfReader

import jawplan
from jawplan.files.mesh import write_mesh
from jawplan.importing.corrections import with_loaded_segment
from jawplan.measuring.sites import sites_of, whole_movements
from jawplan.osteotomy.splint_settings import SplintSettings
from jawplan.reports import export
from jawplan.reports.lettering import Run, runs_from_the_left
from jawplan.reports.spreadsheet import write_tables
from tests.shapes import stand_in_splints

NAMES = ("محمد", "שלום", "राम", "สมชาย", "王小明")


def words_of(page):
    return " ".join(page.extract_text().split())


@pytest.fixture(scope="module")
def report(demo, predictor, tmp_path_factory):
    plan = demo.plan.move("chin", up=-8).with_splint_settings(SplintSettings(first="mandible", clearance=0.15))
    case = jawplan.with_accepted(demo.with_plan(plan), "no_bone_contact_chin")
    case = jawplan.with_details(case, name=" ".join(NAMES), number="<b>0042&", surgeon="Dr Example")
    folder = tmp_path_factory.mktemp("report")
    case.save(folder / "case.jawplan")
    jawplan.write_report(jawplan.load(folder / "case.jawplan"), folder / "report.pdf", predictor)
    return PdfReader(folder / "report.pdf").pages


def test_the_first_page_of_a_reopened_case_says_who_what_in_which_order_and_what_was_accepted(report):
    wall = words_of(report[0])
    expected = ["<b>0042&", "Dr Example", "Le Fort I + BSSO + Genioplasty", "Mandible first: 1. BSSO"]
    expected += ["Piriform rim", "Buttress", "BSSO outer cut", "Chin step", "Accepted stop", "Checked and signed"]
    assert [words for words in expected if words not in wall] == [] and len(report[0].images) >= 2
    assert "Intermediate, mandible first 1 mm 2 mm 0.15 mm" in " ".join(map(words_of, report))


def test_names_in_other_scripts_read_back_and_every_letter_has_its_glyph(report):
    wall = words_of(report[0])
    assert [name for name in NAMES if name not in wall] == []
    runs = runs_from_the_left(" ".join(NAMES), "Plain")
    assert all(glyph.codepoint for run in runs for glyph, _ in run.glyphs())
    assert [run.font for run in runs if run.words.strip()][:2] == ["Hebrew", "Arabic"], "these run from the right"
    meem = [glyph.codepoint for glyph, _ in Run("Arabic", "محمد").glyphs()][1::2]
    assert meem[0] != meem[1], "one letter takes two shapes, as it is joined"


def test_a_report_on_ct_teeth_says_that_they_overlap(demo, tmp_path):
    case = demo.with_anatomy(replace(demo.anatomy, arches={}))
    jawplan.write_report(case.with_plan(case.plan.move("mandible", forward=-3, up=8.7)), tmp_path / "r.pdf")
    assert "The teeth overlap" in words_of(PdfReader(tmp_path / "r.pdf").pages[0])


def test_each_jaw_is_reported_from_the_skull_and_each_site_by_side(three_cuts):
    plan = three_cuts.move("jaws", forward=5, up=2).move("mandible", forward=-8).move("chin", forward=4)
    whole = whole_movements(plan)
    assert [whole[name].forward for name in ("maxilla", "mandible", "chin")] == pytest.approx([5, -3, 1])
    sites = {(site.name, site.side): site for site in sites_of(plan)}
    for side in ("left", "right"):
        rim = sites["Piriform rim", side]
        assert (rim.gap, rim.step) == pytest.approx((-2, 5), abs=0.2) and "remove" in rim.reading
    assert sites["Chin step", ""].step == pytest.approx(4)
    advanced = sites_of(three_cuts.with_rami_following(False).move("mandible", forward=6))
    assert [site.gap for site in advanced if site.name.startswith("BSSO")] == pytest.approx([6] * 4, abs=0.5)
    canted = three_cuts.move("maxilla", roll=4)
    left_rises = canted.planned_landmarks()["U6_L"][2] > canted.anatomy.landmarks["U6_L"][2]
    buttresses = {site.side: site.gap for site in sites_of(canted) if site.name == "Buttress"}
    assert (buttresses["left"] < -1 and buttresses["right"] > 1) == left_rises
    assert buttresses["left"] * buttresses["right"] < -1


def test_the_tables_are_written_as_csv_with_text_kept_as_text(demo, predictor, tmp_path):
    case = demo.with_plan_named("=1+1, Müller")
    write_tables(case, predictor.predict(case.plan), path := tmp_path / "tables.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows[0][0] == "'=1+1, Müller" and ["Sites"] in rows and ["Cephalometry"] in rows
    assert next(row for row in rows if row and row[0].startswith("Maxilla ("))[1].startswith("5.0")


def die_after(files, case, splints, folder):
    def write(*arguments, **keywords):
        write_mesh(*arguments, **keywords)
        if len(written.append(0) or written) == files:
            os._exit(9)

    written, export.write_mesh = [], write
    export.export_splints(case, splints, folder)


@pytest.mark.parametrize("files", [1, 3, 5])
def test_a_kill_never_leaves_two_plans_splints_in_a_folder(demo, tmp_path, files):
    export.export_splints(demo, stand_in_splints(demo.plan), tmp_path)
    new = demo.with_plan(demo.plan.move("jaws", forward=1))
    jawplan.check(new)
    arguments = files, new, stand_in_splints(new.plan), tmp_path
    writer = multiprocessing.get_context("fork").Process(target=die_after, args=arguments)
    writer.start()
    writer.join()
    headers = [path.read_bytes()[:80] for path in tmp_path.iterdir()]
    assert writer.exitcode == 9 and len(headers) == files
    assert all(f"PLAN={new.plan.code}".encode() in header for header in headers)


def test_a_segments_file_name_does_not_reach_the_case(demo, tmp_path):
    cut = demo.plan.cut().with_plane("mandible", demo.anatomy.landmarks["Go_L"] + (0, -8, 8), (0.5, 1, -1), "x")
    write_mesh(piece := tmp_path / "Quillfeather_Ada_angle.stl", cut.pieces["x"])
    segments = with_loaded_segment(demo.with_plan(demo.plan.cut()), piece).plan.segments
    assert len(segments) == 3 and "quill" not in " ".join(segments).lower()
