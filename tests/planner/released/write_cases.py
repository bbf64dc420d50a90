"""Writes the case of format 2 that the tests open. Run it with commit 34b6bd1's packages on the path."""

import json
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

import jawplan

records, cuts = import_module("jawplan.records"), import_module("jawplan.osteotomy.cuts")
solids, volume = import_module("jawplan.geometry.solids"), import_module("jawplan.geometry.volume")
bite = import_module("jawplan.dental.bite")
FOLDER = Path(__file__).parent


def coarse(bone):
    simple = solids.to_surface(solids.to_solid(bone).simplify(0.8))
    return simple.with_vertices(simple.vertices.astype(np.float32))


demo = jawplan.demo_case()
full, marks = demo.anatomy, demo.anatomy.landmarks
bit = full.envelope.only(np.arange(300))
colours = np.full((len(bit.vertices), 3), 90, np.uint8)
anatomy = replace(
    full,
    cranium=coarse(full.cranium),
    mandible=coarse(full.mandible),
    **dict.fromkeys(("skin", "envelope", "teeth", "roots", "canal"), bit),
    rebuilt_skin=np.arange(len(bit.vertices)) < 9,
    skin_colours=colours,
    arches={"upper": records.Arch(bit, 0.4)},
    photo=records.Photo(bit, colours, 0.3),
    estimated=frozenset({"S"}),
)
standard = replace(demo.plan, anatomy=anatomy)
uncut = jawplan.Plan(anatomy)
free = uncut.with_plane("cranium", marks["ANS"] + (0, 0, 5), (0, 0, -1), "upper")
free = free.with_plane("mandible", marks["Go_L"] + (0, -8, 0), (0.9, 1, 0), "angle")
loaded = uncut.with_cuts(
    *(cuts.LoadedSegment(name, standard.bone_of(name), standard.pieces[name]) for name in ("maxilla", "mandible"))
)
plans = {
    "Following": standard.with_pivot("chin", (1, -80, -70)).with_bite_locked(),
    "Held": standard.with_rami_following(False).move("mandible", forward=5, yaw=3),
    "Autorotated": bite.autorotate(standard, 2),
    "Segmental": demo.plan.cut("lefort1_three_piece").move("maxilla_left", left=2, yaw=2).move("jaws", up=2),
    "Free": free.move("upper", forward=3, pitch=4).move("mandible", forward=4).move("angle", up=-2, roll=3),
    "Loaded": replace(loaded.move("mandible", forward=-3).with_bite_locked(), notes=("A note.",)),
}
plans = {name: replace(plan, anatomy=anatomy, name=name) for name, plan in plans.items()}
placed = {name: standard.matrices[name] for name in standard.segments}
jawplan.Case(
    tuple(plans.values()),
    1,
    "Müller 患者",
    ("About the data.",),
    scan=volume.Volume(np.arange(24, dtype=np.int16).reshape(2, 3, 4), np.eye(4)),
    bone_level=410.0,
    rulers=(records.Ruler(((0, 1, 2), (3, 4, 5)), ("skin", "cranium")),),
    audit=records.Audit("Following", standard.cuts, placed, placed, dict.fromkeys(placed, 0.2), bit),
).save(FOLDER / "format_2.jawplan")
matrices = {
    name: {segment: plan.matrices[segment].tolist() for segment in plan.segments} for name, plan in plans.items()
}
(FOLDER / "format_2.json").write_text(json.dumps(matrices))
