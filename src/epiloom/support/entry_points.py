"""Installed plugins of either group, engines or readers."""

from importlib.metadata import EntryPoint, entry_points

import pluggy

from epiloom import contract
from epiloom.errors import PluginError

ENGINES = "epiloom.engines"
READERS = "epiloom.readers"


def installed(group: str = ENGINES) -> dict[str, list[EntryPoint]]:
    """Entry points by name. Nothing is imported, so a broken plugin does no harm until it is asked for."""
    found: dict[str, list[EntryPoint]] = {}
    for point in sorted(entry_points(group=group), key=lambda point: point.name):
        found.setdefault(point.name, []).append(point)
    return found


def register(point: EntryPoint) -> pluggy.PluginManager:
    """A manager that holds this plugin alone: engines are chosen by name, never by call order."""
    manager = pluggy.PluginManager("epiloom")
    manager.add_hookspecs(contract)
    try:
        manager.register(point.load(), name=point.name)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        raise PluginError(f"Plugin '{point.name}' does not keep the contract: {error}") from error
    except Exception as error:
        raise PluginError(f"Plugin '{point.name}' failed to load: {type(error).__name__}: {error}") from error
    return manager
