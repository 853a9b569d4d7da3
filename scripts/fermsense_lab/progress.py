"""What the toolkit says while it works. All of it goes to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

Item = TypeVar("Item")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    click.secho(f"Warning: {message}", fg="yellow", file=sys.stderr)


@contextmanager
def stage(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each of `total` steps. A terminal shows a bar, a log one line."""
    say(f"{description}...")
    columns = TextColumn(" "), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=4, redirect_stdout=False
    )
    task = bar.add_task(description, total=total)
    if sys.stderr.isatty():
        with bar:
            yield lambda: bar.advance(task)
    else:
        yield lambda: None


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """The items, as a stage with a step for each."""
    with stage(description, len(items) if isinstance(items, Sized) else total) as advance:
        for item in items:
            yield item
            advance()
