"""A configuration's stations, built by the daemon's own code on a scratch folder. No port is opened."""

import contextlib
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from fermsense.clock import SystemTime
from fermsense.config import Config
from fermsense.node import Node


@contextlib.contextmanager
def rehearsal(config: Config) -> Iterator[Node]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as closing:
        # Callers report what the stations would log.
        logging.disable(logging.ERROR)
        closing.callback(logging.disable, logging.NOTSET)
        config = replace(config, node=replace(config.node, data_dir=Path(scratch)))
        node = Node(config, SystemTime(), post=lambda job: None, live=False)
        closing.callback(node.close)
        yield node


def model_problems(node: Node) -> list[str]:
    """Why stations would refuse their configured models. Many pits may share one problem."""
    return list(dict.fromkeys(each for station in node.stations.values() for each in station.lineup.problems))
