"""Options in words, from their models: for help, the docs, the Nextflow schema and Galaxy."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel


@dataclass(frozen=True)
class Option:
    name: str
    description: str
    type: str  # as in JSON Schema, or "file"
    choices: list[str]
    default: Any
    required: bool

    @property
    def default_text(self) -> str:
        """The default as it would be typed; empty if there is none."""
        values = self.default if isinstance(self.default, list) else [self.default]
        return ",".join(
            str(each).lower() if isinstance(each, bool) else str(each) for each in values if each is not None
        )


def options(model: type[BaseModel]) -> list[Option]:
    """A model's fields, the required ones first."""
    described = []
    for name, schema in model.model_json_schema()["properties"].items():
        field = model.model_fields[name]
        shape = schema.get("anyOf", [schema])[0]
        is_file = any(tag in field.metadata for tag in ("file", "bed", "model", "table"))
        described.append(
            Option(
                name,
                field.description or "",
                "file" if is_file else shape.get("type", "string"),
                [str(choice) for choice in shape.get("enum", [])],
                schema.get("default"),
                field.is_required(),
            )
        )
    return sorted(described, key=lambda option: not option.required)


def option_rows(model: type[BaseModel], prefix: str = "") -> list[tuple[str, str]]:
    """Each option as it is typed, beside its help."""
    values = {"file": "FILE", "array": "A,B", "integer": "N", "number": "X", "boolean": "true|false"}
    rows = []
    for option in options(model):
        value = "|".join(option.choices) or values.get(option.type, "TEXT")
        note = " [required]" if option.required else option.default_text and f" [default: {option.default_text}]"
        rows.append((f"--{prefix}{option.name} {value}", option.description + note))
    return rows
