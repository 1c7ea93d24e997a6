"""The report's cost and size at whole-array scale, and how quickly its page answers."""

import shutil
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
from playwright.sync_api import sync_playwright

import epiloom
from epiloom import simulate
from epiloom.intervals import region_names
from epiloom.report import collect as step
from epiloom.support import store
from studies.browser import QUIET
from studies.common import cpu_seconds, markdown, publish

SIZES = [(485_000, 110), (850_000, 1000)]
CPGS = 20_000  # that the engines see
ENGINES = "remedy,comethdmr,mmcmcbayes,sites,methylseg,clinical-outlier"
CLICK = """selector => new Promise(done => {
    const start = performance.now();
    document.querySelector(selector).click();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
})"""


def enlarge(path: Path, copies: int) -> int:
    """Repeat a region test's tables over 22 chromosomes, with new genes. Returns the number of hits."""
    items, hits = store.load(path), 0
    for name, rows in items.items():
        if name == "regions" or name.startswith("by_gene/"):
            parts = [
                rows.assign(
                    chrom=f"chr{1 + i * 22 // copies}",
                    start=rows["start"] + i * 1_000_003,
                    end=rows["end"] + i * 1_000_003,
                    gene=rows["gene"] + f"-{i}",
                )
                for i in range(copies)
            ]
            rows = pd.concat(parts, ignore_index=True)
            items[name] = rows.assign(region=region_names(rows))
            hits += int(rows["significant"].sum())
    store.save(path, items)
    return hits


def measure(n_cpgs: int, n_samples: int, folder: Path) -> dict[str, Any]:
    report, row = step.report, {"CpGs": n_cpgs, "Samples": n_samples}

    def timed(*arguments: Any) -> list[str]:
        row["Hits"] = sum(enlarge(path, round(n_cpgs / CPGS)) for path in arguments[4])
        row["Step, CPU s"] = cpu_seconds(lambda: report(*arguments), repeats=2)
        return []

    cohort = simulate.cohort(CPGS, n_samples, cases=0.3, altered=0.1, domains=True, imprinted=True)
    with mock.patch.object(step, "report", timed):
        path = epiloom.run(**cohort.write(folder), engines=ENGINES, outdir=folder / "results").report
    row["Page, MB"] = path.stat().st_size / 1e6
    row["Largest sample page, kB"] = max(each.stat().st_size for each in path.parent.glob("*/*.html")) / 1e3
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        row["Open, s"] = time.perf_counter() - start
        start = time.perf_counter()
        page.fill("#lookup", "SIM1-0")
        page.wait_for_selector("#answer dl")
        row["First search, s"] = time.perf_counter() - start
        row["Sort, ms"] = page.evaluate(CLICK, "th:nth-child(3) button")
        row["Show a region, ms"] = page.evaluate(CLICK, ".opens tr:nth-child(2)")
    return row


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(*size, Path(folder) / str(i)) for i, size in enumerate(SIZES)]
    publish(
        "report",
        f"""## The report

The four region tests, methylseg and clinical-outlier run on {CPGS:,} simulated CpGs. The tables of regions and CpGs are
then repeated to the size that the whole array would give; hits are their significant rows. The step's time leaves out
imports. The last four columns are wall times in headless Chromium.

{markdown(pd.DataFrame(rows))}
""",
    )


if __name__ == "__main__":
    main()
