"""Model.together, and baskets from a data frame."""

import pandas as pd
import pytest
import walnut

ORDERS = pd.DataFrame(
    {"order": [1, 1, 2, 2, 2, 3], "user": [7, 7, None, None, None, 8], "item": [10, 11, 10, 12, 13, 14]}
)


def test_a_frames_guests_count_in_baskets_and_ids_stay_integers():
    model = walnut.train(ORDERS, model="neighbours", basket_column="order")
    assert model.user_ids.tolist() == [7, 8]
    assert model.together(10).ids == [11, 12, 13, 14]
    assert model.together([10, 12], n=2, exclude=[11]).ids == [13, 14]


def test_a_model_without_baskets_says_what_to_train():
    with pytest.raises(walnut.Error, match="blend"):
        walnut.train(ORDERS.dropna(), model="popular").together([10])


def test_a_log_without_baskets_draws_a_warning():
    model = walnut.train(ORDERS.dropna()[["user", "item"]], model="neighbours")
    with pytest.warns(walnut.WalnutWarning, match="no baskets.*basket_column"):
        assert model.together(10).ids == [11, 14]
