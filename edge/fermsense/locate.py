"""Finding and reading the configuration file. Light, so that `status` starts quickly."""

import os
import tomllib
from pathlib import Path
from typing import Any

from fermsense.errors import InputError

USUAL_PLACES = (Path("fermsense.toml"), Path("/etc/fermsense/fermsense.toml"))
_LARGEST = 4 << 20


def find_config(given: Path | None) -> Path:
    found = given or next((path for path in USUAL_PLACES if path.exists()), None)
    if found is None:
        places = " or ".join(map(str, USUAL_PLACES))
        raise InputError(f"There is no {places}. Name the configuration with --config or FERMSENSE_CONFIG.")
    return found


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _LARGEST:
            raise InputError(f"{path} is over {_LARGEST >> 20} MiB, too large for a configuration.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8, as TOML must be. Save it again as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def data_dir_of(config: Path) -> Path:
    node = read_toml(config).get("node")
    if not isinstance(node, dict) or not isinstance(node.get("data_dir"), str):
        raise InputError(f'{config}: [node] needs a data_dir, such as data_dir = "data".')
    return resolve(config.resolve().parent, node["data_dir"])


def resolve(folder: Path, name: str) -> Path:
    """Unlike Path's, this `expanduser` leaves an unknown user's name as it is."""
    return folder / os.path.expanduser(name)  # noqa: PTH111
