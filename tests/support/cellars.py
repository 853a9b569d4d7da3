"""Simulated batches, played to a node hour by hour."""

from fermsense.clock import HOUR
from fermsense.commands import StartBatch
from tests.support.nodes import PROBES, SteppedNode, pits, receiver, write_config

PROCESS_ALARMS = {"too_hot", "heating_too_fast", "not_heating", "outside_band", "poor_forecast"}


def cellar_for(folder, batches, model=None, extra=""):
    """A node with a pit P0, P1 ... for each batch, all just started."""
    extra += f'\nmodel = "{model}"' if model else ""
    tables = receiver(count=3 * len(batches)) + pits(*(f"P{n}" for n in range(len(batches))), extra=extra)
    cellar = SteppedNode(write_config(folder, tables, node="allow_simulated_models = true"))
    for number, each in enumerate(batches):
        cellar.do(StartBatch(station=f"P{number}", charge=each.batch.charge))
    return cellar


def polls(batches):
    """Each hour's values for the receiver's channels, with None where a probe was not heard."""
    series = [each.batch.probes[probe] for each in batches for probe in PROBES]
    known = [dict(zip(s.time_h.tolist(), s.temperature.tolist(), strict=True)) for s in series]
    return [[curve.get(hour) for curve in known] for hour in range(len(batches[0].truth["top"].time_h))]


def alarms_raised(folder, batches, model=None):
    """For each batch, the causes of all the alarms that it ever raised."""
    with cellar_for(folder, batches, model) as cellar:
        for values in polls(batches):
            cellar.poll(values, then=HOUR)
        raised = [each["alarm"] for each in cellar.events("alarm_changed")]
    return [{alarm["cause"] for alarm in raised if alarm["station"] == f"P{n}"} for n in range(len(batches))]
