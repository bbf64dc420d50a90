"""The engines against each other and against the published ratios, on heads that no engine has learned from."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from jawplan.case.demo import demo_case
from jawplan.errors import JawplanError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.transforms import unit
from jawplan.head.anatomy import Anatomy
from jawplan.head.movement import DIRECTIONS, SHIFTS, TURNS
from jawplan.osteotomy.plan import Plan
from jawplan.prediction import LIVE_ENGINES
from jawplan.prediction.engines.mechanics import POPULATION, MechanicalEngine
from jawplan.prediction.engines.network import NetworkEngine
from jawplan.prediction.face import PredictedFace
from jawplan.prediction.predictor import Predictor
from jawplan.prediction.uncertainty import RANGES, material_at
from jawplan.progress import Progress
from jawplan.research.evaluation.ratios import BANDS, skin_ratios
from jawplan.research.evaluation.soundness import bone_through_skin, flipped_faces
from jawplan.research.evaluation.table import table
from jawplan.research.head_model.people import openkbp_heads
from jawplan.research.training.patients import Subject, scanned, synthetic
from jawplan.research.training.surgeries import random_cuts, random_movements

MOVING_MM = 1.0
PLANS_EACH = 8
FRESH_PATIENTS = 30
EXTREME_PATIENTS = 6
COMBINED_PLANS = 16


def errors_where_moving(face: PredictedFace, reference: PredictedFace) -> np.ndarray:
    moving = np.linalg.norm(reference.vertices - reference.before.vertices, axis=1) > MOVING_MM
    return np.linalg.norm(face.vertices - reference.vertices, axis=1)[moving]


def _visible_human(data: Path, work: Path) -> Subject:
    return scanned(data / "scans" / "visible-human-male.zip", work)


def _unseen(data: Path, work: Path, progress: Progress, every: int = 1) -> Iterator[tuple[str, Subject, Predictor]]:
    subjects = [
        *(("OpenKBP, left out", scanned(scan, work)) for scan in openkbp_heads(data, left_out=True)[::every]),
        ("Visible Human", _visible_human(data, work)),
        *(("Fresh synthetic", synthetic(number, left_out=True)) for number in range(0, 8, every)),
    ]
    for done, (group, subject) in enumerate(subjects):
        progress(done / len(subjects), subject.name)
        try:
            yield group, subject, Predictor(subject.anatomy())
        except JawplanError as error:
            progress(done / len(subjects), f"Left out: {error}")


def network_report(data: Path, work: Path, progress: Progress) -> str:
    """Every head counts alike, and the network is scored even where the app would choose mechanics."""
    scores = defaultdict(list)
    for group, subject, predictor in _unseen(data, work, progress):
        rng = subject.rng("scoring")
        cuts = random_cuts(predictor.anatomy, rng)
        engines = [predictor.prepare(cuts, "network"), predictor.prepare_with(cuts, NetworkEngine(None))]
        mechanics, plans = (
            predictor.prepare(cuts, "mechanics"),
            [random_movements(cuts, rng) for _ in range(PLANS_EACH)],
        )
        network, distance = (
            np.concatenate([errors_where_moving(live.predict(p), mechanics.predict(p)) for p in plans])
            for live in engines
        )
        still = np.concatenate([errors_where_moving(mechanics.predict(cuts), mechanics.predict(p)) for p in plans])
        falls_back = predictor.engine_for(cuts)[0] != "network"
        scores[group].append((network.mean(), np.percentile(network, 95), distance.mean(), still.mean(), falls_back))
        progress(0, f"{subject.name}: {network.mean():.2f} mm")
    rows = [
        (group, len(rows), *np.mean(rows, axis=0)[:4], np.max(rows, axis=0)[0], int(np.sum(rows, axis=0)[4]))
        for group, rows in scores.items()
    ]
    headings = (
        "Network, mean",
        "Network, 95th percentile",
        "Distance weighting",
        "No change",
        "Worst head's mean",
        "Would fall back",
    )
    return table(("Heads", "Count", *headings), rows)


def engines_report(data: Path, work: Path, progress: Progress) -> str:
    """All three engines on a few plans, since each face of the paper engine takes seconds."""
    scores = []
    for _, subject, predictor in _unseen(data, work, progress, every=3):
        rng = subject.rng("engines")
        cuts = Plan(predictor.anatomy).cut("lefort1", "bsso", "chin")
        plan = random_movements(cuts, rng)
        reference = predictor.prepare(cuts, "mechanics").predict(plan)
        lives = (
            predictor.prepare(cuts, "network"),
            predictor.prepare_with(cuts, NetworkEngine(None)),
            predictor.prepare(cuts, "paper"),
        )
        faces = [*(live.predict(plan) for live in lives), lives[0].predict(cuts)]
        moving = np.linalg.norm(reference.vertices - reference.before.vertices, axis=1) > MOVING_MM
        surface = SurfaceQueries(reference)
        scores.append(
            [(errors_where_moving(f, reference).mean(), surface.distance(f.vertices[moving]).mean()) for f in faces]
        )
    names = ("network", "Distance weighting", "paper", "No change")
    rows = [(name, *map(float, row)) for name, row in zip(names, np.mean(scores, axis=0), strict=True)]
    return table((f"Against mechanics, {len(scores)} heads", "Vertex to vertex (mm)", "To the surface (mm)"), rows)


def ratios_report(data: Path, work: Path, progress: Progress) -> str:
    named = {"Built-in": demo_case().anatomy, "Visible Human": _visible_human(data, work).anatomy()}
    columns = {
        f"{name}, {engine}": [skin_ratios(Predictor(anatomy, engine))]
        for name, anatomy in named.items()
        for engine in LIVE_ENGINES
    }
    for number in range(FRESH_PATIENTS):
        progress(number / FRESH_PATIENTS, f"Fresh patient {number + 1}")
        predictor = Predictor(synthetic(100 + number, left_out=True).anatomy())
        for engine in LIVE_ENGINES:
            predictor.engine = engine
            columns.setdefault(f"{FRESH_PATIENTS} fresh, {engine}", []).append(skin_ratios(predictor, all_cuts=True))

    def span(values: list[float]) -> str:
        return f"{values[0]:.2f}" if len(values) == 1 else f"{min(values):.2f} to {max(values):.2f}"

    rows: list[list[object]] = [
        [
            f"{band.segment} {DIRECTIONS[band.word][band.sign < 0]}",
            band.skin,
            f"{band.low:.2f} to {band.high:.2f}" if np.isfinite(band.high) else "0 mm or more",
            *(span([ratios[band] for ratios in column]) for column in columns.values()),
        ]
        for band in BANDS
    ]
    inside = (
        sum(all(band.holds(value) for band, value in ratios.items()) for ratios in column)
        for column in columns.values()
    )
    rows.append(
        [
            "Inside every band",
            "",
            "",
            *(f"{count} of {len(column)}" for count, column in zip(inside, columns.values(), strict=True)),
        ]
    )
    return table(("Movement", "Skin", "Band", *columns), rows)


def extreme_plans(cuts: Plan) -> Iterator[Plan]:
    """Each segment by 12 mm and by 10° each way on each axis, and by both at once.

    Then maxilla, mandible and chin together, each by as much in a random direction. The rami are held.
    """
    cuts = cuts.with_rami_following(False)
    for segment in cuts.parents:
        for sign in (1, -1):
            for shift, turn in zip(SHIFTS, TURNS[1:] + TURNS[:1], strict=True):
                yield cuts.move(segment, **{turn: 10.0 * sign})
                if segment not in cuts.layout.rami:
                    yield cuts.move(segment, **{shift: 12.0 * sign})
                    yield cuts.move(segment, **{shift: 12.0 * sign, turn: 10.0 * sign})
    for amounts in unit(np.random.default_rng(0).normal(size=(COMBINED_PLANS, 3, 2, 3))) * [[12], [10]]:
        plan = cuts
        for segment, own in zip(("maxilla", "mandible", "chin"), amounts, strict=True):
            plan = plan.move(segment, **dict(zip(SHIFTS + TURNS, own.ravel(), strict=True)))
        yield plan


def limits_report(data: Path, work: Path, progress: Progress) -> str:
    """The grid's refinement, and the face at the largest movements."""
    real = openkbp_heads(data, left_out=True)[-EXTREME_PATIENTS:]
    groups = {
        "Built-in": [lambda: demo_case().anatomy],
        "Visible Human": [_visible_human(data, work).anatomy],
        f"{EXTREME_PATIENTS} fresh": [synthetic(300 + n, left_out=True).anatomy for n in range(EXTREME_PATIENTS)],
        f"{len(real)} OpenKBP, left out": [scanned(scan, work).anatomy for scan in real],
    }
    rows: list[tuple] = []
    for name, anatomies in groups.items():
        progress(len(rows) / len(groups), name)
        changes, each_heads_faults = zip(*(_at_the_limits(anatomy()) for anatomy in anatomies), strict=True)
        faults = np.concatenate(each_heads_faults)
        rows.append((name, max(changes), len(faults), *np.count_nonzero(faults, axis=0), faults[:, 1].max()))
    headings = ("Extreme plans", "With a flipped triangle", "With bone through skin", "Furthest through (mm)")
    return table(("Heads", "Change with 4 times the cells (mm)", *headings), rows)


