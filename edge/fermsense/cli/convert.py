"""`fermsense convert`: instruments' spectrum files as one table."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fermsense.cli.options import DATA_PATH, table_options

if TYPE_CHECKING:
    from fermsense.files.options import TableOptions


@click.command()
@click.argument("files", nargs=-1, required=True, type=DATA_PATH)
@click.option("--bom", is_flag=True, help="Mark the output as UTF-8, so that Excel shows Chinese rightly.")
@table_options
def convert(files: tuple[Path, ...], bom: bool, options: "TableOptions") -> None:
    """Write spectrum files as one table, in the files' own units.

    Reads JCAMP-DX, SPC, OPUS, NIRscan and Ocean files, tables in either orientation, and folders of them.
    Add a column of lab values or labels to the table, and it is ready for training.
    """
    from fermsense.files.spectra import spectra_as_written
    from fermsense.files.spectra_output import write_spectra

    sets = [spectra for _, spectra in spectra_as_written(files, options)]
    if len({spectra.axis.tobytes() for spectra in sets}) > 1:
        options.warn("the files have different axes, so each row is empty where its file has no point")
    write_spectra(sys.stdout, sets, bom=bom)


COMMANDS = [convert]
