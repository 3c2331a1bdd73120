"""The WALS operators of TensorFlow 1.14. Inputs are variables, so that a run neither feeds nor folds them."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from tensorflow.contrib.factorization.python.ops.factorization_ops import gen_factorization_ops

from peers.jobs import main, read_inputs, typical_seconds, write_outputs


def _seconds(operator: Any, names: list[str], folder: str, budget: float, threads: int) -> float:
    config = tf.ConfigProto(intra_op_parallelism_threads=threads)
    with tf.Graph().as_default(), tf.Session(config=config) as session:
        inputs = {name: tf.Variable(array) for name, array in read_inputs(folder).items()}
        outputs = tf.nest.flatten(operator(**inputs))
        session.run(tf.global_variables_initializer())
        write_outputs(folder, **session.run({name: outputs[i] for i, name in enumerate(names)}))
        return typical_seconds(budget, session.make_callable(outputs[0].op))


def _job(operator: Any, names: list[str], folders: list[str], budget: float, threads: int) -> dict[str, object]:
    seconds = [_seconds(operator, names, folder, budget, threads) for folder in folders]
    return {"seconds": seconds, "versions": {"tensorflow 1": tf.__version__}}


def partial_sums(**arguments: Any) -> dict[str, object]:
    return _job(gen_factorization_ops.wals_compute_partial_lhs_and_rhs, ["partial_lhs", "partial_rhs"], **arguments)


def masked(**arguments: Any) -> dict[str, object]:
    return _job(gen_factorization_ops.masked_matmul, ["prod_values"], **arguments)


if __name__ == "__main__":
    main(partial_sums, masked)
