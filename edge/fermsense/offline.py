"""Carries out a shell command while the daemon is stopped, by the daemon's own code."""

import os
from pathlib import Path
from typing import Any

import msgspec

from fermsense.clock import SystemTime
from fermsense.config import load_config
from fermsense.errors import FermsenseError, InputError
from fermsense.node import Node
from fermsense.stations.kinds import AnyCommand


def execute(config_path: Path, request: dict[str, Any]) -> dict[str, Any]:
    config = load_config(config_path)
    data_dir = config.node.data_dir
    if data_dir.exists() and data_dir.stat().st_uid != os.geteuid():
        # Files made by another user would lock the daemon out.
        raise FermsenseError(f"The daemon is not running, and {data_dir} is its user's. Start it first.")
    try:
        command = msgspec.convert(request, AnyCommand)
    except msgspec.ValidationError as error:
        raise InputError(f"That is not a valid command: {error}.") from error
    node = Node(config, SystemTime(), post=lambda job: None, live=False)
    try:
        reply: dict[str, Any] = msgspec.to_builtins(node.execute(command))
        return reply
    finally:
        node.close()
