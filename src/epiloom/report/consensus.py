"""What no single engine gives: the loci that several call, and the calls that lie in the cohort's domains."""

from typing import Any

import numpy as np
import pandas as pd

from epiloom.intervals import region_names
from epiloom.overlap import COORDINATES, clusters, pairs
from epiloom.plots import variance_only
from epiloom.report.region_tests import region_table
from epiloom.report.study import Finding, Study
from epiloom.sections import Section, Table, Text, Upset

MAX_LOCI = 500  # in the page; the file has them all
MAX_COMBINATIONS = 15


def consensus(study: Study) -> pd.DataFrame:
    """A row for each chain of overlapping significant regions of one contrast, in genome order.

    An engine's `effect` and `q` are those of its best region in the locus.
    """
    kept = [*COORDINATES, "contrast", "effect", "p", "q", "gene"]
    each = [test.hits[kept].assign(engine=test.job.name, vmr=variance_only(test.hits)) for test in study.tests]
    hits = pd.concat(each, ignore_index=True)
    hits = hits.astype({"effect": float, "p": float, "q": float, "gene": str})
    locus = np.zeros(len(hits), dtype=np.int64)
    for rows in hits.groupby("contrast").indices.values():
        locus[rows] = locus.max() + 1 + clusters(hits.iloc[rows])
    hits = hits.assign(locus=locus).sort_values(["q", "p"], kind="stable")
    rules = {"chrom": "first", "start": "min", "end": "max", "contrast": "first", "gene": "first"}
    loci = hits.groupby("locus").agg(rules)
    best = hits.drop_duplicates(["locus", "engine"]).set_index("locus")
    engines = pd.Series("", loci.index, dtype=str)
    own: dict[str, pd.Series] = {}
    for name in (test.job.name for test in study.tests):
        calls = best[best["engine"] == name]
        engines[calls.index] += f",{name}"
        own |= {f"{name}_effect": calls["effect"], f"{name}_q": calls["q"]}
    effects = hits["effect"].mask(hits["vmr"]).groupby(hits["locus"])
    up, down, vmr = effects.max() > 0, effects.min() < 0, hits.groupby("locus")["vmr"].all()
    words = np.select([up & down, up, down, vmr], ["mixed", "up", "down", "variance"], "")
    direction = pd.Series(words, loci.index, dtype=str)
    loci = loci.assign(
        n_engines=best.groupby("locus").size(),
        engines=engines.str.removeprefix(","),
        direction=direction.where(direction != ""),
        **{name: column.reindex(loci.index) for name, column in own.items()},
        **{f"in_{name}": inside(loci, domain) for name, domain in _domains(study).items()},
    )
    loci.insert(0, "region", region_names(loci))
    return loci.iloc[np.lexsort((loci["start"], clusters(loci)))].reset_index(drop=True)


def inside(regions: pd.DataFrame, domains: pd.DataFrame) -> Any:
    """Whether domains, which do not overlap each other, cover at least half of each region."""
    rows, _, shared = pairs(regions, domains)
    return 2 * np.bincount(rows, shared, len(regions)) >= (regions["end"] - regions["start"]).to_numpy()


def consensus_sections(study: Study, loci: pd.DataFrame) -> list[Section]:
    """Nothing where there is nothing to set side by side."""
    tests, domains = study.tests, _domains(study)
    if len(tests) < 2 and not domains:
        return []
    if loci.empty:
        return [Section(title="Loci", content=[Text(text="No region is significant, so there is nothing to compare.")])]
    sections = [
        Section(
            title="Loci",
            description="Significant regions that overlap are joined into one locus. The engines test the same data, "
            "so their agreement shows that a call does not depend on the method; it is no replication.",
            content=[_loci_table(study, loci)],
        )
    ]
    if len(tests) > 1:
        sections.append(Section(title="Agreement", content=[_upset(tests, loci), _agreement(tests, loci)]))
    return sections + [_in_domain(tests, name, domain) for name, domain in domains.items()]


