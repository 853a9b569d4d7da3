"""Command groups that each kind of station adds to."""

import click


@click.group()
def train() -> None:
    """Train a model from your own records, and write a report on it."""


COMMANDS = [train]
