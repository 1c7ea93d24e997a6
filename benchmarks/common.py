"""What the benchmarks share."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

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


def markdown(frame: pd.DataFrame) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    rows = [list(frame.columns), ["---"] * frame.shape[1], *frame.astype(object).to_numpy().tolist()]
    return "\n".join("| " + " | ".join(map(cell, row)) + " |" for row in rows)


def publish(name: str, text: str) -> None:
    """Replace this benchmark's part of the page, or add it at the end."""
    part = f"<!-- benchmark: {name} -->\n{text.strip()}\n<!-- end -->"
    page, found = re.subn(
        rf"<!-- benchmark: {name} -->.*?<!-- end -->", lambda _: part, PAGE.read_text(), flags=re.DOTALL
    )
    PAGE.write_text(page if found else f"{page}\n{part}\n")
    print(text)
