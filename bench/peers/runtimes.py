"""A fully connected layer with constant weights under XNNPACK, in LiteRT, and under ONNX Runtime.

Each packs its weights ahead, and with int8 weights quantises its input as it runs. The faster of the two counts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from statistics import median
from typing import Any

import flatbuffers
import numpy as np
import onnx
import onnxruntime
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from peers.jobs import main, read_inputs, timed, write_outputs


@dataclass(frozen=True)
class Layer:
    weights: Any  # [outputs, inputs], float32 or int8.
    scale: Any  # That of int8 weights, or None.
    bias: Any
    has_tanh: bool


def _litert_model(layer: Layer | None, shape: list[int]) -> bytes:
    tensors, buffers, operators = [schema.TensorT(shape)], [schema.BufferT()], []
    if layer:
        for constant in layer.weights, layer.bias:
            tensors.append(schema.TensorT(list(constant.shape), buffer=len(buffers)))
            buffers.append(schema.BufferT(constant.reshape(-1).view(np.uint8)))
        units = len(layer.bias)
        if layer.scale is not None:
            tensors[1].type = schema.TensorType.INT8
            tensors[1].quantization = schema.QuantizationParametersT(
                scale=[float(layer.scale)] * units, zeroPoint=[0] * units
            )
        options = {
            "builtinOptionsType": schema.BuiltinOptions.FullyConnectedOptions,
            "builtinOptions": schema.FullyConnectedOptionsT(asymmetricQuantizeInputs=True),
        }
        operators.append(schema.OperatorT(opcodeIndex=0, inputs=[0, 1, 2], outputs=[3], **options))
        if layer.has_tanh:
            operators.append(schema.OperatorT(opcodeIndex=1, inputs=[3], outputs=[4]))
        tensors += [schema.TensorT([shape[0], units]) for _ in operators]
    codes = schema.BuiltinOperator.FULLY_CONNECTED, schema.BuiltinOperator.TANH
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code) for code in codes],
        subgraphs=[schema.SubGraphT(tensors, inputs=[0], outputs=[len(tensors) - 1], operators=operators)],
        buffers=buffers,
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


class Xnnpack:
    """Runs the layer on `x`. Without a layer, it runs a model that does nothing."""

    def __init__(self, layer: Layer | None, x: Any, threads: int) -> None:
        self._interpreter = Interpreter(model_content=_litert_model(layer, list(x.shape)), num_threads=threads)
        self._interpreter.allocate_tensors()
        self._interpreter.set_tensor(0, x)
        self._output = self._interpreter.get_output_details()[0]["index"]
        self.run: Callable[[], object] = self._interpreter.invoke
        delegated = [node for node in self._interpreter._get_ops_details() if node["op_name"] == "DELEGATE"]
        if layer and not any(0 in node["inputs"] and self._output in node["outputs"] for node in delegated):
            raise ValueError("LiteRT did not give the whole layer to XNNPACK")

    def __call__(self, x: Any) -> Any:
        self._interpreter.set_tensor(0, x)
        self.run()
        return self._interpreter.get_tensor(self._output)


def _onnx_model(layer: Layer | None, shape: list[int]) -> bytes:
    node, describe = onnx.helper.make_node, onnx.helper.make_tensor_value_info
    nodes, constants = [node("Identity", ["x"], ["sums"])], {}
    if layer:
        constants = {"w": np.ascontiguousarray(layer.weights.T), "bias": layer.bias}
        nodes = [node("Gemm", ["x", "w", "bias"], ["sums"])]
        if layer.scale is not None:  # ONNX Runtime's own quantiser and optimiser turn a layer into this node.
            constants |= {"scale": layer.scale, "zero": np.int8(0)}
            inputs = ["x", "w", "scale", "zero", "bias"]
            nodes = [node("DynamicQuantizeMatMul", inputs, ["sums"], domain="com.microsoft")]
        if layer.has_tanh:
            nodes.append(node("Tanh", ["sums"], ["activations"]))
    graph = onnx.helper.make_graph(
        nodes,
        "layer",
        [describe("x", onnx.TensorProto.FLOAT, shape)],
        [describe(nodes[-1].output[0], onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()],
    )
    opsets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("com.microsoft", 1)]
    return bytes(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())


class OnnxRuntime:
    """Does what Xnnpack does. Its input and output are bound ahead, so a run neither copies nor allocates them."""

    def __init__(self, layer: Layer | None, x: Any, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(_onnx_model(layer, list(x.shape)), options, ["CPUExecutionProvider"])
        output_shape = (len(x), len(layer.bias)) if layer else x.shape
        self._input, self._output = (
            onnxruntime.OrtValue.ortvalue_from_shape_and_type(shape, np.float32) for shape in (x.shape, output_shape)
        )
        self._input.update_inplace(x)
        binding = session.io_binding()
        binding.bind_ortvalue_input("x", self._input)
        binding.bind_ortvalue_output(session.get_outputs()[0].name, self._output)
        self.run: Callable[[], object] = partial(session.run_with_iobinding, binding)

    def __call__(self, x: Any) -> Any:
        self._input.update_inplace(x)
        self.run()
        return self._output.numpy().copy()


def _net_seconds(budget: float, run: Callable[[], object], run_nothing: Callable[[], object]) -> float:
    """The median time of a run, less that of a model that does nothing, which is the cost of a call from Python."""

    def mean(work: Callable[[], object], calls: int) -> float:
        return timed(lambda: [work() for _ in range(calls)]) / calls

    run()
    calls = max(1, round(2e-4 / mean(run, 2)))
    gross: list[float] = []
    overhead: list[float] = []
    total = 0.0
    while total < budget:
        gross.append(mean(run, calls))
        total += gross[-1] * calls
    while len(overhead) < 50:
        overhead.append(mean(run_nothing, 50))
    return median(gross) - median(overhead)


def _race(folder: str, layer: Layer, x: Any, results: Callable[[Any], Any], budget: float, threads: int) -> list[float]:
    """Returns each runtime's seconds for `x`, and writes what `results` gets from the faster one."""

    def measure(runtime: type[Xnnpack | OnnxRuntime]) -> tuple[float, Any]:
        model, nothing = runtime(layer, x, threads), runtime(None, np.zeros((1, 1), np.float32), 1)
        return _net_seconds(budget / 2, model.run, nothing.run), results(model)

    measured = [measure(Xnnpack), measure(OnnxRuntime)]  # One's threads have ended before the other's start.
    write_outputs(folder, output=min(measured, key=lambda pair: pair[0])[1])
    return [seconds for seconds, _ in measured]


