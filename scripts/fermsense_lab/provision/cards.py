"""Writes the folders: all of them, or none."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from fermsense.errors import InputError
from fermsense_lab.provision.cloud_init import cloud_files
from fermsense_lab.provision.kit import TFLITE
from fermsense_lab.provision.nodes import NodeFiles
from fermsense_lab.provision.site import Card


def write_cards(
    output: Path, nodes: list[NodeFiles], card: Card, make_kit: Callable[[Path], None]
) -> list[Path]:
    folders = _folders(output, nodes)
    # They hold passwords.
    output.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output, prefix=".") as scratch:
        kit, drafts = Path(scratch, "kit"), [Path(scratch, str(number)) for number in range(len(nodes))]
        make_kit(kit)
        for node, draft in zip(nodes, drafts, strict=True):
            draft.mkdir(mode=0o700)
            shutil.copytree(kit, draft / "fermsense", copy_function=_share)
            for name, data in _own_files(node, card).items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(data)
        for draft, folder in zip(drafts, folders, strict=True):
            draft.rename(folder)
    return folders


def _folders(output: Path, nodes: list[NodeFiles]) -> list[Path]:
    folders, owners = [], dict[str, str]()
    for node in nodes:
        folder = output / re.sub(r"[^\w-]", "_", node.id)[:60]
        if (other := owners.setdefault(folder.name.casefold(), node.id)) != node.id:
            raise InputError(
                f"The nodes {other!r} and {node.id!r} are too alike. Is one a slip of the other?"
            )
        if folder.exists():
            raise InputError(f"{folder} already exists. Remove it, or choose another --output.")
        folders.append(folder)
    return folders


def _own_files(node: NodeFiles, card: Card) -> dict[str, bytes]:
    settings = node.files | ({"extra-requirements.txt": f"{TFLITE}\n".encode()} if node.needs_tflite else {})
    return cloud_files(node, card) | {f"fermsense/config/{name}": data for name, data in settings.items()}


def _share(source: str, target: str) -> None:
    """A hundred nodes' wheels take the room of one, on a disk that has hard links."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
