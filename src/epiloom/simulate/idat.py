"""A simulated cohort as the scanner would give it: IDAT files, Illumina's sheet and a manifest with addresses."""

import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from isal import igzip

from epiloom.data import Array
from epiloom.simulate.arrays import Simulated

# The addresses in one lot of each array. A smaller cohort's files are padded to it.
SIZES = {"HM450": 622_399, "EPIC": 1_051_815, "EPICv2": 1_105_209, "MSA": 384_463, "MM285": 361_821}
SNPS, ON_Y, NEGATIVES, PER_SLIDE = 59, 40, 200, 8
GREEN, RED, DARK = (1, 0), (0, 1), (0, 0)
CONTROLS: dict[str, Mapping[str, tuple[float, float]]] = {
    "STAINING": {"Biotin (High)": GREEN, "Biotin (Bkg)": DARK, "DNP (High)": RED, "DNP (Bkg)": DARK},
    "EXTENSION": {"Extension (A)": RED, "Extension (T)": RED, "Extension (C)": GREEN, "Extension (G)": GREEN},
    "HYBRIDIZATION": {"Hyb (High)": (2, 0), "Hyb (Medium)": GREEN, "Hyb (Low)": (0.4, 0)},
    "TARGET REMOVAL": {"Target Removal 1": DARK, "Target Removal 2": DARK},
    "BISULFITE CONVERSION I": {
        f"BS Conversion I-{base}{i}": DARK if base == "U" else GREEN if i <= 2 else RED
        for i in range(1, 6)
        for base in "CU"
    },
    "BISULFITE CONVERSION II": {f"BS Conversion II-{i}": RED for i in range(1, 5)},
    "SPECIFICITY I": {
        f"GT Mismatch {i} ({match})": DARK if match == "MM" else GREEN if i <= 3 else RED
        for i in range(1, 7)
        for match in ("PM", "MM")
    },
    "SPECIFICITY II": {f"Specificity {i}": RED for i in range(1, 4)},
    "NON-POLYMORPHIC": {"NP (A)": RED, "NP (T)": RED, "NP (C)": GREEN, "NP (G)": GREEN},
    **{f"NORM_{base}": {f"Norm_{base}{i}": RED if base in "AT" else GREEN for i in range(1, 5)} for base in "ACGT"},
    "NEGATIVE": {f"Negative {i + 1}": DARK for i in range(NEGATIVES)},
}


def write_idat(path: Path, addresses: Array, means: Array, beads: Array, slide: str, position: str) -> None:
    """One file, gzipped if its name says so."""
    count = struct.pack("<i", len(addresses))
    fields = {
        1000: count,
        102: addresses.astype("<i4").tobytes(),
        103: bytes(2 * len(addresses)),
        104: means.astype("<u2").tobytes(),
        107: beads.astype("u1").tobytes(),
        200: count + addresses.astype("<i4").tobytes(),
        400: bytes(4),
        **{
            code: bytes([len(text)]) + text.encode()
            for code, text in ((402, slide), (403, "BeadChip"), (404, position))
        },
        300: bytes(4),
    }
    offsets = np.cumsum([16 + 10 * len(fields), *map(len, fields.values())])
    index = [struct.pack("<Hq", *entry) for entry in zip(fields, offsets, strict=False)]
    data = b"".join([b"IDAT", struct.pack("<qi", 3, len(fields)), *index, *fields.values()])
    path.write_bytes(igzip.compress(data, 1, mtime=0) if path.suffix == ".gz" else data)


