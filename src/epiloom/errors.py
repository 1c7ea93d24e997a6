"""The errors that users see as a message instead of a traceback."""


class InputError(Exception):
    """Something that the user can fix. Holds every problem found, one sentence each."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class PluginError(InputError):
    """A plugin is missing, broken, or does not keep the contract."""
