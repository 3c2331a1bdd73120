"""What the search concludes from its trials."""


def test_further_epochs_are_kept_only_if_they_gain(walnut):
    verdicts = set()
    for seed in 3, 4, 5, 8:
        walnut("sample", "-o", "log.csv", "--events", 20000, "--seed", seed)
        trained = walnut.json("train", "log.csv", "-o", "model.walnut", "--factors", 64)
        scores = {trial["settings"]["epochs"]: trial["score"] for trial in trained["tuning"]["trials"]}
        if 16 in scores:
            is_kept = trained["settings"]["epochs"] > 8
            assert scores[16] > scores[8] or not is_kept
            verdicts.add(is_kept)
    assert verdicts == {True, False}
