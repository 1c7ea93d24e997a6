"""Chromosome names and their order. Public.

The human builds use UCSC's names, such as `chr1`. Any other genome keeps the data's own spelling, so compare names
through `canonical`, and find X and Y with `sex_chromosomes`.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

CACHED = 2**18  # names; every sample of a draft genome has the same many scaffolds
HUMAN_BUILDS = ("hg18", "hg19", "hg38")
UNITS = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
ROMAN = {f"chr{'X' * (number // 10)}{UNITS[number % 10]}": number for number in range(1, 40)}
LETTERS = ("chrX", "chrY", "chrZ", "chrW", "chrM")
# RefSeq's accessions without their versions: human, mouse and Arabidopsis.
REFSEQ = {f"NC_{1 + i:06}": name for i, name in enumerate([*range(1, 23), "X", "Y"])} | {"NC_012920": "M"}
REFSEQ |= {f"NC_{67 + i:06}": name for i, name in enumerate([*range(1, 20), "X", "Y"])} | {"NC_005089": "M"}
REFSEQ |= {f"NC_00307{digit}": number for number, digit in enumerate("01456", 1)}
SPIKE_INS = {
    "lambda": r"lambda|^(chr)?L$|NC_001416|J02459",
    "pUC19": r"puc_?19|M77789|L09137",
    "other": r"phage[_-]?(T4|Xp12)|^phi_?X(174)?$|NC_001422",
}
ANY_SPIKE_IN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in SPIKE_INS.items()), re.IGNORECASE)


@lru_cache(CACHED)
def canonical(name: str) -> str:
    """`chr1` for 1, Chr01 and NC_000001.11; `chrM` for MT; `chr2L` and `chrIV` alike. Scaffolds keep their names."""
    bare = name.strip().upper().removeprefix("CHR")
    bare = "M" if bare == "MT" else str(REFSEQ.get(bare.partition(".")[0], bare))
    if bare.isdecimal():
        return f"chr{int(bare)}"
    known = f"chr{bare}" in ROMAN or f"chr{bare}" in LETTERS or re.fullmatch(r"\d\d?[A-Z]", bare)
    return f"chr{bare}" if known else name.strip()


def genome_order(names: Iterable[str]) -> list[str]:
    """Distinct names: autosomes by number, then X, Y, Z, W, M and the scaffolds."""
    ranks = {name: _rank(name) for name in names}
    if _x_is_ten(ranks):
        ranks |= {name: (0, 10, "chrX", name) for name in ranks if canonical(name) == "chrX"}
    return sorted(ranks, key=ranks.__getitem__)


@lru_cache(CACHED)
def _rank(name: str) -> tuple[int, int, str, str]:
    own = canonical(name)
    if number := re.fullmatch(r"chr(\d+)|chr(\d\d?)[A-Z]", own):
        return 0, int(number[1] or number[2]), own, name
    if own in LETTERS:
        return 1, LETTERS.index(own), own, name
    return (0, ROMAN[own], own, name) if own in ROMAN else (2, 0, own, name)


def sex_chromosomes(names: Iterable[str]) -> dict[str, str]:
    """Those of X, Y, Z and W that are among a genome's names, each with its name."""
    spelled = {canonical(name): name for name in names}
    letters = "YZW" if _x_is_ten(spelled) else "XYZW"
    return {letter: spelled[f"chr{letter}"] for letter in letters if f"chr{letter}" in spelled}


def _x_is_ten(names: Iterable[str]) -> bool:
    """As in yeast and the stickleback. The worm's Roman numbers stop at V, and its X is a sex chromosome."""
    return any(ROMAN[name] > 5 for name in set(map(canonical, names)).intersection(ROMAN) - {"chrX"})


@lru_cache(CACHED)
def spike_in(name: str) -> str | None:
    """`lambda`, `pUC19` or `other`, if this is DNA that was added to the sample as a control."""
    return match.lastgroup if (match := ANY_SPIKE_IN.search(name)) else None