def consensus_summary(study: Study, loci: pd.DataFrame) -> str:
    if len(study.tests) < 2 or loci.empty:
        return ""
    shared, everywhere = ((loci["n_engines"] >= least).sum() for least in (2, len(study.tests)))
    text = f"{shared:,} of {len(loci):,} loci are called by"
    return f"{text} two or more region tests, and {everywhere:,} by all." if len(study.tests) > 2 else f"{text} both."


def _domains(study: Study) -> dict[str, pd.DataFrame]:
    """By their own name, with the engine's before it if two engines use that name."""
    found = [(each.job.name, name, table) for each in study.findings for name, table in each.domains.items()]
    names = [name for _, name, _ in found]
    return {name if names.count(name) == 1 else f"{engine}_{name}": table for engine, name, table in found}


def _loci_table(study: Study, loci: pd.DataFrame) -> Table:
    names = [test.job.name for test in study.tests]
    least = loci[[f"{name}_q" for name in names]].min(axis=1)
    best = loci.iloc[np.lexsort((least, -loci["n_engines"]))[:MAX_LOCI]]
    headers = {"region": "Region", "gene": "Nearest gene", "contrast": "Contrast", "direction": "Direction"}
    if len(study.design.contrasts) == 1:
        del headers["contrast"]
    shown = best[list(headers)].rename(columns=headers).assign(Engines=best["n_engines"])
    for name in names:
        if best[f"{name}_q"].notna().any():
            shown[f"{name} q"] = best[f"{name}_q"]
        else:
            shown[name] = [name in engines.split(",") for engines in best["engines"]]
    shown = shown.assign(**{f"In {name}": best[f"in_{name}"] for name in _domains(study)})
    part = f"The best {len(best):,} of {len(loci):,}. " if len(best) < len(loci) else ""
    caption = (
        f"{part}Direction is the sign of the mean effects, or variance where only that differs. "
        "A dash means no call. All are in consensus.tsv."
    )
    return region_table(shown, study.cohort.run.genome, caption=caption)


def _upset(tests: list[Finding], loci: pd.DataFrame) -> Upset:
    counts = loci["engines"].value_counts()
    return Upset(
        title="Loci by the engines that call them",
        caption=f"The {MAX_COMBINATIONS} commonest combinations." if len(counts) > MAX_COMBINATIONS else "",
        value_label="Loci",
        sets=[test.job.name for test in tests],
        combinations=[names.split(",") for names in counts.index[:MAX_COMBINATIONS]],
        counts=counts[:MAX_COMBINATIONS].to_numpy(),
    )


def _agreement(tests: list[Finding], loci: pd.DataFrame) -> Table:
    called = loci["engines"].str.get_dummies(",").reindex(columns=[test.job.name for test in tests], fill_value=0)
    both = called.T @ called
    totals = np.diag(both)
    shares = {f"Also by {name} (%)": (100 * both[name] / totals).round().mask(both.index == name) for name in both}
    return Table(columns={"Engine": both.index, "Loci": totals, **shares})


def _in_domain(tests: list[Finding], name: str, domain: pd.DataFrame) -> Section:
    def row(test: Finding) -> dict[str, Any]:
        hits, every = (inside(rows.drop_duplicates("region"), domain) for rows in (test.hits, test.regions))
        return {
            "Engine": test.job.name,
            "Significant regions": len(hits),
            f"In {name}": int(hits.sum()),
            "Their share (%)": round(100 * hits.mean(), 1) if len(hits) else None,
            "Share of all its regions (%)": round(100 * every.mean(), 1) if len(every) > len(hits) else None,
        }

    size = (domain["end"] - domain["start"]).sum() / 1e6
    return Section(
        title=f"Regions in {name}",
        description=f"{size:,.1f} Mb are {name} in most samples. "
        "A region is inside if they cover at least half of it. A call there may reflect the domain, not its gene.",
        content=[Table(columns=dict(pd.DataFrame(map(row, tests))))],
    )
