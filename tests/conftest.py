import os

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A mirror that does not exist: no test may reach for a public manifest.
os.environ["EPILOOM_MIRROR"] = "/nonexistent/epiloom-mirror"

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def reference_data():
    """The folder of real data and of the original programs' answers."""
    folder = Path(os.environ.get("EPILOOM_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        reason = f"no reference data at {folder}; set EPILOOM_REFERENCE_DATA"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder.resolve()


@pytest.fixture(scope="session")
def table(reference_data):
    """Reads a reference table by name, such as `regions/real_lmm`."""
    return lambda name, **options: pd.read_csv(reference_data / f"{name}.tsv.gz", sep="\t", **options)