def _rnn_step(folder: str, budget: float) -> list[float]:
    """A step is one layer on the input and the state side by side. Joining the two is off the clock."""
    inputs = read_inputs(folder)
    weights = np.hstack([inputs["input_weights"], inputs["recurrent_weights"]])
    layer = Layer(weights, inputs.get("scale"), inputs["bias"], has_tanh=True)

    def states(model: Callable[[Any], Any]) -> Any:
        found = [np.zeros_like(inputs["input"][0])]
        for x in inputs["input"]:
            found.append(model(np.hstack([x, found[-1]])))
        return np.stack(found[1:])

    return _race(folder, layer, np.hstack([inputs["input"][0], np.tanh(inputs["input"][1])]), states, budget, threads=1)


def _fc(folder: str, budget: float, threads: int) -> list[float]:
    inputs = read_inputs(folder)
    layer = Layer(np.ascontiguousarray(inputs["W"].T), inputs.get("W_scale"), inputs["Bias"], has_tanh=False)
    return _race(folder, layer, inputs["Input"], lambda model: model(inputs["Input"]), budget, threads)


def _result(seconds: list[list[float]]) -> dict[str, object]:
    versions = {name: version(name) for name in ("ai-edge-litert", "onnxruntime")}
    return {"seconds": [min(both) for both in seconds], "xnnpack_and_onnxruntime": seconds, "versions": versions}


def rnn(folders: list[str], budget: float, threads: int) -> dict[str, object]:
    del threads  # A step runs on one, on both sides.
    return _result([_rnn_step(folder, budget) for folder in folders])


def fc(folders: list[str], budget: float, threads: int) -> dict[str, object]:
    return _result([_fc(folder, budget, threads) for folder in folders])


if __name__ == "__main__":
    main(rnn, fc)
