"""Where the steps of a run leave files for each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy from epiloom.support import store


@dataclass(frozen=True)
class Workspace:
    """A folder: the whole run's under `epiloom run`, and one task's share of it under Nextflow.

    A file's key is its name up to the first dot. Keys sort in the order of the genome, or of the sheet.
    """

    folder: Path
    inputs: Mapping[str, str] = field(default_factory=dict)  # where users' files are, by their names in the schedule
    whole: bool = True  # no other task shares the work, so a step may take a shorter way

    def keys(self, folder: str) -> list[str]:
        given = [name.removeprefix(f"{folder}/") for name in self.inputs if name.startswith(f"{folder}/")]
        return sorted({name.partition(".")[0] for name in [*given, *(path.name for path in self.files(folder))]})

    def files(self, folder: str, key: str | None = None) -> list[Path]:
        return sorted((self.folder / folder).glob("*" if key is None else f"{key}.*"))

    def local(self, owner: str, addresses: Mapping[str, str]) -> dict[str, str]:
        """These options' files, as far as they are here."""
        return {option: self.inputs.get(f"files/{owner}/{option}", address) for option, address in addresses.items()}

    def save(self, name: str, items: Mapping[str, Any]) -> None:
        store.save(self.folder / name, items)

    def load(self, name: str) -> dict[str, Any]:
        """Nothing, if the step that writes it was not needed."""
        return store.load(self.folder / name) if (self.folder / name).exists() else {}

    def stacked(self, folder: str) -> dict[str, Any]:
        return store.stacked(self.files(folder))
