"""What prediction needs of one anatomy, whatever the cuts and the engine."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from jawplan.cache import Cache
from jawplan.geometry.queries import SurfaceQueries
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import on_skin
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.contact.contact import Contact, CutBone
from jawplan.prediction.tissue.response import Interpolator
from jawplan.prediction.tissue.soft_tissue import Attachment, SoftTissue
from jawplan_models.device import run_with_fallback


class PatientModel:
    def __init__(self, anatomy: Anatomy) -> None:
        self.anatomy = anatomy
        self.tissue = SoftTissue(anatomy)
        self.cache = Cache()
        with ThreadPoolExecutor(1) as beside:
            boundary = beside.submit(lambda: self.tissue.boundary)
            self.interpolator = Interpolator(self.tissue)
            self.warnings = run_with_fallback(self.interpolator.field_on).warnings
            boundary.result()
        self.movable_at_rest = anatomy.face.vertices[self.interpolator.movable]
        self.contact = Contact(self.tissue, self.interpolator)
        self.landmark_names = [name for name in anatomy.landmarks if on_skin(name)]
        self.landmark_points = np.array([anatomy.landmarks[name] for name in self.landmark_names])
        tied_at = np.array([anatomy.skin_point(name) for name in self.landmark_names])
        self.landmark_ties = SurfaceQueries(anatomy.face).closest(tied_at)

    def attachment(self, plan: Plan) -> Attachment:
        return self.cache.get("attachment", plan.cuts, lambda: self.tissue.attachment(plan), keep=1)

    def cut_bone(self, plan: Plan) -> CutBone:
        return self.cache.get("cut bone", plan.cuts, lambda: self.contact.cut_bone(plan), keep=1)
