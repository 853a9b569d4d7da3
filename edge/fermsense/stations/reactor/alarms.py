"""A reactor's alarm conditions. Limits are watched only during a batch, so cleaning raises nothing."""

import math
from collections.abc import Iterator

from fermsense.analysis.reactor.correction import DRIFT_SAMPLES
from fermsense.analysis.reactor.estimator import Estimator
from fermsense.result import Result
from fermsense.stations.alarms import Condition
from fermsense.stations.channels import Sample
from fermsense.stations.reactor.settings import Limits, ReactorAlarmSettings

# An alarm stays open until its value is this share of the permitted range back inside.
_HYSTERESIS = 0.02


def of_input(
    name: str, sample: Sample, estimator: Estimator | None, settings: ReactorAlarmSettings
) -> Iterator[Condition]:
    """Without limits of its own, an input should also stay like the model's training data."""
    delay_s, limits = settings.delay_s, settings.limits(name)
    condition = Condition("input_out_of_range", name, delay_s=delay_s, clear_s=delay_s, observed=sample.taken)
    if sample.value is None:
        yield condition._replace(raising=False)
    elif beyond := _beyond(condition, sample.value, limits):
        yield beyond
    elif estimator and name not in settings.inputs and estimator.is_unfamiliar(name, sample.value):
        yield condition._replace(value=sample.value, detail="outside the model's training range")


def of_estimate(
    result: Result | None, estimator: Estimator | None, observed: float, settings: ReactorAlarmSettings
) -> Iterator[Condition]:
    delay_s = settings.delay_s
    condition = Condition("estimate_out_of_range", delay_s=delay_s, clear_s=delay_s, observed=observed)
    if result and result.status == "outside":
        yield condition._replace(detail=result.reason)
    elif result is None or not isinstance(result.prediction, float):
        yield condition._replace(raising=False)
    elif beyond := _beyond(condition, result.prediction, settings.estimate):
        yield beyond

    if estimator is None or estimator.drifting:
        detail = f"the last {DRIFT_SAMPLES} lab values are far from the model; check the probes, or retrain"
        yield Condition("drift", raising=estimator is not None, detail=detail)


def _beyond(condition: Condition, value: float, limits: Limits | None) -> Condition | None:
    if limits is None:
        return None
    low, high = limits
    nearest = min(limits, key=lambda limit: abs(value - limit))
    margin = _HYSTERESIS * (high - low if math.isfinite(high - low) else abs(nearest))
    if low + margin <= value <= high - margin:
        return None
    return condition._replace(raising=not low <= value <= high, value=value, limit=nearest)
