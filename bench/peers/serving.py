"""implicit, FastAPI and faiss, on the factors that Walnut has exported."""

import os
import socket
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from peers.als import Log, factors_of, stored_log, versions_of
from peers.jobs import main


def _implicit(log: str, folder: str, threads: int) -> tuple[Any, Log]:
    from implicit.cpu.als import AlternatingLeastSquares

    events = stored_log(log)
    model = AlternatingLeastSquares(num_threads=threads)
    model.user_factors = factors_of(Path(folder), "user", events.users)
    model.item_factors = factors_of(Path(folder), "item", events.items)
    return model, events


def versions() -> dict[str, object]:
    return {"versions": versions_of("fastapi", "uvicorn", "implicit")}


def web(log: str, folder: str, workers: int) -> None:
    """At its fastest: uvloop, no thread pool, no access log, no response model, and a process for each core."""
    import uvicorn
    from fastapi import FastAPI
    from fastapi.responses import JSONResponse

    model, events = _implicit(log, folder, threads=1)
    rows = {str(user): row for row, user in enumerate(events.users)}
    items = [str(item) for item in events.items]

    async def recommend(user: str, n: int = 10) -> Any:
        found, scores = model.recommend(rows[user], events.matrix[rows[user]], N=n)
        entries = [{"item": items[i], "score": s} for i, s in zip(found.tolist(), scores.tolist(), strict=True)]
        return JSONResponse({"items": entries, "source": "model"})

    app = FastAPI()
    app.add_api_route("/v1/recommend", recommend)
    listener = socket.create_server(("127.0.0.1", 0), reuse_port=True)
    address = listener.getsockname()
    others = [socket.create_server(address, reuse_port=True) for _ in range(workers - 1)]
    print(f"http://127.0.0.1:{address[1]}", file=sys.stderr, flush=True)
    own = next((other for other in others if os.fork() == 0), listener)
    uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False)).run([own])


def flat_index(folder: str, users: list[str], threads: int) -> dict[str, object]:
    """On one thread or on `threads`, whichever is faster: more can slow a single query down."""
    import faiss

    vectors = np.load(Path(folder) / "item_factors.npy")
    items = (Path(folder) / "item_ids.txt").read_text().splitlines()
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    medians = []
    for count in {1, threads}:
        faiss.omp_set_num_threads(count)
        lists, seconds = [], []
        for query in factors_of(Path(folder), "user", users):
            start = time.perf_counter()
            _, found = index.search(query[None], 10)
            seconds.append(time.perf_counter() - start)
            lists.append([items[row] for row in found[0]])
        medians.append(statistics.median(seconds))
    return {"seconds": min(medians), "lists": lists, "versions": versions_of("faiss-cpu")}


def all_users(log: str, folder: str, threads: int) -> dict[str, object]:
    model, events = _implicit(log, folder, threads)
    start = time.perf_counter()
    found, _ = model.recommend(np.arange(len(events.users)), events.matrix, N=10)
    seconds = time.perf_counter() - start
    lists = {str(user): [str(events.items[i]) for i in found[row]] for row, user in enumerate(events.users[:200])}
    return {"seconds": seconds, "lists": lists, "versions": versions_of("implicit")}


if __name__ == "__main__":
    main(versions, web, flat_index, all_users)
