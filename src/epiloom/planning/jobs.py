"""One engine's part in a run: its checked options, and what it needs."""

from typing import Any

from pydantic import BaseModel

from epiloom.contract import Kind, Needs, PublicFile, Run
from epiloom.ingest.cohort import Cohort


class Job(BaseModel):
    name: str
    kind: Kind
    description: str
    citation: str
    version: str
    digest: str  # of the engine's code
    options: dict[str, Any]
    files: dict[str, str]  # the options that are files to stage: option to address
    stores: str | None  # the option that takes a stored model, and the name of the file that holds one
    needs: Needs
    public: dict[str, PublicFile] = {}  # those of `files` that are other people's data
    hooks: list[str] = []  # those that the engine implements
    adjusts: bool = False  # it was named in --covariates
    adjusted_for: list[str] = []  # the covariate engines whose columns join its design
    follows: list[str] = []  # the engines whose tables it may read
    finder: str | None = None  # whose regions it tests

    @property
    def stored(self) -> str | None:
        """The address of the model that replaces training, if one was given."""
        return self.files.get(self.stores or "")

    def run(self, cohort: Cohort) -> Run:
        """With the number of CpGs that this engine is given, whichever others run."""
        whole = self.kind == "segmenter" or self.stored
        given = "samples" if whole else "reference" if self.kind in ("screen", "covariate") else ""
        return cohort.run.model_copy(update={"n_cpgs": cohort.n_cpgs.get(given, cohort.run.n_cpgs)})
