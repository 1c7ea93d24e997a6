"""Driver of follow-up engines, which make tables from other engines' tables."""

from collections import ChainMap

import pandas as pd

from epiloom.engines.context import Context


def count_genes(context: Context, key: str) -> None:
    """How many of the block's tested CpGs lie in each gene."""
    sites = context.block(key).sites
    near = context.annotate(pd.DataFrame({"chrom": sites["chrom"], "start": sites["pos"] - 1, "end": sites["pos"]}))
    counts = near.loc[near["distance"] == 0, "gene"].value_counts().reset_index(name="n_cpgs")
    context.work.save(context.own(f"genes/{key}.zip"), {"genes": counts})


def follow(context: Context) -> None:
    counted = context.work.stacked(context.own("genes"))
    genes = {name: table.groupby("gene", as_index=False).sum() for name, table in counted.items()}
    context.finish(context.call("follow", results=context.others_tables(), files=ChainMap(genes, context.files)))
