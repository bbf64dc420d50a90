import numpy as np

import jawplan
from jawplan.files.mesh import write_mesh
from jawplan.progress import silent
from jawplan.research.evaluation.outcomes import outcome_errors
from jawplan.research.training.examples import write_examples
from jawplan.research.training.fine_tuning import fine_tune
from jawplan.research.training.patients import Subject
from jawplan_models.response_network import compact_response
from jawplan_models.response_training import load_examples, response_loss
from jawplan_resources import RESPONSE_WEIGHTS
from tests.shapes import random_pose


def test_fine_tuning_learns_a_hospitals_habit_and_evaluation_shows_it(demo, three_cuts, predictor, tmp_path):
    plan = three_cuts.move("mandible", forward=7)
    face = predictor.predict(plan)
    # In this hospital the skin goes only two thirds as far as ours.
    real = face.before.with_vertices(face.vertices + (face.before.vertices - face.vertices) / 3)
    demo.with_plan(plan).save(tmp_path / "one.jawplan")
    write_mesh(tmp_path / "one.after.ply", real.transformed(random_pose(0)))
    fine_tune(tmp_path, tmp_path / "work", RESPONSE_WEIGHTS, tuned := tmp_path / "tuned.safetensors", steps=40)
    before = outcome_errors(tmp_path, ["network"], RESPONSE_WEIGHTS, silent)
    assert before["No change"]["Chin"][0] > 1.5 * before["network"]["Chin"][0] > 1
    after = jawplan.Predictor(demo, "network", tuned).predict(plan)
    chin = np.linalg.norm(face.before.vertices - demo.anatomy.landmarks["Pog'"], axis=1) < 10
    misses = [np.abs(guess.vertices - real.vertices)[chin, 1].mean() for guess in (face, after)]
    assert misses[1] < 0.6 * misses[0]


def test_training_examples_hold_what_the_shipped_network_has_learned(demo, tmp_path):
    from jawplan.prediction.engines.network import load_network
    from jawplan_models.device import CPU

    example = load_examples(write_examples(Subject("demo", lambda: demo.anatomy, operations=1), tmp_path))[0]
    trained, untrained = (
        response_loss(compact_response(network, example.neighbourhoods, example.inputs), example.target.float())
        for network in (load_network(RESPONSE_WEIGHTS, CPU), None)
    )
    assert 3 * trained < untrained
