"""JSON Schemas of every payload, from the types that make them.

`python -m fermsense_lab.fleet.schemas docs/schemas` writes them.
"""

import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from fermsense.events import Envelope, Event, Gap
from fermsense.health import Health
from fermsense.mqtt.outbox import Resend
from fermsense.mqtt.signing import Answer, Request, Signed
from fermsense.reading import Reading
from fermsense.stations.kinds import AnyCommand, AnyState, union


def _with_field(base: type[msgspec.Struct], *field: Any) -> type:
    """Spell out a field that the daemon keeps as raw bytes until their signature has been checked."""
    return msgspec.defstruct(base.__name__, [field], bases=(base,), namespace={"__doc__": base.__doc__})


def _schema(*parts: Any) -> dict[str, Any]:
    schemas, definitions = msgspec.json.schema_components(parts, ref_template="#/$defs/{name}")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "allOf": schemas, "$defs": definitions}


def schemas() -> dict[str, str]:
    """The text of each file, by the kind of topic that it describes."""
    events = union(sorted(Event.__subclasses__(), key=lambda kind: kind.__name__))
    request = _with_field(Request, "command", AnyCommand | msgspec.UnsetType, msgspec.UNSET)
    payloads = {
        "readings": _schema(Envelope, Reading),
        "events": _schema(Envelope, events),
        "state": _schema(AnyState),
        "health": _schema(Health),
        "resend": _schema(Resend),
        "gone": _schema(Gap),
        "commands": _schema(_with_field(Signed, "body", request)),
        "replies": _schema(_with_field(Signed, "body", Answer)),
    }
    return {
        kind: json.dumps(schema, indent=1, ensure_ascii=False) + "\n" for kind, schema in payloads.items()
    }


if __name__ == "__main__":
    for kind, text in schemas().items():
        (Path(sys.argv[1]) / f"{kind}.json").write_text(text, encoding="utf-8")
