import subprocess
import sys
from pathlib import Path

import pytest

from epiloom import simulate


@pytest.fixture(scope="session")
def command():
    """Runs `epiloom` as a user does."""

    def run(*words, **options):
        executable = Path(sys.executable).with_name("epiloom")
        return subprocess.run([executable, *map(str, words)], capture_output=True, text=True, check=False, **options)

    return run


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """The options of a small simulated run."""
    return simulate.cohort(3000, 24, altered=0.3).write(tmp_path_factory.mktemp("small")) | {"engines": "comethdmr"}


@pytest.fixture(scope="session")
def typed(small):
    return [word for key, value in small.items() for word in (f"--{key}", value)]
