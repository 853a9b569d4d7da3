"""`fermsense-lab export` and `adopt`: models for the TensorFlow Lite interpreter."""

import importlib.util
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fermsense.cli.options import DATA_PATH, table_options
from fermsense.errors import FermsenseError, InputError, ModelError
from fermsense_lab.cli.options import Destination, provenance, seed_option, simulated_option, split_names

if TYPE_CHECKING:
    from fermsense.analysis.model import Model
    from fermsense.files.options import TableOptions

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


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
    if importlib.util.find_spec("ai_edge_litert") is None:
        raise FermsenseError("Exporting needs ai-edge-litert: install fermsense with its extra [tflite].")
    from fermsense import model_files
    from fermsense_lab import progress
    from fermsense_lab.tflite.export import to_tflite

    source = model_files.load_any(model)
    try:
        exported = to_tflite(source)
    except ModelError as error:
        raise ModelError(f"Cannot export {model}: {error}.") from error
    progress.say(f"The largest change from single precision is {exported.worst:.1%} of its limit.")
    _save(output or model.with_suffix(".tflite"), exported.model, exported.network, source=model)


@click.command()
@click.argument("network", type=EXISTING_FILE)
@click.argument("spectra", type=DATA_PATH)
@click.option(
    "--held-out", required=True, type=DATA_PATH, help="Labelled spectra that the network has never seen."
)
@click.option("--target", required=True, metavar="COLUMN", help="The column that the network predicts.")
@click.option(
    "--classes",
    multiple=True,
    callback=split_names,
    metavar="NAME,...",
    help="The classes in the order of the network's outputs. Leave out for a number.",
)
@click.option("--unit", default="", help="A number's unit.")
@click.option("--snv", is_flag=True, help="The network expects spectra after SNV.")
@click.option(
    "--standardise",
    is_flag=True,
    help="It expects each wavelength scaled by the training mean and deviation.",
)
@click.option("--falling", is_flag=True, help="It expects the highest wavelength or wavenumber first.")
@click.option("-o", "--output", required=True, type=Destination(".tflite"), help="The model file to write.")
@seed_option
@simulated_option
@table_options
def adopt(
    network: Path,
    spectra: Path,
    held_out: Path,
    output: Path,
    seed: int,
    options: "TableOptions",
    **stated: Any,
) -> None:
    """Make a spectra model from your own TensorFlow Lite NETWORK.

    SPECTRA are those it was trained on: they declare its wavelengths and units, and set the gate that
    answers `outside`. The held-out spectra set its confidence or interval. Prints their scores.
    """
    from fermsense import model_files
    from fermsense.files.output import write_csv
    from fermsense.files.spectra import read_spectra
    from fermsense_lab.tflite.adopt import Declaration, adopted

    declared = Declaration(
        **stated, provenance=provenance([spectra, held_out, network]) | {"seed": str(seed)}
    )
    training, unseen = (read_spectra(path, options, declared.target) for path in (spectra, held_out))
    data = model_files.read(network)
    try:
        model = adopted(data, declared, training, unseen, seed)
    except InputError as error:
        raise InputError(f"Cannot adopt {network}: {str(error).rstrip('.')}.") from error
    _save(output, model, data, source=network)
    write_csv(
        sys.stdout, ("score", "value"), [(name, round(value, 4)) for name, value in model.card.scores.items()]
    )


def _save(output: Path, model: "Model", network: bytes, source: Path) -> None:
    from fermsense import model_files
    from fermsense_lab import progress

    if output.resolve() == source.resolve():
        raise InputError(f"{output} is the file being read; choose another name with -o.")
    output.parent.mkdir(parents=True, exist_ok=True)
    saved = model_files.save(output, model, network)
    progress.say(f"Wrote the model {output} (id {saved.card.id}).")


COMMANDS = [export, adopt]
