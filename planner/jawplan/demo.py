"""The built-in patient: a synthetic young adult, Class III, with the chin a little to the left."""

from dataclasses import replace

import numpy as np

from jawplan.case import Case
from jawplan.geometry.surface import Surface
from jawplan.head_model.complexion import complexion
from jawplan.head_model.model import load_head_model
from jawplan.head_model.synthetic import Deformity, anatomy_of, draw_head
from jawplan.plan import Plan

DEFORMITY = Deformity(maxilla=-4.5, mandible=5.5, chin=0.5, long_face=0.0, chin_left=3.0)


def demo_case() -> Case:
    """With a two-jaw plan and a genioplasty."""
    head = draw_head(load_head_model(), np.random.default_rng(4), DEFORMITY, spread=0.3)
    anatomy, teeth = anatomy_of(head), Surface.joined([head.bones["upper_teeth"], head.bones["lower_teeth"]])
    plan = (
        Plan(replace(anatomy, teeth=teeth, skin_colours=complexion(anatomy.skin, head.landmarks)))
        .cut("lefort1", "bsso", "chin")
        .move("maxilla", forward=5.0, up=-1.0, left=0.5)
        .move("mandible", forward=-4.0, up=0.5, left=-1.5, yaw=-1.5)
        .move("chin", forward=1.5, left=-1.0)
    )
    return Case((plan,), label="Built-in patient", notes=("This patient is synthetic, drawn from the head model.",))
