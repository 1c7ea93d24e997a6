"""From IDAT files to betas: CPU time beside other programs', and memory as the samples grow.

MEPYLOME_PYTHON and METHYLPREP_PYTHON name the interpreters of environments that hold those programs.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from epiloom import simulate
from epiloom.ingest.qc import signals
from epiloom.readers.idat.binary import other_colour
from epiloom.readers.idat.pair import load_pair
from epiloom.readers.reader import Given
from studies.common import cost, cpu_seconds, markdown, publish

PROBES, PAIRS, COHORTS = 865_000, 4, (96, 960)
# A peer defines `work`, and is timed as `cpu_seconds` times ours. It gets a local manifest, and no network.
PEER = """
import socket, sys, time
from importlib.metadata import version
def refuse(*_): raise OSError("no network")
socket.socket.connect = socket.getaddrinfo = refuse
stem, manifest = sys.argv[1:]
{code}
times = []
for _ in range({repeats}):
    start = time.process_time()
    work()
    times.append(time.process_time() - start)
print(version("{name}"), min(times))
"""
MEPYLOME = """
from mepylome import Manifest, MethylData, RawData
probes = Manifest(raw_path=manifest, proc_path=manifest + ".processed.csv.gz")
def work():
    data = MethylData(RawData(stem, manifest=probes), prep="noob")
    return data.betas{more}
"""
METHYLPREP = """
from methylprep.files import IdatDataset
from methylprep.models import Channel
def work():
    return IdatDataset(stem + "_Grn.idat", Channel.GREEN), IdatDataset(stem + "_Red.idat", Channel.RED)
"""
PEERS = [
    ("mepylome", "dye bias, pOOBAH, noob", MEPYLOME.format(more=", data.poobah()"), 7),
    ("mepylome", "dye bias, noob", MEPYLOME.format(more=""), 7),
    ("methylprep", "reading alone", METHYLPREP, 1),
]


def write_inputs(folder: Path) -> dict:
    cohort = simulate.cohort(PROBES, PAIRS)
    sites = cohort.sites.assign(probe=cohort.sites["probe"].str.replace("sim0", "cg9"))
    options = simulate.write_idats(replace(cohort, sites=sites), folder, "EPIC")
    # The same manifest with the further columns that mepylome asks for.
    text, controls = Path(options["manifest"]).read_text().split("[Controls]")
    table = pd.read_csv(options["manifest"], skiprows=1, nrows=text.count("\n") - 2, dtype=str).iloc[:, :6]
    table = table.assign(Name=table["IlmnID"], Infinium_Design_Type=np.where(table["AddressB_ID"].isna(), "II", "I"))
    table = table.rename(columns={"chrom": "CHR", "pos": "MAPINFO"})
    (folder / "peer.csv").write_text(f"[Assay]\n{table.to_csv(index=False)}[Controls]{controls}")
    return options


def speeds(folder: Path, manifest: str) -> pd.DataFrame:
    green = min(folder.glob("*_Grn.idat"))
    given = Given(path=green, partner=Path(other_colour(str(green))), files={"manifest": Path(manifest)})
    ours = partial(cpu_seconds, partial(load_pair, given), 7)
    rows = [("Epiloom", "channel inference, dye bias, pOOBAH, noob, control probes", ours())]
    for name, steps, code, repeats in PEERS:
        if python := os.environ.get(f"{name.upper()}_PYTHON"):
            script, stem = PEER.format(code=code, repeats=repeats, name=name), str(green).removesuffix("_Grn.idat")
            home = os.environ | {"HOME": str(folder), "TMPDIR": str(folder)}
            command = [python, "-c", script, stem, folder / "peer.csv"]
            version, seconds = subprocess.check_output(command, text=True, env=home).split()[-2:]
            rows.append((f"{name} {version}", steps, float(seconds)))
    table = pd.DataFrame(rows, columns=["Program", "Steps after reading", "CPU seconds"])
    return table.assign(**{"Times Epiloom's": table["CPU seconds"] / table["CPU seconds"][0]})


def memory(folder: Path, manifest: str) -> pd.DataFrame:
    greens, rows = sorted(folder.glob("*_Grn.idat")), []
    for count in COHORTS:
        names = [f"S{i:04}" for i in range(count)]
        (links := folder / str(count)).mkdir()
        for i, name in enumerate(names):
            (links / f"{name}_Grn.idat").hardlink_to(greens[i % PAIRS])
            (links / f"{name}_Red.idat").hardlink_to(other_colour(str(greens[i % PAIRS])))
        pd.DataFrame({"sample": names, "file": names}).to_csv(links / "sheet.csv", index=False)
        options = f"--input {links}/sheet.csv --manifest {manifest} --mask none --genome hg19 --engines none"
        run = cost(Path(sys.executable).with_name("epiloom"), "run", *options.split(), "--threads", 1, cwd=links)
        rows.append((count, run.cpu, run.cpu / count, run.gigabytes))
    return pd.DataFrame(rows, columns=["Samples", "CPU seconds", "For each sample", "Peak GB"])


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
    with tempfile.TemporaryDirectory() as scratch:
        manifest = write_inputs(folder := Path(scratch))["manifest"]
        speed, growth = speeds(folder, manifest), memory(folder, manifest)
    publish(
        "idat",
        f"""## IDAT files

One simulated EPIC pair of {PROBES:,} probes, not compressed, from the files to normalised betas on one core. Each
program has read its manifest beforehand, and runs in an environment of its own.

{markdown(speed)}

`epiloom run --engines none --threads 1` on that many EPIC pairs, which are links to {PAIRS} pairs. This includes
checksums, QC and the report.

{markdown(growth)}

How often QC notices a mix of two unrelated people, in 2,000 simulated sets of 59 SNP probes.

{markdown(contamination())}""",
    )


if __name__ == "__main__":
    main()
