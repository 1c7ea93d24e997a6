import shutil

import pytest

from epiloom import simulate
from studies.releases import ROOT


@pytest.fixture(scope="session")
def cohort():
    """Small, with something for every engine to find."""
    return simulate.cohort(6000, 40, cases=0.25, altered=0.3, effect=1.5, domains=True, imprinted=True)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """A folder that, on PYTHONPATH, installs a copy of the example plugin."""
    site = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "plugins" / "example" / "epiloom_example", site / "epiloom_example")
    record = site / "epiloom_example-1.0.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: epiloom-example\nVersion: 1.0.0\n")
    (record / "entry_points.txt").write_text("[epiloom.engines]\nexample = epiloom_example\n")
    return site
