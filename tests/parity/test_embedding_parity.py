"""Trainable tables against PyTorch's sparse embeddings, and PyTorch's tensors as arguments."""

import numpy as np
import pytest
import torch
import walnut
from walnut import ops


@pytest.mark.parametrize(("ours", "theirs"), [("sgd", torch.optim.SGD), ("adam", torch.optim.SparseAdam)])
def test_a_table_trains_as_a_sparse_embedding_does(ours, theirs):
    torch.manual_seed(0)
    embedding = torch.nn.Embedding(30, 5, sparse=True)
    optimiser = theirs(embedding.parameters(), 0.05)
    graph = walnut.Graph()
    table, keys = graph.embedding_table("t", "int64", 5), graph.input("keys", "int64", [None])
    graph.run(targets=ops.lookup_table_insert_v2(table, torch.arange(30), embedding.weight.detach()))
    found = ops.embedding_lookup(table, keys)
    step = getattr(graph, ours)(graph.gradients(ops.sum(ops.tanh(found) * found)), 0.05)

    for batch in torch.randint(30, (20, 12)):
        graph.run(feeds={keys: batch}, targets=step)
        optimiser.zero_grad()
        (embedding(batch).tanh() * embedding(batch)).sum().backward()
        optimiser.step()
    assert np.allclose(graph.run(found, {keys: torch.arange(30)}), embedding.weight.detach(), atol=1e-4)


def test_tensors_pass_without_a_copy():
    tensor = torch.ones(4)
    assert torch.from_dlpack(ops.ref_by_trainer_id([tensor], [0])).data_ptr() == tensor.data_ptr()
    ops.sgd(tensor, torch.arange(8.0)[::2], learning_rate=0.5)
    assert tensor.tolist() == [1, 0, -1, -2]


def test_tensors_that_cannot_pass_say_why():
    with pytest.raises(walnut.Error, match="detach"):
        ops.relu(torch.ones(2, requires_grad=True))
    with pytest.raises(walnut.Error, match="dtype"):
        ops.relu(torch.ones(2, dtype=torch.bfloat16))
