"""Operators' notes."""

import os
from typing import ClassVar

from fermsense.commands import AddNote, Reply
from fermsense.errors import InputError
from fermsense.events import NoteAdded
from fermsense.stations.context import Context
from fermsense.store import Record


class Note(Record, frozen=True, kw_only=True):
    kind: ClassVar[str] = "note"

    text: str


def add_note(context: Context, command: AddNote) -> Reply:
    text = command.text.strip()
    if not text:
        raise InputError("The note is empty.")
    note = Note(station=command.station, key=os.urandom(6).hex(), time=context.clock.now(), text=text)
    context.store.records.put(note)
    context.emit(command.station, NoteAdded(text=text))
    return Reply(True, f"Noted for {command.station}.")
