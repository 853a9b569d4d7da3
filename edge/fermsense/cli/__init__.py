"""The `fermsense` command."""

from fermsense.cli.program import build


def main() -> None:
    build("fermsense", __name__, "Follow fermentation pits, bioreactors and NIR samples.")()
