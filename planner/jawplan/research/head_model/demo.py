"""Drawing the built-in patient: a synthetic young adult, Class III, with the chin a little to the left."""

from dataclasses import replace

import numpy as np

from jawplan.case.case import Case
from jawplan.geometry.surface import Surface
from jawplan.head.surface_scans import Arch
from jawplan.head.teeth import BONES, GUMS_MM, arch_line, near_line
from jawplan.head_model.model import load_head_model
from jawplan.osteotomy.plan import Plan
from jawplan.research.head_model.complexion import complexion
from jawplan.research.synthetic import Deformity, anatomy_of, draw_head

DEFORMITY = Deformity(maxilla=-4.5, mandible=7.0, chin=0.5, chin_left=3.0, wide_maxilla=2.2, open_bite=3.0)


def drawn_demo() -> Case:
    """With a two-jaw plan and a genioplasty."""
    head = draw_head(load_head_model(), np.random.default_rng(4), DEFORMITY, spread=0.3)
    anatomy, teeth = anatomy_of(head), Surface.joined([head.bones["upper_teeth"], head.bones["lower_teeth"]])
    arches = {
        jaw: Arch(near_line(getattr(anatomy, bone), arch_line(anatomy.landmarks, jaw), GUMS_MM), 0.0)
        for jaw, bone in BONES.items()
    }
    plan = (
        Plan(replace(anatomy, teeth=teeth, arches=arches, skin_colours=complexion(anatomy.skin, head.landmarks)))
        .cut("lefort1", "bsso", "chin")
        .move("maxilla", forward=5.0, up=-1.0, left=0.5, pitch=-3.0)
        .move("mandible", forward=-3.0, up=4.3, left=-1.3, roll=-0.4, pitch=0.5, yaw=-0.2)
        .move("jaws", pitch=2.5)
        .move("chin", forward=-1.5, left=-1.0)
    )
    return Case((plan,), label="Built-in patient", notes=("This patient is synthetic, drawn from the head model.",))
