"""Driver of follow-up engines, which make tables from other engines' tables."""

from epiloom.engines.context import Context


def follow(context: Context) -> None:
    context.finish(context.call("follow", results=context.others_tables()))
