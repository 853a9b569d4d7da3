"""`fermsense-lab provision`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fermsense.cli.options import DATA_PATH, table_options
from fermsense.errors import FermsenseError

if TYPE_CHECKING:
    from fermsense.files.options import TableOptions

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("sheet", type=DATA_PATH)
@click.option(
    "--settings",
    "-s",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A TOML file of what all nodes share: [mqtt], [web], [every_pit], [card] and so on.",
)
@click.option(
    "--output", "-o", type=click.Path(file_okay=False, path_type=Path), default="cards", show_default=True
)
@click.option("--wheels", type=FOLDER, help="Take an earlier card's fermsense/wheels, and download nothing.")
@click.option("--source", type=FOLDER, help="The checkout to install.  [default: this toolkit's own]")
@table_options
def provision(
    sheet: Path,
    settings: Path | None,
    output: Path,
    wheels: Path | None,
    source: Path | None,
    options: "TableOptions",
) -> None:
    """Make a folder for each node, to copy onto a Raspberry Pi OS card's boot partition.

    SHEET is a table with a row for each station and a column for each probe, such as:

    \b
      node,pit,device,port,top,middle,bottom
      cellar-1,A01,r4dcb08,/dev/ttyUSB0,t0,t1,t2
      cellar-1,A02,,,t3,t4,t5
    """
    if sys.platform != "linux":
        raise FermsenseError(
            "provision tests each node with the daemon's own code, which needs Linux or WSL."
        )

    from fermsense.files.output import write_csv
    from fermsense_lab.progress import say
    from fermsense_lab.provision.cards import write_cards
    from fermsense_lab.provision.kit import find_source, make_kit
    from fermsense_lab.provision.nodes import configure
    from fermsense_lab.provision.sheet import read_sheet
    from fermsense_lab.provision.site import Site, read_site

    site = read_site(settings) if settings else Site()
    nodes = configure(read_sheet(sheet, options), site, sheet, options.warn)
    checkout, tflite = find_source(source), any(node.needs_tflite for node in nodes)
    if not (site.card.ssh_keys or site.card.password_hash):
        options.warn(
            "nobody will be able to log in: give ssh_keys or password_hash under [card] in --settings"
        )
    say(f"Every configuration is sound. Gathering wheels; the nodes' time zone is {site.card.timezone}.")
    folders = write_cards(output, nodes, site.card, lambda kit: make_kit(kit, checkout, wheels, tflite))
    rows = [
        (node.id, str(folder), node.hostname, len(node.config.stations))
        for node, folder in zip(nodes, folders, strict=True)
    ]
    write_csv(sys.stdout, ("node", "folder", "hostname", "stations"), rows)
    say("Copy what is in each folder onto the boot partition of a 64-bit Raspberry Pi OS Lite card.")


COMMANDS = [provision]
