"""The values and gradients of a network's operators, against PyTorch in float64."""

import itertools

import numpy as np
import pytest
import torch
import walnut
from torch.nn import functional
from walnut import ops

OFFSETS = [0, 200, 201, 238, 245]
ROWS = OFFSETS[-1]
MASK = np.random.default_rng(0).integers([30, 20], size=(500, 2))


def sequences(rows):
    return [rows[begin:end] for begin, end in itertools.pairwise(OFFSETS)]


def pooled(pooling, reduce):
    return (
        [(ROWS, 19)],
        lambda x: ops.sequence_pool(x, pooling=pooling),
        lambda x: torch.stack([reduce(rows) for rows in sequences(x)]),
    )


def list_loss(scores, targets):
    losses = map(functional.cross_entropy, sequences(scores), sequences(targets))
    return torch.stack(list(losses)).mean()


def walnut_bidirectional(x, fw_input, fw_recurrent, fw_bias, bw_input, bw_recurrent, bw_bias):
    weights = fw_input, 0.1 * fw_recurrent, fw_bias, bw_input, 0.1 * bw_recurrent, bw_bias
    return ops.concat(ops.bidirectional_rnn_sequence(x, *weights, activation="tanh"))


def torch_bidirectional(x, *weights):
    named = {}
    for suffix, (input_weights, recurrent, bias) in ("", weights[:3]), ("_reverse", weights[3:]):
        own = {"weight_ih": input_weights, "weight_hh": 0.1 * recurrent, "bias_ih": bias, "bias_hh": 0 * bias}
        named |= {f"{name}_l0{suffix}": value for name, value in own.items()}
    rnn = torch.nn.RNN(x.shape[1], len(weights[0]), bidirectional=True).double()
    return torch.cat([torch.func.functional_call(rnn, named, rows)[0] for rows in sequences(x)])


# Each case has the shapes of its inputs, and the same function in Walnut and in PyTorch.
CASES = {
    "Relu": ([(9, 37)], ops.relu, torch.relu),
    "Relu6": ([(9, 37)], lambda x: ops.relu6(5 * x), lambda x: functional.relu6(5 * x)),
    "Tanh": ([(9, 37)], ops.tanh, torch.tanh),
    "Sigmoid": ([(9, 37)], ops.sigmoid, torch.sigmoid),
    "Softmax": ([(3, 5, 37)], ops.softmax, lambda x: x.softmax(-1)),
    "Add": ([(4, 1, 9), (5, 1)], ops.add, torch.add),
    "Subtract": ([(9,), (4, 5, 9)], ops.subtract, torch.subtract),
    "Multiply": ([(4, 5, 1), (1, 5, 9)], ops.multiply, torch.multiply),
    "Concat": ([(4, 2, 3), (4, 5, 3)], lambda *x: ops.concat(x, axis=1), lambda *x: torch.cat(x, 1)),
    "Reshape": ([(4, 6)], lambda x: ops.reshape(x, shape=[2, -1, 3]), lambda x: x.reshape(2, -1, 3)),
    "Transpose": ([(17, 5, 33)], lambda x: ops.transpose(x, perm=[2, 0, 1]), lambda x: x.permute(2, 0, 1)),
    "MatMul": ([(21, 34), (34, 19)], ops.mat_mul, torch.matmul),
    "MatMul of batches": (
        [(3, 8, 21), (3, 19, 8)],
        lambda a, b: ops.mat_mul(a, b, transpose_a=True, transpose_b=True),
        lambda a, b: a.mT @ b.mT,
    ),
    "MaskedMatmul": (
        [(30, 17), (20, 17)],
        lambda a, b: ops.masked_matmul(a, b, MASK, False, True),
        lambda a, b: (a @ b.T)[MASK[:, 0], MASK[:, 1]],
    ),
    "TopK": ([(6, 300)], lambda x: ops.top_k(x, k=7)[0], lambda x: x.topk(7).values),
    "SequencePool sum": pooled("sum", lambda rows: rows.sum(0)),
    "SequencePool mean": pooled("mean", lambda rows: rows.mean(0)),
    "SequencePool last": pooled("last", lambda rows: rows[-1]),
    "SigmoidCrossEntropy": (
        [(99, 3), (99, 3)],
        lambda z, t: ops.sigmoid_cross_entropy(9 * z, ops.sigmoid(t))[0],
        lambda z, t: functional.binary_cross_entropy_with_logits(9 * z, t.sigmoid()),
    ),
    "ListSoftmaxCrossEntropy": (
        [(ROWS,), (ROWS,)],
        lambda z, t: ops.list_softmax_cross_entropy(z, ops.relu(t))[0],
        lambda z, t: list_loss(z, t.relu()),
    ),
    "fc": (
        [(4, 5, 33), (33, 18), (18,)],
        lambda x, w, bias: ops.fc(x, w, bias, activation_type="relu"),
        lambda x, w, bias: functional.linear(x, w.T, bias).relu(),
    ),
    "BidirectionalRnnSequence": (
        [(ROWS, 5), *[(18, 5), (18, 18), (18,)] * 2],
        walnut_bidirectional,
        torch_bidirectional,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(name):
    shapes, in_walnut, in_torch = CASES[name]
    random = np.random.default_rng(1)
    arrays = [random.normal(size=shape).astype(np.float32) for shape in shapes]
    tensors = [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in arrays]
    result = in_torch(*tensors)
    weights = random.normal(size=tuple(result.shape)).astype(np.float32)
    wanted = [result, *torch.autograd.grad((result * torch.tensor(weights)).sum(), tensors)]

    graph = walnut.Graph()
    inputs = [graph.input(f"x{i}", "float32", array.shape) for i, array in enumerate(arrays)]
    value = in_walnut(*inputs)
    fetches = [value, *(gradient.dense() for gradient in graph.gradients(value * weights, inputs))]
    fed = [walnut.LodArray(array, [OFFSETS]) if len(array) == ROWS else array for array in arrays]
    for got, want in zip(graph.run(fetches, dict(zip(inputs, fed, strict=True))), wanted, strict=True):
        assert got.shape == want.shape
        np.testing.assert_allclose(got, want.detach(), atol=1e-5 * want.abs().max().item())
