"""The reports of `train spectra`, `cluster` and `transfer`."""

import numpy as np

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.calibration import winners
from fermsense.analysis.data import Spectra
from fermsense_lab.learning import scores
from fermsense_lab.report import BLUE, GREY, Report, Words
from fermsense_lab.spectra import plots, sections
from fermsense_lab.spectra.clusters import Clustering, cluster, nearest_cluster_accuracy
from fermsense_lab.spectra.examples import Examples
from fermsense_lab.spectra.fitting import Trained
from fermsense_lab.spectra.importance import importance
from fermsense_lab.spectra.learners import Trial
from fermsense_lab.spectra.recipes import describe
from fermsense_lab.spectra.search import Choice
from fermsense_lab.spectra.transfer import Transferred

CLUSTERED_ROWS = 600
IMPORTANCE_ROWS = 60
# Below these a model is not fit for use.
WEAK_RPD, WEAK_ACCURACY, WEAK_GATE = 2.0, 0.85, 0.9
FEW_SAMPLES = 30


def cautions(trained: Trained) -> list[tuple[str, str]]:
    """What the user must know before relying on the model."""
    found, notes = trained.model.card.scores, []
    if found.get("rpd", WEAK_RPD) < WEAK_RPD or found.get("accuracy", 1) < WEAK_ACCURACY:
        notes.append(
            (
                "The model is weak. Check the reference values, and add samples that cover a wider range.",
                "模型效果较差。请核对参考值，并补充覆盖范围更广的样品。",
            )
        )
    if (count := trained.examples.sample_count) < FEW_SAMPLES:
        notes.append(
            (f"With only {count} samples, every score is rough.", f"样品仅 {count} 个，各项指标仅供参考。")
        )
    if found["accepted"] < WEAK_GATE:
        notes.append(
            (
                "The gate refuses many good samples. Add samples, or train with a higher --accept.",
                "适用性检验拒识了较多正常样品。请补充样品，或调高 --accept 后重新训练。",
            )
        )
    for each in trained.strangers:
        if each.refused < 0.5 and len(trained.strangers) <= 6:
            notes.append(
                (
                    f"A model without {each.name} mostly takes it for {each.taken_for}. "
                    "An unknown kind as similar as these two would not be refused.",
                    f"未学过 {each.name} 的模型多会将其判为 {each.taken_for}。"
                    "相似程度与此相当的未知品种无法被拒识。",
                )
            )
    return notes


def training_report(trained: Trained, language: str, seed: int) -> Report:
    card, examples, rng = trained.model.card, trained.examples, np.random.default_rng(seed)
    report = Report((f"Spectral model: {card.target}", f"光谱模型：{card.target}"), language)
    sections.headline(report, trained.held_out, card, card.scores)
    report.paragraph(
        (
            "Each sample was scored by a model whose whole search ran without it, in five folds.",
            "采用五折交叉验证：为每个样品评分的模型，其选择和训练均未使用该样品。",
        )
    )
    for caution in cautions(trained):
        report.note(caution, "warning")
    sections.answers(report, trained.held_out, card)
    _outliers(report, trained)
    sections.gate(report, trained.held_out)
    _strangers(report, trained)
    _spectra(report, examples, sections.quantity(card), rng)
    if trained.choice:
        _wavelengths(report, trained, rng)
        _search(report, trained.choice, rng)
    return report


def outlier_rows(trained: Trained) -> list[tuple[str, float | str, float | str | None]]:
    """Each outlier's sample, its recorded value and the expected one, which a spoilt scan lacks."""
    given = trained.given

    def shown(value: float) -> float | str:
        return given.classes[int(value)] if given.classes else float(value)

    return [
        (
            given.samples[each.row],
            shown(given.y[each.row]),
            None if each.expected is None else shown(each.expected),
        )
        for each in trained.outliers
    ]


def _outliers(report: Report, trained: Trained) -> None:
    if not trained.outliers:
        return
    report.heading(("Outliers", "异常样品"))
    scan, value = ("Scan it again", "请重新扫描"), ("Check the recorded value", "请核对记录值")
    report.table(
        [("Sample", "样品"), ("Recorded", "记录值"), ("Expected", "预期值"), ("What to do", "建议")],
        [(*row, scan if row[-1] is None else value) for row in outlier_rows(trained)],
        (
            "These spectra had no part in the model or in its scores.",
            "这些光谱未用于建模，也未计入各项指标。",
        ),
    )


def _strangers(report: Report, trained: Trained) -> None:
    if trained.strangers:
        report.table(
            [
                ("Class left out", "留出的类别"),
                ("Refused", "拒识率"),
                ("The rest mostly taken for", "其余多被判为"),
            ],
            [(each.name, f"{each.refused:.0%}", each.taken_for) for each in trained.strangers],
            (
                "Each class in turn played an unknown material, before a model trained on the others.",
                "依次将每个类别当作未知物料，交给仅用其余类别训练的模型判断。",
            ),
        )


def _spectra(report: Report, examples: Examples, label: str, rng: np.random.Generator) -> None:
    report.heading(("Spectra and clusters", "光谱与聚类"))
    units = (examples.x_unit, examples.y_unit)
    plots.draw_spectra(
        report, examples.axis, examples.values, units, plots.Palette(examples.y, examples.classes, label)
    )
    some = examples.thinned(CLUSTERED_ROWS, rng)
    clustering = cluster(some.values, some.samples)
    palette = plots.Palette(some.y[clustering.rows], some.classes, label)
    plots.draw_scores(report, clustering, palette)
    if examples.classes:
        plots.draw_dendrogram(report, clustering, palette)


