"""The operators' inputs, and the comparison of their outputs.

A case is a folder with NAME.npy for each input. Each side adds NAME.DTYPE.walnut or NAME.DTYPE.peer, the bare elements
of each output.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from peers.jobs import main

Inputs = dict[str, Any]

RANDOM = np.random.default_rng(2018)
RNN_STEPS = 16
ITEMS = 20_000


def _normal(*shape: int, deviation: float = 1) -> Any:
    return (deviation * RANDOM.standard_normal(shape)).astype(np.float32)


def table(dtype: str, count: int) -> Inputs:
    """As many queries as keys, in another order. One in ten is absent."""
    pool: Any = RANDOM.integers(1, 2**62 if dtype == "int64" else 2**40, count + count // 9)
    if dtype == "string":
        pool = np.char.add(b"id", pool.astype("S13"))
    return {"keys": pool[:count], "values": np.arange(count), "queries": RANDOM.choice(pool, count)}


def _quantized(weights: Any) -> tuple[Any, Any]:
    """Rounds to seven bits, because ONNX Runtime's sums saturate on eight, unless the CPU has VNNI."""
    scale = np.abs(weights).max() / np.float32(63)
    return np.rint(weights / scale).astype(np.int8), scale


def rnn(units: int, batch: int, hybrid: bool, aux: bool) -> Inputs:
    """The matrices share one scale, so that a peer can join them. The auxiliary term reads the input too."""
    inputs = {"input": _normal(RNN_STEPS, batch, units), "bias": _normal(units, deviation=0.1)}
    names = ["input_weights", "recurrent_weights"] + ["aux_input_weights"] * aux
    weights = _normal(len(names), units, units, deviation=0.5 / units**0.5)
    if hybrid:
        weights, inputs["scale"] = _quantized(weights)
    return inputs | dict(zip(names, weights, strict=True))


def fc(batch: int, width: int, gradient: bool = False, int8: bool = False) -> Inputs:
    inputs = {"Input": _normal(batch, width), "W": _normal(width, width), "Bias": _normal(width)}
    if int8:
        inputs["W"], inputs["W_scale"] = _quantized(inputs["W"])
    return inputs | ({"Out@GRAD": _normal(batch, width)} if gradient else {})


def click(items: int, batch: int, length: int) -> Inputs:
    """Batches for a click model, and its first weights. Row r of `embeddings` belongs to the id names[r].

    A visitor has viewed 20 items on average. An item's chance falls with its rank, as in Zipf's law.
    """
    steps, views, hidden = 64, 20 * batch, 64
    ranks = RANDOM.permutation(items) + 1
    viewed, offered = (RANDOM.choice(items, (steps, n), p=1 / ranks / (1 / ranks).sum()) for n in (views, batch))
    cuts = np.sort(RANDOM.integers(0, views, (steps, batch - 1)))
    return {
        "names": np.char.add(b"item-", np.arange(items).astype("S9")),
        "viewed": viewed,
        "offsets": np.pad(cuts, [(0, 0), (1, 1)], constant_values=(0, views)),
        "offered": offered,
        "clicked": (offered[..., None] % 2).astype(np.float32),
        "embeddings": _normal(items, length, deviation=0.1),
        "w1": _normal(3 * length, hidden, deviation=(3 * length) ** -0.5),
        "b1": _normal(hidden, deviation=0.1),
        "w2": _normal(hidden, 1, deviation=hidden**-0.5),
        "b2": _normal(1, deviation=0.1),
    }


def _coordinates(rows: int, entries: int) -> Any:
    """In the order of their rows, as a sparse tensor has them."""
    row = np.sort(RANDOM.integers(0, rows, entries))
    return np.stack([row, RANDOM.integers(0, ITEMS, entries)], axis=1)


def partial_sums(rows: int, entries: int, factors: int) -> Inputs:
    return {
        "factors": _normal(ITEMS, factors),
        "factor_weights": np.abs(_normal(ITEMS)),
        "unobserved_weights": np.float32(0.1),
        "input_weights": np.abs(_normal(rows)),
        "input_indices": _coordinates(rows, entries),
        "input_values": _normal(entries),
        "entry_weights": _normal(0),
        "input_block_size": np.int64(rows),
        "input_is_transpose": False,
    }


def masked(rows: int, entries: int, factors: int) -> Inputs:
    operands = {"a": _normal(rows, factors), "b": _normal(ITEMS, factors)}
    return {**operands, "mask_indices": _coordinates(rows, entries), "transpose_a": False, "transpose_b": True}


MAKERS: list[Callable[..., Inputs]] = [table, rnn, fc, click, partial_sums, masked]


def write(maker: str, cases: dict[str, dict[str, object]]) -> dict[str, object]:
    make = {function.__name__: function for function in MAKERS}[maker]
    for folder, arguments in cases.items():
        Path(folder).mkdir()
        for name, array in make(**arguments).items():
            np.save(Path(folder) / f"{name}.npy", array)
    return {}


def compare(folders: list[str]) -> dict[str, float]:
    """For each case, the largest difference in any output, as a share of that output's largest element."""

    def difference(output: Path) -> float:
        ours, theirs = (np.fromfile(f"{output}.{side}", output.suffix[1:]) for side in ("walnut", "peer"))
        return float(np.abs(ours - theirs).max() / np.abs(theirs).max()) if ours.shape == theirs.shape else np.inf

    def outputs(folder: Path) -> set[Path]:
        return {file.with_suffix("") for file in folder.iterdir() if file.suffix != ".npy"}

    return {Path(folder).name: float(np.max([*map(difference, outputs(Path(folder)))])) for folder in folders}


if __name__ == "__main__":
    main(write, compare)
