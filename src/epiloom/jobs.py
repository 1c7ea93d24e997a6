"""One engine's part in a run: its checked options and what it needs."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ValidationError

from epiloom import plugins
from epiloom.contract import Engine, Kind, Needs, Options
from epiloom.design import Design, check_design
from epiloom.errors import InputError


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


def plan_job(name: str, given: Mapping[str, Any], design: Design) -> Job:
    plugin = plugins.load(name)
    engine = plugin.engine
    options = check_options(engine, given)
    values = options.model_dump(mode="json")
    files = {key: values[key] for tag in ("bed", "model") for key in tagged(engine.options, tag) if values[key]}
    return Job(
        name=name,
        kind=engine.kind,
        description=engine.description,
        citation=engine.citation,
        version=plugin.version,
        digest=plugins.code_digest(plugin.module),
        options=values,
        files=files,
        stores=next(iter(tagged(engine.options, "model")), None),
        surveys=plugin.has("survey"),
        needs=needs_of(plugin, design, options),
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


def tagged(model: type[BaseModel], tag: str) -> list[str]:
    """The fields whose type is annotated with this tag, such as "file"."""
    return [name for name, field in model.model_fields.items() if tag in field.metadata]


def validate[M: BaseModel](model: type[M], given: Mapping[str, Any], prefix: str = "") -> M:
    """Check options against their model, and word each failure as the user typed it."""
    try:
        return model.model_validate(dict(given))
    except ValidationError as error:
        problems = []
        for failure in error.errors():
            key = str(failure["loc"][0]) if failure["loc"] else ""
            if failure["type"] == "extra_forbidden":
                near = get_close_matches(key, model.model_fields, n=1)
                hint = f" Did you mean --{prefix}{near[0]}?" if near else ""
                problems.append(f"There is no option --{prefix}{key}.{hint}")
            elif failure["type"] == "missing":
                problems.append(f"Give --{prefix}{key}. {model.model_fields[key].description}.")
            else:
                where = f"--{prefix}{key} {failure['input']!r}" if key else prefix.rstrip(".")
                problems.append(f"{where}: {failure['msg'].removeprefix('Value error, ')}.")
        raise InputError(*problems) from None
