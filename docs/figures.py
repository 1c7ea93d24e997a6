"""Runs the walk-throughs and photographs parts of their reports, for the manual. `make figures` runs it."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from epiloom.cli.demo import write_demo
from studies.browser import QUIET
from studies.manual import run_page

DOCS = Path(__file__).parent
WIDTH = 1200


def section(title: str) -> str:
    return f"section:has(> h3:text-is('{title}'))"


# By report: each picture's file, and the first and last element that it shows.
PICTURES = {
    "cohort/report.html": {
        "report.png": ["nav strong", "#overview"],
        "walkthroughs/array-signals.png": [f"{section('Raw signals')} .choice"],
        "walkthroughs/array-cells.png": [f"{section('Cell types')} figure", f"{section('Cell types')} .table"],
        "walkthroughs/array-cpgs.png": [section("CpGs across the genome")],
        "walkthroughs/array-region.png": [f"{section('Top regions')} .detail"],
        "walkthroughs/array-sets.png": [f"{section('Gene sets')} figure"],
    },
    "study/report.html": {
        "walkthroughs/sequencing-qc.png": [section("Principal components")],
        "walkthroughs/sequencing-regions.png": [section("Top regions")],
    },
    "patient/patients/S04.html": {
        "walkthroughs/patient-results.png": ["h1", section("Other screens at the loci in question")],
        "walkthroughs/patient-loci.png": [f"{section('Loci')} figure"],
        "walkthroughs/patient-copies.png": [section("Copy number along the genome")],
    },
}


def photograph(folder: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": WIDTH, "height": 800})
        for report, pictures in PICTURES.items():
            page.goto((folder / report).as_uri())
            for name, selectors in pictures.items():
                boxes = [page.locator(selector).first.bounding_box() for selector in selectors]
                x, y = (max(min(box[axis] for box in boxes) - 8, 0) for axis in "xy")
                width = max(box["x"] + box["width"] for box in boxes) + 8 - x
                height = max(box["y"] + box["height"] for box in boxes) + 8 - y
                shot = page.screenshot(full_page=True, clip={"x": x, "y": y, "width": width, "height": height})
                # A palette makes the file about a third of the size.
                Image.open(io.BytesIO(shot)).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(
                    DOCS / name, optimize=True
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_demo(Path(scratch))
        for walkthrough in sorted((DOCS / "walkthroughs").glob("*.md")):
            run_page(walkthrough, Path(scratch), Path(scratch))
        photograph(Path(scratch))
