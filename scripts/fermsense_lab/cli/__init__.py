"""The `fermsense-lab` command."""

import importlib.util
import sys

from fermsense.cli.program import build


def main() -> None:
    if importlib.util.find_spec("sklearn") is None:
        sys.exit("fermsense-lab needs the toolkit's libraries: install fermsense with its extra [lab].")
    build("fermsense-lab", __name__, "Train, evaluate and roll out fermsense models.")()
