"""Writes TensorFlow Lite files with the flatbuffer schema that ai-edge-litert ships."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike

SCHEMA_VERSION = 3
# The table of options that each operator needs; the others take none.
_OPTIONS = {
    "ADD": "AddOptions",
    "DIV": "DivOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
    "MUL": "MulOptions",
    "SUM": "ReducerOptions",
}


def _table(kind: str, /, **fields: Any) -> Any:
    table = getattr(schema, f"{kind}T")()
    vars(table).update(fields)
    return table


class Graph:
    """Single-precision operations on one row. Tensors are numbers, and the last one made is the output."""

    def __init__(self, inputs: int) -> None:
        self.tensors: list[Any] = []
        self.constants: dict[int, bytes] = {}
        self.steps: list[tuple[str, list[int], int]] = []
        self.input = self._tensor((1, inputs), "FLOAT32")

    def constant(self, values: ArrayLike, kind: str = "FLOAT32") -> int:
        with np.errstate(over="ignore"):
            array = np.asarray(values, np.dtype(kind.lower()).newbyteorder("<"))
        tensor = self._tensor(array.shape, kind)
        self.constants[tensor] = array.tobytes()
        return tensor

    def apply(self, operator: str, *operands: int, shape: tuple[int, ...] | None = None) -> int:
        """The result has the first operand's shape unless another is given."""
        result = self._tensor(shape or self.tensors[operands[0]].shape, "FLOAT32")
        self.steps.append((operator, list(operands), result))
        return result

    def apply_number(self, operator: str, tensor: int, number: float) -> int:
        return self.apply(operator, tensor, self.constant([number]))

    def row_sums(self, matrix: int) -> int:
        rows = self.tensors[matrix].shape[0]
        return self.apply("SUM", matrix, self.constant([1], "INT32"), shape=(rows,))

    def dense(self, row: int, weights: ArrayLike, bias: ArrayLike) -> int:
        """`row @ weights + bias`."""
        operands = row, self.constant(np.transpose(weights)), self.constant(bias)
        return self.apply("FULLY_CONNECTED", *operands, shape=(1, np.size(bias)))

    def _tensor(self, shape: tuple[int, ...], kind: str) -> int:
        index, code = len(self.tensors), getattr(schema.TensorType, kind)
        self.tensors.append(_table("Tensor", name=f"t{index}", shape=list(shape), type=code))
        return index


def write(graphs: dict[str, Graph]) -> bytes:
    """A file in which each graph is a signature from `x` to `y`. The first is also the main graph."""
    operators = sorted({operator for graph in graphs.values() for operator, _, _ in graph.steps})
    codes = [getattr(schema.BuiltinOperator, operator) for operator in operators]
    model = _table(
        "Model",
        version=SCHEMA_VERSION,
        description="fermsense",
        operatorCodes=[
            _table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code) for code in codes
        ],
        buffers=[_table("Buffer")],  # by convention the first is empty
        subgraphs=[],
        signatureDefs=[],
    )
    for name, graph in graphs.items():
        for tensor, data in graph.constants.items():
            graph.tensors[tensor].buffer = len(model.buffers)
            model.buffers.append(_table("Buffer", data=np.frombuffer(data, np.uint8)))
        output = len(graph.tensors) - 1
        signature = _table(
            "SignatureDef",
            signatureKey=name,
            subgraphIndex=len(model.subgraphs),
            inputs=[_table("TensorMap", name="x", tensorIndex=graph.input)],
            outputs=[_table("TensorMap", name="y", tensorIndex=output)],
        )
        steps = [_operator(operators.index(step[0]), *step) for step in graph.steps]
        ends = {"inputs": [graph.input], "outputs": [output]}
        model.signatureDefs.append(signature)
        model.subgraphs.append(_table("SubGraph", name=name, tensors=graph.tensors, operators=steps, **ends))
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _operator(code_index: int, name: str, operands: list[int], result: int) -> Any:
    operator = _table("Operator", opcodeIndex=code_index, inputs=operands, outputs=[result])
    if options := _OPTIONS.get(name):
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
        operator.builtinOptions = _table(options)
    return operator
