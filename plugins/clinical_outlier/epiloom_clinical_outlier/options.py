"""The engine's options."""

from typing import Literal

from pydantic import Field

from epiloom import BedFile, ModelFile, Options

NAME = "clinical-outlier"


class ScreenOptions(Options):
    method: Literal["calibrated", "published"] = Field(
        "calibrated", description="How probes are scored: with calibrated tails, or as in the paper"
    )
    score: Literal["regularised", "adjusted", "unadjusted"] = Field(
        "regularised", description="Which of the paper's z-scores the published method reports"
    )
    reference: ModelFile = Field(None, description="A stored reference to score against, in place of controls")
    panel: BedFile = Field(None, description="BED file of loci to call, in place of the built-in panel")
    tissue: str | None = Field(None, description="The samples' tissue, unless the sheet has a `tissue` column")
    preprocessing: str | None = Field(
        None, description="How the values were normalised, unless the sheet has a `preprocessing` column"
    )
    labels: str | None = Field(
        None, description="Sheet column of known diagnoses: trains the classifier, or tests a stored reference's"
    )
    expected: str | None = Field(
        None, description="Sheet column of the run controls' expected calls; by default `expected`, if there is one"
    )
    alpha: float = Field(0.001, gt=0, lt=0.5, description="A locus is called when its two-sided p is below this")
    sample_alpha: float = Field(
        0.001,
        gt=0,
        description="Calls are inconclusive unless the p of one, times the number of loci assessed, is below this",
    )
    min_delta: float = Field(0.05, ge=0, lt=1, description="The least change in a locus's mean beta that is called")
    max_outliers: float = Field(
        0.05, gt=0, le=1, description="No call when more than this share of the probes outside the panel are outliers"
    )
    min_probes: float = Field(
        0.8, gt=0, le=1, description="No call when a sample has less than this share of the reference's probes"
    )
    zscores: bool = Field(False, description="Write every probe's z-scores to zscores/<sample>.tsv.gz")
