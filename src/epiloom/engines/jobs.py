"""Asking an engine what it needs of a run."""

from collections.abc import Mapping
from typing import Any

from epiloom.contract import Engine, Needs, Options
from epiloom.design import Design, check_design
from epiloom.engines import plugins
from epiloom.engines.files import addresses, public_files
from epiloom.errors import InputError
from epiloom.planning.jobs import Job
from epiloom.planning.options import tagged, validate


def plan_job(name: str, given: Mapping[str, Any], design: Design, mirror: str | None = None) -> Job:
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
        files=addresses(engine, values, needs, mirror),
        public=public_files(engine, values, needs),
        stores=next(iter(tagged(engine.options, "model")), None),
        hooks=plugin.hooks,
        needs=needs,
    )


def needs_of(plugin: plugins.Plugin, design: Design, options: Options) -> Needs:
    """What the engine asks for, once it and the host have accepted the design."""
    engine = plugin.engine
    if engine.kind == "region-test":
        check_design(design)
        if design.subject is not None and not engine.subjects:
            raise InputError(f"Engine '{engine.name}' cannot account for related samples (--subject).")
        if design.roles.interaction and not engine.interactions:
            raise InputError(f"Engine '{engine.name}' cannot test an interaction (--interaction).")
    needs = plugin.call("plan", design=design, options=options) or Needs()
    return needs if engine.kind == "region-test" else needs.model_copy(update={"regions": False})


def check_options(engine: Engine, given: Mapping[str, Any]) -> Options:
    return validate(engine.options, given, prefix=f"{engine.name}.")
