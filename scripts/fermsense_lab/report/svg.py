"""Matplotlib figures as small inline SVG.

Text stays text, so the browser draws Chinese with its own fonts and matplotlib needs none.
"""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib import rcsetup, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, RED, GREY = "#1f6f9f", "#dd8420", "#2a8c68", "#c4453c", "#8b96a0"
COLOURS = (BLUE, ORANGE, GREEN, RED, "#7d5ba6", "#4fb0d1", "#8a6240", "#d277a8", "#9aa032", GREY)
_INK, _LINE = "#3d4852", "#c5ccd2"

# Beyond these counts a plot's data is smaller as a picture. Its axes and text stay sharp.
_MOST_MARKERS = 1500
_MOST_VERTICES = 20_000

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # a "$" in a user's text is a dollar sign
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _LINE,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f2",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "path.simplify_threshold": 0.3,
    "xtick.color": _LINE,
    "ytick.color": _LINE,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), _INK),
}


@contextmanager
def styled(salt: str) -> Iterator[None]:
    """Draw and render inside this. `salt` keeps ids repeatable, and apart from other figures'."""
    with matplotlib.rc_context(_STYLE | {"svg.hashsalt": salt}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def render(figure: Figure) -> str:
    for axes in figure.axes:
        _write_logarithms_plainly(axes)
        _rasterise_if_crowded(axes)
    stream = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(stream, format="svg", dpi=130, metadata=no_metadata)
    svg = stream.getvalue()
    # Users' text is escaped, so it holds no "<" and these patterns meet only matplotlib's own tags.
    svg = re.sub(r"<(?:path|use) [^>]*>", _shorten, svg[svg.index("<svg") :])
    return re.sub(r">\s+<", "><", re.sub(r'<g id="[\w.]+_\d+"', "<g", svg))


def _shorten(tag: re.Match[str]) -> str:
    """A hundredth of a point is finer than any screen."""
    return re.sub(r"(\.\d\d)\d+", r"\1", " ".join(tag[0].split()))


def _write_logarithms_plainly(axes: Axes) -> None:
    """Matplotlib's own labels for logarithmic axes need the mathematics that is switched off."""
    for axis in (axes.xaxis, axes.yaxis):
        if isinstance(axis.get_major_formatter(), ticker.LogFormatter):
            axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(_MinorLabels())


class _MinorLabels(ticker.LogFormatter):
    """Labels the minor ticks that matplotlib would, as plain numbers."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def _rasterise_if_crowded(axes: Axes) -> None:
    lines, collections = list(axes.lines), list(axes.collections)
    sizes = [len(line.get_path()) for line in lines]
    vertices = sum(sizes) + sum(len(path) for each in collections for path in each.get_paths())
    markers = sum(size for size, line in zip(sizes, lines, strict=True) if line.get_marker() != "None")
    markers += sum(np.shape(each.get_offsets())[0] for each in collections)
    if markers > _MOST_MARKERS or vertices > _MOST_VERTICES:
        for artist in (*lines, *collections):
            artist.set_rasterized(True)
