from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from walnut import _arrays, _native
from walnut._arrays import Array, PathLike, TensorLike
from walnut._errors import Error
from walnut._operator import Operator, definition, native_attrs, node_name, operands


def _plain(factor: Any) -> Any:
    """Nobody chose the dtype of a NumPy scalar such as np.sqrt gives, so it counts as one of Python's numbers."""
    return factor.item() if isinstance(factor, np.number) else factor


class Value:
    """A tensor that a run of its graph will compute. `+`, `-` and `*` go by element; `*` also takes a scalar."""

    __array_ufunc__ = None  # So that `array * value` comes here.

    def __init__(self, graph: Graph, native: _native.Value) -> None:
        self.graph = graph
        self._native = native

    @property
    def name(self) -> str:
        return self._native.name

    @property
    def dtype(self) -> str:
        return self._native.dtype

    @property
    def shape(self) -> tuple[int, ...] | None:
        """As far as it is known before a run: -1 is an unknown size, and None an unknown rank."""
        sizes = self._native.shape
        return None if sizes is None else tuple(sizes)

    def __add__(self, other: Operand) -> Value:
        return self.graph.apply("Add", {"x": self, "y": other})["z"]

    def __sub__(self, other: Operand) -> Value:
        return self.graph.apply("Subtract", {"x": self, "y": other})["z"]

    def __rsub__(self, other: Operand) -> Value:
        return self.graph.apply("Subtract", {"x": other, "y": self})["z"]

    def __mul__(self, other: Operand) -> Value:
        other = _plain(other)
        if isinstance(other, int | float) or getattr(other, "shape", None) == ():
            return self.graph.apply("Scale", {"x": self, "factor": other})["y"]
        if self.shape == ():
            return self.graph.apply("Scale", {"x": other, "factor": self})["y"]
        return self.graph.apply("Multiply", {"x": self, "y": other})["z"]

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Value:
        return self * -1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and self._native.equals(other._native)

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.graph.value, (self.name,)

    def __repr__(self) -> str:
        return f"<walnut.Value {self.name!r}: {self.dtype} {self.shape}>"


Operand: TypeAlias = TensorLike | Value


class Node:
    """One use of an operator in a graph. Index it by an output's name, or run it as a target."""

    def __init__(self, graph: Graph, native: _native.Node) -> None:
        self.graph = graph
        self._native = native

    @property
    def name(self) -> str:
        return self._native.name

    @property
    def type(self) -> str:
        return self._native.type

    @property
    def inputs(self) -> dict[str, Value | list[Value]]:
        """What the node was given, in the form that Graph.apply takes."""
        lists = {one.name for one in definition(self.type).inputs if one.arity is _native.Arity.LIST}
        given = {name: self.graph._values(natives) for name, natives in self._native.inputs()}
        return {name: values if name in lists else values[0] for name, values in given.items()}

    @property
    def attrs(self) -> dict[str, Any]:
        """All of its attributes, with the defaults filled in."""
        return dict(self._native.attrs())

    @property
    def outputs(self) -> list[Value]:
        return self.graph._values(self._native.outputs())

    def __reduce__(self) -> tuple[Any, ...]:
        return self.graph.node, (self.name,)

    def __getitem__(self, output: str) -> Value:
        return Value(self.graph, self._native.output(_arrays.text(output, "output")))

    def __repr__(self) -> str:
        return f"<walnut.Node {self.name!r}: {self.type}>"


class Gradient:
    """The gradient for `source`.

    If `rows` is None it is `values`. Otherwise it is row-sparse, as that of an embedding is: values[i] belongs to row
    rows[i] of the source, and the other rows are zero. If the source is a table, `rows` holds its keys.
    """

    def __init__(self, graph: Graph, native: _native.Gradient) -> None:
        self.graph = graph
        self._native = native
        self.source = Value(graph, native.source)
        self.values = Value(graph, native.values)
        self.rows = None if native.rows is None else Value(graph, native.rows)

    def dense(self) -> Value:
        """In the source's shape, whichever form it has."""
        with self.graph._lock:
            return Value(self.graph, self._native.dense())


