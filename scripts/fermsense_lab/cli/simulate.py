"""`fermsense-lab simulate`: records to try training on. Each kind of station adds its own command."""

import click


@click.group()
def simulate() -> None:
    """Write simulated records, to try training before you have your own."""


COMMANDS = [simulate]
