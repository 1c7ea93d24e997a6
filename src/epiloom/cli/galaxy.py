"""Galaxy tools for the installed engines, generated from their option models.

A job may read only its own datasets: the command links them into one folder and confines Epiloom to it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from epiloom.contract import Engine
from epiloom.engines import plugins
from epiloom.errors import InputError
from epiloom.ingest.settings import CLASSES
from epiloom.planning import describe
from epiloom.planning.addresses import CONFINE
from epiloom.planning.options import tagged
from epiloom.planning.params import snake
from epiloom.planning.settings import Settings
from epiloom.version import __version__

# The mirror is the server's to choose, through its environment.
NOT_IN_THE_FORM = ("engines", "finder", "outdir", "threads", "mirror", "verbose")
WORDS = {"mask": ["none"], "within": list(CLASSES)}  # that these options take in place of a file
NONE = "none"  # the tool that runs no engine


@dataclass(frozen=True)
class Field:
    """One input of the form."""

    name: str
    option: str  # as it is typed
    help: str
    type: str
    value: str = ""
    choices: Sequence[str] = ()
    multiple: bool = False
    required: bool = False

    @property
    def path(self) -> str:
        """Its name in the command's template."""
        return ".".join([*self.option.split(".")[:-1], self.name])


def tool(name: str) -> str:
    """The engine's tool, as XML."""
    settings = [option for option in describe.options(Settings) if option.name not in NOT_IN_THE_FORM]
    host = [field for option in settings for field in _fields(option, "", WORDS.get(option.name, []))]
    about = _about_qc() if name == NONE else _about_engine(plugins.load(name))
    sections = about["sections"]
    # The sheet is copied beside the per-sample files, which its paths are relative to.
    fields = [field for field in host if field.name != "input"] + [each for own in sections.values() for each in own]
    if about["follows"]:
        tests = [each.name for each in _of_kind("region-test")]
        host.append(Field("engines", "engines", "The region tests to follow up", "string", tests[0], tests, True))
    environment = Environment(autoescape=True, trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined)
    return environment.from_string(Path(__file__).with_name("galaxy_tool.xml").read_text(encoding="utf-8")).render(
        about,
        id=snake(name),
        name=name,
        host_version=__version__,
        confine=CONFINE,
        host=host,
        passed=[field for field in fields if field.type == "file"],
    )


def _about_qc() -> dict[str, Any]:
    words = {"title": "QC", "kind": "quality control", "description": "Checks the samples, and tests nothing."}
    outputs = {"table": "qc/samples.tsv", "stored": [], "follows": False}
    return words | outputs | {"citation": "Epiloom", "version": __version__, "sections": {}}


def _about_engine(plugin: plugins.Plugin) -> dict[str, Any]:
    engine, follows = plugin.engine, plugin.engine.kind == "follow-up"
    sections = {snake(engine.name): _section(engine)}
    if follows or engine.kind == "region-test":
        finder = plugins.load(Settings.model_fields["finder"].default).engine
        # These may not run, and the options of an engine that does not would raise warnings.
        others = [finder, *_of_kind("covariate"), *_of_kind("region-test") * follows]
        sections |= {snake(each.name): list(map(_blank, _section(each))) for each in others}
    return {
        "title": engine.name,
        "kind": engine.kind,
        "description": engine.description,
        "citation": engine.citation,
        "version": plugin.version,
        "sections": sections,
        "table": f"{engine.name}/{'regions' if engine.kind == 'region-test' else 'samples'}.tsv",
        "stored": tagged(engine.options, "model")[:1],
        "follows": follows,
    }


def _of_kind(kind: str) -> list[Engine]:
    return [engine for name in plugins.built_in() if (engine := plugins.load(name).engine).kind == kind]


def _section(engine: Engine) -> list[Field]:
    fields: list[Field] = []
    for option in describe.options(engine.options):
        # An engine may have public files for its own use too. An option takes those that its help or default names.
        named = re.findall(r"[\w-]+", f"{option.description} {option.default_text}".lower())
        public = [name for name in engine.public if name in named and option.name in tagged(engine.options, "table")]
        fields += _fields(option, f"{snake(engine.name)}.", public)
    return fields


def _fields(option: describe.Option, prefix: str, words: list[str]) -> Iterator[Field]:
    """An option that takes a file or one of `words` has two inputs, and the file wins. Neither can hold a path."""
    field = Field(option.name, prefix + option.name, option.description, option.type, required=option.required)
    if option.type != "file":
        yield replace(field, value=option.default_text, choices=option.choices)
    elif not words:
        yield field
    else:
        yield replace(field, value=option.default_text, choices=words, multiple="," in option.default_text)
        yield replace(field, name=f"{option.name}_file", help=f"A file of your own, in place of {option.name}")


def _blank(field: Field) -> Field:
    """An input that gives its option only when the user fills it in."""
    choices = ["true", "false"] if field.type == "boolean" else field.choices
    return replace(field, value="", choices=choices, help=field.help + f" [default: {field.value}]" * bool(field.value))


def write_tools(folder: Path, names: list[str]) -> None:
    """Replaces the tools that Epiloom wrote, and no other file. With no `names`, those of all that is built in."""
    names = names or [*plugins.built_in(), NONE]
    tools = {folder / f"{name}.xml": tool(name) for name in names}
    others = [path for path in tools if path.exists() and not path.read_bytes().startswith(b'<tool id="epiloom_')]
    if others:
        raise InputError(*(f"{path} is not a tool of Epiloom's. Move it, or choose another folder." for path in others))
    folder.mkdir(parents=True, exist_ok=True)
    for path, xml in tools.items():
        path.write_text(xml, encoding="utf-8")
