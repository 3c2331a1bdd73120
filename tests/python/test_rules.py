"""Filters and rules, against a plain implementation of docs/rules.md."""

import collections
import operator
import random
from datetime import date, timedelta

import pandas as pd
import pytest
import walnut

KINDS = {
    "wals": {"factors": 6, "tune": False},
    "ratings": {"feedback": "explicit", "factors": 3, "tune": False},
    "blend": {"model": "blend", "factors": 6, "tune": False, "item_features": "none"},
    "blend with features": {"model": "blend", "factors": 6, "tune": False, "item_features": "brand,tags"},
    "neighbours": {"model": "neighbours"},
    "sequence": {"model": "sequence", "factors": 8, "epochs": 2},
    "popular": {"model": "popular"},
}
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
CHOICES = {"brand": [f"b{i}" for i in range(25)], "tags": list("abcdef"), "stocked": [True, False]}
FIRST_DAY = date(2024, 1, 1)


def make_catalogue(draw, count):
    """Each cell is None, or a value that Python can compare. A cell of tags is a list."""
    catalogue = {}
    for number in range(count):
        cells = {column: draw.choice(values) for column, values in CHOICES.items()}
        cells |= {"tags": draw.sample(CHOICES["tags"], draw.randint(1, 2)), "price": draw.randint(1, 60) / 4}
        cells["added"] = FIRST_DAY + timedelta(draw.randrange(40))
        catalogue[f"i{number}"] = {column: None if draw.random() < 0.1 else cell for column, cell in cells.items()}
    return catalogue


def train(catalogue, draw, users, **options):
    def spelled(cell):
        if isinstance(cell, bool):
            return draw.choice([str.lower, str.upper])(str(cell))
        if isinstance(cell, date):
            return f"{cell} {draw.randrange(24):02}:30"
        return "" if cell is None else "|".join(cell) if isinstance(cell, list) else str(cell)

    ids = list(catalogue)
    listed = ids + [ids[int(len(ids) * draw.random() ** 2)] for _ in range(12 * users)]
    events = [(f"u{draw.randrange(users)}", item, draw.randint(1, 5), draw.randrange(30)) for item in listed]
    log = pd.DataFrame(events, columns=["user", "item", "rating", "time"])
    log["time"] = pd.to_datetime(log["time"], unit="D", origin="2024-01-01")
    table = [{"item": item} | {key: spelled(cell) for key, cell in cells.items()} for item, cells in catalogue.items()]
    return walnut.train(log, items=pd.DataFrame(table), **options)


def values_of(cell):
    return [] if cell is None else cell if isinstance(cell, list) else [cell]


