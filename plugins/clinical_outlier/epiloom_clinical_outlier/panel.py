"""The loci that are called, and the disorders that their changes fit."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from epiloom import Array, InputError, Tables
from epiloom.stats.screens import X, chromosome_number

MAX_LOCI = 2000
DOMAIN = 500_000  # loci this near each other answer to one imprinting centre

MULTI_LOCUS = "multi-locus imprinting disturbance"
BWS, SRS = "Beckwith-Wiedemann syndrome", "Silver-Russell syndrome"
UPD7 = "paternal upd(7)", f"{SRS}, maternal upd(7)"
CHR14 = "Temple syndrome", "Kagami-Ogata syndrome"
CHR15 = "Angelman syndrome", "Prader-Willi syndrome"
GNAS = "pseudohypoparathyroidism 1B", "Mulchandani-Bhoj-Conlin syndrome, maternal upd(20)"

# Name, chromosome, first base in hg19 and in hg38, length, and what a loss and a gain fit. The extents are those of
# Monk et al. 2018 (Epigenetics 13:117), and FMR1's is its promoter island. The disorders are model-labelled.
BUILT_IN = [
    ("PLAGL1:alt-TSS-DMR", 6, 144328078, 144006941, 1811, "transient neonatal diabetes", ""),
    ("GRB10:alt-TSS-DMR", 7, 50848726, 50781029, 2587, *UPD7),
    ("PEG10:TSS-DMR", 7, 94285537, 94656225, 2424, *UPD7),
    ("MEST:alt-TSS-DMR", 7, 130130122, 130490281, 4267, *UPD7),
    ("H19/IGF2:IG-DMR", 11, 2018812, 1997582, 5929, SRS, BWS),
    ("KCNQ1OT1:TSS-DMR", 11, 2719948, 2698718, 2312, BWS, SRS),
    ("MEG3/DLK1:IG-DMR", 14, 101275427, 100809090, 2632, *CHR14),
    ("MEG3:TSS-DMR", 14, 101290524, 100824187, 3455, *CHR14),
    ("MEG8:Int2-DMR", 14, 101370741, 100904404, 679, *CHR14[::-1]),
    ("MAGEL2:TSS-DMR", 15, 23892425, 23647278, 1605, *CHR15),
    ("NDN:TSS-DMR", 15, 23931451, 23686304, 1309, *CHR15),
    ("SNURF:TSS-DMR", 15, 25200004, 24954857, 1973, *CHR15),
    ("PEG3:TSS-DMR", 19, 57348493, 56837125, 4779, "ZFP57-related imprinting disturbance", ""),
    ("GNAS-NESP:TSS-DMR", 20, 57414039, 58838984, 4574, *GNAS[::-1]),
    ("GNAS-AS1:TSS-DMR", 20, 57425649, 58850594, 2385, *GNAS),
    ("GNAS-XL:Ex1-DMR", 20, 57428905, 58853850, 2559, *GNAS),
    ("GNAS-A/B:TSS-DMR", 20, 57463265, 58888210, 1937, *GNAS),
    ("FMR1:promoter-CGI", X, 146993092, 147911574, 1109, "", "fragile X syndrome"),
]
SUPPORTING = {"MAGEL2:TSS-DMR", "NDN:TSS-DMR"}  # they back a disorder up, but do not suggest it alone
POLYMORPHIC = ("VTRNA2-1:DMR", 5, 135414802, 136079113, 1844, "", "")  # varies among healthy people
BUILDS = {"hg19": 0, "hg38": 1}


@dataclass(frozen=True)
class Panel:
    name: Array
    first: Array  # key of the first base
    last: Array
    loss: Array  # the disorder that a loss fits, or ""
    gain: Array
    supporting: Array
    polymorphic: Array

    @property
    def autosomal(self) -> Array:
        return self.first >> 32 < X

    @property
    def imprinted(self) -> Array:
        """The loci that are known to be methylated on one parent's copy alone."""
        return self.autosomal & ((self.loss != "") | (self.gain != "")) & ~self.polymorphic

    def rows(self, keys: Array) -> tuple[Array, Array]:
        """The rows of these sorted keys in each locus, end to end, and the offsets at which each locus starts."""
        spans = zip(np.searchsorted(keys, self.first), np.searchsorted(keys, self.last, side="right"), strict=True)
        rows = [np.arange(first, stop) for first, stop in spans]
        return np.concatenate([np.arange(0), *rows]), np.cumsum([0, *map(len, rows)])

    def covers(self, keys: Array) -> Array:
        inside = np.zeros(len(keys), dtype=bool)
        inside[self.rows(keys)[0]] = True
        return inside


