"""The RNN's operators and RnnCell against TFLite's built-in kernels, each in a model of that one operator."""

import flatbuffers
import numpy as np
import pytest
import tensorflow as tf
import walnut
from tensorflow.lite.python import schema_py_generated as schema

ACTIVATIONS = ["none", "relu", "relu_n1_to_1", "relu6", "tanh", "sign_bit"]  # In the order of TFLite's codes.

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*tf.lite.Interpreter is deprecated")


def made(kind, **fields):
    table = kind()
    vars(table).update(fields)
    return table


def fed(*shape, is_state=False):
    return made(schema.TensorT, shape=list(shape), isVariable=is_state)


def interpreter_for(code, options, inputs, outputs):
    """A model of one operator, whose tensors are numbered in the order of its inputs and then its outputs.

    An input is None if it is left out, a TensorT, or weights: an array, or an int8 array and its scale.
    """
    buffers = [schema.BufferT()]

    def tensor_for(given):
        if isinstance(given, schema.TensorT):
            return given
        values, scale = given if isinstance(given, tuple) else (given, None)
        buffers.append(made(schema.BufferT, data=np.frombuffer(values.tobytes(), np.uint8)))
        tensor = made(schema.TensorT, shape=list(values.shape), buffer=len(buffers) - 1)
        if scale is not None:
            tensor.type = schema.TensorType.INT8
            tensor.quantization = made(schema.QuantizationParametersT, scale=[scale], zeroPoint=[0])
        return tensor

    tensors = [tensor_for(fed(1) if given is None else given) for given in [*inputs, *outputs]]
    results = list(range(len(inputs), len(tensors)))
    operator = made(
        schema.OperatorT,
        inputs=[-1 if given is None else i for i, given in enumerate(inputs)],
        outputs=results,
        builtinOptionsType=getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T")),
        builtinOptions=options,
    )
    feeds = [i for i, given in enumerate(inputs) if isinstance(given, schema.TensorT) and not given.isVariable]
    model = made(
        schema.ModelT,
        version=3,
        buffers=buffers,
        operatorCodes=[made(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code)],
        subgraphs=[made(schema.SubGraphT, tensors=tensors, inputs=feeds, outputs=results, operators=[operator])],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    interpreter = tf.lite.Interpreter(
        model_content=bytes(builder.Output()),
        experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    return interpreter


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("batch", "inputs", "units"), [(1, 1, 1), (3, 17, 5), (8, 64, 33), (2, 130, 128)])
def test_steps(batch, inputs, units, activation, hybrid):
    random = np.random.default_rng([batch, inputs, units])
    wx, wh = (random.normal(0, size**-0.5, (units, size)).astype(np.float32) for size in (inputs, units))
    bias = random.normal(size=units).astype(np.float32)
    weights = {"input_weights": wx, "recurrent_weights": wh}
    if hybrid:
        wx, wh = walnut.quantize_weights(wx), walnut.quantize_weights(wh)
        weights = {"input_weights": wx[0], "input_weights_scale": wx[1]}
        weights |= {"recurrent_weights": wh[0], "recurrent_weights_scale": wh[1]}
    options = made(schema.RNNOptionsT, fusedActivationFunction=ACTIVATIONS.index(activation))
    arguments = [fed(batch, inputs), wx, wh, bias, fed(batch, units, is_state=True)]
    interpreter = interpreter_for(schema.BuiltinOperator.RNN, options, arguments, [fed(batch, units)])
    cell = walnut.RnnCell(wx, wh, bias, activation)

    state = np.zeros((batch, units), np.float32)
    for x in random.normal(size=(5, batch, inputs)).astype(np.float32):
        interpreter.set_tensor(0, x)
        interpreter.invoke()
        want = interpreter.get_tensor(5)
        from_operator = walnut.ops.rnn_batch_step(x, **weights, bias=bias, hidden_state=state, activation=activation)
        for got in from_operator, cell.step(x, state):
            np.testing.assert_allclose(got, want, rtol=2e-5, atol=2e-5)
        state = want


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("activation", ["relu6", "tanh"])
@pytest.mark.parametrize("aux_use", ["none", "both directions", "backward input"])
@pytest.mark.parametrize(("batch", "time", "inputs", "units"), [(1, 1, 1, (1, 1)), (3, 6, 17, (5, 33))])
def test_bidirectional_sequences(batch, time, inputs, units, aux_use, activation, hybrid):
    # Two faults of TFLite's limit the comparison. With the batch as the first axis, its backward direction never reads
    # `aux_input` in place of `input`. With time first, its hybrid form reads each sequence once for every time step.
    time_major = aux_use == "backward input"
    time = 1 if time_major and hybrid else time
    steps = (time, batch) if time_major else (batch, time)

    def as_sequences(padded):
        rows = (padded.swapaxes(0, 1) if time_major else padded).reshape(batch * time, -1)
        return walnut.LodArray(rows, [list(range(0, batch * time + 1, time))])

    random = np.random.default_rng([batch, inputs])
    x, aux = random.normal(size=(2, *steps, inputs)).astype(np.float32)
    named, stored = {}, {}
    for direction, count in zip(("fw", "bw"), units, strict=True):
        widths = {"input": inputs, "recurrent": count} | ({"aux_input": inputs} if aux_use == "both directions" else {})
        for term, width in widths.items():
            name = f"{direction}_{term}_weights"
            named[name] = stored[name] = random.normal(0, width**-0.5, (count, width)).astype(np.float32)
            if hybrid:
                named[name], named[f"{name}_scale"] = stored[name] = walnut.quantize_weights(named[name])
        named[f"{direction}_bias"] = stored[f"{direction}_bias"] = random.normal(size=count).astype(np.float32)
        stored[f"{direction}_state"] = fed(batch, count, is_state=True)

    layer = "input_weights", "recurrent_weights", "bias", "state"
    arguments = [fed(*x.shape), *(stored[f"{direction}_{name}"] for direction in ("fw", "bw") for name in layer)]
    arguments.append(None if aux_use == "none" else fed(*aux.shape))
    arguments += [stored.get(f"{direction}_aux_input_weights") for direction in ("fw", "bw")]
    options = made(schema.BidirectionalSequenceRNNOptionsT, fusedActivationFunction=ACTIVATIONS.index(activation))
    options.timeMajor = time_major
    outputs = [fed(*steps, count) for count in units]
    interpreter = interpreter_for(schema.BuiltinOperator.BIDIRECTIONAL_SEQUENCE_RNN, options, arguments, outputs)
    interpreter.set_tensor(0, x)
    if aux_use != "none":
        interpreter.set_tensor(9, aux)
        named["aux_input"] = as_sequences(aux)
    interpreter.invoke()

    results = walnut.ops.bidirectional_rnn_sequence(as_sequences(x), **named, activation=activation)
    for index, got in enumerate(results, len(arguments)):
        np.testing.assert_allclose(got, as_sequences(interpreter.get_tensor(index)), rtol=2e-5, atol=2e-5)
