import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import jawplan
from jawplan.geometry.solids import capped
from jawplan.geometry.volume import Volume

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    """The folder of public scans beside the checkout. CI must have it; elsewhere its tests skip."""
    if not REAL_DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the public data in {REAL_DATA}")
    return REAL_DATA


@pytest.fixture(scope="session")
def demo():
    return jawplan.demo_case()


@pytest.fixture(scope="session")
def three_cuts(demo):
    return demo.plan.cut("lefort1", "bsso", "chin")


@pytest.fixture(scope="session")
def predictor(demo):
    return jawplan.Predictor(demo)


@pytest.fixture(scope="session")
def demo_file(demo, tmp_path_factory):
    demo.save(path := tmp_path_factory.mktemp("demo") / "demo.jawplan")
    return path


@pytest.fixture(scope="session")
def demo_scan(demo):
    """The built-in patient as a 1.5 mm CT, with the teeth in contact and no model-only knowledge left in it."""
    anatomy = demo.anatomy
    lattice = Volume.around(anatomy.skin.vertices, 1.5, 8)
    values = np.where(lattice.inside(capped(anatomy.envelope)), 30, -1000).astype(np.float32)
    for part, density in ((anatomy.cranium, 1000), (anatomy.mandible, 1000), (anatomy.teeth, 2400)):
        values[lattice.inside(part)] = density
    noise = np.random.default_rng(0).normal(0, 12, values.shape)
    return lattice.holding((lattice.holding(values).blurred(0.8).values + noise).astype(np.int16))


@pytest.fixture(scope="session")
def visible_human(real_data):
    return jawplan.import_scan(real_data / "scans" / "visible-human-male.zip")
