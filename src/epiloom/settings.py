"""The host's options. The command line, params files, Nextflow and the docs all come from this model."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _split(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    return [part.strip() for part in str(value).split(",") if part.strip()]


Names = Annotated[list[str], BeforeValidator(_split)]
# A file to stage: a path or, under Nextflow, an object-store URL.
Address = Annotated[str | None, "file"]


class Roles(BaseModel):
    """Which of the sheet's columns play which part."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    phenotype: str | None = Field(None, description="Sheet column to test: labels, or a number per sample")
    baseline: str | None = Field(None, description="The phenotype's control level; also marks a screen's controls")
    covariates: Names = Field([], description="Sheet columns to adjust for, comma-separated")
    batch: Names = Field(
        [],
        description="Columns such as plate or slide: labels to adjust for, also removed before finding regions",
    )
    categorical: Names = Field([], description="Other columns whose numbers are labels")
    subject: str | None = Field(None, description="Column that ties samples together: pairs, twins, visits")


class Settings(Roles):
    input: Annotated[str, "file"] = Field(
        description="Sample sheet: `sample`, any phenotype columns, and `file` for per-sample data"
    )
    matrix: Address = Field(None, description="CpGs by samples, when there are no per-sample files")
    scale: Literal["beta", "m"] | None = Field(None, description="The matrix's scale; by default told from its values")
    manifest: Address = Field(
        None, description="Probe positions; by default the array's public manifest, downloaded once"
    )
    mask: Address = Field(
        None,
        description="Probes or intervals to drop, or `none`; by default the manifest's or the array's mask",
    )
    gtf: Address = Field(None, description="Genes for annotation, as GTF")
    islands: Address = Field(None, description="CpG islands for annotation, as BED")
    genome: str = Field(description="Build of the positions, such as hg19 or hg38")
    engines: Names = Field(description="Engines to run, comma-separated; `epiloom engines` lists them", min_length=1)
    finder: str = Field("comethylation", description="The plugin that finds regions")
    regions: Address = Field(None, description="BED file of regions to test in place of the discovered ones")
    within: Address = Field(
        None,
        description="Find regions only inside a BED file's intervals, or an annotation class such as islands",
    )
    clip: float = Field(0.01, gt=0, lt=0.5, description="How near 0 and 1 a beta may lie when it becomes an M-value")
    fdr: float = Field(0.05, gt=0, lt=1, description="False discovery rate at which a region is significant")
    seed: int = Field(1, ge=0, lt=2**32, description="Seed of every random stream")
    blocks: int | None = Field(None, ge=1, description="Blocks to cut the genome into; by default set by its size")
    # These cannot change a result, so they stay out of the plan and do not defeat Nextflow's cache.
    outdir: str = Field("results", exclude=True, description="Folder for the results")
    threads: int | None = Field(None, ge=1, exclude=True, description="Threads to use; by default all cores")
