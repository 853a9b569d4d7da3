"""What training or evaluating found out, and what must be said plainly about it."""

from collections.abc import Sequence
from dataclasses import dataclass

from fermsense.analysis.pit.features import HEIGHTS
from fermsense.analysis.pit.inputs import MAGNITUDES, MARKS, Window
from fermsense.analysis.pit.model import PitModel
from fermsense_lab.pit import paper, validation
from fermsense_lab.pit.dataset import Dataset, StageRows
from fermsense_lab.pit.validation import Scored, Split

TRUSTED_BATCHES = 40


@dataclass(frozen=True)
class Findings:
    """The last of `by_stage` is the headline; `rivals` and `importance` are for the same batches."""

    model: PitModel
    dataset: Dataset
    by_stage: dict[Window, Scored]
    rivals: dict[str, Scored]
    latest: Scored | None
    importance: dict[str, float]
    # Of new batches only: the share of 90 % intervals that held the truth, and how many were `outside`.
    coverage: float | None = None
    outside: int | None = None

    @property
    def headline(self) -> Scored:
        return list(self.by_stage.values())[-1]

    def figures(self) -> dict[str, float]:
        """The scores by name, for the model's card and for scripts."""
        name, headline = "accuracy" if self.dataset.target.classes else "rmse", self.headline
        figures = {
            "batches": len(headline.actual),
            **dict(zip((name, f"{name}_low", f"{name}_high"), headline.score, strict=True)),
            f"{name}_guess": headline.guess_score.value,
            "beats_guessing": headline.beats_guessing,
            **{f"{name}_{rival.lower()}": each.score.value for rival, each in self.rivals.items()},
            f"{name}_latest": self.latest.score.value if self.latest else None,
            "coverage": self.coverage,
            "outside": self.outside,
        }
        for window, each in self.by_stage.items():
            if not window.final:
                figures[f"{name}_day_{window.last_h / 24:.0f}"] = each.score.value
        return {key: float(value) for key, value in figures.items() if value is not None}

    def warnings(self) -> list[tuple[str, str]]:
        """In English and Chinese."""
        headline, latest, count = self.headline, self.latest, len(self.headline.actual)
        found = []
        if count < TRUSTED_BATCHES:
            found.append(
                (
                    f"Too few batches: with {count}, these scores are rough. "
                    f"Collect at least {TRUSTED_BATCHES}, over all seasons.",
                    f"批次太少：只有 {count} 批，各项得分很不确定。请积累至少 {TRUSTED_BATCHES} 批，"
                    "并覆盖各个季节。",
                )
            )
        if not headline.beats_guessing:
            found.append(
                (
                    "This model is no better than guessing. Do not act on its answers.",
                    "本模型并不比随便猜测更准，请勿依据其结果操作。",
                )
            )
        elif latest and self._clearly_worse(latest):
            found.append(
                (
                    "The latest batches were predicted clearly worse than the rest. "
                    "The process may have drifted.",
                    "最近批次的预测明显差于其余批次，工艺或季节可能已有变化。",
                )
            )
        if self.outside:
            found.append(
                (
                    f"{self.outside} of {count} batches are unlike those in training. "
                    "They are scored here, but would get no answer in use.",
                    f"{count} 批中有 {self.outside} 批与训练批次差别较大。这里照常计分，"
                    "但实际使用时不会给出结果。",
                )
            )
        if not self.dataset.target.ordered:
            found.append(
                (
                    "It is not known which grade is best, so there is no good band and no advice. "
                    "Train with --grades WORST,...,BEST.",
                    "不知道哪个等级最好，因此没有优质温度带和配料建议。"
                    "请用 --grades 从差到好列出等级后重新训练。",
                )
            )
        return found

    def _clearly_worse(self, latest: Scored) -> bool:
        if self.dataset.target.classes:
            return latest.score.high < self.headline.score.low
        return latest.score.low > self.headline.score.high


def score_rivals(dataset: Dataset, rows: StageRows, splits: Sequence[Split]) -> dict[str, Scored]:
    """M1, M2 and M3, trained and scored on the given splits."""
    target = dataset.target
    return {
        name: validation.scored(
            target, list(validation.trials(paper.published_svm, x, rows.outcomes, target, splits))
        )
        for name, x in paper.published_inputs(dataset, rows).items()
    }


def input_groups(inputs: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Inputs that nearly repeat each other are shuffled together: all depths, all heights, all marks."""
    features = [name if name in columns else name.rpartition(".")[2] for name in inputs]
    return [
        "tree" if name in HEIGHTS + MAGNITUDES else "marks" if name in MARKS else name for name in features
    ]
