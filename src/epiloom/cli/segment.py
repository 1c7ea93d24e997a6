"""epiloom-segment."""

from functools import partial

from epiloom.cli.rounds import apply, finish, opened, train
from epiloom.cli.task import executable, for_each
lazy from epiloom.engines import samples


def pool() -> None:
    """Take each sample's share of the training rows."""
    for_each("samples", partial(samples.pool, opened()))


main = executable("Train a segmenter, and segment samples.", pool, train, apply, finish)
