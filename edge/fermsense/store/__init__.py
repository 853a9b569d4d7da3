"""SQLite: one file, one writing connection, and any number of readers."""

from fermsense.store.journal import Keep, Message
from fermsense.store.records import Record
from fermsense.store.store import Store

__all__ = ["Keep", "Message", "Record", "Store"]
