"""The steps that several kinds of engine begin with."""

from dataclasses import replace

from epiloom.data import Block
from epiloom.engines.context import Context


def with_regions(context: Context, key: str) -> Block:
    """A block, with the finder's regions if the engine asked for them."""
    block, finder = context.block(key), context.job.finder
    return replace(block, regions=context.work.load(f"engines/{finder}/find/{key}.zip")["regions"]) if finder else block


def survey(context: Context, key: str) -> None:
    rows = context.call("survey", block=with_regions(context, key)) or {}
    if names := context.job.needs.surveyed:
        context.work.save(context.own(f"surveyed/{key}.zip"), rows)
    context.work.save(
        context.own(f"survey/{key}.zip"), {name: each for name, each in rows.items() if name not in names}
    )


def learn(context: Context) -> None:
    learned = context.call("learn", rows=context.work.stacked(context.own("survey")))
    context.work.save(context.own("learned.zip"), learned or {})
