"""The drawings of spectra and their clusters, each on axes that it is given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from scipy.cluster import hierarchy

from fermsense.analysis.arrays import Floats
from fermsense_lab.report import COLOURS, GREY, Report
from fermsense_lab.spectra.clusters import Clustering

MOST_LINES = 80
MOST_NAMED_LEAVES = 70
_UNITS = {
    "nm": ("Wavelength (nm)", "波长 (nm)"),
    "cm-1": ("Wavenumber (cm⁻¹)", "波数 (cm⁻¹)"),
    "absorbance": ("Absorbance", "吸光度"),
}


class Palette:
    """A colour for each row: by its class if there are `names`, else by its number."""

    def __init__(self, y: Floats, names: Sequence[str], title: str = "") -> None:
        self._names, self._title = names, title
        self._scale = ScalarMappable(Normalize(y.min(), y.max()), "viridis")
        self.colours: list[Any] = (
            [_colour(int(each)) for each in y] if names else list(self._scale.to_rgba(y))
        )

    def explain(self, axes: Any) -> None:
        if not self._names:
            axes.figure.colorbar(self._scale, ax=axes, label=self._title)
            return
        marks = [Line2D([], [], color=_colour(index), marker="s", ls="") for index in range(len(self._names))]
        columns = 1 + (len(marks) - 1) // 13
        axes.legend(
            marks, self._names, title=self._title, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns
        )


def _colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def axis_label(report: Report, unit: str) -> str:
    return report.text(_UNITS.get(unit, unit or ("Axis", "横轴")))


def draw_spectra(
    report: Report, axis: Floats, values: Floats, units: tuple[str, str], palette: Palette
) -> None:
    rows = np.unique(np.linspace(0, len(values) - 1, MOST_LINES).astype(int))
    caption = (
        f"{len(rows)} of the {len(values):,} spectra.",
        f"共 {len(values):,} 条光谱，图中显示 {len(rows)} 条。",
    )
    with report.figure(caption) as axes:
        for row in rows:
            axes.plot(axis, values[row], color=palette.colours[row], linewidth=0.6, alpha=0.7)
        axes.set(xlabel=axis_label(report, units[0]), ylabel=report.text(_UNITS.get(units[1], units[1])))
        palette.explain(axes)


def draw_scores(report: Report, clustering: Clustering, palette: Palette) -> None:
    caption = (
        "The first two principal components after SNV. Each point is a sample.",
        "SNV 处理后的前两个主成分，每个点为一个样品。",
    )
    with report.figure(caption, height=4.0, width=6.5) as axes:
        axes.scatter(*clustering.scores[:, :2].T, c=palette.colours, s=26, alpha=0.85, linewidths=0)
        axes.set(xlabel=f"PC1 ({clustering.shares[0]:.0%})", ylabel=f"PC2 ({clustering.shares[1]:.0%})")
        palette.explain(axes)


def draw_dendrogram(report: Report, clustering: Clustering, palette: Palette) -> None:
    caption = (
        "Ward's dendrogram. Samples that join low are alike; each dot is a sample.",
        "Ward 法聚类树状图。合并位置越低，样品越相似；每个点为一个样品。",
    )
    tree, count = clustering.tree, len(clustering.samples)
    leaves = hierarchy.leaves_list(tree)
    places, heights = np.zeros(2 * count - 1), np.concatenate([np.zeros(count), tree[:, 2]])
    places[leaves] = np.arange(count)
    corners = []
    for node, (left, right) in enumerate(tree[:, :2].astype(int), count):
        places[node] = (places[left] + places[right]) / 2
        top = heights[node]
        corners += [(places[left], heights[left]), (places[left], top), (places[right], top)]
        corners += [(places[right], heights[right]), (np.nan, np.nan)]
    with report.figure(caption, height=3.8) as axes:
        axes.plot(*np.transpose(corners), color=GREY, linewidth=0.9)
        axes.scatter(places[:count], np.zeros(count), c=palette.colours, s=22, zorder=3, linewidths=0)
        named = leaves if count <= MOST_NAMED_LEAVES else leaves[:0]
        axes.set_xticks(
            places[named], [clustering.samples[leaf][:20] for leaf in named], rotation=90, fontsize=7
        )
        axes.set(ylabel=report.say("Distance", "距离"), xlim=(-1, count))
        axes.grid(axis="x", visible=False)
        palette.explain(axes)
