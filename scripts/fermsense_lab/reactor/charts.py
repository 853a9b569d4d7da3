"""The figure that the training report and the evaluation share: each batch against its lab values."""

from dataclasses import dataclass, field

from fermsense.analysis.arrays import Floats
from fermsense.analysis.model import Card
from fermsense_lab.report import BLUE, GREY, ORANGE, RED, Report, Words

MOST_BATCHES_DRAWN = 24
_RIVAL_STYLES = ((ORANGE, "-"), (RED, ":"), (GREY, "--"))


@dataclass(frozen=True)
class Course:
    """One batch: its lab values, and the model's and its rivals' estimates over `time_h`."""

    name: str
    lab_h: Floats
    lab: Floats
    time_h: Floats
    estimates: Floats
    interval: tuple[Floats, Floats] | None = None
    rivals: dict[Words, Floats] = field(default_factory=dict)


def quantity(card: Card) -> str:
    return f"{card.target} ({card.unit})" if card.unit else card.target


def draw_courses(report: Report, courses: list[Course], card: Card, caption: tuple[str, str]) -> None:
    if len(courses) > MOST_BATCHES_DRAWN:
        english, chinese = caption
        caption = (
            f"{english} The first {MOST_BATCHES_DRAWN} are drawn.",
            f"{chinese}仅绘出前 {MOST_BATCHES_DRAWN} 批。",
        )
        courses = courses[:MOST_BATCHES_DRAWN]
    columns = min(len(courses), 2 if len(courses) == 4 else 3)
    with report.figure(caption, -(-len(courses) // columns), columns, sharey=True) as drawn:
        grid = drawn if len(courses) > 1 else [drawn]
        for axes, course in zip(grid, courses, strict=False):
            for (name, values), (colour, style) in zip(course.rivals.items(), _RIVAL_STYLES, strict=False):
                axes.plot(course.time_h, values, style, color=colour, lw=1, label=report.text(name))
            if course.interval:
                name = report.say("90 % interval", "90 % 区间")
                axes.fill_between(course.time_h, *course.interval, color=BLUE, alpha=0.15, lw=0, label=name)
            axes.plot(
                course.time_h, course.estimates, color=BLUE, lw=1.6, label=report.say("This model", "本模型")
            )
            size = 3.5 if len(course.lab) < 100 else 1.2
            axes.plot(
                course.lab_h, course.lab, "o", color="black", ms=size, label=report.say("Lab", "化验值")
            )
            axes.set(title=course.name, xlabel=report.say("Hours", "小时"))
        for axes in grid[::columns]:
            axes.set_ylabel(quantity(card))
        grid[0].figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