class Graph:
    """A program of operators, whose dtypes and shapes are checked as it is built.

    >>> graph = Graph()
    >>> x = graph.input("x", "float32", [-1, 4])
    >>> y = ops.fc(x, graph.variable("w", weights))
    >>> graph.run(y, {x: batch})

    Nodes run in the order in which they were added. Threads that share a graph take turns.
    """

    def __init__(self) -> None:
        self._native = _native.Graph()
        self._lock = threading.RLock()

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int | None] | None = None) -> Value:
        """A tensor that each run is fed. A size of -1 or None is unknown, and so is a shape that is left out."""
        sizes = None if shape is None else _arrays.sizes(shape, "shape")
        with self._lock:
            return Value(
                self, self._native.input(_arrays.text(name, "name"), _arrays.dtype_name(dtype, "dtype"), sizes)
            )

    def constant(self, value: TensorLike, name: str | None = None) -> Value:
        """A copy of an array."""
        with self._lock:
            return Value(self, self._native.constant(_arrays.as_tensor(value, "value"), node_name(name)))

    def variable(self, name: str, initial: ArrayLike) -> Value:
        """A copy of an array, whose elements last from run to run and which optimisers update."""
        with self._lock:
            return Value(self, self._native.variable(_arrays.text(name, "name"), _arrays.as_tensor(initial, "initial")))

    def embedding_table(self, name: str, key_dtype: DTypeLike, length: int) -> Value:
        """An empty table from keys to float32 vectors, for ops.embedding_lookup. Optimisers insert each new key."""
        name, dtype = _arrays.text(name, "name"), _arrays.dtype_name(key_dtype, "key_dtype")
        with self._lock:
            return Value(self, self._native.embedding_table(name, dtype, _arrays.integer(length, "length")))

    @property
    def inputs(self) -> list[Value]:
        """In the order in which they were added, like `constants`, `variables` and `nodes`."""
        with self._lock:
            return self._values(self._native.inputs())

    @property
    def constants(self) -> list[Value]:
        with self._lock:
            return self._values(self._native.constants())

    @property
    def variables(self) -> list[Value]:
        with self._lock:
            return self._values(self._native.variables())

    @property
    def nodes(self) -> list[Node]:
        """The uses of operators."""
        with self._lock:
            return [Node(self, node) for node in self._native.nodes()]

    @property
    def trainable(self) -> list[Value]:
        """The float variables, and the tables that an embedding lookup reads."""
        with self._lock:
            return self._values(self._native.trainable())

    def value(self, name: str) -> Value:
        """The value with this name, such as an input or an output of a loaded graph."""
        with self._lock:
            return Value(self, self._native.find_value(_arrays.text(name, "name")))

    def node(self, name: str) -> Node:
        """The operator's node with this name."""
        with self._lock:
            return Node(self, self._native.find_node(_arrays.text(name, "name")))

    def apply(
        self,
        type: str,
        inputs: Mapping[str, Any] | None = None,
        attrs: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> Node:
        """Adds a use of an operator. An input that is not a Value becomes a constant."""
        attrs = native_attrs(type, attrs)
        with self._lock:
            arguments = [
                (key, [self._operand(item, key, dtype) for item in items])
                for key, items, dtype in operands(type, attrs, inputs)
            ]
            return Node(self, self._native.apply(type, arguments, attrs, node_name(name)))

    def gradients(self, loss: Value, sources: Iterable[Value] | None = None) -> list[Gradient]:
        """Adds the backward pass for the sum of the elements of `loss`. Sources default to `trainable`."""
        if sources is None:
            sources = self.trainable
        with self._lock:
            natives = _native.gradients(self._own([loss], Value, "loss")[0], self._own(sources, Value, "sources"))
            return [Gradient(self, gradient) for gradient in natives]

    def sgd(self, gradients: Iterable[Gradient], learning_rate: float | Value) -> list[Node]:
        """The nodes of one step of gradient descent, to be run as targets. A Value as the rate may be fed."""
        return self._step(_native.sgd, gradients, learning_rate)

    def adam(
        self,
        gradients: Iterable[Gradient],
        learning_rate: float | Value,
        *,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
    ) -> list[Node]:
        """The same for Adam, whose moments become variables and tables of the graph."""
        options = map(_arrays.number, (beta1, beta2, epsilon), ("beta1", "beta2", "epsilon"))
        return self._step(_native.adam, gradients, learning_rate, *options)

    @overload
    def run(
        self, fetches: Value, feeds: Mapping[Value, TensorLike] | None = None, *, targets: Node | Iterable[Node] = ()
    ) -> Array: ...
    @overload
    def run(
        self,
        fetches: Iterable[Value] = (),
        feeds: Mapping[Value, TensorLike] | None = None,
        *,
        targets: Node | Iterable[Node] = (),
    ) -> list[Array]: ...
    def run(
        self,
        fetches: Value | Iterable[Value] = (),
        feeds: Mapping[Value, TensorLike] | None = None,
        *,
        targets: Node | Iterable[Node] = (),
    ) -> Array | list[Array]:
        """Runs just the nodes that are needed, and returns an array for each fetch. Targets run for their effect."""
        if isinstance(fetches, Value):
            return self.run([fetches], feeds, targets=targets)[0]
        feeds = _arrays.mapping(feeds, "feeds")
        inputs = self._own(feeds, Value, "the keys of feeds")
        fed = [_arrays.as_tensor(array, value.name, value.dtype) for value, array in feeds.items()]
        nodes = self._own(targets, Node, "targets")
        with self._lock:
            fetched = self._native.run(list(zip(inputs, fed, strict=True)), self._own(fetches, Value, "fetches"), nodes)
        _arrays.protect_shared(fetched, fed)
        return fetched

    def save(self, path: PathLike) -> None:
        """Writes the variables and tables to a checkpoint, which is replaced in one step."""
        with self._lock:
            self._native.save(_arrays.path(path, "path"))

    def restore(self, path: PathLike) -> None:
        """Reads them back, by node name."""
        with self._lock:
            self._native.restore(_arrays.path(path, "path"))

    def save_whole(self, path: PathLike) -> None:
        """Writes the nodes and constants as well, to a file for `Graph.load`."""
        with self._lock:
            self._native.save_whole(_arrays.path(path, "path"))

    @classmethod
    def load(cls, path: PathLike) -> Graph:
        """The graph that `save_whole` wrote. Its methods `value` and `node` find its parts by name."""
        graph = cls()
        graph._native = _native.Graph.load(_arrays.path(path, "path"))
        return graph

    def export_onnx(self, path: PathLike, outputs: Mapping[str, Value] | Iterable[Value] | Value) -> None:
        """Writes an ONNX model that computes these values, under the given names or else their own.

        An input `x` whose sequences matter comes with a second one, `x.offsets`, that takes the last level of its LoD.
        """
        natives = self._own(outputs.values() if isinstance(outputs, Mapping) else outputs, Value, "outputs")
        names = outputs if isinstance(outputs, Mapping) else [native.name for native in natives]
        named = [(_arrays.text(name, "each key of outputs"), one) for name, one in zip(names, natives, strict=True)]
        with self._lock:
            _native.export_onnx(_arrays.path(path, "path"), named)

    def to_dot(self) -> str:
        """The graph in Graphviz's DOT language."""
        with self._lock:
            return self._native.to_dot()

    def __getstate__(self) -> bytes:
        with self._lock:
            return self._native.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._native = _native.Graph.from_bytes(state)
        self._lock = threading.RLock()

    def _values(self, natives: Iterable[_native.Value]) -> list[Value]:
        return [Value(self, native) for native in natives]

    def _own(self, parts: Any, kind: type[Value | Node | Gradient], name: str) -> list[Any]:
        natives = []
        for part in [parts] if isinstance(parts, Value | Node | Gradient) else _arrays.each(parts, name):
            if not isinstance(part, kind) or part.graph is not self:
                raise Error(f"expected a {kind.__name__} of this graph for {name}, got {part!r}")
            natives.append(part._native)
        return natives

    def _operand(self, item: Operand, name: str, dtype: str | None) -> Any:
        if isinstance(item, Value):
            return self._own([item], Value, name)[0]
        return self._native.constant(_arrays.as_tensor(item, name, dtype), "")

    def _step(self, optimiser: Any, gradients: Iterable[Gradient], rate: float | Value, *options: float) -> list[Node]:
        """A call of the optimiser adds all its nodes or none, and takes a rate of its gradients' dtype."""
        by_dtype: dict[str, list[_native.Gradient]] = {}
        for gradient in self._own(gradients, Gradient, "gradients"):
            by_dtype.setdefault(gradient.values.dtype, []).append(gradient)
        with self._lock:
            return [
                Node(self, node)
                for dtype, natives in by_dtype.items()
                for node in optimiser(natives, self._operand(_plain(rate), "learning_rate", dtype), *options)
            ]


def invoke(op_type: str, inputs: dict[str, Any], attrs: dict[str, Any], name: str | None, graph: Graph | None) -> Any:
    """What each function of walnut.ops does."""
    if graph is None and name is None and (result := _native.invoke_if_plain(op_type, inputs, attrs)) is not None:
        return result
    for given in inputs.values():
        for item in given if isinstance(given, list | tuple) else [given]:
            graph = item.graph if graph is None and isinstance(item, Value) else graph
    definitions = definition(op_type).outputs
    outputs: Node | dict[str, Any]
    if graph is None:
        instance = Operator(op_type, attrs, name)
        outputs = instance(inputs)
        if "table_handle" in outputs:  # A private table ends with its instance, so let that end with the handle.
            weakref.finalize(outputs["table_handle"], lambda _: None, instance)
    else:
        outputs = graph.apply(op_type, inputs, attrs, name)
    results = [
        None if one.paired_with and inputs[one.paired_with] is None else outputs[one.name] for one in definitions
    ]
    if not results:
        return None if graph is None else outputs
    return results[0] if len(results) == 1 else tuple(results)
