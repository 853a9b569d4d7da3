"""`fermsense-lab train pit`, `advise` and `simulate pit`."""

from __future__ import annotations

import math
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fermsense.cli.options import DATA_PATH, table_options
from fermsense.errors import InputError
from fermsense_lab.cli.groups import train
from fermsense_lab.cli.options import Training, seed_option, split_names, training_options
from fermsense_lab.cli.simulate import simulate

if TYPE_CHECKING:
    from fermsense.files.options import TableOptions
    from fermsense_lab.pit.advice import Adviser
    from fermsense_lab.pit.findings import Findings


@train.command("pit")
@click.argument("curves", type=DATA_PATH)
@click.option("--batches", required=True, type=DATA_PATH, help="The table of charges and outcomes.")
@click.option(
    "--grades",
    multiple=True,
    callback=split_names,
    metavar="GRADES",
    help="Cut a number into equal grades (3) or at given values (38,42); "
    "or order named grades from worst to best.",
)
@training_options
@table_options
def train_pit(
    curves: Path, batches: Path, grades: tuple[str, ...], training: Training, options: TableOptions
) -> None:
    """Learn a pit's yield or grade from past curves and charges."""
    from fermsense.files.pits import read_pit_batches
    from fermsense_lab import progress
    from fermsense_lab.pit.report import write_report
    from fermsense_lab.pit.training import train as train_model

    with progress.stage(f"Reading {curves}"):
        records = read_pit_batches(curves, batches, options, training.target)
    findings = train_model(
        records,
        training.target,
        method=training.method,
        grades=grades,
        inputs=training.inputs,
        seed=training.seed,
    )
    _summarise(findings)
    training.save(findings.model, write_report(findings, training.language, trained=True), [curves, batches])


def _summarise(findings: Findings) -> None:
    from fermsense.files.output import write_csv
    from fermsense_lab import progress

    card, headline = findings.model.card, findings.headline
    measure, style = ("accuracy", ".1%") if card.classes else ("RMSE", ".3g")
    progress.say(f"Inputs: {', '.join(card.inputs)}.")
    progress.say(f"Method: {card.method}.")
    progress.say(
        f"Held-out {measure} on {len(headline.actual)} {'simulated ' * card.simulated}batches: "
        f"{headline.score:{style}}, against {headline.guess_score.value:{style}} for guessing."
    )
    for english, _ in findings.warnings():
        progress.warn(english)
    write_csv(
        sys.stdout, ("score", "value"), ((name, round(value, 4)) for name, value in card.scores.items())
    )


def _settings(_context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    """NAME=VALUE, or NAME=LOW:HIGH for a limit, where either end may be left open."""
    from fermsense.files.names import key_of

    settings: dict[str, Any] = {}
    for pair in pairs:
        name, _, text = pair.replace("：", ":").partition("=")
        key = "charge_temperature" if key_of(name) == "temperature" else key_of(name) or name
        try:
            if option.name == "limit":
                low, colon, high = text.partition(":")
                settings[key] = (float(low or "-inf"), float((high if colon else low) or "inf"))
                valid = bool(text) and settings[key][0] <= settings[key][1]
            else:
                settings[key] = float(text)
                valid = math.isfinite(settings[key])
        except ValueError:
            valid = False
        if not valid:
            example = "moisture=53:56, lowest first" if option.name == "limit" else "moisture=54"
            raise click.BadParameter(f"{pair!r} should look like {example}")
    return settings


@click.command()
@click.argument("model", type=DATA_PATH)
@click.option("--ground-temperature", type=float, metavar="°C", help="The season to advise for.")
@click.option(
    "--date",
    metavar="DATE",
    help="The day of sealing, for records without ground temperatures.  [default: today]",
)
@click.option(
    "--current",
    multiple=True,
    callback=_settings,
    metavar="NAME=VALUE",
    help="The charge you would otherwise make.  [default: the season's usual one]",
)
@click.option(
    "--limit",
    multiple=True,
    callback=_settings,
    metavar="NAME=LOW:HIGH",
    help="What you can or will set. One value fixes it.",
)
def advise(
    model: Path,
    ground_temperature: float | None,
    date: str | None,
    current: dict[str, float],
    limit: dict[str, tuple[float, float]],
) -> None:
    """Propose the next charge's moisture, acidity, starch and temperature from a pit model's records."""
    from fermsense import model_files
    from fermsense.analysis.pit.model import PitModel
    from fermsense.files.output import write_csv
    from fermsense_lab import progress
    from fermsense_lab.pit.advice import GROUND, Adviser

    loaded = model_files.load(model, PitModel)
    if loaded.past is None:
        raise InputError(f"{model} does not know which grade is best; train it with --grades WORST,...,BEST")
    adviser = Adviser(loaded.past)
    if ground_temperature is not None:
        current[GROUND] = ground_temperature
    season = _season(adviser, current, date)
    advice = adviser.advise(season, current, limit)

    card = loaded.card
    outcome = f"{card.target} (rank from 0)" if card.classes and not loaded.cuts else card.target
    rows = [
        (name, value, advice.proposed[name], advice.proposed[name] - value, None, None)
        for name, value in advice.current.items()
    ]
    figures = (advice.expected, advice.expected + advice.gain, advice.gain, advice.low, advice.high)
    write_csv(
        sys.stdout,
        ("quantity", "current", "proposed", "change", "low", "high"),
        [*rows, (outcome, *(round(each, 2) for each in figures))],
    )
    if advice.reason:
        progress.say(f"No change is proposed: {advice.reason}.")
    else:
        interval = f"90 % interval {advice.low:.2f} to {advice.high:.2f}"
        progress.say(f"Expected gain in {outcome}: {advice.gain:.2f} ({interval}).")
    progress.say(
        "This rests on association in past records, not on an experiment. Try a change on a few pits first."
    )
    if card.simulated:
        progress.warn("these records are simulated, and say nothing about a real pit.")


def _season(adviser: Adviser, current: dict[str, float], date: str | None) -> float:
    """The value of whatever stands for the season in these records. Says what is held fixed."""
    from fermsense.times import iso, parse_time
    from fermsense_lab import progress

    moment = parse_time(date) if date else time.time()
    if adviser.season == "day":
        progress.say(f"The season is held fixed at {date or iso(moment)[:10]}.")
        return moment / 86400
    if not adviser.season:
        progress.warn("the records hold no dates or temperatures, so the season cannot be held fixed.")
        return 0.0
    if adviser.season in current:
        season, source = current[adviser.season], "as given"
    else:
        season, source = adviser.usual_season(moment / 86400)
    progress.say(f"The season is held fixed at a {adviser.season} of {season:g} °C ({source}).")
    return season


@simulate.command("pit")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--batches", type=click.IntRange(1, 10_000), default=200, show_default=True, help="How many.")
@click.option("--site", type=click.IntRange(0), default=0, help="Any number but 0 gives another distillery.")
@seed_option
def simulate_pit(folder: Path, batches: int, site: int, seed: int) -> None:
    """Write a simulated distillery's curves.csv and batches.csv."""
    from fermsense.simulator import pit
    from fermsense_lab import progress
    from fermsense_lab.pit.records import write_records

    simulated = pit.simulate(batches, seed, pit.Site.random(site) if site else pit.Site())
    curves, table = write_records(folder, [each.batch for each in simulated])
    progress.say(f"Wrote {batches} simulated batches. To train on them:")
    progress.say(
        f"  fermsense-lab train pit {curves} --batches {table} --target yield -o {folder / 'yield.npz'}"
    )


COMMANDS = [advise]
