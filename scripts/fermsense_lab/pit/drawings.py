"""The report's pictures of curves: the good band, cleaning, and the tree."""

from typing import Any

import numpy as np

from fermsense.analysis.pit.curve import DAY_H
from fermsense.analysis.pit.features import HEIGHTS
from fermsense.analysis.pit.tree import curve_tree
from fermsense_lab.pit.dataset import Dataset
from fermsense_lab.pit.findings import Findings
from fermsense_lab.report import BLUE, GREEN, GREY, ORANGE, RED, Report

CLEANED_EXAMPLES = 6
WORST_SHOWN = 8
MOST_PROBES_SHOWN = 3
# Curves are smooth, so every sixth hour draws them well and keeps the file small.
THINNING = 6


def band(report: Report, findings: Findings) -> None:
    dataset = findings.dataset
    bands = list(findings.model.bands.items())[:MOST_PROBES_SHOWN]
    if not bands:
        return
    report.heading(("The band of good batches", "优质批次的温度带"))
    worst = [dataset.examples[index] for index in np.argsort(dataset.outcomes)[:WORST_SHOWN]]
    caption = (
        "Green: where 95 % of the better half of the training batches stayed. Red: the worst batches here.",
        "绿色：训练批次中较好的一半有 95 % 落在此范围。红色：此处最差的几批。",
    )
    with report.figure(caption, columns=len(bands), sharey=True) as panels:
        for axes, (probe, limits) in zip(np.atleast_1d(panels), bands, strict=True):
            axes.fill_between(limits.time_h / DAY_H, limits.low, limits.high, color=GREEN, alpha=0.25, lw=0)
            for curve in filter(None, (example.curves.get(probe) for example in worst)):
                axes.plot(curve.time_h[::THINNING] / DAY_H, curve.temperature[::THINNING], color=RED, lw=0.8)
            _label(report, axes, probe)


def cleaning(report: Report, dataset: Dataset) -> None:
    report.heading(("Raw and cleaned curves", "原始曲线与清洗后的曲线"))
    by_faults = np.argsort(
        [dataset.main_curve(index).outlier.mean() for index in range(len(dataset.examples))]
    )
    shown = by_faults[np.linspace(0, len(by_faults) - 1, min(CLEANED_EXAMPLES, len(by_faults))).astype(int)]
    caption = (
        "From the curve with the fewest false readings to the one with the most. Grey: readings. Blue: "
        "the Gaussian fit. Red: false readings, drawn at the edge if they lie beyond it.",
        "从野值最少到最多的几条曲线。灰色：读数。蓝色：高斯拟合。红色：野值，超出范围的画在边缘。",
    )
    with report.figure(caption, rows=2, columns=CLEANED_EXAMPLES // 2) as panels:
        for axes, index in zip(panels, shown, strict=False):
            curve = dataset.main_curve(index)
            days, false = curve.readings.time_h / DAY_H, curve.outlier
            values = curve.readings.temperature.clip(curve.temperature.min() - 8, curve.temperature.max() + 8)
            axes.plot(days[~false], values[~false], ".", color=GREY, markersize=3, rasterized=True)
            axes.plot(days[false], values[false], ".", color=RED, markersize=3)
            axes.plot(curve.time_h / DAY_H, curve.temperature, color=BLUE, linewidth=1)
            _label(report, axes, dataset.examples[index].batch.name)


def tree(report: Report, dataset: Dataset) -> None:
    report.heading(("The curve tree", "曲线树"))
    typical = int(np.argsort(dataset.outcomes)[len(dataset.examples) // 2])
    curve = dataset.main_curve(typical)
    caption = (
        "Each chord is split at the curve's farthest point. That distance over the chord's length, "
        "in days and °C, is the height: positive above the chord.",
        "每条弦在曲线离它最远的点处一分为二。该距离与弦长之比（单位为天和 °C）即相对高度，曲线在弦上方为正。",
    )
    with report.figure(caption, height=3.8) as axes:
        axes.plot(curve.time_h / DAY_H, curve.temperature, color=BLUE, linewidth=2)
        for node, chord in enumerate(curve_tree(curve), start=1):
            if chord:
                colour = (RED, ORANGE, GREEN)[node.bit_length() - 1]
                hours, degrees = np.transpose([chord.start, chord.end, chord.apex])
                label = f"{HEIGHTS[node - 1]} = {chord.height:+.3f}"
                axes.plot(hours[:2] / DAY_H, degrees[:2], color=colour, linewidth=1, label=label)
                axes.plot(hours[2] / DAY_H, degrees[2], "o", color=colour)
                offset = (0, 7 if chord.height > 0 else -13)
                axes.annotate(
                    HEIGHTS[node - 1],
                    (hours[2] / DAY_H, degrees[2]),
                    offset,
                    textcoords="offset points",
                    color=colour,
                    ha="center",
                )
        if axes.texts:
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
        axes.margins(y=0.1)
        _label(report, axes, dataset.examples[typical].batch.name)


def _label(report: Report, axes: Any, title: str) -> None:
    axes.set(title=title[:40], xlabel=report.say("Day", "发酵天数"), ylabel="°C")
