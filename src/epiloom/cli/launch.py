"""The options that only Nextflow reads, and the schema of all the pipeline's options.

`python -m epiloom.cli.launch > nextflow_schema.json` writes the schema.
"""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from epiloom.engines import plugins
from epiloom.engines.jobs import validate
from epiloom.errors import InputError
from epiloom.planning import describe
from epiloom.planning.params import Params, merge, snake
from epiloom.planning.settings import Settings


class Launch(BaseModel):
    """Where and how tasks run. None of it can change a result."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    registry: str = Field("localhost", description="Where the images are, such as registry.example.org/lab")
    tag: str | None = Field(None, description="The images' tag; by default the pipeline's version")
    images: dict[str, str] = Field(
        {}, description="--images.NAME gives a step, such as dmr, or an engine its own image, by tag or digest"
    )
    task_mb: float = Field(
        1000, ge=0, description="Megabytes of blocks per task; half as many of samples, a tenth of files"
    )
    max_memory: str | None = Field(None, description="The most memory that a task may ask for, such as 16GB")
    queue: str | None = Field(None, description="The Slurm partition or AWS Batch queue, or an existing Azure pool")
    cloud_region: str | None = Field(None, description="The cloud's region, such as eu-west-2")
    cloud_project: str | None = Field(None, description="The Google Cloud project")
    aws_cli: str | None = Field(None, description="Path of the AWS client on the Batch hosts, which stages the files")
    azure_batch: str | None = Field(None, description="The Azure Batch account")
    azure_storage: str | None = Field(None, description="The Azure Storage account")
    demo: bool = Field(False, description="Simulate a cohort and analyse it, as `-profile test` does")
    help: bool = Field(False, description="Show the options")


def without_launch(params: Params) -> Params:
    """Merged params without Nextflow's own, so that one params file serves both ways to run."""
    return {key: value for key, value in params.items() if key.partition(".")[0] not in Launch.model_fields}


def analysis_options(given: Mapping[str, Any]) -> Params:
    """The options of the analysis, from all that Nextflow was given."""
    for key in given:
        # nextflow.config has read these already, by their exact names.
        if snake(key) in Launch.model_fields and key != snake(key):
            raise InputError(f"Spell --{snake(key)} with an underscore.")
    validate(Launch, {key: value for key, value in given.items() if value is not None})
    return without_launch(merge(given))


def schema() -> dict[str, Any]:
    """The pipeline's options, as nf-core's tools and launch forms read them."""
    built_in = [plugins.load(name).engine for name in (Settings.model_fields["finder"].default, *plugins.built_in())]
    engines = {engine.name: _group(engine.description, engine.options) for engine in built_in}
    groups = {
        "analysis": _group("Analysis", Settings),
        "engines": {"title": "Engines", "type": "object", "properties": engines},
        "launch": _group("Launch", Launch),
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Epiloom's options",
        "description": "Five DNA methylation analyses, from one sample sheet to one report",
        "type": "object",
        "$defs": groups,
        "allOf": [{"$ref": f"#/$defs/{name}"} for name in groups],
    }


def _group(title: str, model: type[BaseModel]) -> dict[str, Any]:
    options = describe.options(model)
    properties = {}
    for option in options:
        listed = option.type == "array"  # typed with commas
        entry: dict[str, Any] = {
            "type": "string" if listed or option.type == "file" else option.type,
            "description": option.description,
        }
        if option.default not in (None, [], {}):
            entry["default"] = option.default_text if listed else option.default
        properties[option.name] = entry | ({"format": "file-path"} if option.type == "file" else {})
        properties[option.name] |= {"enum": option.choices} if option.choices else {}
    required = [option.name for option in options if option.required]
    return {"title": title, "type": "object", "properties": properties} | ({"required": required} if required else {})


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
