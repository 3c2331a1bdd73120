"""The cosine of baskets, which is the usual way to find what is bought together."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

from peers.jobs import main


def cosine(orders: str, carts: str, given: int, length: int) -> dict[str, object]:
    """For the first `given` items of each cart, the others with the largest sum of cosines, in no order.

    It leaves out the guests' orders, with which the cosine does worse.
    """
    rows = pd.read_csv(orders, dtype={"invoice": str, "item": str})
    lines = rows[rows["quantity"] > 0].drop_duplicates(["invoice", "item"])
    (baskets, _), (items, ids) = pd.factorize(lines["invoice"]), pd.factorize(lines["item"])
    has_user = lines["user"].notna().to_numpy()
    baskets, items = baskets[has_user], items[has_user]
    weights = np.bincount(items)[items] ** -0.5
    unit_columns = scipy.sparse.csr_matrix((weights, (baskets, items)), (baskets.max() + 1, len(ids)))
    cosines = (unit_columns.T @ unit_columns).toarray()
    lists = []
    for cart in json.loads(Path(carts).read_text()):
        asked = ids.get_indexer(cart[:given])
        scores = cosines[asked].sum(axis=0)
        scores[asked] = -np.inf
        lists.append(list(ids[np.argpartition(-scores, length)[:length]]))
    return {"lists": lists}


if __name__ == "__main__":
    main(cosine)
