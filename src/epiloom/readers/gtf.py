"""Genes, from a GTF or GFF3 file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from epiloom.data import Tables
from epiloom.errors import InputError
from epiloom.readers.arrays import check_named_build
from epiloom.readers.columns import chromosomes, positions, read_columns, report_rows
from epiloom.readers.text import Body, is_comment, peek
from epiloom.support.problems import Problems

UPSTREAM, DOWNSTREAM = 1500, 500  # a promoter, around a transcription start
COLUMNS = {"chrom": 0, "kind": 2, "start": 3, "end": 4, "strand": 6, "attributes": 8}
GENES = ["gene", "ncRNA_gene", "pseudogene"]
TRANSCRIPTS = ["transcript", "mRNA", "lnc_RNA"]


def read_gtf(path: Path, genome: str) -> Tables:
    """`genes`, `promoters` and `exons`, each as `chrom start end name`."""
    head = peek(path)
    check_named_build(
        path, genome, " ".join(line if is_comment(line) else line.partition("\t")[0] for line in head.lines)
    )
    body = Body(path, "\t", 1, 9)
    top = [line for line in head.lines if line.strip() and not is_comment(line)]
    fits = not top or any(line.count("\t") >= 8 for line in top)
    parts = [_records(part) for part in read_columns(body, len(COLUMNS) + 3, COLUMNS, quotes=False)] if fits else []
    if not sum(map(len, parts)):
        raise InputError(f"{path.name} is not a GTF file: it has no gene, transcript or exon in tab-separated rows.")
    table, problems = pa.concat_tables(parts), Problems()
    start, end = positions(table["start"])[0] - 1, positions(table["end"])[0]
    report_rows(path, table, start < 0, "start", "4", "is not a position", problems)
    report_rows(path, table, end <= start, "end", "5", "is not a position at or beyond the start", problems)
    problems.stop()
    rows = table.select(["kind", "strand", "name", "transcript"]).to_pandas()
    rows = rows.assign(chrom=chromosomes(table["chrom"]), start=start, end=end).dropna(subset="chrom")
    exons = rows[rows["kind"] == "exon"]
    genes, transcripts = (rows[rows["kind"].isin(kinds)].dropna(subset="name") for kinds in (GENES, TRANSCRIPTS))
    if genes.empty and transcripts.empty:  # older UCSC files hold only exons
        by_transcript = exons.groupby(["chrom", "strand", "name", "transcript"], as_index=False, observed=True)
        transcripts = by_transcript.agg(start=("start", "min"), end=("end", "max"))
    genes, transcripts = transcripts if genes.empty else genes, genes if transcripts.empty else transcripts
    if genes.empty:
        raise InputError(f"{path.name} names no gene: its ninth column has no gene_name or gene_id.")
    reverse = transcripts["strand"] == "-"
    promoters = transcripts.assign(
        start=np.where(reverse, transcripts["end"] - DOWNSTREAM, transcripts["start"] - UPSTREAM).clip(0),
        end=np.where(reverse, transcripts["end"] + UPSTREAM, transcripts["start"] + DOWNSTREAM),
    )
    return {"genes": _plain(genes), "promoters": _plain(promoters), "exons": _plain(exons.assign(name=""))}


def _records(table: pa.Table) -> pa.Table:
    table = table.filter(pc.is_in(table["kind"], pa.array([*GENES, *TRANSCRIPTS, "exon"])))

    def attribute(key: str) -> pa.ChunkedArray:
        found = pc.extract_regex(table["attributes"], rf'(?:^|[; ]){key}[ =]"?(?P<value>[^";]+)')
        return pc.struct_field(found, "value")

    name = attribute("gene_name")
    if name.null_count:
        own = pc.if_else(pc.is_in(table["kind"], pa.array(GENES)), attribute("Name"), None)
        name = pc.coalesce(name, attribute("gene"), own, attribute("gene_id"))
    transcript = attribute("transcript_id")
    return table.drop_columns("attributes").append_column("name", name).append_column("transcript", transcript)


def _plain(rows: pd.DataFrame) -> pd.DataFrame:
    columns = ["chrom", "start", "end", "name"]
    return rows[columns].drop_duplicates().sort_values(columns, ignore_index=True)
