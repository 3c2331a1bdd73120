"""One batch through the next-item network, in Walnut's graph and in the PyTorch model that the benchmark races."""

import subprocess
from pathlib import Path

import pytest
import torch
from peers.pytorch import Network
from safetensors.torch import load_file

PROGRAM = Path(__file__).parents[2] / "build/bin/sequence_batch"
ITEMS = 300


def in_pytorch_form(stored, suffix=""):
    def get(name):
        return stored[name + suffix].double()

    alike = {"input_norm.weight": "input_norm/gain", "output_norm.weight": "output_norm/gain"}
    alike |= {f"{layer}.bias": f"{layer}/bias" for layer in ("input_norm", "output_norm", "fc")}
    alike |= {"embeddings.weight": "embeddings", "rnn.weight_hh_l0": "rnn/recurrent_weights"}
    return {theirs: get(ours) for theirs, ours in alike.items()} | {
        "rnn.weight_ih_l0": torch.cat([get("rnn/input_weights"), get("rnn/context_weights")], 1),
        "rnn.bias_ih_l0": get("rnn/bias"),
        "fc.weight": get("fc/weights").T,
    }


@pytest.mark.parametrize("form", [Network.padded_loss, Network.packed_loss])
@pytest.mark.parametrize("negatives", [ITEMS, 200, 7])
def test_loss_and_gradients(tmp_path, negatives, form):
    subprocess.run([PROGRAM, tmp_path / "batch", str(negatives)], check=True)
    stored = {name.removeprefix("variables/"): tensor for name, tensor in load_file(tmp_path / "batch").items()}
    factors, context = stored["rnn/context_weights"].shape
    network = Network(stored["biases"].double(), factors, context, dropout=0).double()
    network.load_state_dict(in_pytorch_form(stored) | {"rnn.bias_hh_l0": torch.zeros(factors)})

    lengths = stored["batch/offsets"].diff().tolist()
    parts = stored["batch/items"], stored["batch/context"].double(), stored["batch/targets"]
    windows = list(zip(*(part.split(lengths) for part in parts), strict=True))
    loss = form(network, windows, None if negatives == ITEMS else stored["batch/candidates"])
    loss.backward()

    assert stored["loss"].item() == pytest.approx(loss.item(), rel=1e-6)
    for name, ours in in_pytorch_form(stored, "@GRAD").items():
        theirs = network.get_parameter(name).grad
        assert (ours - theirs).abs().max() < 1e-5 * theirs.abs().max(), name
