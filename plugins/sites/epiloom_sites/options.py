"""The engine's options."""

from typing import Literal

from pydantic import Field

from epiloom import Options


class SitesOptions(Options):
    method: Literal["calibrated", "published"] = Field(
        "calibrated",
        description="The test of each CpG: `calibrated` allows for unequal variances, outliers and depth; "
        "`published` is limma's moderated t",
    )
    gap: int = Field(
        1000, ge=1, le=100_000, description="Neighbouring CpGs of a region lie at most this far apart (bp)"
    )
    min_cpgs: int = Field(2, ge=2, le=100, description="The fewest CpGs in a region")

    @property
    def published(self) -> bool:
        return self.method == "published"
