"""Draw charts with matplotlib, in a palette that survives colour blindness and grey print."""

import contextlib
import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from thalweg.arrays import Vector
from thalweg.figures.charts import Boxes, Chart, Fitted, Lines, Parallel, Points, Ranks, Shares
from thalweg.figures.labels import fold, shorten, tell_apart

# Okabe and Ito's colours, without the yellow that fades on white.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
_MARKERS = "os^Dv<P>Xp*h"
_DASHES = ("-", "--", ":", "-.")
_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # Names are users' text, in which $ is no mark-up.
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "svg.fonttype": "none",
    "svg.hashsalt": "thalweg",  # With no date either, a figure's file repeats exactly.
    "pdf.fonttype": 42,  # TrueType, since publishers refuse the default Type 3 fonts.
}
# Margins are worked out in inches, since a layout engine doubles the time that a figure takes.
_WIDTH, _PLOT_HEIGHT, _ROW, _LETTER = 4.8, 2.3, 0.175, 0.075
_LOG_RATIO = 30  # Values that span this factor get a logarithmic axis.
_MANY_POINTS = 2000  # More than these are drawn small, and as a picture even in SVG.
_CROWD = 200  # Likewise for a cloud of points, of which one page holds a dozen.
_LARGEST = 1e150  # Beyond this, matplotlib overflows in working out an axis.
_MOST_TICKS, _LONGEST_TICK = 20, 16  # For the names of categories.


class _Look(NamedTuple):
    """How a series is drawn, and its name as shortened for the figure."""

    colour: str
    marker: str
    dashes: str
    name: str


def draw(chart: Chart, names: Sequence[str]) -> Figure:
    """Draw a chart. A series's place in `names` fixes its look, here and in other charts."""
    if not set(own := getattr(chart, "series", ())) <= set(names):
        names = list(own)  # Its series are of another kind, which no other chart has.
    looks = {}
    for place, name in enumerate(names):
        lap, colour = divmod(place, len(_COLOURS))
        marker, dashes = _MARKERS[place % len(_MARKERS)], _DASHES[lap % len(_DASHES)]
        looks[name] = _Look(_COLOURS[colour], marker, dashes, tell_apart(name, names))
    with _styled():
        figure = Figure()
        plots: Any = {Lines: _lines, Boxes: _boxes, Ranks: _ranks, Fitted: _fitted}
        plots |= {Points: _points, Shares: _shares, Parallel: _parallel}
        plots[type(chart)](figure, chart, looks).set_xlabel(shorten(chart.x_label))
        figure.text(
            0.02, 1 - 0.08 / figure.get_figheight(), shorten(chart.title), size=10, va="top"
        )
    return figure


def render(chart: Chart, names: Sequence[str], formats: Sequence[str]) -> dict[str, bytes]:
    """Return the files of a chart, by format: svg, pdf or png."""
    figure, files = draw(chart, names), {}
    undated: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with _styled():
        for extension in formats:
            buffer = io.BytesIO()
            figure.savefig(buffer, format=extension, dpi=200, metadata=undated.get(extension))
            files[extension] = buffer.getvalue()
    return files


