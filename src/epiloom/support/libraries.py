"""The versions that a step runs on. Each step asks for itself, since each may have an image of its own."""

import platform
import re
from contextlib import suppress
from functools import cache
from importlib import metadata


@cache
def libraries(*packages: str) -> dict[str, str]:
    """Python's version, and that of each installed library that Epiloom or one of these packages requires."""
    required = [line for package in ("epiloom", *packages) for line in metadata.requires(package) or []]
    names = {re.split(r"[^\w.-]", line)[0].lower() for line in required if not re.search(r"extra == .dev\b", line)}
    versions = {"python": platform.python_version()}
    for name in sorted(names - {"epiloom"}):
        with suppress(metadata.PackageNotFoundError):  # an image holds only what its step needs
            versions[name] = metadata.version(name)
    return versions