def _wavelengths(report: Report, trained: Trained, rng: np.random.Generator) -> None:
    model, values = trained.model, trained.examples.thinned(IMPORTANCE_ROWS, rng).values
    bands, weights = importance(model, values, rng)
    report.heading(("The wavelengths that matter", "重要波段"))
    caption = (
        "How far the answer moves when a band is swapped for another sample's. Grey: the mean spectrum.",
        "将某一波段换成其他样品的对应波段后，结果的变化幅度。灰线为平均光谱。",
    )
    with report.figure(caption, height=2.8) as axes:
        mean = values.mean(axis=0)
        axes.plot(model.axis, (mean - mean.min()) / (np.ptp(mean) or 1), color=GREY, linewidth=1)
        axes.fill_between(bands, weights, color=BLUE, alpha=0.6, linewidth=0)
        axes.set(
            xlabel=plots.axis_label(report, model.x_unit), ylabel=report.say("Relative weight", "相对重要性")
        )


def _search(report: Report, choice: Choice, rng: np.random.Generator) -> None:
    examples = choice.examples

    def score(decisions: Floats) -> float:
        if examples.classes:
            return 100 * scores.accuracy(examples.labels, winners(decisions))
        return scores.rmse(examples.y, decisions[:, 0])

    def row(trial: Trial) -> list[Words | float]:
        return [
            trial.learner.name,
            describe(trial.learner.recipe, examples.axis, examples.x_unit),
            score(trial.decisions),
        ]

    report.heading(("What was tried", "方法比较"))
    header = [
        ("Machine", "算法"),
        ("Preprocessing", "预处理"),
        ("Right, %", "正确率 %") if examples.classes else "RMSE",
    ]
    rows: list[list[Words | float]] = [
        [("This model", "本模型"), choice.summary(), score(choice.decisions)],
        *map(row, choice.families),
    ]
    if examples.classes:
        rows.append([("Nearest cluster", "最近聚类"), "SNV", 100 * nearest_cluster_accuracy(examples, rng)])
    caption = (
        "The best of each kind. These scores guided the search, so they flatter; trust those at the top.",
        "各类算法的最佳结果。这些分数参与了模型选择，因而偏乐观；请以页首的指标为准。",
    )
    report.table(header, rows, caption, highlight=0)
    caption = (
        "The model's members. SG1(11) is a Savitzky-Golay first derivative over 11 points.",
        "模型的各成员。SG1(11) 表示窗口为 11 点的 Savitzky-Golay 一阶导数。",
    )
    report.table(
        [*header, ("Weight", "权重")],
        [[*row(trial), f"{weight:.0%}"] for trial, weight in choice.chosen],
        caption,
    )


def cluster_report(
    spectra: Spectra, clustering: Clustering, clusters: Ints, labels: list[str], language: str
) -> Report:
    """`labels` has a text per sample to compare the clusters with, or is empty."""
    report = Report(("Cluster analysis", "聚类分析"), language, spectra.simulated)
    count = int(clusters.max()) + 1
    names = [str(number + 1) for number in range(count)]
    report.tiles(
        (("Samples", "样品数"), len(clusters)),
        (("Clusters", "聚类数"), count),
        (
            ("Silhouette", "轮廓系数"),
            clustering.silhouette(count),
            ("over 0.5 is clear", "大于 0.5 表示界限清楚"),
        ),
    )
    title = report.say("Cluster", "聚类")
    palette = plots.Palette(clusters.astype(float), names, title)
    plots.draw_dendrogram(report, clustering, palette)
    plots.draw_scores(report, clustering, palette)
    plots.draw_spectra(
        report, spectra.axis, spectra.values[clustering.rows], (spectra.x_unit, spectra.y_unit), palette
    )
    if labels:
        report.heading(("Clusters against labels", "聚类与标签对照"))
        rows = [
            [name, *np.bincount(clusters[np.array(labels) == name], minlength=count)]
            for name in sorted(set(labels))
        ]
        report.table([title, *names], rows)
    return report


def transfer_report(moved: Transferred, language: str) -> Report:
    card, standards, before, after = moved.model.card, moved.standards, moved.attempts[0], moved.chosen
    report = Report((f"Transfer: {card.target}", f"模型传递：{card.target}"), language)
    basis = (
        ("against the lab", "相对于化验值")
        if standards.first is None
        else ("against the first instrument", "相对于原仪器")
    )
    report.tiles(
        (("Error before", "传递前误差"), before.error, basis),
        (("Error after", "传递后误差"), after.error, basis),
        (("Standards", "标准样品数"), len(standards.names)),
        (("Gate widened", "适用性限值放宽"), f"× {moved.gate_widening:.2f}"),
    )
    report.table(
        [("Correction", "校正方式"), "RMSE", ("Median distance ÷ limit", "距离 ÷ 限值的中位数")],
        [(each.correction.name, each.error, float(np.median(each.strangeness))) for each in moved.attempts],
        (
            "Each standard was corrected from the others. For classes, a clear decision is about 1.",
            "每个标准样品均由其余标准样品拟合的校正来评价。对于分类模型，明确的判别值约为 1。",
        ),
        highlight=[each is after for each in moved.attempts].index(True),
    )
    with report.figure(height=4.2, width=5.0) as axes:
        for attempt, name, colour in (
            (before, ("Before", "传递前"), GREY),
            (after, ("After", "传递后"), BLUE),
        ):
            axes.scatter(standards.wanted, attempt.decisions, color=colour, label=report.text(name))
        axes.axline((standards.wanted.mean(),) * 2, slope=1, color=GREY, linewidth=1)
        axes.set(
            xlabel=report.say("Wanted", "目标值"), ylabel=report.say("On the new instrument", "新仪器结果")
        )
        axes.legend()
    return report
