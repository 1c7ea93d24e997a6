"""Loading plugins by name, and checking them against the contract."""

import hashlib
import sys
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import pluggy

from epiloom import contract
from epiloom.errors import PluginError
from epiloom.planning.schedule import KINDS
from epiloom.support.entry_points import ENGINES, installed, register


@dataclass(frozen=True)
class Plugin:
    engine: contract.Engine
    version: str
    package: str  # that installed it
    module: str
    manager: pluggy.PluginManager

    @property
    def hooks(self) -> list[str]:
        return [name.removeprefix("epiloom_") for name, hook in vars(self.manager.hook).items() if hook.get_hookimpls()]

    def call(self, hook: str, **arguments: Any) -> Any:
        """The hook's result, or None if the engine does not implement it."""
        return getattr(self.manager.hook, f"epiloom_{hook}")(**arguments)


def built_in() -> list[str]:
    """The engines that come with Epiloom, finders aside."""
    points = distribution("epiloom").entry_points.select(group=ENGINES)
    return [name for name in sorted(points.names) if load(name).engine.kind != "finder"]


@cache
def load(name: str) -> Plugin:
    available = installed()
    if name not in available:
        near = get_close_matches(name, available, n=1)
        hint = f"Did you mean '{near[0]}'?" if near else f"Installed: {', '.join(available)}."
        raise PluginError(f"No engine is named '{name}'. {hint}")
    point, *others = available[name]
    if others:
        owners = " and ".join(each.dist.name if each.dist else each.value for each in available[name])
        raise PluginError(f"Engine '{name}' is offered by both {owners}. Uninstall one.")
    manager = register(point)
    engine = manager.hook.epiloom_engine()
    if not isinstance(engine, contract.Engine) or engine.name != name:
        raise PluginError(f"Plugin '{name}' must implement epiloom_engine and return an Engine of that name.")
    if engine.contract != contract.CONTRACT:
        raise PluginError(
            f"Engine '{name}' was written for plugin contract {engine.contract}; "
            f"this Epiloom has contract {contract.CONTRACT}. Install matching versions."
        )
    if engine.kind not in KINDS:
        raise PluginError(f"Engine '{name}' has kind '{engine.kind}'; the kinds are {', '.join(KINDS)}.")
    version, package = (point.dist.version, point.dist.name) if point.dist else ("unknown", "epiloom")
    plugin = Plugin(engine, version, package, point.module, manager)
    if missing := [f"epiloom_{hook}" for hook in KINDS[engine.kind].hooks if hook not in plugin.hooks]:
        raise PluginError(f"Engine '{name}' is a {engine.kind}, so it must implement {', '.join(missing)}.")
    return plugin


@cache
def code_digest(module: str) -> str:
    """A checksum of an imported package's code and data, so that an edit reruns it under `-resume`."""
    path = Path(sys.modules[module.partition(".")[0]].__file__ or "")
    digest = hashlib.sha256()
    for file in sorted(path.parent.rglob("*")) if path.stem == "__init__" else [path]:
        if file.is_file() and "__pycache__" not in file.parts:
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
