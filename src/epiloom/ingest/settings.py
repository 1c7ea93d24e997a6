"""The options that ingest reads. They say nothing of the engines, so that adding one does not repeat ingest."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from epiloom.contract import Commas
from epiloom.design import Names, Roles
from epiloom.readers.arrays import BUILDS


def _build(name: str) -> str:
    """One spelling for the builds that have several."""
    return BUILDS.get(name.strip().lower(), name.strip())


# The annotation classes that --within takes, and the option that describes each when the manifest does not.
CLASSES = {"islands": "islands", "shores": "islands", "promoters": "gtf", "genes": "gtf"}
ArrayName = Literal["HM450", "EPIC", "EPICv2", "MSA", "MM285"]
# A file to stage: a path or, under Nextflow, an object-store URL.
File = Annotated[str | None, "file"]


class IngestSettings(Roles):
    input: Annotated[str, "file"] = Field(
        description="Sample sheet: `sample`, any phenotype columns, and `file` for per-sample data; or Illumina's own"
    )
    matrix: File = Field(None, description="CpGs by samples, when there are no per-sample files")
    scale: Literal["beta", "m", "percent"] | None = Field(
        None, description="The matrix's scale; by default told from its values"
    )
    detection_p: float | None = Field(
        None,
        gt=0,
        le=1,
        description="A value with a larger detection p-value is missing; by default 0.05 for IDAT files, "
        "and 0.01 for a matrix",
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
    context: Literal["CG", "CHG", "CHH"] = Field(
        "CG", description="The cytosines to take from per-sample files; CHG and CHH are for plants"
    )
    cpg_sites: File = Field(
        None,
        description="The genome's CpGs, as BED or wgbstools' index: pairs the strands of files that name none, "
        "and drops other cytosines",
    )
    array: ArrayName | None = Field(
        None, description="The array whose public manifest and mask to use; by default told from the probes"
    )
    manifest: File = Field(None, description="Probe positions; by default the array's public manifest, downloaded once")
    other_arrays: Names = Field(
        [], description="Where IDAT files are from several arrays: the further arrays' manifests or names"
    )
    mask: File = Field(
        None,
        description="Probes or intervals to drop, or `none`; by default the manifest's or the array's mask",
    )
    gtf: File = Field(None, description="Genes for annotation, as GTF")
    islands: File = Field(None, description="CpG islands for annotation, as BED")
    genome: Annotated[str, AfterValidator(_build)] = Field(
        min_length=1, description="Build of the positions, such as hg19 or hg38"
    )
    regions: File = Field(None, description="BED file of regions to test in place of the discovered ones")
    within: File = Field(
        None,
        description="Find regions only inside a BED file's intervals, or inside islands, shores, promoters or genes",
    )
    sex_chromosomes: bool = Field(False, description="Test regions on X and Y even where the samples may differ in sex")
    clip: float = Field(0.01, gt=0, lt=0.5, description="How near 0 and 1 a beta may lie when it becomes an M-value")
    fdr: float = Field(0.05, gt=0, lt=1, description="False discovery rate at which a region is significant")
    seed: int = Field(1, ge=0, lt=2**32, description="Seed of every random stream")
    export: Annotated[list[Literal["beta", "m", "detection"]], Commas] = Field(
        [], description="Cleaned matrices to write into export/: any of beta, m and detection, comma-separated"
    )
    blocks: int | None = Field(None, ge=1, description="Blocks to cut the genome into; by default set by its size")