def build_name(genome: str) -> str:
    name = genome.lower()
    return {"grch37": "hg19", "grch38": "hg38"}.get(name, name)


def choose_panel(files: Tables, genome: str) -> Panel:
    """The BED file's loci if one was given, otherwise the built-in ones. Other builds have none built in."""
    if "panel" not in files:
        return _known(BUILT_IN, genome)
    bed = files["panel"]
    if not 0 < len(bed) <= MAX_LOCI:
        raise InputError(f"The panel holds {len(bed):,} loci; it must hold between 1 and {MAX_LOCI:,}.")
    chromosome = np.array([chromosome_number(name) << 32 for name in bed["chrom"]])
    first, last = chromosome + bed["start"].to_numpy() + 1, chromosome + bed["end"].to_numpy()
    places = bed["chrom"].astype(str) + ":" + (bed["start"] + 1).astype(str) + "-" + bed["end"].astype(str)
    names = bed["name"].where(bed["name"].notna() & ~bed["name"].isin(["", "."]), places).to_numpy(dtype=str)
    distinct, counts = np.unique(names, return_counts=True)
    if (counts > 1).any():
        raise InputError(f"The panel names more than one locus '{distinct[counts > 1][0]}'. Give each its own name.")

    # A locus inherits what is known of the built-in one that it overlaps most. Row 0 stands for none.
    known = _known([*BUILT_IN, POLYMORPHIC], genome)
    overlap = np.minimum(last[:, None], known.last) - np.maximum(first[:, None], known.first) + 1
    match = np.column_stack([np.zeros(len(bed)), overlap]).argmax(axis=1)
    loss, gain, supporting, polymorphic = (
        np.concatenate([np.zeros(1, values.dtype), values])[match]
        for values in (known.loss, known.gain, known.supporting, known.polymorphic)
    )
    polymorphic |= np.char.startswith(np.char.upper(names), "VTRNA2-1")
    order = np.lexsort((names, last, first))
    return Panel(*(values[order] for values in (names, first, last, loss, gain, supporting, polymorphic)))


def disorder_by_locus(panel: Panel, call: Array) -> Array:
    fits = np.where(call == "loss", panel.loss, np.where(call == "gain", panel.gain, ""))
    return np.where(np.isin(fits, fits[~panel.supporting]), fits, "")


def disorders(panel: Panel, call: Array) -> list[str]:
    """The disorders that these calls fit, each with how many of its assessed loci agree."""
    fits = disorder_by_locus(panel, call)
    found = []
    for name in dict.fromkeys(fits[fits != ""].tolist()):
        assessed = ((panel.loss == name) | (panel.gain == name)) & (call != "no-call")
        found.append(f"{name} ({np.sum(fits == name)} of {assessed.sum()} loci)")
    return found


def multi_locus(panel: Panel, call: Array) -> bool:
    """Whether the autosomal calls need more than one event: no deletion or disomy of one chromosome explains them."""
    called = np.isin(call, ["loss", "gain"]) & panel.autosomal
    if len(set(panel.first[called] >> 32)) > 1:
        return True
    fits = disorder_by_locus(panel, call)
    pairs = combinations(np.flatnonzero(called & (fits != "")), 2)
    return any(fits[a] != fits[b] and abs(panel.first[a] - panel.first[b]) > DOMAIN for a, b in pairs)


def find_locus(names: list[str], typed: str) -> str:
    """The locus that a user means by its full name or its gene, such as KCNQ1OT1 or H19."""
    wanted = typed.casefold()
    exact = [name for name in names if name.casefold() == wanted]
    genes = {name: name.casefold().partition(":")[0] for name in names}
    found = exact or [name for name, gene in genes.items() if wanted in (gene, gene.partition("/")[0])]
    found = [name for name in found if genes[name] == wanted] or found
    if len(found) != 1:
        problem = f"could mean {' or '.join(found)}" if found else "is not on the panel"
        raise InputError(f"A run control's expected call names '{typed}', which {problem}.")
    return found[0]


def _known(loci: list[tuple], genome: str) -> Panel:
    build = BUILDS.get(build_name(genome))
    loci = [] if build is None else loci
    name, loss, gain = (np.array([locus[column] for locus in loci], dtype=str) for column in (0, 5, 6))
    first = np.array([(locus[1] << 32) + locus[2 + (build or 0)] for locus in loci], dtype=np.int64)
    last = first + np.array([locus[4] for locus in loci], dtype=np.int64) - 1
    return Panel(name, first, last, loss, gain, np.isin(name, list(SUPPORTING)), name == POLYMORPHIC[0])
