"""Scoring one sample.

An RBF support vector regression on random numbers, with the stated support vectors × inputs, is scored one
row at a time by the daemon's plain arrays, by scikit-learn's `predict`, and by ONNX Runtime's `SVMRegressor`
on one thread. "Alone" gives each a row that is already standardised; the last row of each size has both
sides standardise it, as a station does. Ours works in double precision and ONNX Runtime in single. Each time
is the best of several interleaved rounds of CPU time.
"""

import time
import timeit

import numpy as np
import onnxruntime
from onnx import TensorProto, helper
from sklearn.svm import SVR

from benchmarks.figures import Figure
from fermsense_lab.learning.export import to_machine

SIZES = [(100, 10), (480, 20), (200, 700)]
ROUNDS = 25
CALLS = 100


def onnx_session(machine, standardise):
    vectors, inputs = machine.vectors.shape
    scaler = helper.make_node(
        "Scaler", ["x"], ["z"], domain="ai.onnx.ml", offset=machine.centre, scale=1 / machine.scale
    )
    svr = helper.make_node(
        "SVMRegressor",
        ["z" if standardise else "x"],
        ["y"],
        domain="ai.onnx.ml",
        kernel_type="RBF",
        kernel_params=[machine.gamma, 0.0, 3.0],
        n_supports=vectors,
        support_vectors=machine.vectors.ravel().tolist(),
        coefficients=machine.weights.ravel().tolist(),
        rho=machine.bias.tolist(),
    )
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, inputs])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 1])
    graph = helper.make_graph([scaler, svr] if standardise else [svr], "svr", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("ai.onnx.ml", 1)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def microseconds(*calls):
    rounds = [
        [timeit.timeit(call, number=CALLS, timer=time.process_time) for call in calls] for _ in range(ROUNDS)
    ]
    return np.min(rounds, axis=0) / CALLS * 1e6


def compare(vectors, inputs):
    random = np.random.default_rng(0)
    # With no tube, every training row becomes a support vector.
    svr = SVR(epsilon=0).fit(random.normal(size=(vectors, inputs)), random.normal(size=vectors))
    centre, scale = random.normal(size=inputs), random.uniform(1, 2, inputs)
    machine = to_machine(svr, centre, scale)
    alone, scaled = onnx_session(machine, standardise=False), onnx_session(machine, standardise=True)
    row = random.normal(size=inputs)
    table, raw = row[None], row[None] * scale + centre
    feed, raw_feed = {"x": table.astype(np.float32)}, {"x": raw.astype(np.float32)}
    calls = (
        lambda: machine.decide_standardised_row(row),
        lambda: machine.decide(raw),
        lambda: svr.predict(table),
        lambda: alone.run(["y"], feed),
        lambda: scaled.run(["y"], raw_feed),
    )
    assert machine.vectors.shape == (vectors, inputs)
    assert np.ptp([np.ravel(call()) for call in calls]) < 1e-4

    ours, ours_scaled, sklearn, onnx, onnx_scaled = microseconds(*calls)
    what = f"{vectors} × {inputs}, the machine alone"
    yield Figure(what, ours, "µs", sklearn, "scikit-learn", "at most 0.125", ours <= sklearn / 8)
    yield Figure(what, ours, "µs", onnx, "ONNX Runtime", "at most 0.5", ours <= onnx / 2)
    yield Figure(f"{vectors} × {inputs}, with standardising", ours_scaled, "µs", onnx_scaled, "ONNX Runtime")


def measure():
    for vectors, inputs in SIZES:
        yield from compare(vectors, inputs)
