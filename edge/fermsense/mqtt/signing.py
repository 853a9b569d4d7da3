"""The messages on `commands` and `replies`, and their signatures. No I/O.

A sender first asks for a challenge, then sends its command with it. A challenge lives only in the node's
memory and works once, so a recorded message is worthless whatever the clocks and the database say.
"""

import hmac
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from fermsense.commands import Reply

LARGEST_MESSAGE = 16 << 20
Token = Annotated[str, Meta(pattern="^[A-Za-z0-9_-]{8,64}$")]


class Signed(Struct, frozen=True):
    """`signature` is the hex HMAC-SHA256 of the topic, a line feed, and the exact bytes of `body`."""

    body: Raw
    signature: str = ""


class Request(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """With only `id`, it asks for a challenge, or for the reply if that command has already run."""

    id: Token
    challenge: Token | None = None
    command: Raw = Raw()


class Answer(Struct, frozen=True, omit_defaults=True):
    """A challenge to send the command with, or its reply. With neither, the command is still running."""

    id: str
    challenge: Token | None = None
    reply: Reply | None = None


def _signature(key: str, topic: str, body: bytes | Raw) -> str:
    """The topic binds a message to its node and its direction."""
    mac = hmac.new(key.encode(), f"{topic}\n".encode(), "sha256")
    mac.update(body)
    return mac.hexdigest()


def seal(key: str | None, topic: str, message: Request | Answer) -> bytes:
    """Without a key, the message goes unsigned."""
    body = msgspec.json.encode(message)
    return msgspec.json.encode(Signed(Raw(body), _signature(key, topic, body) if key else ""))


def unseal(key: str | None, topic: str, payload: bytes | bytearray) -> tuple[Raw, bool]:
    """A message's body, and whether it is authentic."""
    try:
        signed = msgspec.json.decode(payload, type=Signed)
    except (ValueError, RecursionError):
        return Raw(b"{}"), False
    if key is None:
        return signed.body, False
    expected = _signature(key, topic, signed.body)
    return signed.body, hmac.compare_digest(expected.encode(), signed.signature.encode())
