"""MQTT topic names. An id may be any text, so the few characters that mean something to MQTT are escaped."""

from urllib.parse import quote, unquote

ROOT = "fermsense"


def level(name: str) -> str:
    """A name as one topic level. Chinese stays readable; `/`, `+`, `#`, `%` and controls become %XX."""
    return "".join(quote(c, safe="") if c in "/+#%" or not c.isprintable() else c for c in name)


def topic(node: str, path: str) -> str:
    return f"{ROOT}/{level(node)}/{path}"


def path(kind: str, name: str) -> str:
    """The part after the node, such as `events/A01`."""
    return f"{kind}/{level(name)}"


def split(full_topic: str) -> tuple[str, str, str]:
    """The node, the kind of topic, and the instrument or station ("" where there is none)."""
    _, node, kind, name, *_ = [*full_topic.split("/"), "", "", ""]
    return unquote(node), kind, unquote(name)
