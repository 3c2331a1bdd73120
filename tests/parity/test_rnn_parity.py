"""RnnBatchStep and RnnCell against TFLite's built-in RNN kernel, on a model of that one operator."""

import flatbuffers
import numpy as np
import pytest
import tensorflow as tf
import walnut
from tensorflow.lite.python import schema_py_generated as schema

ACTIVATIONS = ["none", "relu", "relu_n1_to_1", "relu6", "tanh", "sign_bit"]  # In the order of TFLite's codes.


def made(kind, **fields):
    table = kind()
    vars(table).update(fields)
    return table


def interpreter_for(batch, input_weights, recurrent_weights, bias, activation):
    """Weights are an array, or an int8 array and its scale."""
    buffers = [schema.BufferT()]

    def constant(weights):
        values, scale = weights if isinstance(weights, tuple) else (weights, None)
        buffers.append(made(schema.BufferT, data=np.frombuffer(values.tobytes(), np.uint8)))
        tensor = made(schema.TensorT, shape=list(values.shape), buffer=len(buffers) - 1)
        if scale is not None:
            tensor.type = schema.TensorType.INT8
            tensor.quantization = made(schema.QuantizationParametersT, scale=[scale], zeroPoint=[0])
        return tensor

    tensors = [constant(input_weights), constant(recurrent_weights), constant(bias)]
    units, inputs = tensors[0].shape
    tensors += [
        made(schema.TensorT, shape=[batch, inputs]),
        made(schema.TensorT, shape=[batch, units], isVariable=True),
        made(schema.TensorT, shape=[batch, units]),
    ]
    rnn = made(
        schema.OperatorT,
        inputs=[3, 0, 1, 2, 4],
        outputs=[5],
        builtinOptionsType=schema.BuiltinOptions.RNNOptions,
        builtinOptions=made(schema.RNNOptionsT, fusedActivationFunction=ACTIVATIONS.index(activation)),
    )
    code = schema.BuiltinOperator.RNN
    model = made(
        schema.ModelT,
        version=3,
        buffers=buffers,
        operatorCodes=[made(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code)],
        subgraphs=[made(schema.SubGraphT, tensors=tensors, inputs=[3], outputs=[5], operators=[rnn])],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    interpreter = tf.lite.Interpreter(
        model_content=bytes(builder.Output()),
        experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    return interpreter


@pytest.mark.filterwarnings("ignore:(?s).*tf.lite.Interpreter is deprecated")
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
    interpreter = interpreter_for(batch, wx, wh, bias, activation)
    cell = walnut.RnnCell(wx, wh, bias, activation)

    state = np.zeros((batch, units), np.float32)
    for x in random.normal(size=(5, batch, inputs)).astype(np.float32):
        interpreter.set_tensor(3, x)
        interpreter.invoke()
        want = interpreter.get_tensor(5)
        from_operator = walnut.ops.rnn_batch_step(x, **weights, bias=bias, hidden_state=state, activation=activation)
        for got in from_operator, cell.step(x, state):
            np.testing.assert_allclose(got, want, rtol=2e-5, atol=2e-5)
        state = want
