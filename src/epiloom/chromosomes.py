"""Chromosome names and their order."""

from collections.abc import Iterable


def canonical(name: str) -> str:
    """`chr1` for 1, Chr1 and chr1; `chrM` for MT. Scaffolds keep their names."""
    bare = name.strip().upper().removeprefix("CHR")
    if bare.isdecimal():
        return f"chr{int(bare)}"
    return f"chr{bare[0]}" if bare in ("X", "Y", "M", "MT") else name.strip()


def genome_order(names: Iterable[str]) -> list[str]:
    """Distinct canonical names: autosomes by number, then X, Y, M and the scaffolds."""

    def rank(name: str) -> tuple[int, int, str]:
        bare = name.removeprefix("chr")
        if bare.isdecimal():
            return 0, int(bare), name
        return (1, "XYM".index(bare), name) if bare in ("X", "Y", "M") else (2, 0, name)

    return sorted(set(names), key=rank)
