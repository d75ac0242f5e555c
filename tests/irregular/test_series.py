import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy import nan

from skts.irregular import IrregularSeries, from_long

COLUMNS = ["id", "time", "variable", "value"]


def list_triplets(record):
    return list(zip(record.times, record.variables, record.values, strict=True))


def test_a_record_is_sorted_and_has_no_missing_value():
    record = IrregularSeries(
        [2, nan, 1, 1], ["b", None, 7, "a"], [1, None, 3, 2], [5, "x"]
    )
    assert list_triplets(record) == [(1, 7, 3), (1, "a", 2), (2, "b", 1)]
    assert record.statics == {0: 5.0, 1: "x"}


def test_masked_values_are_missing_and_decimals_are_numbers():
    values = np.ma.masked_equal([5, -999], -999)
    record = IrregularSeries([Decimal(2), 3], ["a", "a"], values, {"age": Decimal(61)})
    assert record == IrregularSeries([2], ["a"], [5], {"age": 61})


def test_pickle_excludes_other_records():
    frame = pd.DataFrame({"id": range(2000), "time": 1, "variable": "a", "value": 2})
    record = from_long(frame)[7]
    saved = pickle.dumps(record)
    assert pickle.loads(saved) == record
    assert len(saved) < 500


def test_record_is_immutable():
    values = np.ones(1)
    record = IrregularSeries([0], ["a"], values, {"age": 1})
    values[0] = record.statics["age"] = 2
    with pytest.raises(ValueError, match="read-only"):
        record.values[0] = 2
    assert record == IrregularSeries([0], ["a"], [1], {"age": 1})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0, 1], ["a"], [1]), "one entry for each"),
        (([nan], ["a"], [1]), "no time"),
        (([0], [None], [1]), "no variable"),
        (([0], ["a"], [np.inf]), "Infinity"),
        (([0], [1.5], [1]), "string or an integer"),
        (([0], [1], ["HR"]), "values must be numbers"),
        ((np.array(["2024"], "M8[D]"), ["a"], [1]), "from_long"),
        (([], [], [], {"age": [1, 2]}), "static feature 'age'"),
        (([], [], [], 3), "statics must be"),
    ],
)
def test_bad_records(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        IrregularSeries(*arguments)


@pytest.mark.parametrize("duplicates", ["mean", "last", "keep"])
@pytest.mark.parametrize("seed", range(5))
def test_from_long_matches_naive_within_bounds(duplicates, seed):
    rng = np.random.default_rng(seed)
    choices = ["p", "q", "r"], [-1.5, 0, 2], ["a", "b"], [1, 2, 4, nan]
    frame = pd.DataFrame(
        {n: rng.choice(c, 60) for n, c in zip(COLUMNS, choices, strict=True)},
        index=rng.integers(9, size=60),
    )
    seen = {}
    for *key, value in frame.dropna().itertuples(index=False):
        seen.setdefault(tuple(key), []).append(value)
    merge = {"mean": lambda v: [np.mean(v)], "last": lambda v: v[-1:]}
    merge = merge.get(duplicates, dict.fromkeys)
    expected = [(*key, value) for key in sorted(seen) for value in merge(seen[key])]
    X = from_long(frame, duplicates=duplicates)
    assert [
        (item.id, *triplet) for item in X for triplet in list_triplets(item)
    ] == expected


def test_the_mean_of_equal_duplicates_is_exact():
    frame = pd.DataFrame([(1, 0, "a", 0.1)] * 3, columns=COLUMNS)
    assert from_long(frame)[0].values.tolist() == [0.1]


def test_to_frame_round_trips():
    X = [IrregularSeries([0, id], ["a", "b"], [3, 4], id=id) for id in (1, 2)]
    assert from_long(pd.concat([item.to_frame() for item in X])) == X


DATES = pd.Series(["2024-03-31T03:00+02:00", "2024-03-31T01:30+01:00"])
UTC = pd.to_datetime(DATES, utc=True)


@pytest.mark.parametrize(
    "times",
    [
        DATES,
        DATES.astype("category"),
        UTC.dt.tz_convert("Europe/Paris"),
        UTC.dt.tz_localize(None).astype("M8[s]"),
        UTC.astype(object),
        pd.to_timedelta(["30min", "0min"]),
        pd.array([30, 0], dtype="Int64"),
        ["30", "0"],
    ],
    ids=lambda times: str(pd.Series(times).dtype),
)
def test_kinds_of_time(times):
    frame = pd.DataFrame({"id": 1, "time": times, "variable": "a", "value": [2, 1]})
    (record,) = from_long(frame, time_unit="min")
    assert list_triplets(record) == [(0, "a", 1), (30, "a", 2)]


def test_origin():
    frame = pd.DataFrame({"id": [1, 2], "time": DATES, "variable": "a", "value": 1})
    assert [item.times[0] for item in from_long(frame)] == [0, 0]
    frame["admitted"] = UTC.dt.floor("D")
    assert [item.times[0] for item in from_long(frame, origin="admitted")] == [1, 0.5]
    frame = frame.assign(time=np.uint8([5, 1]), admitted=np.uint8(2))
    assert [item.times[0] for item in from_long(frame, origin="admitted")] == [3, -1]


def test_an_origin_may_be_in_another_zone_and_on_one_row():
    times = UTC.dt.tz_convert("Asia/Tokyo")
    frame = pd.DataFrame({"id": 1, "time": times, "variable": "a", "value": 1})
    frame["admitted"] = [None, "2024-03-30T19:00-05:00"]
    assert from_long(frame, origin="admitted")[0].times.tolist() == [0.5, 1]


@pytest.fixture
def frame():
    rows = [("q", 0, "a", 1.0), ("p", 1, "a", nan), ("q", 2, "b", 3.0)]
    return pd.DataFrame(rows, columns=COLUMNS).assign(
        age=[None, 40, 50],
        ward=pd.Categorical([3, None, 3]),
        smokes=[True, False, True],
    )


def test_statics_from_columns_or_a_table(frame):
    names = ["age", "ward", "smokes"]
    table = frame.groupby("id")[names].first()[::-1]
    for statics in names, table, table.reset_index():
        assert from_long(frame, statics=statics) == [
            IrregularSeries([], [], [], {"age": 40, "smokes": 0}, "p"),
            IrregularSeries(
                [0, 2], ["a", "b"], [1, 3], {"age": 50, "ward": "3", "smokes": 1}, "q"
            ),
        ]


def test_id_column_has_precedence_over_statics_index(frame):
    frame["id"] = [2, 1, 2]
    statics = pd.DataFrame({"id": [1, 2, 3], "age": [10, 20, 30]})
    X = from_long(frame, statics=statics)
    assert [item.statics for item in X] == [{"age": 10}, {"age": 20}]


def test_a_category_keeps_its_name_beside_a_missing_one(frame):
    frame["ward"] = pd.Series([3, None, 3]).astype("category")
    assert from_long(frame, statics=["ward"])[1].statics == {"ward": "3"}


@pytest.mark.parametrize("ids", [None, ["q", "p"]])
def test_empty_rows_are_skipped(frame, ids):
    spaced = frame.reindex([8, 0, 9, 1, 2])
    options = {"statics": ["age"], "ids": ids}
    assert from_long(spaced, **options) == from_long(frame, **options)


def test_ids_choose_the_records_and_their_order(frame):
    X = from_long(frame, ids=["z", "q"], statics=["age"])
    assert [(item.id, len(item)) for item in X] == [("z", 0), ("q", 2)]
    np.testing.assert_array_equal([item.statics["age"] for item in X], [nan, 50])
    assert from_long(frame[:0]) == []


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({}, {"id": "patient"}, "needs one column 'patient'"),
        ({"id": ["q", "p", None]}, {}, "Row 2 has a value but no 'id'"),
        ({"time": [0, 1, nan]}, {}, "Row 2 has a value but no 'time'"),
        ({"variable": [None, "a", "a"]}, {}, "Row 0 has a value but no 'variable'"),
        ({"value": ["1", "<0.1", "2"]}, {}, "'value' must be numbers.*<0.1"),
        ({"time": "01/02/2024"}, {}, "01/02/2024.*to_datetime"),
        ({"start": "2024-01-01"}, {"origin": "start"}, "one kind"),
        ({"time": ["2024-01-01", None, "today"]}, {}, "Row 2 .*'today' is not a date"),
        ({"time": ["2024-01-01", None, "2030"]}, {}, "Row 2 .*'2030' is not a date"),
        ({"time": [DATES[0], None, "2024-03-31 04:00"]}, {}, "Row 2 .*time zone"),
        ({"time": [UTC[0], None, pd.Timestamp("2024")]}, {}, "Row 2 .*time zone"),
        (
            {"time": UTC[0], "start": "2024-01-01"},
            {"origin": "start"},
            "without a time",
        ),
        ({"start": [None, 1, None]}, {"origin": "start"}, "Row 0 .* no 'start'"),
        ({"start": [0, 0, 1]}, {"origin": "start"}, "several values in record q"),
        ({"id": [1, 2, 1]}, {"statics": pd.DataFrame({"age": [5, 6]})}, "row numbers"),
        (
            {"id": 0},
            {"statics": pd.DataFrame([[5, 6]], None, ["a", "a"])},
            "columns 'a'",
        ),
        ({}, {"statics": ["time"]}, "several values in record q"),
        ({}, {"statics": "age"}, "list of columns"),
        ({}, {"statics": pd.DataFrame({"age": [1]})}, "none of the records' ids"),
        ({}, {"ids": [1, 2]}, "none of the records' ids"),
        ({}, {"ids": ["p", "p"]}, "repeats"),
    ],
)
def test_bad_tables(frame, columns, options, cause):
    with pytest.raises(ValueError, match=cause):
        from_long(frame.assign(**columns), **options)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_from_long_reads_other_table_libraries(library):
    module = pytest.importorskip(library)
    make_table = module.DataFrame if library == "polars" else module.table
    ids = [2**60, 2**60 + 1, None]
    columns = {"id": ids, "time": [*DATES, None], "variable": ["a"] * 3}
    table = make_table(columns | {"value": [1.0, 2.0, None]})
    statics = make_table({"id": ids[:2], "age": [50, 60]})
    records = from_long(table, statics=statics)
    assert [(record.id, record.statics["age"]) for record in records] == [
        (2**60, 50),
        (2**60 + 1, 60),
    ]
