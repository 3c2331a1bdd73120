"""A model that is asked for one list after another comes to scan an index of its items, which changes no list."""

import numpy as np
import walnut


def test_single_lists_stay_the_same_once_the_items_are_indexed(tmp_path):
    random = np.random.default_rng(0)
    items = np.concatenate([np.arange(4200), (4200 * random.random(8000) ** 4).astype(int)])  # Enough for an index.
    log = tmp_path / "log.csv"
    log.write_text("user,item\n" + "".join(f"u{random.integers(300)},i{item}\n" for item in items))
    model = walnut.train(log, tune=False, factors=64, epochs=2)

    def lists():
        plain = [model.recommend(f"u{user}", n=20) for user in range(5)]
        return plain + [model.recommend(f"u{user}", exclude=["i0", "i1"], include_seen=True) for user in range(5)]

    first, *later = (lists() for _ in range(3))
    assert all(len(one) >= 10 for one in first)
    assert later == [first, first]