def _at_the_limits(anatomy: Anatomy) -> tuple[float, list[tuple[int, float]]]:
    predictor, cuts, rng = Predictor(anatomy), Plan(anatomy).cut("lefort1", "bsso", "chin"), np.random.default_rng(0)
    usual = predictor.prepare(cuts, "mechanics")
    fine = predictor.prepare_with(cuts, MechanicalEngine(replace(POPULATION, cell_mm=POPULATION.cell_mm / 1.6)))
    plans = [random_movements(cuts, rng) for _ in range(PLANS_EACH)]
    change = np.concatenate([errors_where_moving(usual.predict(plan), fine.predict(plan)) for plan in plans]).mean()
    return change, [
        (len(flipped_faces(face := predictor.prepare(cuts, engine).predict(plan))), bone_through_skin(face, plan))
        for engine in LIVE_ENGINES
        for plan in extreme_plans(cuts)
    ]


def uncertainty_report(data: Path, work: Path, progress: Progress) -> str:
    """Each head is given tissue drawn at random from the assumed ranges; the error is the network's against that."""
    scores = defaultdict(list)
    for group, subject, predictor in _unseen(data, work, progress, every=4):
        rng = subject.rng("uncertainty")
        cuts = random_cuts(predictor.anatomy, rng)
        truth, spread = (
            predictor.prepare_with(cuts, MechanicalEngine(material_at(rng.random(len(RANGES))))),
            predictor.tissue_spread(cuts),
        )
        pairs = []
        for plan in (random_movements(cuts, rng) for _ in range(PLANS_EACH)):
            shown, real = predictor.prepare(cuts, "network").predict(plan), truth.predict(plan)
            moving = np.linalg.norm(real.vertices - real.before.vertices, axis=1) > MOVING_MM
            pairs.append(
                np.c_[np.linalg.norm(shown.vertices - real.vertices, axis=1), spread.around(shown, plan)][moving]
            )
        error, width = np.concatenate(pairs).T
        scores[group].append((error.mean(), width.mean(), np.corrcoef(error, width)[0, 1], np.mean(error <= width)))
    rows = [
        (group, len(rows), *np.mean(rows, axis=0)[:3], f"{np.mean(rows, axis=0)[3]:.0%}")
        for group, rows in scores.items()
    ]
    return table(("Heads", "Count", "Error (mm)", "Map (mm)", "Correlation", "Error within the map"), rows)
