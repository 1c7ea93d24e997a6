"""One engine's part in a run: its checked options and what it needs."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from epiloom.contract import Engine, Kind, Needs, Options, Run
from epiloom.design import Design, check_design
from epiloom.engines import plugins
from epiloom.engines.files import addresses
from epiloom.errors import InputError
from epiloom.ingest.cohort import Cohort
from epiloom.planning.options import tagged, validate


class Job(BaseModel):
    """Written as JSON by the plan step. Nextflow routes and stages from it."""

    name: str
    kind: Kind
    description: str
    citation: str
    version: str
    digest: str  # of the engine's code
    options: dict[str, Any]
    files: dict[str, str]  # the options that are files to stage: option to address
    stores: str | None  # the option that takes a stored model, and the name of the file that holds one
    surveys: bool  # whether the survey and learn rounds have work to do
    needs: Needs

    @property
    def stored(self) -> str | None:
        """The address of the model that replaces training, if one was given."""
        return self.files.get(self.stores or "")

    def run(self, cohort: Cohort) -> Run:
        """With the number of CpGs that this engine is given, whichever others run."""
        given = "samples" if self.kind == "segmenter" or self.stored else "reference" if self.kind == "screen" else ""
        return cohort.run.model_copy(update={"n_cpgs": cohort.n_cpgs.get(given, cohort.run.n_cpgs)})


def plan_job(name: str, given: Mapping[str, Any], design: Design) -> Job:
    plugin = plugins.load(name)
    engine = plugin.engine
    options = check_options(engine, given)
    values = options.model_dump(mode="json")
    needs = needs_of(plugin, design, options)
    return Job(
        name=name,
        kind=engine.kind,
        description=engine.description,
        citation=engine.citation,
        version=plugin.version,
        digest=plugins.code_digest(plugin.module),
        options=values,
        files=addresses(engine, values, needs),
        stores=next(iter(tagged(engine.options, "model")), None),
        surveys=plugin.has("survey"),
        needs=needs,
    )


def needs_of(plugin: plugins.Plugin, design: Design, options: Options) -> Needs:
    """What the engine asks for, once it and the host have accepted the design."""
    engine = plugin.engine
    if engine.kind == "region-test":
        check_design(design)
        if design.subject is not None and not engine.subjects:
            raise InputError(f"Engine '{engine.name}' cannot account for related samples (--subject).")
    needs = plugin.call("plan", design=design, options=options) or Needs()
    return needs if engine.kind == "region-test" else needs.model_copy(update={"regions": False})


def check_options(engine: Engine, given: Mapping[str, Any]) -> Options:
    return validate(engine.options, given, prefix=f"{engine.name}.")
