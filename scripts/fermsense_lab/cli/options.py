"""The options that every `train` command shares, and the saving of what it makes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fermsense import __version__
from fermsense.errors import InputError

if TYPE_CHECKING:
    from fermsense.analysis.model_file import M
    from fermsense_lab.report import Report

Command = Callable[..., Any]


class Destination(click.Path):
    """A file to write. A slip of the hand must not replace someone's data with a model or a report."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(str(super().convert(value, param, ctx)))
        if not path.name:
            self.fail("give a file name.", param, ctx)
        # A name with no suffix is nobody's table.
        if path.suffix.lower() not in ("", *self.suffixes) and path.is_file() and path.stat().st_size:
            self.fail(f"{path} exists and is not a {self.suffixes[0]} file; choose another name.", param, ctx)
        return path


def split_names(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """For an option that is repeated, or lists names between commas of either width."""
    names = (name.strip() for value in values for name in value.replace("，", ",").split(","))
    return tuple(dict.fromkeys(name for name in names if name))


language_option = click.option(
    "--language",
    type=click.Choice(["en", "zh"]),
    default="en",
    envvar="FERMSENSE_LANGUAGE",
    show_default=True,
    show_envvar=True,
    help="The report's language: English or 中文.",
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    metavar="NUMBER",
    default=0,
    help="The same data and seed give the same result.  [default: 0]",
)
simulated_option = click.option(
    "--simulated", is_flag=True, help="Mark the model as trained on simulated data."
)
REPORT_FILE = Destination(".html", ".htm")

_TRAINING_OPTIONS = [
    click.option("--target", required=True, metavar="COLUMN", help="The column to predict."),
    click.option("-o", "--output", required=True, type=Destination(".npz"), help="The model file to write."),
    click.option("--report", type=REPORT_FILE, help="The HTML report to write.  [default: beside the model]"),
    language_option,
    click.option(
        "--method",
        type=click.Choice(["default", "paper"]),
        default="default",
        help="'paper' is the published procedure; the default lets held-out scores choose.",
    ),
    click.option(
        "--inputs",
        multiple=True,
        callback=split_names,
        metavar="NAME,...",
        help="Use these inputs in place of the usual ones.",
    ),
    seed_option,
    simulated_option,
]


@dataclass(frozen=True)
class Training:
    """What the user asked of `train`. Empty `inputs` mean the usual ones."""

    target: str
    output: Path
    report: Path
    language: str = "en"
    method: str = "default"
    inputs: tuple[str, ...] = ()
    seed: int = 0
    simulated: bool = False

    def save(self, model: M, report: Report, sources: Iterable[Path | None]) -> M:
        """Write the model, with its provenance, and its report. Returns the model with its id."""
        from msgspec import structs

        from fermsense import model_files
        from fermsense_lab import progress

        card = structs.replace(
            model.card,
            provenance=provenance(sources) | {"seed": str(self.seed)} | model.card.provenance,
            simulated=self.simulated or model.card.simulated,
        )
        self.output.parent.mkdir(parents=True, exist_ok=True)
        saved = model_files.save(self.output, structs.replace(model, card=card))
        progress.say(f"Wrote the model {self.output} (id {saved.card.id}).")
        report.about(saved.card)
        save_report(self.report, report)
        return saved


def training_options(command: Command) -> Command:
    """Adds the shared options, and passes them to the command as one `training: Training`."""

    @functools.wraps(command)
    def gather(**options: Any) -> Any:
        output = options["output"]
        options["report"] = options["report"] or output.with_suffix(".html")
        if output.suffix == ".tflite":
            raise InputError(f"{output}: train to an .npz file, then use `fermsense-lab export --tflite`.")
        if output.resolve() == options["report"].resolve():
            raise InputError(f"{output} cannot be both the model and its report; end the model in .npz.")
        training = Training(**{field.name: options.pop(field.name) for field in fields(Training)})
        return command(training=training, **options)

    decorated: Command = gather
    for option in reversed(_TRAINING_OPTIONS):
        decorated = option(decorated)
    return decorated


def provenance(sources: Iterable[Path | None]) -> dict[str, str]:
    """What a model was made from. It holds no date or folder, so the same data gives the same file."""
    import hashlib
    from importlib.metadata import version

    given = [source for source in sources if source]
    digest = hashlib.sha256()
    for source in given:
        for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
            if file.is_file():
                digest.update(file.read_bytes())
    more = [f"{len(given) - 5} more"] if len(given) > 5 else []
    return {
        "data": ", ".join([click.format_filename(source.absolute().name) for source in given[:5]] + more),
        "data_sha256": digest.hexdigest(),
        "software": f"fermsense {__version__}, scikit-learn {version('scikit-learn')}",
    }


def save_report(path: Path, report: Report) -> None:
    from fermsense.atomic import write_atomically
    from fermsense_lab import progress

    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, report.html().encode(errors="replace"))
    progress.say(f"Wrote the report {path}.")