@contextlib.contextmanager
def _styled() -> Iterator[None]:
    """Apply the style for a while, and leave the user's own settings as they were."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # SVG keeps such names as text, which the browser has fonts for.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _lines(figure: Figure, chart: Lines, looks: Mapping[str, _Look]) -> Axes:
    """Draw curves with their bands, and a legend beneath the axes, where it hides nothing."""
    lines = chart.series
    names = [looks[name].name for name in lines]
    columns = _legend_columns(names)
    legend = _ROW * math.ceil(len(names) / columns)
    axes = _axes(figure, _PLOT_HEIGHT, left=0.75, right=0.2, below=0.65 + legend)
    extent = [line.y if line.band is None else line.band for line in lines.values()]
    floor = -np.inf if chart.y_limits else _scale(axes, "y", np.concatenate(extent, axis=None))
    _scale(axes, "x", np.concatenate([line.x for line in lines.values()]))
    if chart.x_names:
        _name_ticks(axes, chart.x_names)
    handles = []
    for place, (name, line) in enumerate(lines.items()):
        colour, marker, dashes, _ = looks[name]
        if line.band is not None:
            low, high = _drawable(line.band, floor)
            opacity = 0.16 if len(lines) < 7 else 0.07  # Many bands would hide the lines.
            axes.fill_between(line.x, low, high, color=colour, alpha=opacity, linewidth=0)
        # Staggered, so that the markers of curves that coincide stay visible.
        stagger = 0.3 * place / len(lines)
        marks = [int(share * (len(line.x) - 1)) for share in (0.35 + stagger, 0.68 + stagger, 1)]
        marked = None if chart.x_names else marks
        look: dict[str, Any] = {"color": colour, "marker": marker, "ls": dashes, "ms": 4, "lw": 1.4}
        handles += axes.plot(line.x, _drawable(line.y, floor), markevery=marked, **look)
    axes.set(ylim=chart.y_limits, ylabel=chart.y_label)
    axes.grid()
    legend_box = figure.legend(
        handles, ["-"] * len(names), loc="lower center", ncols=columns, frameon=False,
        columnspacing=1.0, handletextpad=0.4, labelspacing=0.35,
    )  # fmt: skip
    # Set afterwards, since a legend leaves out labels that start with an underscore.
    for label, name in zip(legend_box.get_texts(), names, strict=True):
        label.set_text(name)
    return axes


def _name_ticks(axes: Axes, names: Sequence[str]) -> None:
    """Label x = 0, 1, 2 and so on, leaving out as many as would collide."""
    short = [tell_apart(name, names) for name in names]
    width = _LETTER * sum(len(name) + 1 for name in short)
    places = range(0, len(names), math.ceil(width / (_WIDTH - 1)))
    axes.set_xscale("linear")
    axes.set_xticks(places, [short[place] for place in places])
    axes.set_xlim(-0.3, len(names) - 0.7)


def _legend_columns(names: Sequence[str]) -> int:
    """Return the most columns that fit; a legend fills one before it starts the next."""
    lengths = [len(name) for name in names]
    for count in range(min(len(names), 6), 1, -1):
        widths = (0.45 + _LETTER * part.max() for part in np.array_split(lengths, count))
        if sum(widths) < _WIDTH - 0.1:
            return count
    return 1


def _points(figure: Figure, chart: Points, looks: Mapping[str, _Look]) -> Axes:
    clouds, names = chart.series, [shorten(name, _LONGEST_TICK) for name in chart.x_names]
    is_slanted = _LETTER * len(names) * max(map(len, names), default=0) > _WIDTH - 1
    below = 0.8 + is_slanted * 0.7 * _LETTER * max(map(len, names), default=0)
    axes = _axes(figure, 0.85 * _PLOT_HEIGHT, left=0.85, right=0.25, below=below)
    x, y = np.hstack([cloud[:2] for cloud in clouds.values()])
    floor = -np.inf if chart.high_is_best else _scale(axes, "y", y)
    if names:
        places = range(0, len(names), math.ceil(len(names) / _MOST_TICKS))
        slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(places, [names[i] for i in places], **slant if is_slanted else {})
        axes.set_xlim(-0.5, len(names) - 0.5)
    elif chart.x_is_log:
        _scale(axes, "x", x)
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=bool(np.all(x % 1 == 0))))
    for name, (x, y, _) in clouds.items():
        is_crowd = len(x) > _CROWD
        look: dict[str, Any] = {"color": looks[name].colour, "ls": "", "label": name}
        look |= {"alpha": 0.4 if is_crowd else 0.8, "rasterized": is_crowd}
        if np.isnan(y).all():
            edge = np.full(len(x), 0 if chart.high_is_best else 1)
            on_edge: Any = {"transform": axes.get_xaxis_transform(), "clip_on": False, "ms": 7}
            axes.plot(_drawable(x, -np.inf), edge, marker="|", **look | on_edge)
        else:
            look |= {"marker": looks[name].marker, "ms": 3 if is_crowd else 5, "mew": 0}
            axes.plot(_drawable(x, -np.inf), _drawable(y, floor), **look)
    if chart.steps:
        axes.step(chart.steps.x, _drawable(chart.steps.y, floor), "#222222", where="post", lw=1.2)
    axes.set_ylabel(shorten(chart.y_label))
    axes.grid(axis="y" if names else "both")
    spacing: Any = {"handletextpad": 0.1, "columnspacing": 0.5}
    figure.legend(loc="lower center", ncols=len(clouds), frameon=False, **spacing)
    return axes


def _parallel(figure: Figure, chart: Parallel, looks: Mapping[str, _Look]) -> Axes:
    """Draw each row across the axes, whose ends are labelled with their values."""
    count, signs = len(chart.names), np.where(chart.high_is_best, -1, 1)
    axes = _axes(figure, _PLOT_HEIGHT, left=0.5, right=0.5, below=0.75 + 0.6 * (count > 4))
    low, span = (signs * chart.rows).min(axis=0), np.ptp(chart.rows, axis=0)
    heights = (signs * np.vstack([chart.rows, chart.knee]) - low) / np.where(span > 0, span, 1)
    opacity = min(max(12 / len(heights), 0.12), 0.7)
    axes.plot(heights[:-1].T, color=looks["front"].colour, alpha=opacity, lw=0.8)
    axes.plot(heights[-1], color=looks["knee"].colour, marker="s", ms=4, lw=2, label="knee")
    for place, ends in enumerate((signs * np.array([low, low + span])).T):
        axes.plot([place, place], [0, 1], color="#888888", lw=0.8)
        for height, value in zip((-0.06, 1.06), ends, strict=True):
            axes.text(place, height, f"{value:.3g}", ha="center", va="center", size=7)
    slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if count > 4 else {}
    axes.set_xticks(range(count), [shorten(name, _LONGEST_TICK) for name in chart.names], **slant)
    axes.set(ylim=(-0.12, 1.12), yticks=[], frame_on=False)
    axes.tick_params(length=0)
    figure.legend(loc="lower center", frameon=False)
    return axes


def _shares(figure: Figure, chart: Shares, _: Mapping[str, _Look]) -> Axes:
    axes = _named_rows(figure, [tell_apart(n, list(chart.series)) for n in chart.series], right=0.5)
    bars = axes.barh(range(len(chart.series)), list(chart.series.values()), 0.6, color=_COLOURS[0])
    axes.bar_label(bars, fmt="{:.0%}", padding=3)
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    return axes


def _boxes(figure: Figure, chart: Boxes, looks: Mapping[str, _Look]) -> Axes:
    """Draw a row for each sample: its range, its middle half and its median."""
    axes = _named_rows(figure, [looks[name].name for name in chart.series], right=0.25)
    floor = _scale(axes, "x", np.concatenate(list(chart.series.values())))
    for row, (name, values) in enumerate(chart.series.items()):
        if not len(finite := values[np.abs(values) < _LARGEST]):
            continue
        five = np.quantile(np.maximum(finite, floor), [0, 0.25, 0.5, 0.75, 1])
        colour = looks[name].colour
        axes.plot(five[[0, 4]], [row, row], color=colour, marker="|", markersize=6, linewidth=1)
        axes.fill_between(five[[1, 3]], row - 0.28, row + 0.28, color=colour, alpha=0.45)
        axes.plot(five[[2, 2]], [row - 0.28, row + 0.28], color="#111111", linewidth=1.6)
    return axes


def _ranks(figure: Figure, chart: Ranks, looks: Mapping[str, _Look]) -> Axes:
    """Draw a dot for each rank, and a bar beside each group."""
    ranks, margin = chart.series, 0.06 * len(chart.series)
    axes = _named_rows(figure, [looks[n].name for n in ranks], right=0.25 + 0.1 * len(chart.groups))
    axes.set_xlim(1 - margin, len(ranks) + 2.5 * margin)
    axes.set_xticks(range(1, len(ranks) + 1, math.ceil(len(ranks) / 8)))
    for row, (name, rank) in enumerate(ranks.items()):
        axes.plot([1 - margin, rank], [row, row], color="#bbbbbb", linewidth=0.8)
        axes.plot(rank, row, color=looks[name].colour, marker=looks[name].marker)
        axes.annotate(f"{rank:.2f}", (rank, row), (6, 0), textcoords="offset points", va="center")
    # The bars stand to the right of the axes, a tenth of an inch apart.
    spacing = 0.1 / (axes.get_position().width * _WIDTH)
    beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "clip_on": False, "lw": 3}
    for place, (first, last) in enumerate(chart.groups, start=1):
        axes.plot([1 + place * spacing] * 2, [first - 0.1, last + 0.1], color="#222222", **beside)
    return axes


def _fitted(figure: Figure, chart: Fitted, looks: Mapping[str, _Look]) -> Axes:
    above = _axes(figure, _PLOT_HEIGHT, left=0.95, right=0.2, below=1.6)
    box, inch = above.get_position(), 1 / figure.get_figheight()
    below = figure.add_axes((box.x0, 0.55 * inch, box.width, 0.8 * inch), sharex=above)
    (x, y, _), curve, colour = chart.points, chart.curve, _COLOURS[0]
    is_many = len(x) > _MANY_POINTS
    dots: dict[str, Any] = {"color": "#444444", "ms": 1 if is_many else 3, "rasterized": is_many}
    above.plot(x, y, "o", mew=0, label="data", **dots)
    above.plot(curve.x, _drawable(curve.y, -np.inf), color=colour, lw=1.4, label="fit")
    below.plot(x, chart.residuals, "o", mew=0, **dots)
    below.axhline(0, color=colour, lw=1)
    if curve.band is not None:
        # The data set the limits, since a band may be of any width.
        for axes, band in ((above, curve.band), (below, curve.band - curve.y)):
            axes.set_ylim(axes.get_ylim())
            shade: dict[str, Any] = {"color": colour, "alpha": 0.22, "lw": 0, "rasterized": is_many}
            axes.fill_between(curve.x, *_drawable(band, -np.inf), label=chart.band_label, **shade)
    # Doses and frequencies are spaced by factors; times that merely start near zero are not.
    if x.min() > 0 and np.median(x) < 0.1 * x.max():
        _scale(below, "x", x)
    above.set_ylabel(shorten(chart.y_label))
    above.tick_params(labelbottom=False)
    below.set_ylabel("residual")
    above.legend(frameon=False, loc="upper right" if is_many else "best")
    for axes in (above, below):
        axes.grid()
    return below


def _axes(figure: Figure, height: float, *, left: float, right: float, below: float) -> Axes:
    """Size the figure for axes of this height, with these margins and room for a title."""
    total = height + below + 0.32
    figure.set_size_inches(_WIDTH, total)
    box = left / _WIDTH, below / total, 1 - (left + right) / _WIDTH, height / total
    return figure.add_axes(box)


def _named_rows(figure: Figure, names: Sequence[str], right: float) -> Axes:
    """Make axes with a row for each name, from the top down."""
    folded = [fold(name) for name in names]
    left = 0.25 + _LETTER * max(len(line) for name in folded for line in name.split("\n"))
    row = 0.33 if any("\n" in name for name in folded) else 0.26
    axes = _axes(figure, max(1.5, row * len(names)), left=left, right=min(right, 1.5), below=0.55)
    axes.set_yticks(range(len(names)), folded)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return axes


def _scale(axes: Axes, direction: str, values: Vector) -> float:
    """Make an axis logarithmic if its values span decades, and return the least that it shows."""
    axis = getattr(axes, f"{direction}axis")
    finite = values[np.abs(values) < _LARGEST]
    positive = finite[finite > 0]
    if not len(positive) or finite.min() < 0 or positive.max() < _LOG_RATIO * positive.min():
        axis.set_major_locator(ticker.MaxNLocator(5))
        return -np.inf
    axes.set(**{f"{direction}scale": "log"})
    axis.set_major_locator(ticker.LogLocator(numticks=7))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(lambda value, _: _power_of_ten(value))
    return max(float(positive.min()), 1 / _LARGEST)


def _power_of_ten(value: float) -> str:
    """Label a tick in plain text. Matplotlib's own labels are formulas, which are turned off."""
    exponent = round(math.log10(value))
    if -3 <= exponent <= 3:
        return f"{value:g}"
    return "10" + str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def _drawable(values: Any, floor: float) -> Any:
    """Lift zeros to the floor of a logarithmic axis, and leave gaps for infinities."""
    return np.where(np.abs(values) < _LARGEST, np.maximum(values, floor), np.nan)
