"""`fermsense-lab export` and `adopt`: models for the TensorFlow Lite interpreter."""

import importlib.util
from pathlib import Path

import click

from fermsense.errors import FermsenseError, InputError, ModelError
from fermsense_lab.cli.options import Destination

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _require_litert() -> None:
    if importlib.util.find_spec("ai_edge_litert") is None:
        raise FermsenseError("This command needs ai-edge-litert: install fermsense with its extra [tflite].")


@click.command()
@click.argument("model", type=EXISTING_FILE)
@click.option("--tflite", is_flag=True, required=True, help="Write for the TensorFlow Lite interpreter.")
@click.option(
    "-o", "--output", type=Destination(".tflite"), help="The file to write.  [default: beside the model]"
)
def export(model: Path, tflite: bool, output: Path | None) -> None:
    """Write a trained model as a .tflite file, which a station loads like any other.

    Refuses if single precision would move a number by over 1 % of the model's own error.
    """
    _require_litert()
    from fermsense import model_files
    from fermsense_lab import progress
    from fermsense_lab.tflite.export import to_tflite

    source = model_files.load_any(model)
    try:
        exported = to_tflite(source)
    except ModelError as error:
        raise ModelError(f"Cannot export {model}: {error}.") from error
    output = output or model.with_suffix(".tflite")
    if output.resolve() == model.resolve():
        raise InputError(f"{output} is the model itself; choose another name with -o.")
    output.parent.mkdir(parents=True, exist_ok=True)
    saved = model_files.save(output, exported.model, exported.network)
    progress.say(f"The largest change from single precision is {exported.worst:.1%} of its limit.")
    progress.say(f"Wrote the model {output} (id {saved.card.id}).")


COMMANDS = [export]
