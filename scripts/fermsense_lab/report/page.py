"""The report's page. All text is escaped here, so callers pass plain text and never markup."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from importlib import resources
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from fermsense import __version__
from fermsense.analysis.model import Card
from fermsense_lab.learning.scores import Estimate
from fermsense_lab.report import svg

# Text that reads the same in both languages, or (English, Chinese).
Words: TypeAlias = str | tuple[str, str]
Cell: TypeAlias = Words | float | Estimate | None

WIDTH_INCHES = 9.0
# A longer table starts folded.
OPEN_ROWS = 20
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_PROVENANCE: dict[str, Words] = {
    "data": ("Training data", "训练数据"),
    "data_sha256": ("Its SHA-256", "训练数据的 SHA-256"),
    "seed": ("Seed", "随机种子"),
    "software": ("Software", "软件版本"),
}


def number(value: float) -> str:
    """Three significant figures, but every digit before the point."""
    if not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if isinstance(value, Integral) or abs(value) >= 99.95 else f"{value:#.3g}"


class Report:
    """Built from top to bottom. `simulated` puts a warning under the title."""

    def __init__(self, title: Words, language: str = "en", simulated: bool = False) -> None:
        self.language = language
        self.simulated = simulated
        self._title = self._html(title)
        self._headings: list[str] = []
        self._blocks: list[str] = []

    def say(self, english: str, chinese: str) -> str:
        """One of the two, for text that goes to matplotlib or into a longer sentence."""
        return chinese if self.language == "zh" else english

    def text(self, cell: Cell) -> str:
        if isinstance(cell, Estimate):
            limits = f" ({number(cell.low)} – {number(cell.high)})" if math.isfinite(cell.low) else ""
            return number(cell.value) + limits
        if isinstance(cell, tuple):
            return self.say(*cell)
        return "–" if cell is None else number(cell) if isinstance(cell, Real) else str(cell)

    def heading(self, words: Words) -> None:
        self._headings.append(self._html(words))
        self._blocks.append(f'<h2 id="part-{len(self._headings)}">{self._headings[-1]}</h2>')

    def paragraph(self, words: Words) -> None:
        self._blocks.append(f"<p>{self._html(words)}</p>")

    def note(self, words: Words, tone: Literal["plain", "good", "warning"] = "plain") -> None:
        """A verdict or a caveat that must not be missed."""
        self._blocks.append(self._note(words, tone))

    def tiles(self, *tiles: tuple[Words, Cell] | tuple[Words, Cell, Words]) -> None:
        """Headline figures: (label, value) or (label, value, small print)."""
        boxes = "".join(
            f"<div>{self._html(label)}<b>{self._html(value)}</b>{''.join(map(self._html, small_print))}</div>"
            for label, value, *small_print in tiles
        )
        self._blocks.append(f'<div class="tiles">{boxes}</div>')

    def facts(self, facts: Mapping[Any, Cell]) -> None:
        """Names and their values."""
        items = (f"<dt>{self._html(name)}</dt><dd>{self._html(value)}</dd>" for name, value in facts.items())
        self._blocks.append(f"<dl>{''.join(items)}</dl>")

    def table(
        self,
        header: Sequence[Words],
        rows: Iterable[Sequence[Cell]],
        caption: Words = "",
        highlight: int | None = None,
    ) -> None:
        """`highlight` is the index of the row to stress, such as the chosen model's."""
        cells = [[self._html(cell) for cell in row] for row in rows]
        numeric = [
            index > 0 and all(row[index][:1] in "0123456789+-−–±" for row in cells)
            for index in range(len(header))
        ]

        def line(tag: str, texts: Iterable[str], chosen: bool = False) -> str:
            starts = (f'<{tag} class="number">' if right else f"<{tag}>" for right in numeric)
            inside = "".join(f"{start}{text}</{tag}>" for start, text in zip(starts, texts, strict=True))
            return f'<tr class="chosen">{inside}</tr>' if chosen else f"<tr>{inside}</tr>"

        body = "".join(line("td", row, index == highlight) for index, row in enumerate(cells))
        table = f"<table><thead>{line('th', map(self._html, header))}</thead><tbody>{body}</tbody></table>"
        if len(cells) > OPEN_ROWS:
            summary = self.say(f"Show all {len(cells):,} rows", f"显示全部 {len(cells):,} 行")
            table = f"<details><summary>{summary}</summary>{table}</details>"
        self._captioned(table, caption)

    @contextmanager
    def figure(
        self,
        caption: Words = "",
        rows: int = 1,
        columns: int = 1,
        *,
        height: float | None = None,
        width: float = WIDTH_INCHES,
        **subplots: Any,
    ) -> Iterator[Any]:
        """Draw on the axes that this gives: one, or a flat array of them. Those left empty are hidden."""
        with svg.styled(salt=str(len(self._blocks))):
            figure = Figure((width, height or 1.2 + 2.1 * rows), layout="constrained")
            grid = figure.subplots(rows, columns, squeeze=False, **subplots).ravel()
            yield grid if len(grid) > 1 else grid[0]
            for axes in grid[1:]:
                axes.set_visible(axes.has_data() or bool(axes.texts))
            self._captioned(svg.render(figure), caption)

    def bars(self, names: Sequence[Words], values: ArrayLike, label: Words, caption: Words = "") -> None:
        """A ranking, drawn from the top in the order given."""
        with self.figure(caption, height=0.8 + 0.26 * len(names), width=7.0) as axes:
            axes.barh(range(len(names)), values, height=0.65)
            axes.set_yticks(range(len(names)), [self.text(name) for name in names])
            axes.set(xlabel=self.text(label), ylim=(len(names) - 0.4, -0.6))
            axes.grid(axis="y", visible=False)

    def predicted_against_actual(
        self,
        actual: ArrayLike,
        predicted: ArrayLike,
        label: Words = "",
        half_width: float | None = None,
        caption: Words = "",
    ) -> None:
        """`label` names the quantity and its unit. `half_width` shades the 90 % interval."""
        with self.figure(caption, height=4.4, width=4.8) as axes:
            axes.scatter(actual, predicted, s=18, alpha=0.7, linewidths=0, zorder=3)
            limits = (*axes.get_xlim(), *axes.get_ylim())
            ends = np.array([min(limits), max(limits)])
            axes.plot(ends, ends, color=svg.GREY, linewidth=1)
            if half_width:
                name = self.say("90 % interval", "90 % 区间")
                axes.fill_between(
                    ends, ends - half_width, ends + half_width, alpha=0.12, lw=0, color=svg.BLUE, label=name
                )
                axes.legend(loc="upper left")
            axes.set(xlim=ends, ylim=ends, aspect="equal")
            axes.set_xlabel(f"{self.say('Actual', '实测')} {self.text(label)}")
            axes.set_ylabel(f"{self.say('Predicted', '预测')} {self.text(label)}")

    def confusion_matrix(
        self,
        actual: Iterable[str],
        predicted: Iterable[str | None],
        classes: Sequence[str] = (),
        caption: Words = "",
    ) -> None:
        """Counts by class name, in the order of `classes`. A prediction of None is "no answer"."""
        counts = Counter(zip(actual, predicted, strict=True))
        rows = list(dict.fromkeys([*classes, *sorted(truth for truth, _ in counts)]))
        columns = list(dict.fromkeys([*(classes or rows), *(guess for _, guess in counts)]))
        names = (("no answer", "无结果") if name is None else name for name in columns)
        head = "".join(f"<th>{self._html(name)}</th>" for name in names)
        body = ""
        for truth in rows:
            total = sum(counts[truth, guess] for guess in columns)
            cells = (_shaded(counts[truth, guess], total, truth == guess) for guess in columns)
            body += f"<tr><th>{self._html(truth)}</th>{''.join(cells)}</tr>"
        corner = self.say("Actual ↓ Predicted →", "实际 ↓ 预测 →")
        self._captioned(
            f'<table class="confusion"><thead><tr><th>{corner}</th>{head}</tr></thead>{body}</table>', caption
        )

    def about(self, card: Card) -> None:
        """The closing section: which model this is, and where it came from."""
        self.simulated |= card.simulated
        self.heading(("About this model", "模型信息"))
        facts: dict[Words, Cell] = {
            ("Model id", "模型编号"): card.id,
            ("Target", "预测目标"): f"{card.target} ({card.unit})" if card.unit else card.target,
            ("Classes", "类别"): ", ".join(card.classes),
            ("Inputs", "输入"): ", ".join(card.inputs),
            ("Method", "方法"): card.method,
        }
        facts |= {_PROVENANCE.get(name, name): value for name, value in card.provenance.items()}
        self.facts({name: value for name, value in facts.items() if value})

    def html(self) -> str:
        style = resources.files(__package__).joinpath("style.css").read_text(encoding="utf-8")
        links = (f'<a href="#part-{index}">{text}</a>' for index, text in enumerate(self._headings, 1))
        warning = (
            "This model was trained on simulated data. Its figures say nothing about a real process.",
            "本模型用模拟数据训练，所列数字不代表真实生产过程。",
        )
        lines = [
            f'<!doctype html><html lang="{self.say("en", "zh-CN")}"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"<title>{self._title}</title><style>{style}</style></head>",
            f"<body><h1>{self._title}</h1><nav>{''.join(links)}</nav>",
            self._note(warning, "warning") if self.simulated else "",
            *self._blocks,
            f"<footer>fermsense {__version__}</footer></body></html>\n",
        ]
        return "\n".join(lines)

    def _html(self, cell: Cell) -> str:
        return escape(self.text(cell))

    def _note(self, words: Words, tone: str) -> str:
        return f'<p class="note {tone}">{self._html(words)}</p>'

    def _captioned(self, content: str, caption: Words) -> None:
        legend = f"<figcaption>{self._html(caption)}</figcaption>" if caption else ""
        self._blocks.append(f"<figure>{content}{legend}</figure>")


def _shaded(count: int, total: int, right: bool) -> str:
    """A cell of the confusion matrix, darker the larger its share of the row."""
    if not count:
        return '<td style="background:var(--wash)">·</td>'
    opacity = round(30 + 110 * count / total)
    return f'<td style="background:{svg.GREEN if right else svg.RED}{opacity:02x}">{count}</td>'
