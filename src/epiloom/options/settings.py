"""The host's options. The command line, params files, Nextflow and the docs all come from this model."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from epiloom.contract import Commas


def _build(name: str) -> str:
    """One spelling for the builds that have several."""
    return BUILDS.get(name.strip().lower(), name.strip())


BUILDS = {"hg18": "hg18", "hg19": "hg19", "grch37": "hg19", "hg38": "hg38", "grch38": "hg38"}
# The annotation classes that --within takes, and the option that describes each when the manifest does not.
CLASSES = {"islands": "islands", "shores": "islands", "promoters": "gtf", "genes": "gtf"}
ArrayName = Literal["HM450", "EPIC", "EPICv2", "MSA"]
Names = Annotated[list[str], Commas]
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
    scale: Literal["beta", "m", "percent"] | None = Field(
        None, description="The matrix's scale; by default told from its values"
    )
    detection_p: float = Field(
        0.01, gt=0, le=1, description="A value is missing if the matrix gives it a larger detection p-value"
    )
    format: str | None = Field(
        None, description="Layout of the per-sample files, such as bismark-cov; by default told from their rows"
    )
    min_coverage: int = Field(
        5,
        ge=1,
        le=1000,
        description="Reads that a sequenced CpG needs in a sample to count in region tests and references",
    )
    cpg_sites: Address = Field(
        None,
        description="BED file of the genome's CpGs: pairs the strands of files that name none, "
        "and drops other cytosines",
    )
    array: ArrayName | None = Field(
        None, description="The array whose public manifest and mask to use; by default told from the probes"
    )
    manifest: Address = Field(
        None, description="Probe positions; by default the array's public manifest, downloaded once"
    )
    mask: Address = Field(
        None,
        description="Probes or intervals to drop, or `none`; by default the manifest's or the array's mask",
    )
    gtf: Address = Field(None, description="Genes for annotation, as GTF")
    islands: Address = Field(None, description="CpG islands for annotation, as BED")
    genome: Annotated[str, AfterValidator(_build)] = Field(
        min_length=1, description="Build of the positions, such as hg19 or hg38"
    )
    engines: Names = Field(description="Engines to run, comma-separated; `epiloom engines` lists them", min_length=1)
    finder: str = Field("comethylation", description="The plugin that finds regions")
    regions: Address = Field(None, description="BED file of regions to test in place of the discovered ones")
    within: Address = Field(
        None,
        description="Find regions only inside a BED file's intervals, or inside islands, shores, promoters or genes",
    )
    sex_chromosomes: bool = Field(False, description="Test regions on X and Y even where the samples may differ in sex")
    clip: float = Field(0.01, gt=0, lt=0.5, description="How near 0 and 1 a beta may lie when it becomes an M-value")
    fdr: float = Field(0.05, gt=0, lt=1, description="False discovery rate at which a region is significant")
    seed: int = Field(1, ge=0, lt=2**32, description="Seed of every random stream")
    blocks: int | None = Field(None, ge=1, description="Blocks to cut the genome into; by default set by its size")
    # These cannot change a result, so they stay out of the plan and do not defeat Nextflow's cache.
    outdir: str = Field("results", exclude=True, description="Folder for the results")
    threads: int | None = Field(None, ge=1, exclude=True, description="Threads to use; by default all cores")
    mirror: str | None = Field(
        None,
        exclude=True,
        description="Folder or URL that holds the public manifests and masks; by default $EPILOOM_MIRROR, if set",
    )
