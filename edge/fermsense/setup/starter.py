"""A commented configuration to start from."""

import json
from collections.abc import Sequence
from pathlib import Path
from string import Template

from fermsense.locate import USUAL_PLACES

SERVICE_CONFIG = USUAL_PLACES[-1]
# The only place where the service's sandbox lets it write.
SERVICE_DATA = Path("/var/lib/fermsense")
_TEMPLATES = Path(__file__).with_name("templates")


def is_service_config(path: Path) -> bool:
    return path.resolve().parent == SERVICE_CONFIG.parent


def starter_config(kinds: Sequence[str], node_id: str, path: Path, port: str | None) -> str:
    """The text for `path`. Without a `port`, each kind of station gets an obvious placeholder."""
    data_dir = str(SERVICE_DATA) if is_service_config(path) else "data"
    parts = [_filled("node", id=node_id, data_dir=data_dir)]
    parts += [_filled(kind, port=port or f"/dev/serial/by-id/your-{kind}-adapter") for kind in kinds]
    return "\n".join(parts)


def _filled(name: str, **texts: str) -> str:
    template = Template((_TEMPLATES / f"{name}.toml").read_text(encoding="utf-8"))
    return template.substitute({key: json.dumps(text, ensure_ascii=False) for key, text in texts.items()})
