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

IMAGES = ["plan", "ingest", "regions", "dmr", "segment", "screen", "report"]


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
    # nf-core's tools know no nested options, and look for `input` in a group of this name.
    groups = {
        "input_output_options": _group("Analysis", Settings),
        **{each.name: _group(f"{each.name}: {each.description}", each.options, f"{each.name}.") for each in built_in},
        "launch": _group("Launch", Launch),
    }
    groups["input_output_options"]["properties"]["input"]["mimetype"] = "text/csv"
    launch = groups["launch"]["properties"]
    del launch["images"]
    for step in IMAGES:
        words = f"The image of epiloom-{step}, by tag or digest. --images.ENGINE gives an engine its own"
        launch[f"images.{step}"] = {"type": "string", "description": words}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        # nf-core's linter makes these two from the manifest's name. The first is a name, and nothing fetches it.
        "$id": "https://raw.githubusercontent.com/epiloom/main/nextflow_schema.json",
        "title": "epiloom pipeline parameters",
        "description": "DNA methylation analysis from raw files to a report",
        "type": "object",
        "$defs": groups,
        "allOf": [{"$ref": f"#/$defs/{name}"} for name in groups],
    }


def _group(title: str, model: type[BaseModel], prefix: str = "") -> dict[str, Any]:
    options = describe.options(model)
    properties = {}
    for option in options:
        listed = option.type == "array"  # typed with commas
        entry: dict[str, Any] = {
            "type": "string" if listed or option.type == "file" else option.type,
            "description": option.description,
        }
        if option.default_text not in ("", "false"):
            entry["default"] = option.default_text if listed else option.default
        entry |= {"format": "file-path"} if option.type == "file" else {}
        properties[prefix + option.name] = entry | ({"enum": option.choices} if option.choices else {})
    required = [option.name for option in options if option.required and not prefix]  # an engine may not be chosen
    return {"title": title, "type": "object", "properties": properties} | ({"required": required} if required else {})


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
