"""From IDAT files to a report, beside another program's preprocessing alone.

MEPYLOME_PYTHON names the interpreter of an environment that holds mepylome.
"""

import os
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import inputs
from benchmarks.whole_runs import best, run
from epiloom import simulate
from epiloom.ingest.qc import signals
from epiloom.readers.idat.binary import other_colour
from studies.common import cost, markdown, publish

PROBES, PAIRS, COHORTS, MANY = 865_000, 48, (24, 48), 960
# It gets a local manifest, and no network.
MEPYLOME = """
import socket, sys
from pathlib import Path
def refuse(*_): raise OSError("no network")
socket.socket.connect = socket.getaddrinfo = refuse
from mepylome import Manifest, MethylData, RawData
folder, manifest, detect = sys.argv[1:]
probes = Manifest(raw_path=manifest, proc_path=manifest + ".processed.csv.gz")
for green in Path(folder).glob("*_Grn.idat"):
    data = MethylData(RawData(str(green).removesuffix("_Grn.idat"), manifest=probes), prep="noob")
    data.betas, detect == "True" and data.poobah()
"""


def write_inputs(folder: Path) -> dict:
    cohort = simulate.cohort(PROBES, PAIRS, seed=11)
    sites = cohort.sites.assign(probe=cohort.sites["probe"].str.replace("sim0", "cg9"))  # mepylome goes by the prefix
    cohort = simulate.with_traits(replace(cohort, sites=sites))
    options = simulate.write_idats(cohort, folder, "EPIC")
    cohort.tables["panel"].to_csv(folder / "panel.tsv", sep="\t", index=False)
    # The same manifest with the further columns that mepylome asks for.
    text, controls = Path(options["manifest"]).read_text().split("[Controls]")
    table = pd.read_csv(options["manifest"], skiprows=1, nrows=text.count("\n") - 2, dtype=str).iloc[:, :6]
    table = table.assign(Name=table["IlmnID"], Infinium_Design_Type=np.where(table["AddressB_ID"].isna(), "II", "I"))
    table = table.rename(columns={"chrom": "CHR", "pos": "MAPINFO"})
    (folder / "peer.csv").write_text(f"[Assay]\n{table.to_csv(index=False)}[Controls]{controls}")
    return options


def study(folder: Path, count: int) -> dict:
    """The options for this many samples in random groups. Their files are links to the simulated pairs in turn."""
    options = inputs.kept(f"idat_{PROBES}_{PAIRS}", write_inputs) | {"engines": "sites", "covariates": "age,sex,cells"}
    options |= inputs.tables(options, options)
    source = Path(options["input"])
    sheet = pd.read_csv(source, skiprows=4).iloc[np.arange(count) % PAIRS]
    names = [f"S{i:04}" for i in range(count)]
    for name, row in zip(names, sheet.itertuples(), strict=True):
        green = str(source.with_name(f"{row.Sentrix_ID}_{row.Sentrix_Position}_Grn.idat"))
        (folder / f"{name}_Grn.idat").hardlink_to(green)
        (folder / f"{name}_Red.idat").hardlink_to(other_colour(green))
    groups = np.random.default_rng(1).permutation(np.resize(["case", "control"], count))
    sheet[["age", "sex"]].assign(sample=names, file=names, group=groups).to_csv(folder / "sheet.csv", index=False)
    return options | {"input": folder / "sheet.csv", "subject": "none"}


def side_by_side(count: int) -> list[list]:
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        options = study(Path(folder), count)
        peer = [os.environ["MEPYLOME_PYTHON"], "-c", MEPYLOME, folder, Path(options["manifest"]).with_name("peer.csv")]
        if count > PAIRS:  # QC would refuse a study of copies
            reading = {name: options[name] for name in ("input", "manifest", "mask", "genome")} | {"engines": "none"}
            jobs = {"Epiloom: `--engines none`": partial(run, reading)}
        else:
            jobs = {"Epiloom: the whole study": partial(run, options)}
            home = os.environ | {"HOME": folder, "TMPDIR": folder}
            jobs["mepylome: noob and pOOBAH"] = partial(cost, *peer, True, env=home)
            jobs["mepylome: noob"] = partial(cost, *peer, False, env=home)
        costs = [best(job, 1 if count > PAIRS else 2) for job in jobs.values()]
    return [
        [count, name, each.wall, each.wall / costs[0].wall, each.cpu, each.gigabytes]
        for name, each in zip(jobs, costs, strict=True)
    ]


def contamination(trials: int = 2000) -> pd.DataFrame:
    """Genotypes alone: 59 SNPs whose betas lie 0.03 from the ends, with noise."""
    rng, rows = np.random.default_rng(1), []
    for share in (0, 0.1, 0.2, 0.3, 0.5):
        own, other = rng.binomial(2, np.linspace(0.3, 0.7, 59), (2, trials, 59)) / 2
        beta = (0.03 + 0.94 * (own + share * (other - own)) + rng.normal(0, 0.02, own.shape)).clip(0, 1)
        shift = np.array([signals.snp_shift(each) for each in beta])
        rows.append(
            [f"{each:.0%}" for each in (share, (shift > signals.SHIFTED).mean(), (shift > signals.MIXED).mean())]
        )
    return pd.DataFrame(rows, columns=["Another person's DNA", "Warned of or excluded", "Excluded"])


def main() -> None:
    rows = [row for count in (*COHORTS, MANY) for row in side_by_side(count)]
    columns = ["Samples", "Job", "Seconds", "Times Epiloom's", "CPU seconds", "Peak GB"]
    publish(
        "idat",
        f"""## IDAT files

The files are simulated EPIC pairs of {PROBES:,} probes, not compressed. Epiloom runs the whole study on both cores:
noob, pOOBAH, QC, cell types, `sites` with its regions, and the report. mepylome 0.13.2 is the fastest other program
that we found. It only preprocesses each pair, on one core, and saves nothing. The {MANY} samples are copies of the
{PAIRS}, so that run has no analysis.

{markdown(pd.DataFrame(rows, columns=columns))}

How often QC notices a mix of two unrelated people, in 2,000 simulated sets of 59 SNP probes.

{markdown(contamination())}""",
    )


if __name__ == "__main__":
    main()
