"""The plugin contract: what an engine declares, and the hooks that it may implement.

    covariate     survey blocks > estimate
    finder        find in blocks
    region test   survey blocks > learn > fit blocks > gather > detail blocks > report
    screen        survey blocks > learn > fit blocks > train > apply to samples > report
    segmenter     pool samples > train > apply to samples > report
    follow-up     follow

An implementation lists only the arguments that it uses. Hooks run in threads and on separate machines, so they keep
no state, and a result must not depend on where the blocks were cut.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

import pluggy
from pydantic import BaseModel, ConfigDict
lazy from pandas import DataFrame

from epiloom.support.commas import Commas as Commas
lazy from epiloom.data import Arrays, Block, Model, Result, Sample, SampleResult, Tables
lazy from epiloom.design import Design
lazy from epiloom.readers.reader import BinaryReader, Reader

CONTRACT = 1
RESULTS = ("normal", "abnormal", "negative", "positive", "inconclusive", "no-call")
hookimpl = pluggy.HookimplMarker("epiloom")

Kind = Literal["covariate", "finder", "region-test", "segmenter", "screen", "follow-up"]
# Options of these types name files. The host stages and opens them.
BedFile = Annotated[str | None, "bed"]  # arrives as files[option]: chrom, start, end, name, further columns
# The first arrives at `epiloom_reopen`, and replaces training. Any other arrives as files[option], a Model.
ModelFile = Annotated[str | None, "model"]
# A table, workbook, R data or GMT file, as files[option]; or comma-separated names of `Engine.public`, as files[name].
# That is the file's first table. Each worksheet or R object is also there, as files["option/title"].
TableFile = Annotated[str | None, "table"]


class Options(BaseModel):
    """Base of an engine's options. Help, validation and the docs come from the fields' descriptions."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass(frozen=True, kw_only=True)
class PublicFile:
    """Other people's data, which the host downloads once or finds under --mirror."""

    url: str  # pinned to a commit or a release
    sha256: str
    credit: str  # what it is and whose, for the methods paragraph: "the blood panel of Reinius et al. (2012)"
    terms: str  # its terms of use, shown before it is downloaded


@dataclass(frozen=True, kw_only=True)
class Engine:
    name: str  # as typed after --engines, and the same as the entry point's name
    kind: Kind
    description: str
    citation: str
    contract: int  # the CONTRACT that the engine was written for, as a literal number
    options: type[Options] = Options
    subjects: bool = False  # a region test that honours --subject; others are refused with it
    interactions: bool = False  # likewise for --interaction, whose products are then the design's contrasts
    per_cpg: bool = False  # a region test that also tests single CpGs. It is suggested where there are no regions
    public: Mapping[str, PublicFile] = field(default_factory=dict)  # by a name in lower case that no option has

    def named(self, value: str | None) -> list[str]:
        """The names of public files in a `TableFile` option's value. One that has a dot or a slash is a path."""
        if not value or not self.public or "." in value or "/" in value:
            return []
        return value.lower().replace(",", " ").split()


class Needs(BaseModel):
    """What an engine asks of this run."""

    regions: bool = True  # false for a region test that finds its own
    gap: int = 0  # blocks are cut only where CpGs lie further apart than this
    min_cpgs: int = 1  # a region test that finds its own: it searches only runs of so many CpGs within `gap`
    whole_chromosomes: bool = False
    counts: bool = False  # sequencing blocks as they were read: plain fractions, with no thinning or --min_coverage
    signals: bool = False  # `intensity` in blocks and samples. The run is refused unless its input is IDAT files
    masked: bool = False  # masked probes too. If there are any, `sites` marks them in a column `masked`
    # Region test: those of `epiloom_detail`'s tables that are too large to join. Each is a *.tsv.gz, annotated and
    # written block by block, and `epiloom_report` does not see it.
    large_tables: list[str] = []
    # Region test: those of `epiloom_survey`'s arrays that are for `epiloom_detail`, and not for `epiloom_learn`.
    surveyed: list[str] = []
    public: list[str] = []  # names from `Engine.public` to open, beside those that the options choose
    # An array, such as "HM450". If the data has no probe names, files["positions"] is its probes' `probe chrom pos`.
    # With "any" it is there only if --manifest was given, and nothing is downloaded.
    positions: str | None = None
    columns: list[str] = []  # covariate: the columns that it may give the design
    last: bool = False  # covariate: it runs after the others, and their columns are in its design
    tables: dict[str, list[str]] = {}  # follow-up: by file name, the columns that it reads of the engines' tables
    # Follow-up: if an engine lists only the regions that it found, files["genes"] has each `gene`'s tested `n_cpgs`.
    genes: bool = False


