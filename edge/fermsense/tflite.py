"""Runs the graphs of a TensorFlow Lite file. Imported only when such a model is loaded."""

import importlib
import importlib.util
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.machines import Scorer
from fermsense.errors import ModelError

# The first is the successor of the second, and both have the same interface.
RUNTIMES = ("ai_edge_litert", "tflite_runtime")


class Interpreter:
    """One file's graphs. Each has one input and one output, and is run on a row at a time."""

    def __init__(self, network: bytes) -> None:
        try:
            runtime = _runtime()
            # The default delegate prints a banner and keeps a second copy of the weights.
            plain = runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            self._interpreter = runtime.Interpreter(
                model_content=network, num_threads=1, experimental_op_resolver_type=plain
            )
            self._interpreter.allocate_tensors()
        except ModelError:
            raise
        except (ImportError, SystemError) as error:
            raise ModelError(
                f"the TensorFlow Lite interpreter does not start with NumPy {np.__version__}; "
                "install ai-edge-litert, or NumPy 1.26 for tflite-runtime 2.14"
            ) from error
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"the interpreter cannot run it ({' '.join(str(error).split())})") from error

    def sizes(self) -> tuple[int, int]:
        """How many numbers the main graph takes, and how many it gives."""
        source, result = self._main_ends()
        return math.prod(source["shape"].tolist()), math.prod(result["shape"].tolist())

    def scorer(self, signature: str = "") -> Scorer:
        """Runs the graph with that signature, or the main graph."""
        source, result, invoke = self._signed(signature) if signature else self._main()

        def score(rows: Floats) -> Floats:
            outputs = np.full((len(rows), math.prod(result["shape"])), np.nan)
            for index in np.flatnonzero(np.isfinite(rows).all(axis=1)):
                outputs[index] = invoke(_encode(rows[index], source)).ravel()
            step, zero = result["quantization"]
            return (outputs - zero) * step if step else outputs

        return score

    def _signed(self, signature: str) -> tuple[Any, Any, Callable[[Any], Any]]:
        runner = self._interpreter.get_signature_runner(signature)
        ((source_name, source),) = runner.get_input_details().items()
        ((result_name, result),) = runner.get_output_details().items()
        return source, result, lambda tensor: runner(**{source_name: tensor})[result_name]

    def _main(self) -> tuple[Any, Any, Callable[[Any], Any]]:
        source, result = self._main_ends()

        def invoke(tensor: Any) -> Any:
            self._interpreter.reset_all_variables()  # a recurrent network must not remember the last sample
            self._interpreter.set_tensor(source["index"], tensor)
            self._interpreter.invoke()
            return self._interpreter.get_tensor(result["index"])

        return source, result, invoke

    def _main_ends(self) -> tuple[Any, Any]:
        sources, results = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        if len(sources) != 1 or len(results) != 1:
            raise ModelError(
                f"it has {len(sources)} inputs and {len(results)} outputs, and needs one of each"
            )
        return sources[0], results[0]


def _encode(row: Floats, tensor: dict[str, Any]) -> Any:
    """A row in the tensor's shape and type, which is whole numbers in a quantised network."""
    step, zero = tensor["quantization"]
    if step:
        limits = np.iinfo(tensor["dtype"])
        row = np.clip(np.rint(row / step + zero), limits.min, limits.max)
    with np.errstate(over="ignore"):
        return row.astype(tensor["dtype"]).reshape(tensor["shape"])


def _runtime() -> Any:
    for name in RUNTIMES:
        if importlib.util.find_spec(name):
            return importlib.import_module(f"{name}.interpreter")
    raise ModelError(
        "it needs a TensorFlow Lite interpreter; install fermsense with its extra [tflite], "
        "or use the .npz model"
    )
