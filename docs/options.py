"""Rewrites the option tables in these pages from the option models. `make generated` runs it."""

import re
from pathlib import Path

from epiloom.cli.launch import Launch
from epiloom.engines import plugins
from epiloom.planning import describe
from epiloom.planning.settings import Settings

HOST = {"host": Settings, "launch": Launch}


def option_table(name: str) -> str:
    model, prefix = (HOST[name], "") if name in HOST else (plugins.load(name).engine.options, f"{name}.")
    lines = ["| Option | Default | Meaning |", "|---|---|---|"]
    for option in describe.options(model):
        default = "required" if option.required else option.default_text and f"`{option.default_text}`"
        choices = f" ({', '.join(f'`{choice}`' for choice in option.choices)})" if option.choices else ""
        meaning = option.description.replace("|", r"\|")
        lines.append(f"| `--{prefix}{option.name}` | {default} | {meaning}{choices} |")
    return "\n".join(lines)


def with_tables(text: str) -> str:
    return re.sub(
        r"<!-- options: (\S+) -->.*?<!-- end -->",
        lambda match: f"<!-- options: {match[1]} -->\n{option_table(match[1])}\n<!-- end -->",
        text,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for page in Path(__file__).parent.rglob("*.md"):
        page.write_text(with_tables(page.read_text()))
