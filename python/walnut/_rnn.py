from typing import Any, Literal, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from walnut import _arrays, _native
from walnut._arrays import Array
from walnut._errors import Error, not_picklable

Activation: TypeAlias = Literal["none", "relu", "relu_n1_to_1", "relu6", "tanh", "sign_bit", "sigmoid"]
Weights: TypeAlias = ArrayLike | tuple[Array, float]


def quantize_weights(weights: ArrayLike) -> tuple[Array, float]:
    """Rounds a matrix to int8, and returns it with the scale that turns it back."""
    return _native.quantize_weights(_arrays.converted(weights, "weights", "float32"))


def _is_quantized(weights: Any) -> bool:
    return isinstance(weights, tuple) and len(weights) == 2 and _arrays.known_dtype(weights[0]) == "int8"


def _matrix(weights: Any, name: str, quantized: bool) -> tuple[Array, float]:
    dtype = "int8" if quantized else "float32"
    if weights is None:
        return np.empty((0, 0), dtype), 1
    if _is_quantized(weights) != quantized or _arrays.known_dtype(weights) == "int8":
        raise Error(f"expected floats for all the weights, or an (int8 array, scale) pair for each; {name} differs")
    values, scale = weights if quantized else (weights, 1)
    return _arrays.converted(values, name, dtype, rank=2), _arrays.number(scale, f"the scale of {name}")


class RnnCell:
    """One time step of a plain RNN for a whole batch, with the weights packed once:

        next_state = activation(bias + input @ input_weights.T + aux_input @ aux_input_weights.T
                                + hidden_state @ recurrent_weights.T)

    The cell is hybrid, with int8 weights and float state, if `quantize` is set or each matrix is a pair from
    quantize_weights. It never changes, so any number of threads may step with it.
    """

    def __init__(
        self,
        input_weights: Weights,
        recurrent_weights: Weights,
        bias: ArrayLike,
        activation: Activation = "tanh",
        *,
        aux_input_weights: Weights | None = None,
        quantize: bool = False,
    ) -> None:
        quantized = _is_quantized(input_weights)
        self._native = _native.rnn_cell(
            _matrix(input_weights, "input_weights", quantized),
            _matrix(aux_input_weights, "aux_input_weights", quantized),
            _matrix(recurrent_weights, "recurrent_weights", quantized),
            _arrays.converted(bias, "bias", "float32", rank=1),
            _arrays.text(activation, "activation"),
            bool(quantize),
        )
        self.input_size = self._native.input_size
        self.aux_input_size = self._native.aux_input_size
        self.num_units = self._native.num_units

    def step(
        self, input: ArrayLike, hidden_state: ArrayLike | None = None, aux_input: ArrayLike | None = None
    ) -> Array:
        """The next state, [batch, num_units], which is also the output. `hidden_state` is only read."""
        if (next_state := self._native.step_if_plain(input, aux_input, hidden_state)) is not None:
            return next_state
        x = _arrays.converted(input, "input", "float32", rank=2)

        def rows(given: ArrayLike, name: str, width: int) -> Array:
            array = _arrays.converted(given, name, "float32")
            if array.shape != (len(x), width):
                raise Error(f"expected {name} to have the shape {[len(x), width]}, got {list(array.shape)}")
            return array

        state = np.zeros((len(x), self.num_units), np.float32) if hidden_state is None else hidden_state
        return self._native.step(
            rows(x, "input", self.input_size),
            rows(x[:, :0] if aux_input is None else aux_input, "aux_input", self.aux_input_size),
            rows(state, "hidden_state", self.num_units),
        )

    def __reduce__(self) -> NoReturn:
        raise not_picklable("RnnCell", "make another from its weights")
