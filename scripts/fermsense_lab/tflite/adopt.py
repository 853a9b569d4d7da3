"""Puts a user's own network inside a spectra model, so that it gets the checks of any other."""

from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import Spectra
from fermsense.analysis.machines import Network
from fermsense.analysis.model import Card
from fermsense.analysis.model_file import is_tflite
from fermsense.analysis.spectra.axis import span
from fermsense.analysis.spectra.model import Member, SpectraModel
from fermsense.analysis.spectra.preprocessing import Recipe
from fermsense.errors import InputError
from fermsense.tflite import Interpreter
from fermsense_lab import progress
from fermsense_lab.learning.export import standardisation
from fermsense_lab.learning.scores import beats
from fermsense_lab.spectra.examples import Examples, examples_of, listed
from fermsense_lab.spectra.fitting import CHECKS, calibrated
from fermsense_lab.spectra.gates import fit_gates
from fermsense_lab.spectra.outcome import Outcome

# A softmax quantised to eight bits misses a sum of one by up to a step for each class.
_QUANTUM = 1 / 256


@dataclass(frozen=True)
class Declaration:
    """What a network's file does not say about it."""

    target: str
    classes: tuple[str, ...] = ()
    unit: str = ""
    snv: bool = False
    standardise: bool = False
    falling: bool = False
    simulated: bool = False
    provenance: dict[str, str] = field(default_factory=dict)


def adopted(
    network: bytes, declared: Declaration, training: Spectra, unseen: Spectra, seed: int
) -> SpectraModel:
    """Raises InputError unless the network, as declared, predicts the `unseen` spectra."""
    if not is_tflite(network):
        raise InputError("it is not a TensorFlow Lite file")
    rng = np.random.default_rng(seed)
    examples = _examples(training, declared, "training")
    card = Card(
        target=declared.target,
        unit=declared.unit,
        classes=declared.classes,
        inputs=(span(training.axis, training.x_unit),),
        method="own TensorFlow Lite network",
        provenance=declared.provenance,
        simulated=declared.simulated,
    )
    model = SpectraModel(
        card=card,
        check_inputs=examples.thinned(CHECKS, rng).values,
        axis=training.axis,
        x_unit=training.x_unit,
        y_unit=training.y_unit,
        members=[_member(Interpreter(network), declared, examples.values)],
        gates=fit_gates(examples, rng),
    )
    tests = _examples(replace(unseen, axis=model.axis, values=model.conform(unseen)), declared, "held-out")
    _require_unseen(tests, examples)
    verdicts = model.judge(tests.values)
    if not np.isfinite(verdicts.decisions).all():
        raise InputError("it gives no finite number for some held-out spectra")
    model = calibrated(model, verdicts.decisions, tests)
    outcome = Outcome.of(model, tests.samples, tests.groups, tests.y, verdicts)
    _require_skill(outcome, examples)
    return structs.replace(model, card=structs.replace(card, scores=outcome.scores()))


def _examples(spectra: Spectra, declared: Declaration, role: str) -> Examples:
    """With classes in the network's order. Classes may be numbered, as networks' often are."""
    if incomplete := np.flatnonzero(~np.isfinite(spectra.values).all(axis=1)).tolist():
        names = listed([spectra.samples[row] for row in incomplete])
        raise InputError(f"these {role} spectra have missing points: {names}")
    cells = spectra.columns[declared.target]
    if declared.classes:
        cells = [f"{cell:g}" if isinstance(cell, float) else cell for cell in cells]
    examples = examples_of(replace(spectra, columns={declared.target: cells}), declared.target, progress.warn)
    if set(examples.classes) != set(declared.classes):
        raise InputError(
            f"the {role} spectra have the classes {listed(list(examples.classes))}, and --classes has "
            f"{listed(list(declared.classes)) or 'none'}; name each, in the order of the network's outputs"
        )
    if not declared.classes:
        return examples
    places = np.array([declared.classes.index(name) for name in examples.classes], np.float64)
    return replace(examples, classes=declared.classes, y=places[examples.labels])


def _member(interpreter: Interpreter, declared: Declaration, values: Floats) -> Member:
    takes, gives = interpreter.sizes()
    classes = len(declared.classes)
    if takes != values.shape[1]:
        raise InputError(f"it takes {takes} numbers, and the training spectra have {values.shape[1]} points")
    if classes == 1 or (classes, gives) not in [(0, 1), (2, 1), (gives, gives)]:
        raise InputError(f"it has {gives} outputs, which does not fit {classes or 'no'} classes in --classes")
    recipe = Recipe(scatter="snv" if declared.snv else "none")
    inputs = recipe.apply(values)
    centre, scale = standardisation(inputs) if declared.standardise else (np.zeros(takes), np.ones(takes))
    machine = Network(centre=centre, scale=scale, backwards=declared.falling)
    machine.attach(interpreter.scorer())
    if classes and _are_probabilities(machine.outputs(inputs)):
        machine = structs.replace(machine, probabilities=True)
        machine.attach(interpreter.scorer())
    # A lone output speaks for the second of two classes, and a decision for the first.
    return Member(recipe=recipe, machine=machine, by_class=gives > 1, weight=-1.0 if classes > gives else 1.0)


def _are_probabilities(outputs: Floats) -> bool:
    """As from a softmax or a sigmoid, rather than logits."""
    count = outputs.shape[1]
    whole = count == 1 or np.allclose(outputs.sum(axis=1), 1, atol=count * _QUANTUM)
    return bool(whole and outputs.min() >= 0 and outputs.max() <= 1)


def _require_unseen(tests: Examples, training: Examples) -> None:
    seen = {row.tobytes() for row in training.values.astype(np.float32)}
    rows = zip(tests.samples, tests.values.astype(np.float32), strict=True)
    if repeated := [name for name, row in rows if row.tobytes() in seen]:
        raise InputError(f"these held-out spectra are among the training spectra too: {listed(repeated)}")


def _require_skill(outcome: Outcome, training: Examples) -> None:
    """A wrong declaration shows as a network that cannot beat a guess, or that mistakes a whole class."""
    actual, predicted = outcome.actual, outcome.predicted
    if training.classes:
        losses, guesses = predicted != actual, actual != np.bincount(training.labels).argmax()
    else:
        losses, guesses = (predicted - actual) ** 2, (training.y.mean() - actual) ** 2
    if not beats(losses, guesses, outcome.groups):
        raise InputError(
            "on the held-out spectra it is no better than guessing; "
            "check the order of --classes, and whether it needs --snv, --standardise or --falling"
        )
    for label, name in enumerate(training.classes):
        usual = np.bincount(predicted[actual == label].astype(int)).argmax()
        if usual != label:
            progress.warn(f"Most {name} is taken for {training.classes[usual]}. Is --classes in order?")
