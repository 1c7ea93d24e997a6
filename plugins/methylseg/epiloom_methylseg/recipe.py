"""The options with nothing left open: each default follows the method and the data's layout."""

from dataclasses import dataclass, fields
from typing import Any

from epiloom_methylseg import MethylSegOptions

BY_METHOD: dict[str, dict[str, Any]] = {
    "calibrated": {"min_coverage": 5, "merge_gap": 10_000, "min_length": 500, "min_pmd_length": 100_000},
    "published": {"min_coverage": 10, "merge_gap": 100_000, "min_length": 5_000},
}
BY_LAYOUT: dict[str, dict[str, Any]] = {
    "dense": {"hmm": "sticky", "pmd_share": 0.3, "min_share": 0.02, "max_gap": 25_000},
    "sparse": {"hmm": "continuous", "pmd_share": 0.5, "min_share": 0.04, "max_gap": 100_000},
}
WINDOWS = {
    ("calibrated", "dense"): [500, 40_000, 450_000],
    ("calibrated", "sparse"): [500, 2_000],
    ("published", "dense"): [500, 40_000, 450_000],
    ("published", "sparse"): [40_000, 450_000],
}


@dataclass(frozen=True)
class Recipe:
    method: str
    layout: str
    min_coverage: int
    low_coverage_filter: bool
    windows: list[int]
    low_beta: float
    high_beta: float
    assignment: str
    hmm: str
    pmd_share: float
    min_share: float
    max_gap: int
    merge_gap: int
    absorb_intermediate: bool
    min_cpgs: int
    min_length: int
    min_pmd_length: int

    @property
    def published(self) -> bool:
        return self.method == "published"

    @property
    def sparse(self) -> bool:
        return self.layout == "sparse"


def make_recipe(options: MethylSegOptions, layout: str, windows: list[int] | None = None) -> Recipe:
    values = BY_METHOD[options.method] | BY_LAYOUT[layout] | options.model_dump(exclude_none=True)
    values.setdefault("min_pmd_length", values["min_length"])
    values |= {"layout": layout, "windows": windows or options.windows or WINDOWS[options.method, layout]}
    return Recipe(**{field.name: values[field.name] for field in fields(Recipe)})
