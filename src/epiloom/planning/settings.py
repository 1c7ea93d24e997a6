"""The host's options. The command line, params files, Nextflow and the docs all come from this model."""

from pydantic import Field, field_validator

from epiloom.design import Names
from epiloom.ingest.settings import IngestSettings


class Settings(IngestSettings):
    engines: Names = Field(
        description="Engines to run, comma-separated; `epiloom engines` lists them. With `none`, only QC is done"
    )
    finder: str = Field("comethylation", description="The plugin that finds regions")
    laboratory: str | None = Field(None, description="The laboratory's name, for each patient's page")
    laboratory_address: str | None = Field(None, description="The laboratory's address, for each patient's page")
    # These cannot change a result, so they stay out of the plan and do not defeat Nextflow's cache.
    outdir: str = Field("results", exclude=True, description="Folder for the results")
    threads: int | None = Field(None, ge=1, exclude=True, description="Threads to use; by default all cores")
    mirror: str | None = Field(
        None,
        exclude=True,
        description="Folder or URL that holds the public manifests and masks; by default $EPILOOM_MIRROR, if set",
    )
    verbose: bool = Field(False, exclude=True, description="Log each step, with the time that it took")

    @field_validator("engines")
    @classmethod
    def _none(cls, names: list[str]) -> list[str]:
        return [] if [name.lower() for name in names] == ["none"] else names
