"""Report content as data. Engines fill these in; the host draws them and escapes all text. Public."""

from collections.abc import Sized
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _as_list(values: Any) -> Any:
    if getattr(values, "hasnans", False):
        values = values.astype(object).where(values.notna(), None)
    return values.tolist() if hasattr(values, "tolist") else values


# Arrays and pandas columns are accepted wherever a list is; NaN is stored as null.
Numbers = Annotated[list[float | None], BeforeValidator(_as_list)]
Labels = Annotated[list[str], BeforeValidator(_as_list)]
Cells = Annotated[list[bool | int | float | str | None], BeforeValidator(_as_list)]
Flags = Annotated[list[bool], BeforeValidator(_as_list)]
Address = Annotated[str, Field(pattern=r"^(https://|[\w.+~-]+/)\S+$")]  # on the web, or below the results folder
Colours = dict[str, Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]]


def _aligned(*required: Sized, optional: tuple[Sized, ...] = ()) -> None:
    """Fail where the content is made, not at the end of the run where it is drawn."""
    lengths = sorted({len(each) for each in (*required, *filter(len, optional))})
    if len(lengths) > 1:
        raise ValueError(f"lists that belong together differ in length: {lengths}")


class Content(BaseModel):
    model_config = ConfigDict(extra="forbid")
    title: str = ""
    caption: str = ""  # small print underneath


class Text(Content):
    kind: Literal["text"] = "text"
    text: str
    tone: Literal["plain", "good", "warning", "alert"] = "plain"


class Series(BaseModel):
    name: str = ""
    mark: Literal["points", "line", "band", "rings"] = "points"  # rings mark some of another series' points
    x: Numbers
    y: Numbers
    y2: Numbers = []  # a band's other edge
    labels: Labels = []  # shown on hover: one for each point, or one for all
    shift: float = 0  # points are drawn this far along x, clear of another series; hover gives their true place

    def model_post_init(self, _: Any) -> None:
        _aligned(self.x, self.y, self.y2 if self.mark == "band" else self.y, optional=(self.y2,))
        if len(self.labels) > 1:
            _aligned(self.x, self.labels)


class Plot(Content):
    """Points, lines and bands on two numeric axes. Series of one name share a colour."""

    kind: Literal["plot"] = "plot"
    x_label: str
    y_label: str
    series: list[Series]
    x_guides: Numbers = []
    y_guides: Numbers = []
    x_spans: dict[str, tuple[float, float]] = {}  # named stretches, such as chromosomes, in place of x's numbers
    wide: bool = False  # takes a whole line; otherwise it may stand beside its neighbour
    colours: Colours = {}


class Bars(Content):
    kind: Literal["bars"] = "bars"
    value_label: str
    categories: Labels
    series: dict[str, Numbers]
    stacked: bool = False
    colours: Colours = {}

    def model_post_init(self, _: Any) -> None:
        _aligned(self.categories, *self.series.values())


class Heatmap(Content):
    kind: Literal["heatmap"] = "heatmap"
    value_label: str
    rows: Labels
    columns: Labels
    values: Annotated[list[Numbers], BeforeValidator(_as_list)]
    limit: float | None = None  # colours run from 0 to this, and to minus this if a value is negative

    def model_post_init(self, _: Any) -> None:
        _aligned(self.rows, self.values)
        _aligned(self.columns, *self.values)


class Tracks(Content):
    """Intervals coloured by state, a line for each track."""

    kind: Literal["tracks"] = "tracks"
    x_label: str
    track: Labels
    start: Numbers
    end: Numbers
    state: Labels
    colours: Colours = {}

    def model_post_init(self, _: Any) -> None:
        _aligned(self.track, self.start, self.end, self.state)


class Ranges(Content):
    """A value against its range for each label: a locus against its reference, or an interval estimate."""

    kind: Literal["ranges"] = "ranges"
    value_label: str
    labels: Labels
    value: Numbers
    low: Numbers
    high: Numbers
    flagged: Flags = []

    def model_post_init(self, _: Any) -> None:
        _aligned(self.labels, self.value, self.low, self.high, optional=(self.flagged,))


class Upset(Content):
    """How many items belong to exactly each combination of sets."""

    kind: Literal["upset"] = "upset"
    value_label: str
    sets: Labels
    combinations: list[Labels]
    counts: Numbers

    def model_post_init(self, _: Any) -> None:
        _aligned(self.combinations, self.counts)


Figure = Annotated[Plot | Bars | Heatmap | Tracks | Ranges | Upset, Field(discriminator="kind")]


class Table(Content):
    kind: Literal["table"] = "table"
    columns: dict[str, Cells]  # `dict(frame)` will do
    flagged: Flags = []  # rows that need attention
    links: dict[str, list[Address | None]] = {}  # by column, where each cell leads
    details: list[list[Figure]] = []  # for the first rows, the figures that each one opens

    def model_post_init(self, _: Any) -> None:
        _aligned(*self.columns.values(), *self.links.values(), optional=(self.flagged,))


class Choice(Content):
    """Figures of which the reader picks one, by its title."""

    kind: Literal["choice"] = "choice"
    figures: list[Figure]


class Section(BaseModel):
    title: str
    description: str = ""
    content: list[Annotated[Text | Table | Choice | Figure, Field(discriminator="kind")]]
