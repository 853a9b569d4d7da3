"""The report on a newly trained soft sensor."""

import numpy as np

from fermsense.analysis.arrays import Floats, Mask
from fermsense.analysis.reactor.experts import Expert
from fermsense.analysis.reactor.features import COUNTER_SUFFIX, Term
from fermsense_lab.learning.scores import largest_relative_error, rmse, rmse_interval
from fermsense_lab.reactor.charts import Course, draw_courses, quantity
from fermsense_lab.reactor.panel import AGE, FOREST, LSSVMS
from fermsense_lab.reactor.training import Trained
from fermsense_lab.report import Report, Words

FEW_BATCHES = 6
_WORST = ("Largest relative error, %", "最大相对误差 %")
_METHODS: dict[str, tuple[str, str]] = {
    "model": ("This model", "本模型"),
    "lssvm": ("Its LSSVMs alone, with no fallback", "仅其中的 LSSVM（无后备模型）"),
    "linear": ("Linear model", "线性模型"),
    "paper": ("The paper's IBA-LSSVM", "论文的 IBA-LSSVM"),
    "ba": ("BA-LSSVM", "BA-LSSVM"),
    "age": ("Age curve", "批龄曲线"),
}
_RIVALS = ("paper", "ba", "age")
_FLAWS = {"mostly empty": "大部分为空", "constant": "恒定不变", "only tells the time": "只反映时间"}


def method_names(trained: Trained) -> dict[str, tuple[str, str]]:
    """A continuous run has no age, so its plainest rival is the mean."""
    mean = {"age": ("The mean", "平均值")} if trained.model.recipe.continuous else {}
    return {key: (_METHODS | mean)[key] for key in trained.held_out}


def cautions(trained: Trained) -> list[tuple[str, str]]:
    """What the user must know before trusting the model."""
    dataset, said = trained.dataset, []
    errors = {key: rmse(dataset.examples.value, each) for key, each in trained.held_out.items()}
    if errors["model"] >= errors["age"]:
        plain = method_names(trained)["age"]
        said.append(
            (
                f"It is no better than a rival that uses no inputs ({plain[0].lower()}). Gather more data.",
                f"本模型并不优于不使用任何输入的{plain[1]}。请积累更多化验值。",
            )
        )
    if len(dataset.runs) == 1:
        said.append(
            (
                "With one batch in the table, it was trained as a continuous run and knows nothing of age.",
                "表中只有一个批次，因此按连续运行训练，模型不使用批龄。",
            )
        )
    elif len(dataset.runs) < FEW_BATCHES:
        said.append(
            (
                f"With only {len(dataset.runs)} batches, its scores and intervals are rough.",
                f"只有 {len(dataset.runs)} 个批次，评分和区间都较粗略。",
            )
        )
    if dataset.mistyped:
        values = "; ".join(
            f"{batch}, {time_h:.4g} h: {value:g}" for batch, time_h, value in dataset.mistyped[:10]
        )
        count = len(dataset.mistyped)
        said.append(
            (
                f"Lab values left out as probably mistyped ({count}): {values}.",
                f"{count} 个化验值疑似录入错误，未使用：{values}。",
            )
        )
    if count := dataset.unmatched:
        said.append(
            (
                f"Lab values left out because the log lacks readings near them: {count}.",
                f"{count} 个化验值附近缺少在线读数，未使用。",
            )
        )
    return said


def training_report(trained: Trained, language: str, simulated: bool = False) -> Report:
    card = trained.model.card
    report = Report(
        (f"Soft sensor for {card.target}", f"{card.target} 软测量模型"), language, simulated or card.simulated
    )
    report.tiles(
        (("Held-out RMSE", "留出均方根误差"), card.scores["rmse"], card.unit),
        (_WORST, 100 * card.scores["largest_relative_error"]),
        (("Lab values", "化验值个数"), int(card.scores["lab_values"])),
        (("Batches", "批次数"), int(card.scores["batches"])),
    )
    for caution in cautions(trained):
        report.note(caution, "warning")
    _comparison(report, trained)
    _batches(report, trained)
    _ranking(report, trained)
    _searches(report, trained)
    if len(trained.model.experts) > 1:
        _experts(report, trained)
    return report


def _comparison(report: Report, trained: Trained) -> None:
    examples = trained.dataset.examples
    report.heading(("Beside other methods", "与其他方法比较"))
    report.paragraph(
        (
            "Each estimate is from a model trained and tuned without that batch or block of time, and no "
            "lab value corrects it. Only the few weights of the final average have seen every batch.",
            "每个估计值都来自未使用该批次（或时间段）训练和调参的模型，且未经化验值校正。只有最终加权平均的几个权重用到了全部批次。",
        )
    )
    rows = [
        (name, rmse_interval(examples.value, estimates, examples.groups()), _worst(examples.value, estimates))
        for name, estimates in zip(method_names(trained).values(), trained.held_out.values(), strict=True)
    ]
    report.table(
        (("Method", "方法"), ("RMSE (95 % interval)", "均方根误差（95 % 区间）"), _WORST), rows, highlight=0
    )
    report.predicted_against_actual(examples.value, trained.held_out["model"], quantity(trained.model.card))


