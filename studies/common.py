"""Reference tables, timing, and the page of measured figures."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "performance.md"
DATA = Path(os.environ.get("EPILOOM_REFERENCE_DATA", ROOT.parent / "shared" / "data"))


def table(name: str, **options: Any) -> pd.DataFrame:
    """A table of reference data, such as `regions/real_lmm`."""
    return pd.read_csv(DATA / f"{name}.tsv.gz", sep="\t", **options)


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of several runs, so that compilation and a busy machine do not count."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


class Cost(NamedTuple):
    wall: float
    cpu: float
    gigabytes: float


def cost(*command: object, status: int = 0, log: list[str] | None = None, **options: Any) -> Cost:
    """Of a new process, whose messages go to `log`.

    GNU time stands between, since a child's peak memory would start at our own.
    """
    words = ["time", "--format", "%e %U %S %M", *map(str, command)]
    done = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)
    if done.returncode != status:
        raise RuntimeError(done.stderr)
    if log is not None:
        log += done.stderr.splitlines()
    wall, user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
    return Cost(wall, user + system, kilobytes * 1024 / 1e9)


def bare_read(path: object, tabs: bool = False) -> Cost:
    """The floor: a new process that only decompresses and parses a file with pyarrow."""
    layout = ", csv.ReadOptions(skip_rows=1, autogenerate_column_names=True), csv.ParseOptions(delimiter='\\t')" * tabs
    env = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}  # or it would use one core
    return cost(
        sys.executable, "-c", f"import sys; from pyarrow import csv; csv.read_csv(sys.argv[1]{layout})", path, env=env
    )


def markdown(frame: pd.DataFrame) -> str:
    def cell(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    rows = [list(frame.columns), ["---"] * frame.shape[1], *frame.astype(object).to_numpy().tolist()]
    return "\n".join("| " + " | ".join(map(cell, row)) + " |" for row in rows)


def publish(name: str, text: str, path: Path = PAGE) -> None:
    """Replace this benchmark's part of the page, or add it at the end."""
    part = f"<!-- benchmark: {name} -->\n{text.strip()}\n<!-- end -->"
    page, found = re.subn(
        rf"<!-- benchmark: {name} -->.*?<!-- end -->", lambda _: part, path.read_text(), flags=re.DOTALL
    )
    path.write_text(page if found else f"{page}\n{part}\n")
    print(text)