def draw_condition(draw, subjects):
    """Returns its text, and its test of an item's cells. `subjects` has the cells of the items that are asked about."""
    form = draw.choice(["=", "!=", *COMPARISONS, *(["same:", "other:"] if subjects else [])])
    if form in COMPARISONS:
        column, bound = draw.choice(
            [("price", draw.randint(1, 60) / 4), ("added", FIRST_DAY + timedelta(draw.randrange(40)))]
        )
        return (
            f"{column}{form}{bound}",
            lambda cells: cells[column] is not None and COMPARISONS[form](cells[column], bound),
        )
    column = draw.choice(list(CHOICES))
    if form.endswith(":"):
        text, wanted = form + column, [value for cells in subjects for value in values_of(cells[column])]
    else:
        wanted = draw.sample(CHOICES[column], draw.randint(1, len(CHOICES[column]) // 2))
        text = column + form + "|".join(map(str, wanted))
    return text, lambda cells: bool(set(wanted) & set(values_of(cells[column]))) == (form in ("=", "same:"))


def arranged(ranking, catalogue, where, boosts, max_per, pin, exclude, only):
    def keys(item):
        return [(column, value) for column in max_per for value in values_of(catalogue[item][column])]

    allowed = [item for item in ranking if all(test(catalogue[item]) for test in where)]
    allowed = [item for item in allowed if item not in exclude and (only is None or item in only)]
    pinned = [item for item in dict.fromkeys(pin) if item in allowed]
    counts = collections.Counter(key for item in pinned for key in keys(item))
    rest = []
    for item in allowed:
        if item not in pinned and all(counts[key] < max_per[key[0]] for key in keys(item)):
            counts.update(keys(item))
            rest.append(item)
    lifts = [sum(places for test, places in boosts if test(catalogue[item])) for item in rest]
    return pinned + [rest[place] for place in sorted(range(len(rest)), key=lambda p: (p - lifts[p], -lifts[p], p))]


@pytest.mark.filterwarnings("ignore::walnut.WalnutWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_every_mix_of_rules_gives_what_plain_code_gives(kind):
    draw = random.Random(kind)
    # These are more items than the first round of an arranged list takes, and few enough for a blend to rank them all.
    catalogue = make_catalogue(draw, 190)
    model = train(catalogue, draw, 150, **KINDS[kind])
    ids = list(catalogue)
    questions = ["user", "batch", "history", "stranger", "own"] + ["similar"] * (kind != "popular")
    questions += ["together"] * (KINDS[kind].get("model") in ("blend", "neighbours"))
    lengths = []
    for _ in range(300):
        user, some, question = f"u{draw.randrange(150)}", draw.sample(ids, 2), draw.choice(questions)
        ask, subjects, hidden = {
            "user": (lambda u=user, **rules: model.recommend(u, **rules), [], None),
            "batch": (lambda u=user, **rules: model.recommend_batch(["u0", u] * 4, **rules)[1], [], None),
            "history": (lambda s=some, **rules: model.recommend(history=s, **rules), [], None),
            "stranger": (lambda **rules: model.recommend("nobody", **rules), [], None),
            "own": (lambda u=user, **rules: model.recommend(u, only_seen=True, **rules), [], None),
            "similar": (lambda s=some, **rules: model.similar(s[0], **rules), some[:1], some[0]),
            "together": (lambda s=some, **rules: model.together(s, **rules), some, None),
        }[question]
        scores = {one.id: one.score for one in ask(n=1000)}
        subjects = [catalogue[item] for item in subjects]
        where = [draw_condition(draw, subjects) for _ in range(draw.choice((0, 0, 1, 2, 3)))]
        boosts = [
            (*draw_condition(draw, subjects), draw.choice((1, 3, -2, 40, -150))) for _ in range(draw.randint(0, 2))
        ]
        shared = {
            "max_per": {
                column: draw.choice((1, 2, 5, 30)) for column in draw.sample(list(CHOICES), draw.randint(0, 2))
            },
            "pin": draw.choices([*ids, *list(scores)[:20], "absent"], k=draw.choice((0, 0, 3))),
            "exclude": draw.sample(ids, draw.choice((0, 0, 20))),
            "only": draw.choice((None, None, None, draw.sample(ids, 120))),
        }
        n, offset = draw.choice((1, 10, 10, 120)), draw.choice((0, 0, 3, 10, 95))
        # The neighbours model lists only linked items as similar, but any other may be pinned.
        unlinked = [item for item in shared["pin"] if hidden and item in catalogue and item not in (hidden, *scores)]
        tests, moves = [test for _, test in where], [(test, places) for _, test, places in boosts]
        expected = arranged([*scores, *unlinked], catalogue, tests, moves, **shared)[offset : offset + n]

        rules = {"where": [text for text, _ in where], "boost": [f"{text}:{places}" for text, _, places in boosts]}
        found = ask(n=n, offset=offset, **rules, **shared)
        assert found.ids == expected, (question, n, offset, rules, shared)
        assert list(found.scores) == pytest.approx([scores.get(item, 0) for item in expected], rel=1e-4, abs=1e-5)
        lengths.append(len(found))
    assert sum(length >= 10 for length in lengths) > 40


def test_a_blends_pages_continue_each_other_past_its_candidates():
    draw = random.Random(0)
    model = train(make_catalogue(draw, 900), draw, 600, **KINDS["blend"])
    for n, rules in (30, {}), (130, {}), (30, {"max_per": {"brand": 9}, "boost": {"tags=a": 7}, "pin": ["i5"]}):
        pages = [item for offset in range(0, 900, n) for item in model.recommend("u3", n=n, offset=offset, **rules).ids]
        assert len(pages) == len(set(pages)) > 200
        assert rules or set(pages) | set(model.seen_items("u3")) == set(model.item_ids)


def catalogue_model(**columns):
    ids = [f"i{i}" for i in range(len(next(iter(columns.values()))))]
    log = pd.DataFrame({"user": ["ann"] * len(ids), "item": ids})
    return walnut.train(log, items=pd.DataFrame({"item": ids, **columns}), model="popular")


@pytest.mark.filterwarnings("ignore::walnut.WalnutWarning")
@pytest.mark.parametrize(
    ("cells", "condition", "found"),
    [
        (["4.50", "$1,299.00", "", "N/A", "-3"], "x > 4", [0, 1]),
        (["4,50", "1.299,00", "1.250"], "x<1300", [0, 1, 2]),
        (["4,50", "1.299,00", "1.250"], "x<1249.5", [0]),
        (["5", "5.0", "6", ""], "x!=5", [2, 3]),
        (["4.50", "5"], "x=4.5", [0]),
        (["4.50", "5"], "x = 5", [1]),
        (["4.50", "N/A", ""], "x!=N/A", [0, 2]),
        (["true", "true", ""], "x!=False", [0, 1, 2]),
        (["007", "7"], "x=7", [1]),
        (["1.1", "1.10"], "x=1.10", [1]),
        (["true", "TRUE", "false", ""], "x=True", [0, 1]),
        (["1", "0"], "x=true", [0]),
        (["true", "True", "maybe"], "x=True", [1]),
        (["<5", ">=65", "a!=b"], "x=<5", [0]),
        (["<5", ">=65", "a!=b"], "x=>=65|a!=b", [1, 2]),
        (["13/01/2024", "02/01/2024", "01/02/2024"], "x<2024-01-20", [0, 1]),
        (["01/13/2024", "02/01/2024", "01/02/2024"], "x<2024-01-20", [0, 2]),
        (["2024-01-31 00:00", "2024-01-31 18:00", "2024-02-01"], "x<=2024-01-31", [0, 1]),
        (["2024-01-31 00:00", "2024-01-31 18:00", "2024-02-01"], "x>2024-01-31T12:00:00Z", [1, 2]),
        (["", ""], "x<3", []),
    ],
)
def test_a_condition_reads_cells_as_people_write_them(cells, condition, found):
    assert sorted(catalogue_model(x=cells).recommend("nobody", where=condition).ids) == [f"i{i}" for i in found]


@pytest.mark.parametrize(
    ("cells", "rules", "message"),
    [
        (["4", "on request"], {"where": "x<5"}, 'the column "x" holds text, such as "on request"'),
        (["true", "false"], {"where": "x<5"}, "holds true or false"),
        (["01/02/2024", "03/04/2024"], {"where": "x<2024-05-01"}, "day-first or month-first"),
        (["4", "5"], {"where": "x<cheap"}, '"x<cheap" has the wrong type'),
        (["4", "5"], {"where": "x!=4|cheap"}, r'"x!=4\|cheap" has the wrong type'),
        (["true", "false"], {"where": "x!=no"}, "takes true or false"),
        (["true", "false"], {"boost": "x!=2:3"}, "has the wrong type"),
        (["2024-01-02", ""], {"where": "x!=01/02/2024"}, "can be read in two ways"),
        (["4,5", "5"], {"where": "x<1.250"}, "can be read in two ways"),
        (["2024-01-31", ""], {"where": "x<01/02/2024"}, "can be read in two ways"),
        (["a", "b"], {"where": "same:x"}, "only similar and together"),
        (["a", "b"], {"where": "y>1"}, 'no attribute "y"'),
        (["a", "b"], {"max_per": {"y": 1}}, 'no attribute "y"'),
        (["a", "b"], {"boost": "y=1:2"}, 'no attribute "y"'),
        (["a", "b"], {"show": "x,y"}, 'no attribute "y"'),
        (["a", "b"], {"max_per": {"x": 0}}, 'at least 1.*"x=0"'),
        (["a", "b"], {"boost": "x=a"}, "CONDITION:PLACES"),
        (["a", "b"], {"boost": {"x=a": 1001}}, "-1000 to 1000 places"),
        (["a", "b"], {"pin": range(101)}, "at most 100 pins"),
        (["a", "b"], {"offset": 10_001}, "at most 10000"),
    ],
)
def test_a_bad_rule_is_named(cells, rules, message):
    with pytest.raises(walnut.Error, match=message):
        catalogue_model(x=cells).recommend("nobody", **rules)


def test_a_misspelt_exclusion_is_reported():
    with pytest.warns(walnut.WalnutWarning, match="x=Wine"):
        found = catalogue_model(x=["wine", "beer", "tea"]).recommend("nobody", where="x!=Wine|beer")
    assert (found.ids, found.unknown) == (["i0", "i2"], ("x=Wine",))


def test_an_operator_in_a_columns_name_belongs_to_the_name():
    model = catalogue_model(
        **{"age<18": ["yes", "no"], "size <cm>": ["3", "4"], "size": ["9", "1"], "new!": ["a", "b"]}
    )
    for where in "age<18=no", {"size <cm>": 4}, "size <cm>>3", "new!=b", {"size<": 9}, {"size !=": 9}:
        assert model.recommend("nobody", where=where).ids == ["i1"], where


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["Acme, Inc.", "Globex, Inc.", "Acme", "Acme, Inc."], 3),
        (["Acme"] * 400 + ["Acme, Inc."], 2),  # The last comes only after the first group is full.
        (["4,50", "9,50", "50,00"], 3),
        (["calm, late", "late, calm", "late"], 1),
        (["['a', 'b']", "['c', 'b']"], 1),
    ],
)
@pytest.mark.filterwarnings("ignore::walnut.WalnutWarning")
def test_a_cap_divides_only_lists_at_their_commas(cells, groups):
    assert len(catalogue_model(x=cells).recommend("nobody", max_per={"x": 1})) == groups
