"""`tracks/`: each engine's calls as a custom track for the UCSC browser, and an IGV session that opens them."""

from collections.abc import Container, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
import pandas as pd

from epiloom.engines.regions import q_scores
from epiloom.overlap import COORDINATES
from epiloom.plots import variance_only
from epiloom.report.region_tests import BUILDS
from epiloom.report.study import Finding, Study
from epiloom.support.outputs import file_names

UP, DOWN, VARIANCE, OTHER = "213,94,0", "0,114,178", "0,158,115", "90,102,114"
MAX_SAMPLES = 50  # whose own BED files the session opens


def write_tracks(study: Study, written: Container[str], folder: Path) -> None:
    """`written` holds the paths of the engines' files."""
    genome = study.cohort.run.genome
    build, paths = BUILDS.get(genome.lower()), {}
    for finding in study.findings:
        for name, what, rows in _tracks(finding):
            folder.mkdir(parents=True, exist_ok=True)
            line = f'track name="{name}" description="{name}: {what}" itemRgb="On" visibility=pack'
            with (folder / f"{name}.bed").open("w", encoding="ascii") as file:
                print(line + (f" db={build}" if build else ""), file=file)
                _bed(rows).to_csv(file, sep="\t", header=False, index=False)
            paths[f"{name}.bed"] = name
    files = file_names(study.cohort.sheet.samples).values()
    for engine in (each.job.name for each in study.findings if each.job.kind == "segmenter"):
        own = [file for file in files if f"{engine}/{file}.bed" in written]
        paths |= {f"../{engine}/{file}.bed": f"{engine} {file}" for file in own[:MAX_SAMPLES]}
    if paths:
        _write_session(folder / "igv_session.xml", build or genome, _first_locus(study), paths)


def _tracks(finding: Finding) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each track's name, what it shows, and its rows: `chrom start end name` and perhaps `score rgb`."""
    engine = finding.job.name
    if finding.job.kind == "region-test":
        yield engine, "significant regions", _hits(finding.hits)
        for file, rows in finding.large.items():
            yield f"{engine}.{file.partition('.')[0]}", "significant CpGs", _hits(rows[rows["significant"]])
    elif finding.domains or finding.beds:
        domains = [rows[COORDINATES].assign(name=name) for name, rows in finding.domains.items()]
        beds = [rows.iloc[:, :4].set_axis([*COORDINATES, "name"][: rows.shape[1]], axis=1) for rows in finding.beds]
        yield engine, "calls" if beds else "domains that most samples share", pd.concat(domains + beds)


def _hits(hits: pd.DataFrame) -> pd.DataFrame:
    words = hits.filter(["probe", "gene", "class", *["contrast"] * (hits["contrast"].nunique() > 1)]).astype("str")
    effect = hits["effect"].to_numpy(float, na_value=np.nan)
    return hits[COORDINATES].assign(
        name=["|".join(word for word in row if isinstance(word, str)) for row in words.to_numpy(object)],
        score=q_scores(hits["q"]),
        rgb=np.select([variance_only(hits), effect > 0, effect < 0], [VARIANCE, UP, DOWN], OTHER),
    )


def _bed(rows: pd.DataFrame) -> pd.DataFrame:
    """BED9. The browsers end a name at a space, and put it into pages."""
    rows = rows.reindex(columns=[*COORDINATES, "name", "score", "rgb"]).reset_index(drop=True)
    names = rows["name"].astype("str").fillna("").str.replace(r"[^A-Za-z0-9.|+-]", "_", regex=True).str[:200]
    return rows[COORDINATES].assign(
        name=names.replace("", "."),
        score=rows["score"].fillna(0).astype(int),
        strand=".",
        thick_start=rows["start"],
        thick_end=rows["end"],
        rgb=rows["rgb"].astype("str").fillna(OTHER),
    )


def _first_locus(study: Study) -> str:
    """The first region test's best hit, with room on each side."""
    for test in study.tests:
        for hit in test.hits.sort_values(["q", "p"], kind="stable").head(1).itertuples():
            return f"{hit.chrom}:{max(1, hit.start - 5000)}-{hit.end + 5000}"
    return "All"


def _write_session(path: Path, genome: str, locus: str, tracks: dict[str, str]) -> None:
    """IGV takes the paths as relative to this file."""
    session = Element("Session", genome=genome, locus=locus, version="8")
    resources = SubElement(session, "Resources")
    for file, name in tracks.items():
        SubElement(resources, "Resource", path=file, name=name)
    indent(session)
    ElementTree(session).write(path, encoding="UTF-8", xml_declaration=True)
