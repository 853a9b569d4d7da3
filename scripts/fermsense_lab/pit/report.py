"""The report on a pit model: the verdict first, then the evidence, then the curves behind it."""

from fermsense.analysis.pit.curve import DAY_H
from fermsense.analysis.pit.inputs import Window
from fermsense_lab.learning.scores import Estimate
from fermsense_lab.pit import drawings
from fermsense_lab.pit.findings import Findings
from fermsense_lab.report import BLUE, GREY, Report, Words

MOST_BARS = 12
RIVALS: dict[str, Words] = {
    "M1": ("M1: the fitted curve", "M1：拟合曲线"),
    "M2": ("M2: the curve tree", "M2：曲线树"),
    "M3": ("M3: the curve tree with moisture, acidity and starch", "M3：曲线树加水分、酸度、淀粉"),
}
INPUTS: dict[str, Words] = {
    "moisture": ("Charge moisture", "入窖水分"),
    "acidity": ("Charge acidity", "入窖酸度"),
    "starch": ("Charge starch", "入窖淀粉"),
    "charge_temperature": ("Charge temperature", "入窖温度"),
    "ground_temperature": ("Ground temperature", "地温"),
    "tree": ("Curve tree, h1 to h7", "曲线树 h1–h7"),
    "marks": ("Rise by fixed days", "各天的升温幅度"),
    "start_temperature": ("Starting temperature", "起始温度"),
    "peak_temperature": ("Peak temperature", "顶温"),
    "rise": ("Rise to the peak", "总升温幅度"),
    "days_to_peak": ("Days to the peak", "到达顶温的天数"),
    "fastest_rise": ("Fastest rise", "最快升温速度"),
    "plateau_days": ("Days on the plateau", "挺温天数"),
    "fall_rate": ("Rate of fall", "降温速度"),
    "end_temperature": ("Final temperature", "出窖温度"),
    "mean_temperature": ("Mean temperature", "平均温度"),
    "days": ("Days fermented", "发酵天数"),
}


def write_report(findings: Findings, language: str, trained: bool) -> Report:
    """`trained` says whether the batches are the model's own, scored by cross-validation, or new ones."""
    name = findings.dataset.target.name
    title = (
        (f"Pit model for {name}", f"窖池模型：{name}")
        if trained
        else (f"Pit model for {name}, on new batches", f"窖池模型在新批次上的表现：{name}")
    )
    report = Report(title, language, findings.model.card.simulated)
    _verdict(report, findings, trained)
    _methods(report, findings, trained)
    _predictions(report, findings)
    _by_day(report, findings)
    _importance(report, findings)
    drawings.band(report, findings)
    drawings.cleaning(report, findings.dataset)
    drawings.tree(report, findings.dataset)
    _omissions(report, findings)
    return report


def _measure(report: Report, findings: Findings) -> str:
    target = findings.dataset.target
    if target.classes:
        return report.say("Right, %", "正确率 (%)")
    return report.say("Typical error, RMSE", "典型误差 RMSE") + (f" ({target.unit})" if target.unit else "")


def _shown(findings: Findings, score: Estimate) -> Estimate:
    """Accuracies are shown in per cent."""
    return Estimate(*(100 * each for each in score)) if findings.dataset.target.classes else score


def _verdict(report: Report, findings: Findings, trained: bool) -> None:
    headline, count = findings.headline, len(findings.headline.actual)
    for warning in findings.warnings():
        report.note(warning, "warning")
    if headline.beats_guessing:
        report.note(
            (
                f"On {count} batches, the model is clearly better than guessing.",
                f"在 {count} 个批次上，模型明显优于猜测。",
            ),
            "good",
        )
    score = _shown(findings, headline.score)
    tiles: list[tuple[Words, float, Words]] = [
        (_measure(report, findings), score.value, f"{report.text(score.low)} – {report.text(score.high)}"),
        (("Guessing", "直接猜测"), _shown(findings, headline.guess_score).value, _guess(findings)),
    ]
    if latest := findings.latest:
        last = len(latest.actual)
        order = ("by date", "按日期") if findings.dataset.dated else ("in the file", "按文件顺序")
        tiles.append(
            (
                ("Latest batches alone", "仅最近批次"),
                _shown(findings, latest.score).value,
                (f"the last {last} {order[0]}", f"{order[1]}最后 {last} 批"),
            )
        )
    if findings.coverage is not None:
        tiles.append((("Within the 90 % interval, %", "落在 90 % 区间内 (%)"), 100 * findings.coverage, ""))
    report.tiles(*tiles)
    if trained:
        report.paragraph(
            (
                "Each batch was predicted by a model that was tuned and trained without it. "
                "The latest batches were also predicted from the earlier ones alone, which shows drift. "
                "Ranges are 95 % intervals.",
                "每个批次都由未用该批次调参和训练的模型预测。最近批次另用更早的批次单独预测，以反映漂移。"
                "所列范围为 95 % 置信区间。",
            )
        )
    else:
        report.paragraph(
            (
                "These scores are fair only if the model was not trained on these batches. "
                "Ranges are 95 % intervals.",
                "只有当这些批次未参与训练时，得分才可信。所列范围为 95 % 置信区间。",
            )
        )
    if cuts := ", ".join(f"{cut:g}" for cut in findings.dataset.target.cuts):
        report.paragraph((f"The grades are cut at {cuts}.", f"等级分界值：{cuts}。"))


