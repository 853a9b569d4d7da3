"""The parts that the training and the evaluation report share."""

import numpy as np

from fermsense.analysis.model import Card
from fermsense_lab.learning import scores
from fermsense_lab.report import BLUE, RED, Report
from fermsense_lab.spectra.examples import listed
from fermsense_lab.spectra.outcome import Outcome


def quantity(card: Card) -> str:
    return f"{card.target} ({card.unit})" if card.unit else card.target


def headline(report: Report, outcome: Outcome, card: Card, found: dict[str, float]) -> None:
    spectra, samples = int(found["spectra"]), int(found["samples"])
    counts = (
        f"of {spectra:,} spectra from {samples:,} samples",
        f"共 {samples:,} 个样品、{spectra:,} 条光谱",
    )
    gate = (("Passed the gate", "通过适用性检验"), f"{found['accepted']:.1%}", counts)
    if len(card.classes) == 1:
        report.tiles(gate)
    elif card.classes:
        right = scores.accuracy_interval(outcome.actual, outcome.predicted, outcome.groups)
        report.tiles(
            (("Right", "正确率"), f"{right.value:.1%}", _limits(f"{right.low:.0%}", f"{right.high:.0%}")),
            gate,
        )
    else:
        error = scores.rmse_interval(outcome.actual, outcome.predicted, outcome.groups)
        share = found.get("coverage")
        held = "" if share is None else report.say(f"held {share:.0%}", f"实际覆盖 {share:.0%}")
        report.tiles(
            (f"RMSEP {card.unit}", error.value, _limits(report.text(error.low), report.text(error.high))),
            (("Bias", "偏差"), found["bias"]),
            ("R²", found.get("r_squared")),
            ("RPD", found.get("rpd")),
        )
        report.tiles(
            (
                ("90 % interval", "90 % 区间"),
                f"± {report.text(outcome.half_width)}",
                held,
            ),
            gate,
        )


def _limits(low: str, high: str) -> tuple[str, str]:
    return f"95 % limits {low} – {high}", f"95 % 置信限 {low} – {high}"


def answers(report: Report, outcome: Outcome, card: Card) -> None:
    if len(card.classes) == 1:
        return
    report.heading(("Answers against the truth", "预测与实测对照"))
    if not card.classes:
        report.predicted_against_actual(outcome.actual, outcome.predicted, quantity(card), outcome.half_width)
        return
    named = zip(outcome.predicted.astype(int), outcome.accepted, strict=True)
    report.confusion_matrix(
        [card.classes[label] for label in outcome.actual.astype(int)],
        [card.classes[label] if accepted else None for label, accepted in named],
        card.classes,
        (
            "Counts of spectra. The gate refused those under “no answer”; "
            "the share right counts their likeliest class.",
            "表中为光谱条数。“无结果”为未通过适用性检验的光谱；正确率按其最可能的类别计算。",
        ),
    )


def gate(report: Report, outcome: Outcome) -> None:
    report.heading(("The gate", "适用性检验"))
    report.paragraph(
        (
            "A spectrum unlike the training samples gets no answer and the status “outside”.",
            "与训练样品差异过大的光谱不给出结果，其状态为 outside。",
        )
    )
    refused = listed([outcome.samples[row] for row in np.flatnonzero(~outcome.accepted)], 20)
    with report.figure(
        (f"Refused: {refused}.", f"被拒识的样品：{refused}。") if refused else "", height=2.6
    ) as axes:
        colours = np.where(outcome.accepted, BLUE, RED)
        axes.scatter(np.arange(len(colours)) + 1, outcome.strangeness, c=colours, s=14, linewidths=0)
        axes.axhline(1, color=RED, linewidth=1)
        axes.set(
            xlabel=report.say("Spectrum", "光谱序号"),
            ylabel=report.say("Distance ÷ limit", "距离 ÷ 限值"),
            ylim=0,
        )
