"""Walnut's next-item network, and the click model of its examples, as one would write them in PyTorch.

tests/parity checks that the two next-item networks are the same model.
"""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_sequence, pad_sequence

from peers.jobs import main, read_inputs, typical_seconds, write_outputs

GAP_MARKS = 10
PADDING = -100  # The target that cross_entropy ignores.
WARM_UP_STEPS = 2


class Network(nn.Module):  # type: ignore[misc]  # PyTorch is not type-checked.
    def __init__(self, biases: Tensor, factors: int, context: int, dropout: float) -> None:
        super().__init__()
        self.biases = biases
        self.embeddings = nn.Embedding(len(biases), factors)
        nn.init.normal_(self.embeddings.weight, std=0.02)
        self.input_norm = nn.LayerNorm(factors)
        self.rnn = nn.RNN(factors + context, factors, batch_first=True)
        self.fc = nn.Linear(factors, factors)
        self.output_norm = nn.LayerNorm(factors)
        self.dropout = nn.Dropout(dropout)

    def padded_loss(self, windows: list[tuple[Tensor, Tensor, Tensor]], candidates: Tensor | None) -> Tensor:
        """Each window has its items, contexts and targets."""
        items, contexts, targets = zip(*windows, strict=True)
        embedded = self._embed(pad_sequence(list(items), batch_first=True))
        states, _ = self.rnn(torch.cat([embedded, pad_sequence(list(contexts), batch_first=True)], -1))
        padded_targets = pad_sequence(list(targets), batch_first=True, padding_value=PADDING)
        return self._loss(states.flatten(0, 1), embedded.flatten(0, 1), padded_targets.flatten(), candidates)

    def packed_loss(self, windows: list[tuple[Tensor, Tensor, Tensor]], candidates: Tensor | None) -> Tensor:
        """The same with no work on padding."""
        windows = sorted(windows, key=lambda window: -len(window[0]))
        items, contexts, targets = (pack_sequence(list(part)) for part in zip(*windows, strict=True))
        embedded = self._embed(items.data)
        states, _ = self.rnn(items._replace(data=torch.cat([embedded, contexts.data], -1)))
        return self._loss(states.data, embedded, targets.data, candidates)

    def _embed(self, items: Tensor) -> Tensor:
        return self.dropout(self.input_norm(self.embeddings(items)))

    def _loss(self, states: Tensor, embedded: Tensor, targets: Tensor, candidates: Tensor | None) -> Tensor:
        queries = self.output_norm(self.dropout(self.fc(states)) + embedded)
        if candidates is None:
            return functional.cross_entropy(functional.linear(queries, self.embeddings.weight, self.biases), targets)
        rows = targets.clamp(min=0)
        own = (queries * self.embeddings(rows)).sum(1) + self.biases[rows]
        rivals = functional.linear(queries, self.embeddings(candidates), self.biases[candidates])
        rivals.masked_fill_(targets[:, None] == candidates, -torch.inf)
        return functional.cross_entropy(torch.cat([own[:, None], rivals], 1), targets.clamp(max=0))


def _windows(users: Any, items: Tensor, length: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """The events are in order of user and time. A context's values make no difference to the time, so all are zero."""
    for history in items.split(np.unique(users, return_counts=True)[1].tolist()):
        for end in range(len(history) - 1, 0, -length):
            begin = max(0, end - length)
            yield history[begin:end], torch.zeros(end - begin, GAP_MARKS), history[begin + 1 : end + 1]


def epoch(
    log: str,
    padded: bool,
    negatives: int,
    factors: int,
    dropout: float,
    batch_size: int,
    history_length: int,
    threads: int,
    budget: float,
) -> dict[str, Any]:
    """The seconds for an epoch. One that takes over `budget` is cut short, and its time scaled up by its events."""
    torch.set_num_threads(threads)
    events: Any = np.sort(np.genfromtxt(log, delimiter=",", names=True, dtype=np.int64), order=["user", "time"])
    _, items, counts = np.unique(events["item"], return_inverse=True, return_counts=True)
    windows = list(_windows(events["user"], torch.from_numpy(items), history_length))
    total = sum(len(window[0]) for window in windows)
    weights = torch.from_numpy(counts + 1).float()
    chances = (negatives * weights / weights.sum()).clamp(max=1) if negatives else torch.ones(len(counts))
    network = Network((weights / weights.sum() / chances).log(), factors, GAP_MARKS, dropout)
    optimiser = torch.optim.Adam(network.parameters(), 0.004, fused=True)

    def step(batch: list[tuple[Tensor, Tensor, Tensor]]) -> None:
        candidates = torch.bernoulli(chances).nonzero()[:, 0] if negatives else None
        optimiser.zero_grad()
        (network.padded_loss if padded else network.packed_loss)(batch, candidates).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step()

    order = np.random.default_rng(0).permutation(len(windows))
    batches = [[windows[w] for w in part] for part in np.array_split(order, -(-total // batch_size))]
    for batch in batches[:WARM_UP_STEPS]:
        step(batch)
    done, start = 0, time.perf_counter()
    for batch in batches:
        step(batch)
        done += sum(len(window[0]) for window in batch)
        if time.perf_counter() - start > budget:
            break
    return {"seconds": (time.perf_counter() - start) * total / done, "versions": {"torch": torch.__version__}}


def _click_step_seconds(folder: str, budget: float) -> float:
    """PyTorch is given row numbers, so it is spared the lookup of string ids that Walnut's time includes."""
    case = {name: torch.from_numpy(array) for name, array in read_inputs(folder).items() if name != "names"}
    table, w1, b1, w2, b2 = (nn.Parameter(case[name]) for name in ("embeddings", "w1", "b1", "w2", "b2"))
    optimisers = torch.optim.SparseAdam([table], 0.01), torch.optim.Adam([w1, b1, w2, b2], 0.01, fused=True)

    def step(viewed: Tensor, offsets: Tensor, offered: Tensor, clicked: Tensor) -> float:
        taste = functional.embedding_bag(viewed, table, offsets, mode="mean", sparse=True, include_last_offset=True)
        offer = functional.embedding(offered, table, sparse=True)
        hidden = torch.addmm(b1, torch.cat([taste, offer, taste * offer], 1), w1).relu()
        loss = functional.binary_cross_entropy_with_logits(torch.addmm(b2, hidden, w2), clicked)
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        return float(loss.item())

    batches = list(zip(*(case[name] for name in ("viewed", "offsets", "offered", "clicked")), strict=True))
    write_outputs(folder, losses=np.array([step(*batch) for batch in batches], np.float32))
    return typical_seconds(budget, lambda: [step(*batch) for batch in batches]) / len(batches)


def click(folders: list[str], budget: float, threads: int) -> dict[str, Any]:
    torch.set_num_threads(threads)
    seconds = [_click_step_seconds(folder, budget) for folder in folders]
    return {"seconds": seconds, "versions": {"torch": torch.__version__}}


if __name__ == "__main__":
    main(epoch, click)
