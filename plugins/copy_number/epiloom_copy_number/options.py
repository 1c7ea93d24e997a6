"""The engine's options."""

from pydantic import Field

from epiloom import ModelFile, Options

NAME = "copy-number"


class CopyOptions(Options):
    reference: ModelFile = Field(None, description="A stored reference to compare with, in place of controls")
    min_probes: int = Field(20, ge=10, description="A change of fewer probes is `inconclusive`, not a loss or a gain")
    min_ratio: float = Field(0.15, gt=0, le=1, description="The least change in log2 ratio that is a loss or a gain")
    tissue: str | None = Field(None, description="The samples' tissue, unless the sheet has a `tissue` column")
    preprocessing: str | None = Field(
        None, description="How the DNA was prepared, such as FFPE, unless the sheet has a `preprocessing` column"
    )