def _batches(report: Report, trained: Trained) -> None:
    examples, held, names = trained.dataset.examples, trained.held_out, method_names(trained)
    rivals = [key for key in _RIVALS if key in held]
    batches: list[tuple[str, Mask]] = [
        (trained.dataset.runs[index].name, examples.batch == index) for index in np.unique(examples.batch)
    ]
    report.heading(("Each held-out batch", "各留出批次"))
    courses = []
    for name, rows in batches:
        time_h = examples.time_h[rows]
        others: dict[Words, Floats] = {names[key]: held[key][rows] for key in rivals}
        courses.append(Course(name, time_h, examples.value[rows], time_h, held["model"][rows], rivals=others))
    draw_courses(
        report, courses, trained.model.card, ("Estimates at the sampling times.", "各取样时刻的估计值。")
    )

    def scores(rows: Mask, key: str) -> str:
        actual, estimates = examples.value[rows], held[key][rows]
        return f"{report.text(rmse(actual, estimates))} / {report.text(_worst(actual, estimates))}"

    keys = ["model", *rivals]
    report.table(
        (("Batch", "批次"), *(names[key] for key in keys)),
        [(name, *(scores(rows, key) for key in keys)) for name, rows in batches],
        ("RMSE / largest relative error in per cent.", "均方根误差 / 最大相对误差（%）。"),
    )


def _ranking(report: Report, trained: Trained) -> None:
    dataset = trained.dataset
    report.heading(("Inputs", "输入变量"))
    chosen = ", ".join(dataset.paper_recipe.inputs)
    report.bars(
        list(dataset.ranking),
        list(dataset.ranking.values()),
        ("Consistent correlation degree", "一致关联度"),
        (
            f"At 1 an input rises and falls in step with the target, at −1 against it. "
            f"The paper's procedure uses {chosen}.",
            f"1 表示与目标同步升降，−1 表示完全相反。论文方法选用 {chosen}。",
        ),
    )
    if dataset.left_out:
        rows = [(name, (flaw, _FLAWS[flaw])) for name, flaw in dataset.left_out.items()]
        report.table((("Column not used", "未使用的列"), ("Why", "原因")), rows)


def _searches(report: Report, trained: Trained) -> None:
    report.heading(("The bats' search", "蝙蝠算法寻优"))
    published = trained.model.card.method == "paper"
    fitness = (
        report.say("Training RMSE", "训练均方根误差")
        if published
        else report.say("Held-out RMSE", "留出均方根误差")
    )
    caption = (
        "The best fitness so far. The model uses what IBA found.",
        "历代最优适应度。模型采用 IBA 的结果。",
    )
    with report.figure(caption, 1, len(trained.lssvms)) as drawn:
        for axes, lssvm in zip(np.atleast_1d(drawn), trained.lssvms, strict=True):
            for (algorithm, tuned), style in zip(lssvm.searches.items(), ("-o", "--s"), strict=True):
                label = f"{algorithm.upper()}: g = {tuned.g:.3g}, σ = {tuned.sigma:.3g}"
                axes.plot(np.sqrt(tuned.convergence), style, markevery=[-1], ms=4, label=label)
            axes.set(xlabel=report.say("Iteration", "迭代次数"), ylabel=fitness)
            axes.set_xscale("symlog", linthresh=1)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.legend()
    terms = [*map(_term_name, trained.model.recipe.terms), ("age", "批龄")]
    used = sorted({column for lssvm in trained.lssvms for column in lssvm.part.columns.tolist()})
    report.facts(
        {("Features that the LSSVMs use", "LSSVM 所用特征"): "; ".join(report.text(terms[at]) for at in used)}
    )


def _term_name(term: Term) -> Words:
    if term.total:
        return f"{term.input} total", f"{term.input} 累计"
    if not term.span_h:
        return term.input
    english, chinese = ("rate", "速率") if term.input.endswith(COUNTER_SUFFIX) else ("mean", "均值")
    window = f"{term.lag_h:.3g}–{term.lag_h + term.span_h:.3g}"
    return f"{term.input} {english} {window} h ago", f"{term.input} {window} 小时前{chinese}"


def _experts(report: Report, trained: Trained) -> None:
    model = trained.model

    def when(expert: Expert) -> Words:
        lacking = ", ".join(
            name for at, name in enumerate(model.recipe.inputs) if at not in expert.scope.inputs
        )
        return {
            "full": ("ok: every input is current and familiar", "ok：所有输入均正常"),
            "spare": (f"fallback: without {lacking}", f"fallback：不使用 {lacking}"),
            "linear": ("fallback: an unfamiliar mix of inputs", "fallback：输入的组合未曾见过"),
            "clipped": ("fallback: inputs outside their range", "fallback：输入超出训练范围"),
            "age": ("fallback: no usable inputs, or an older batch", "fallback：无可用输入，或批龄过长"),
        }[expert.kind]

    def shares(expert: Expert) -> list[str]:
        lssvm, trees, age = (np.isin(expert.scope.parts, parts) for parts in (LSSVMS, FOREST, AGE))
        linear = ~(lssvm | trees | age)
        return [f"{100 * expert.weights[rows].sum():.0f} %" for rows in (lssvm, trees, linear, age)]

    level = np.asarray(np.median(trained.dataset.examples.value))
    report.heading(("Who answers when", "各模型的分工"))
    report.table(
        (
            ("Status", "状态"),
            "LSSVM",
            ("Trees", "随机树"),
            _METHODS["linear"],
            method_names(trained)["age"],
            ("Typical error", "典型误差"),
        ),
        [(when(each), *shares(each), float(each.errors.typical(level))) for each in model.experts],
        (
            "The first that may answer does, with an average weighted as shown.",
            "按顺序由第一个适用的模型作答，其加权比例如表所示。",
        ),
    )


def _worst(actual: Floats, estimates: Floats) -> float:
    return 100 * largest_relative_error(actual, estimates)
