"""What a file's cytosines are: CpGs, the CHG and CHH sites of plants, or the GpCs that NOMe-seq marks."""

import re

import numpy as np

from epiloom.data import Array
from epiloom.errors import InputError

UNSTATED = ""
NAMES = {"CpG": "CG", "GCH": "GpC", "gpc": "GpC", "gch": "GpC", "Non_CpG": "CH", "CpH": "CH", "HCG": "CG"}
# Only where programs put the context, since CHH and GPC are also the names of diseases and cells.
WORDS = "Non_CpG|CpG|CG|CpH|CHG|CHH|GpC|GCH|HCG|DRACH"
ENDINGS = "cov|bismark|report|bed|methylkit|meth|counts|txt|tsv|myCpG"
IN_NAME = re.compile(
    rf"^({WORDS})_(?:context|OT|OB|CTOT|CTOB)_|[._-]({WORDS}|(?<=\.)(?:chg|chh|ch|gch|gpc))(?=[._](?i:{ENDINGS}))"
)
IN_PREAMBLE = re.compile(rf" ({WORDS})(?: merged)? methylation|^#CT:({WORDS})$", re.MULTILINE)
MODIFICATIONS = {"h": "5hmC", "a": "6mA", "f": "5fC", "c": "5caC", "21839": "4mC"}
# modkit's bedGraphs say only in their names what they hold: s1_h_CG0_negative.bedgraph.
MODKIT_BEDGRAPH = re.compile(r"(?:^|_)([a-zAC]|\d{5,})_(?:([A-Z]+)(\d+)_)?(positive|negative|combined)\.bedgraph")
MIN_PAIRS = 10


def of_file(name: str, preamble: str) -> str:
    """The context that a track line, a header or the file's name states."""
    found = IN_PREAMBLE.findall(preamble) or IN_NAME.findall(name)
    word = "".join(found[-1]) if found else UNSTATED
    return NAMES.get(word, word.upper() if word.islower() else word)


def of_modkit_bedgraph(name: str) -> str:
    """The context or modification in the name of such a file, which must hold both strands."""
    if not (found := MODKIT_BEDGRAPH.search(name)):
        return UNSTATED
    code, motif, at, strand = found.groups()
    if strand != "combined":
        raise InputError(f"{name} holds one strand alone. Give modkit's bedMethyl, or run it with --combine-strands.")
    return of_modkit([f"{code},{motif},{at}" if motif else code])[0]


def of_bases(bases: str, at: int | None = None) -> str:
    """From CpG, CHG or CXG, or from the bases around a cytosine, which is the first C unless `at` says otherwise."""
    if bases.endswith("x"):  # dnmtools' mark
        return "mutated"
    bases = bases.upper().replace("CPG", "CG")
    at = bases.find("C") if at is None else at
    if bases[:at].endswith("G"):
        return "GpC"
    after = bases[at + 1 : at + 3] if at >= 0 else ""
    if after.startswith("G"):
        return "CG"
    return "unknown context" if len(after) < 2 or "N" in after else "CHG" if after[1] == "G" else "CHH"


def of_allc(motifs: list[str]) -> list[str]:
    """methylpy may give bases before the cytosine. It lies where every motif has a C."""
    at = next((i for i in range(4) if all(motif[i : i + 1].upper() == "C" for motif in motifs)), None)
    return [of_bases(motif, at) for motif in motifs]


def of_modkit(codes: list[str]) -> list[str]:
    """`m` is 5mC, and `C` any modified cytosine, which is what bisulfite sees. With several motifs it is `m,CG,0`."""

    def context(code: str) -> str:
        kind, _, rest = code.partition(",")
        if code.count(",") == 2 and not code[-1].isdecimal():
            return "patterns of pileup-hemi"
        if kind not in ("m", "C"):
            return MODIFICATIONS.get(kind, f"modification {kind}")
        if not rest:
            return UNSTATED
        motif, _, at = rest.partition(",")
        own = of_bases(motif, int(at) if at.isdecimal() else None)
        # A longer motif repeats the rows of the plain one.
        return f"motif {motif}" if motif != own and f"{kind},{own},0" in codes else own

    return list(map(context, codes))


def of_items(names: list[str]) -> list[str]:
    """A bedMethyl's names are free, but modbam2bed's and a shortened modkit file's give the modification."""
    known = {"m", "C", *MODIFICATIONS}
    return [
        own if name.partition(",")[0] in known else name if name in MODIFICATIONS.values() else UNSTATED
        for name, own in zip(names, of_modkit(names), strict=True)
    ]


def of_strands(pos: Array, minus: Array) -> str:
    """From where the reverse strand's cytosine lies beside the forward one's, if nearly always in one place."""

    def paired(step: int) -> int:
        return int(np.isin(pos[~minus] + step, pos[minus]).sum())

    pairs = {"CG": paired(1), "CHG": paired(2), "GpC": paired(-1)}
    _, second, most = sorted(pairs.values())
    found = max(pairs, key=pairs.__getitem__) if most >= max(MIN_PAIRS, 3 * second) else UNSTATED
    # A CHH often follows a G too. Only a GpC never has the other strand's C two bases before it.
    return "CHH" if found == "GpC" and 4 * paired(-2) > most else found


def advice(found: str, wanted: str) -> str:
    """For a file that holds `found` alone; the words after its name."""
    if found == "GpC":
        return (
            "holds GpC methylation, by which NOMe-seq marks open chromatin. "
            "Give the sample's CpG file, such as Bismark's .NOMe.CpG.cov."
        )
    if found == UNSTATED:
        return f"does not say that it holds {wanted} sites. If it does, end its name as in sample_{wanted}.cov."
    option = f"give --context {found}, or " if found in ("CG", "CHG", "CHH") else ""
    return f"holds {found} methylation, says its name or content, and not {wanted}: {option}give another file."
