"""Turns each finished hour's stored polls into every pit's hourly temperatures."""

from array import array
from collections.abc import Sequence

import numpy as np

from fermsense import topics
from fermsense.analysis.data import Series
from fermsense.analysis.pit.curve import hourly
from fermsense.clock import HOUR
from fermsense.stations.channels import split_reference
from fermsense.stations.pit.settings import PitSettings
from fermsense.store import Keep, Store

# Polls of one probe that are closer than this add nothing to a median, and would only cost memory.
_CLOSEST_S = 9.5
_HOURS_AT_ONCE = 24


class _Probe:
    def __init__(self, pit: PitSettings, name: str) -> None:
        self.pit = pit
        self.name = name
        self.values = array("d")
        self.last_time = 0.0


def roll_up(store: Store, pits: Sequence[PitSettings], now: float) -> bool:
    """Catch up by at most a day, from the store alone, so a restart changes nothing. Says if more is left."""
    this_hour, hour = int(now // HOUR), store.curves.complete_until()
    if hour == this_hour:
        return False
    for _ in range(_HOURS_AT_ONCE):
        first_poll = store.journal.first_poll_time(hour * HOUR)
        hour = this_hour if first_poll is None or not pits else min(int(first_poll // HOUR), this_hour)
        if hour == this_hour:
            break
        _roll_hour(store, pits, hour)
        hour += 1
    store.curves.mark_complete(hour)
    return hour < this_hour


def _roll_hour(store: Store, pits: Sequence[PitSettings], hour: int) -> None:
    wiring: dict[str, dict[str, _Probe]] = {}
    for pit in pits:
        for name, reference in pit.probes.items():
            instrument, channel = split_reference(reference)
            wiring.setdefault(topics.path("readings", instrument), {})[channel] = _Probe(pit, name)

    for message in store.journal.during(Keep.POLL, hour * HOUR, (hour + 1) * HOUR):
        if probes := wiring.get(message.topic):
            reading, time = message.reading(), message.time
            repeats = set(reading.repeats)
            for channel, value in reading.values.items():
                probe = probes.get(channel)
                if probe and time - probe.last_time >= _CLOSEST_S and value is not None:
                    temperature = probe.pit.temperature(probe.name, value)
                    if temperature is not None and channel not in repeats:
                        probe.values.append(temperature)
                        probe.last_time = time

    for probes in wiring.values():
        for probe in probes.values():
            if probe.values:
                median = hourly(Series(np.zeros(len(probe.values)), np.array(probe.values))).temperature[0]
                store.curves.put(probe.pit.id, probe.name, hour, round(float(median), 6))
