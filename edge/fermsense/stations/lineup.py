"""Which models a station scores with: those configured, those deployed over them, and any in shadow."""

import functools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, Generic, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from fermsense import model_files
from fermsense.analysis.model import Model
from fermsense.errors import InputError, ModelError
from fermsense.events import Event
from fermsense.stations.context import Context
from fermsense.store import Record

log = logging.getLogger(__name__)
M = TypeVar("M", bound=Model)
_ROLLBACK_DEPTH = 5


class StoredModel(Record, frozen=True, kw_only=True):
    """A deployed file, under its model's id. In the database, a swap is one commit and backups hold it."""

    kind: ClassVar[str] = "model"

    data: bytes


class Deployment(Record, frozen=True, kw_only=True):
    """One place in a lineup. The last of `models` is active; with none, the configured file is."""

    kind: ClassVar[str] = "deployment"

    models: tuple[str, ...] = ()
    shadow: str | None = None

    def current(self, shadow: bool) -> str | None:
        return self.shadow if shadow else self.models[-1] if self.models else None


class ModelInfo(Struct, frozen=True, omit_defaults=True):
    id: str
    target: str
    role: Literal["configured", "deployed", "shadow"]
    simulated: bool = False


class ModelsChanged(Event, frozen=True, kw_only=True):
    """A model was deployed or rolled back. `models` is the station's whole lineup now."""

    models: list[ModelInfo]


def _version(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


# A hundred pits share one copy of their model.
@functools.lru_cache(maxsize=8)
def _from_file(path: Path, kind: type[M], _stamp: object) -> M:
    return model_files.load(path, kind)


@functools.lru_cache(maxsize=4)
def _from_bytes(data: bytes, kind: type[M]) -> M:
    return model_files.from_bytes(data, kind)


class Lineup(Generic[M]):
    """`fits` raises ModelError for a model that the station cannot feed. `several` is one per target."""

    def __init__(
        self,
        context: Context,
        station: str,
        kind: type[M],
        paths: Sequence[Path],
        fits: Callable[[M], None],
        several: bool = False,
    ) -> None:
        self.kind = kind
        self._context = context
        self._station = station
        self._fits = fits
        self._several = several
        self._file_problems: list[str] = []
        self._configured: dict[str, M] = {}
        self._versions = {path: _version(path) for path in paths}
        for path in paths:
            self._configure(path)
        self.active: list[M] = []
        self.shadow: list[M] = []
        self.info: list[ModelInfo] = []
        self.problems: list[str] = []

    def files_changed(self) -> bool:
        return any(_version(path) != version for path, version in self._versions.items())

    def _configure(self, path: Path) -> None:
        try:
            model = _from_file(path, self.kind, self._versions[path])
            self._vet(model, str(path))
            if self._place(model) in self._configured:
                raise ModelError(f"{path}: another model of this station already gives {model.card.target}.")
            self._configured[self._place(model)] = model
        except InputError as error:
            log.error("%s goes on without a model: %s", self._station, error)
            self._file_problems.append(str(error))

    def _place(self, model: M) -> str:
        return model.card.target if self._several else ""

    def _vet(self, model: M, name: str) -> None:
        if model.card.simulated and not self._context.allows_simulated_models:
            raise ModelError(
                f"{name} was trained on simulated data. Train one on your own records or, for a trial, "
                "set allow_simulated_models = true under [node]."
            )
        try:
            self._fits(model)
        except ModelError as error:
            raise ModelError(f"{name} does not fit {self._station}: {error}") from error

    def restore(self) -> None:
        active, self.shadow, self.problems = dict(self._configured), [], []
        deployed = set()
        for deployment in self._context.store.records.during(Deployment, self._station):
            if deployment.models:
                active.pop(deployment.key, None)
                deployed.add(deployment.key)
                for model in self._stored(deployment.models[-1]):
                    active[deployment.key] = model
            if deployment.shadow:
                self.shadow += self._stored(deployment.shadow)
        if self._several or not deployed:
            self.problems += self._file_problems
        self.active = list(active.values())
        self.info = [
            _info(m, "deployed" if place in deployed else "configured") for place, m in active.items()
        ]
        self.info += [_info(model, "shadow") for model in self.shadow]

    def _stored(self, model_id: str) -> list[M]:
        try:
            stored = self._context.store.records.get(StoredModel, "", model_id)
            if stored is None:
                raise ModelError(f"The deployed model {model_id} is missing. Deploy it again.")
            model = _from_bytes(stored.data, self.kind)
            self._vet(model, f"Model {model_id}")
        except InputError as error:
            self.problems.append(str(error))
            return []
        return [model]

    def deploy(self, data: bytes, shadow: bool) -> None:
        model = _from_bytes(data, self.kind)
        model_id, records = model.card.id, self._context.store.records
        self._vet(model, f"Model {model_id}")
        now = self._context.clock.now()
        if records.get(StoredModel, "", model_id) is None:
            records.put(StoredModel(station="", key=model_id, time=now, data=data))
        place = self._place(model)
        was = records.get(Deployment, self._station, place) or Deployment(
            station=self._station, key=place, time=now
        )
        if shadow:
            self._save(replace(was, shadow=model_id))
        else:
            models = was.models if was.models[-1:] == (model_id,) else (*was.models, model_id)
            promoted = was.shadow == model_id
            self._save(
                replace(was, models=models[-_ROLLBACK_DEPTH:], shadow=None if promoted else was.shadow)
            )

    def latest_change(self, target: str | None, shadow: bool) -> Deployment | None:
        """The newest deployment that could be rolled back."""
        for was in self._context.store.records.latest(Deployment, self._station, limit=100):
            targets = [was.key] if self._several else [each.target for each in self.info]
            if was.current(shadow) and target in (None, *targets):
                return was
        return None

    def roll_back(self, was: Deployment, shadow: bool) -> None:
        self._save(replace(was, shadow=None) if shadow else replace(was, models=was.models[:-1]))

    def _save(self, deployment: Deployment) -> None:
        self._context.store.records.put(replace(deployment, time=self._context.clock.now()))
        self.restore()
        self._context.emit(self._station, ModelsChanged(models=self.info))


def _info(model: Model, role: Literal["configured", "deployed", "shadow"]) -> ModelInfo:
    return ModelInfo(model.card.id, model.card.target, role, model.card.simulated)