def write_idats(
    cohort: Simulated,
    folder: Path,
    array: str | None = None,
    *,
    copies: Array | None = None,
    unconverted: Mapping[str, float] = {},
    foreign: Mapping[str, float] = {},
    gain: Mapping[str, float] = {},
    compress: bool = False,
    seed: int = 1,
) -> dict[str, Any]:
    """Write the files that a core facility would send, and return the options that compare the groups in them.

    SNP probes are added, and probes on Y if there are none. `copies` is shaped as the cohort's betas, and by default 2
    with X and Y as the sex has them. Three mappings spoil samples: the share of cytosines that bisulfite left
    `unconverted`, the share of `foreign` DNA at the SNPs, and the `gain` of the signal, which is 0 for an empty well.
    """
    folder.mkdir(parents=True, exist_ok=True)
    sheet, rng = cohort.sheet, np.random.default_rng([seed, zlib.crc32(str(array).encode())])
    probes, controls, addresses = _design(cohort.sites, SIZES.get(array or "", 0), rng)
    number = np.arange(len(sheet))
    slides = (200_000_000_000 + 1000 * seed + number // PER_SLIDE).astype(str)
    sheet = sheet.assign(Sentrix_ID=slides, Sentrix_Position=[f"R{i % PER_SLIDE + 1:02}C01" for i in number])
    own, on_y, on_x = slice(len(cohort.sites)), probes["chrom"] == "chrY", probes["chrom"] == "chrX"
    for i, row in enumerate(sheet.itertuples()):
        dose = np.select([on_y, on_x], [1, 1] if row.sex == "M" else [0, 2], 2).astype(np.float32)
        if copies is not None:
            dose[own] = copies[:, i]
        beta = np.full(len(probes), 0.85, np.float32)
        beta[own] = cohort.beta[:, i]
        beta += (left := unconverted.get(row.sample, 0)) * (1 - beta)
        people = [np.random.default_rng([seed, zlib.crc32(name.encode())]) for name in (row.subject, f"{row.sample}?")]
        genotype, other = (person.binomial(2, np.linspace(0.3, 0.7, SNPS)) / 2 for person in people)
        beta[-SNPS:] = genotype + foreign.get(row.sample, 0) * (other - genotype)
        signal = _signals(probes, controls, len(addresses), beta, dose * gain.get(row.sample, 1), left, rng)
        beads = 1 + rng.poisson(13, len(addresses))
        for colour, means in zip(("Grn", "Red"), signal, strict=True):
            path = folder / f"{row.Sentrix_ID}_{row.Sentrix_Position}_{colour}.idat{'.gz' * compress}"
            write_idat(path, addresses, means, beads, row.Sentrix_ID, row.Sentrix_Position)

    table = sheet.rename(columns={"sample": "Sample_Name"}).to_csv(index=False)
    (folder / "SampleSheet.csv").write_text(f"[Header]\nProject Name,Simulated\n\n[Data]\n{table}")
    manifest = folder / f"{array or 'array'}_manifest.csv"
    manifest.write_text(_manifest(probes, controls, addresses))
    files = {"input": str(folder / "SampleSheet.csv"), "manifest": str(manifest), "mask": "none"}
    return files | {"phenotype": "group", "baseline": "control", "covariates": "age,sex", "genome": "hg19"}


def _design(sites: pd.DataFrame, size: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame, Array]:
    """The probes and the controls, with the rows `a` and `b` of their beads, and each row's address."""
    on_y = np.arange(0 if (sites["chrom"] == "chrY").any() else ON_Y)
    added = [
        {"probe": [f"simY{i:07}" for i in on_y], "chrom": "chrY", "pos": 3_000_000 + 400_000 * on_y},
        {"probe": [f"rs{i + 1}" for i in range(SNPS)]},
    ]
    probes = pd.concat([sites, *map(pd.DataFrame, added)], ignore_index=True).astype({"pos": "Int64"})
    probes["colour"] = rng.choice(["", "Grn", "Red"], len(probes), p=[0.8, 0.07, 0.13])
    probes["brightness"] = rng.lognormal(np.log(10_000), 0.3, len(probes)).astype(np.float32)
    rows = [(kind, name, *colour) for kind, members in CONTROLS.items() for name, colour in members.items()]
    controls = pd.DataFrame(rows, columns=["kind", "name", "green", "red"])
    type1 = (probes["colour"] != "").to_numpy()
    edges = np.cumsum([len(probes), type1.sum(), len(controls)])
    order = rng.permutation(max(size, edges[-1]))
    a, b, controls["a"], _ = np.split(order, edges)
    probes["a"], probes["b"] = a, -1
    probes.loc[type1, "b"] = b
    # Real arrays, too, use one address for different probes.
    return probes, controls, 10_000_000 + 7 * np.arange(len(order))


def _signals(
    probes: pd.DataFrame, controls: pd.DataFrame, size: int, beta: Array, dose: Array, left: float, rng: Any
) -> Array:
    """Green and red: each bead's signal on a background, with red the brighter dye. A missing beta gives no signal."""
    total = probes["brightness"].to_numpy() * dose / 2 * rng.lognormal(0, 0.1) * rng.lognormal(0, 0.08, len(beta))
    methylated, unmethylated = np.nan_to_num([total * beta, total * (1 - beta)])
    a, b, red = probes["a"].to_numpy(), probes["b"].to_numpy(), (probes["colour"] == "Red").to_numpy(int)
    one, signal = b >= 0, np.zeros((2, size), np.float32)
    signal[:, a[~one]] = methylated[~one], unmethylated[~one]
    signal[red[one], b[one]], signal[red[one], a[one]] = methylated[one], unmethylated[one]
    lit = controls[["green", "red"]].to_numpy(float, copy=True)
    first, second = (np.flatnonzero(controls["kind"] == f"BISULFITE CONVERSION {kind}") for kind in ("I", "II"))
    lit[first[1::2]], lit[first[::2]] = left * lit[first[::2]], (1 - left) * lit[first[::2]]
    lit[second] = left, 1 - left
    signal[:, controls["a"]] = 12_000 * lit.T
    signal += 300 + 60 * rng.standard_normal(signal.shape, np.float32)
    signal[1] *= rng.uniform(1.2, 1.6)
    return signal.clip(0, 2**16 - 1).round()


def _manifest(probes: pd.DataFrame, controls: pd.DataFrame, addresses: Array) -> str:
    assay = probes.assign(
        a=addresses[probes["a"]], b=pd.Series(addresses[probes["b"]], dtype="Int64").where(probes["b"] >= 0)
    )
    names = {"probe": "IlmnID", "a": "AddressA_ID", "b": "AddressB_ID", "colour": "Color_Channel"}
    assay = assay[[*names, *assay.columns.drop([*names, "brightness"])]].rename(columns=names)
    listed = controls.assign(a=addresses[controls["a"]], shown="Black")[["a", "kind", "shown", "name"]]
    return f"[Assay]\n{assay.to_csv(index=False)}[Controls]\n{listed.to_csv(index=False, header=False)}"
