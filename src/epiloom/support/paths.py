"""Paths as users type them."""

import os
import re

FROM_HOME = re.compile(r"~[\w.-]*/")


def at_home(text: str) -> str:
    """With a leading `~/` or `~name/` as a shell expands it. Any other tilde is part of a name."""
    return os.path.expanduser(text) if FROM_HOME.match(text) else text  # noqa: PTH111 (Path would tidy the rest)