def _guess(findings: Findings) -> Words:
    return (
        ("always the majority grade", "总猜最多的等级")
        if findings.dataset.target.classes
        else ("always the mean", "总猜平均值")
    )


def _methods(report: Report, findings: Findings, trained: bool) -> None:
    report.heading(("Comparison of methods", "方法比较"))
    headline, rivals = findings.headline, findings.rivals
    rows: list[tuple[Words, Estimate | None]] = [(("This model", "本模型"), _shown(findings, headline.score))]
    if findings.latest:
        rows.append(
            (
                ("This model, latest batches alone", "本模型，仅最近批次"),
                _shown(findings, findings.latest.score),
            )
        )
    rows += [
        (words, _shown(findings, rivals[name].score) if rivals else None) for name, words in RIVALS.items()
    ]
    rows.append(
        (
            report.say("Guessing: ", "猜测：") + report.text(_guess(findings)),
            _shown(findings, headline.guess_score),
        )
    )
    caption = report.say(
        "M1 to M3 are the published SVM (C = 2, σ = 1), ", "M1–M3 为论文中的支持向量机（C = 2，σ = 1），"
    )
    if trained:
        caption += report.say("on the same held-out batches.", "使用相同的留出批次。")
    elif rivals:
        caption += report.say("cross-validated within these new batches.", "在这些新批次内交叉验证。")
    else:
        caption += report.say("and these batches are too few to train it on.", "但这些批次太少，无法训练。")
    report.table([("Method", "方法"), _measure(report, findings)], rows, caption, highlight=0)


def _predictions(report: Report, findings: Findings) -> None:
    headline, target = findings.headline, findings.dataset.target
    report.heading(("Predicted against actual", "预测与实际对比"))
    if target.classes:
        actual, predicted = (
            [target.classes[int(index)] for index in each] for each in (headline.actual, headline.predicted)
        )
        report.confusion_matrix(actual, predicted, target.classes)
    else:
        label = f"{target.name} ({target.unit})" if target.unit else target.name
        report.predicted_against_actual(
            headline.actual, headline.predicted, label, _half_widths(findings)[list(findings.by_stage)[-1]]
        )


def _half_widths(findings: Findings) -> dict[Window, float]:
    return {stage.window: stage.half_width for stage in findings.model.stages}


def _by_day(report: Report, findings: Findings) -> None:
    report.heading(("Accuracy by day", "各天的预测准确度"))
    stages, widths = findings.by_stage, _half_widths(findings)
    days = [window.first_h / DAY_H for window in stages]
    shown = [_shown(findings, each.score) for each in stages.values()]
    values, lows, highs = zip(*shown, strict=True)
    with report.figure(
        ("Each forecast uses only the readings up to its day.", "每次预测只使用截至当天的读数。"), width=7.0
    ) as axes:
        axes.plot(days, values, "o-", color=BLUE, label=report.say("This model", "本模型"))
        axes.fill_between(days, lows, highs, color=BLUE, alpha=0.15, linewidth=0)
        guess = _shown(findings, findings.headline.guess_score).value
        axes.axhline(guess, color=GREY, linestyle="--", label=report.say("Guessing", "直接猜测"))
        axes.set(
            xlabel=report.say("Day", "发酵天数"),
            ylabel=_measure(report, findings),
            xlim=(0, None),
            ylim=(0, None),
        )
        axes.legend()
    numeric = not findings.dataset.target.classes
    header: list[Words] = [
        ("From day", "起始天数"),
        ("Batches", "批次数"),
        _measure(report, findings),
        ("Better than guessing", "优于猜测"),
        ("90 % interval", "90 % 区间"),
    ]
    rows: list[list[Words | float | Estimate]] = [
        [
            round(day),
            len(each.actual),
            score,
            ("yes", "是") if each.beats_guessing else ("no", "否"),
            f"± {report.text(widths[window])}",
        ]
        for day, score, (window, each) in zip(days, shown, stages.items(), strict=True)
    ]
    report.table(header[: 4 + numeric], [row[: 4 + numeric] for row in rows])


def _importance(report: Report, findings: Findings) -> None:
    report.heading(("What matters most", "哪些因素最重要"))
    names = list(findings.importance)[:MOST_BARS]
    report.bars(
        [INPUTS.get(name, name) for name in names],
        [findings.importance[name] for name in names],
        ("Points of accuracy lost", "正确率下降（百分点）")
        if findings.dataset.target.classes
        else ("Rise in RMSE", "RMSE 增加量"),
        (
            "How much worse the model gets when one input is shuffled between batches, at all depths. "
            "This shows what it relies on, not what causes a yield.",
            "把某项输入（各层一起）在批次间打乱后，模型变差多少。它说明模型依赖什么，并不代表因果关系。",
        ),
    )


def _omissions(report: Report, findings: Findings) -> None:
    dataset = findings.dataset
    rows: list[tuple[Words, Words, Words]] = [
        (name, ("left out", "未使用"), reason) for name, reason in dataset.skipped
    ]
    rows += [(name, ("used in part", "部分使用"), remark) for name, remark in dataset.remarks]
    report.heading(("Batches not used", "未使用的批次"))
    if rows:
        report.table([("Batch", "批次"), "", ("Reason", "原因")], rows)
    else:
        report.paragraph(("Every batch was used.", "所有批次均已使用。"))