class Run(BaseModel):
    """Facts about the run and its data."""

    genome: str = "hg19"
    array: str | None = None  # HM450, EPIC, EPICv2 or MSA, where the probes were recognised
    counts: bool = False  # sequencing reads, as opposed to array values
    signals: bool = False  # the input has intensities, for an engine that asks for them
    n_cpgs: int = 0
    fdr: float = 0.05
    seed: int = 1  # combine it with a region's position or a sample's name, never with a block's number
    failed: dict[str, str] = {}  # for a screen: `Sample.problem` by sample, so that no reference is built from them


def hook[F: Callable[..., object]](function: F) -> F:
    return pluggy.HookspecMarker("epiloom")(firstresult=True)(function)


@hook
def epiloom_readers() -> list[Reader | BinaryReader]:
    """Offer formats of per-sample files. The only hook of the `epiloom.readers` entry-point group."""


@hook
def epiloom_engine() -> Engine:
    """Declare the engine. Its module must import quickly: take numerical code with `lazy import`."""


@hook
def epiloom_plan(design: Design, options: Options) -> Needs:
    """Before any task starts: raise `InputError` if the engine cannot run on this design."""


@hook
def epiloom_estimate(rows: Arrays, design: Design, options: Options, run: Run, files: Tables) -> Result:
    """Covariate: estimate from the surveys, which arrive stacked in genome order.

    The result's tables include "samples.tsv": `sample`, in the design's order, and any others. Under --covariates,
    those of them that `Needs.columns` names join the design. They must be finite numbers.
    """


@hook
def epiloom_follow(results: dict[str, Tables], design: Design, options: Options, run: Run, files: Tables) -> Result:
    """Follow-up: `results` holds, by engine, those of `Needs.tables` that it wrote."""


@hook
def epiloom_find(block: Block, design: Design, options: Options, run: Run, files: Tables) -> DataFrame:
    """Finder: return regions as `first` and `stop` rows of the block, with an optional `name`.

    `block.regions` holds the spans to search in. The design has no phenotype.
    """


@hook
def epiloom_survey(block: Block, design: Design, options: Options, run: Run, files: Tables) -> Arrays:
    """Return what `epiloom_learn` or `epiloom_estimate` needs, a row per CpG or region."""


@hook
def epiloom_learn(rows: Arrays, design: Design, options: Options, run: Run, files: Tables) -> Arrays:
    """Learn priors from the surveys, which arrive stacked in genome order."""


@hook
def epiloom_fit(
    block: Block, learned: Arrays, design: Design, options: Options, run: Run, files: Tables
) -> DataFrame | Arrays:
    """Fit a block.

    A region test returns a row per region and contrast: `first` and `stop` (rows of the block),
    `contrast`, `effect`, `se`, `p`, `status` ("ok", or why not) and its own columns, the same columns
    when there are no rows. A screen returns arrays, which reach `epiloom_train` stacked.
    """


@hook
def epiloom_gather(
    regions: DataFrame, learned: Arrays, design: Design, options: Options, run: Run, files: Tables
) -> DataFrame:
    """Finish the genome-wide table, whose rows now have coordinates. Keep the columns that the host added.

    Unless they are set here, the host adds `q` (Benjamini-Hochberg per contrast) and `significant`.
    """


@hook
def epiloom_detail(
    block: Block, learned: Arrays, surveyed: Arrays, design: Design, options: Options, run: Run, files: Tables
) -> Tables:
    """Return further tables, by file name. `block.regions` holds this block's significant rows, if any.

    `surveyed` is what `epiloom_survey` returned for this block, if `Needs.surveyed` names any of it.
    A table whose name has no ending reaches `epiloom_report`, and is not written.
    """


@hook
def epiloom_pool(sample: Sample, design: Design, options: Options, run: Run, files: Tables) -> Arrays:
    """Segmenter: return this sample's share of the training rows."""


@hook
def epiloom_train(rows: Arrays, learned: Arrays, design: Design, options: Options, run: Run, files: Tables) -> Model:
    """Build the model from the stacked pools or fits. The host saves it under its `ModelFile` option's name."""


@hook
def epiloom_reopen(model: Model, design: Design, options: Options, run: Run, files: Tables) -> Model:
    """Accept a stored model for this run, migrating an older format, or raise `InputError`."""


@hook
def epiloom_apply(
    sample: Sample, model: Model, design: Design, options: Options, run: Run, files: Tables
) -> SampleResult:
    """Segment or score one sample. A screen's record holds `result`: one of `RESULTS`."""


@hook
def epiloom_report(
    tables: Tables, top: Block, model: Model, learned: Arrays, design: Design, options: Options, run: Run, files: Tables
) -> Result:
    """Say what was found, as data.

    For a region test `tables` holds "regions.tsv" and the details, and `top` the best regions' CpGs.
    For the others it holds the samples' stacked rows, `model` is the one that they were given, and the
    result's tables include "samples.tsv".
    """
