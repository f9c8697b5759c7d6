"""Panels of one size, laid out in a grid and rendered to bytes."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from circuitsim.report.picture import GREY, INK, PAPER

Painter = Callable[[Axes], None]

AXES_INCHES = 3.5
_LEFT, _BELOW, _RIGHT, _ABOVE = 0.8, 1.0, 0.2, 0.62
_PNG_DPI = 150
_STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9.5,
    "text.parse_math": False,  # A wire may be called $a$.
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "hatch.linewidth": 0.7,
    "svg.fonttype": "none",
    "svg.hashsalt": "circuitsim",
}
_UNDATED: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "png": {"Software": None},
    "pdf": {"CreationDate": None},
}


def render(painters: Sequence[Painter], format: str) -> bytes:
    """One panel for each painter. The same input gives the same bytes, whatever the user's own style."""
    columns = 2 if len(painters) == 4 else min(len(painters), 3)
    rows = -(-len(painters) // columns)
    cell_width, cell_height = _LEFT + AXES_INCHES + _RIGHT, _BELOW + AXES_INCHES + _ABOVE
    width, height = columns * cell_width, rows * cell_height
    output = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure((width, height), facecolor=PAPER)
        for place, paint in enumerate(painters):
            left = place % columns * cell_width + _LEFT
            bottom = (rows - 1 - place // columns) * cell_height + _BELOW
            paint(figure.add_axes((left / width, bottom / height, AXES_INCHES / width, AXES_INCHES / height)))
        figure.savefig(output, format=format, dpi=_PNG_DPI, metadata=_UNDATED[format])
    return output.getvalue()


def title(axes: Axes, heading: str, detail: str) -> None:
    for text, rise, size, weight, room in ((heading, 24, 11, "bold", 33), (detail, 9, 9.5, "normal", 47)):
        axes.annotate(
            text,
            (0.5, 1),
            (0, rise),
            xycoords="axes fraction",
            textcoords="offset points",
            ha="center",
            fontsize=size * min(1, room / max(len(text), 1)),
            fontweight=weight,
        )


def legend(axes: Axes, entries: dict[str, Artist]) -> None:
    axes.legend(
        list(entries.values()),
        list(entries),
        loc="upper center",
        bbox_to_anchor=(0.5, -0.145),
        ncols=len(entries) if sum(len(text) + 6 for text in entries) < 60 else 2,
        frameon=False,
        fontsize=8.5,
        handletextpad=0.4,
        columnspacing=0.7,
    )


def notice(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=GREY)
