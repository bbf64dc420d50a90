import os
from pathlib import Path

import pytest

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    """The folder of public scans beside the checkout. CI must have it; elsewhere its tests skip."""
    if not REAL_DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the public data in {REAL_DATA}")
    return REAL_DATA
