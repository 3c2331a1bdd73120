"""What Python adds for a blend: its keyword, its reasons and the warning on export."""

import pytest
import walnut


def test_a_blend_gives_reasons_and_says_what_it_exports():
    rows = [(user, (user + step) % 12) for user in range(60) for step in range(6)]
    log = {"user": [user for user, _ in rows], "item": [item for _, item in rows]}
    model = walnut.train(log, model="blend", ranker="linear", factors=4, tune=False)
    assert model.summary["ranker"]["chosen"] == "linear ranker"
    assert model.explain(0, 3).reasons[0] == "in the history once"
    with pytest.warns(walnut.WalnutWarning, match="WALS part"):
        model.export("vectors")
