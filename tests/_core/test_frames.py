import datetime
from decimal import Decimal

import pandas as pd
import pytest

from skts._core import is_frame, to_pandas

pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

CONVERSIONS = {
    "polars": lambda table: table,
    "arrow": lambda table: table.to_arrow(),
    "arrow-backed pandas": lambda table: table.to_arrow().to_pandas(
        types_mapper=pd.ArrowDtype
    ),
}


@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
def test_to_pandas_keeps_values_and_nulls(convert):
    times = pd.Series(pd.date_range("2024-10-27 01:00", periods=3, freq="h", tz="CET"))
    days = [datetime.date(2024, 3, day) for day in (1, 2, 3)]
    clock = [datetime.time(hour) for hour in (1, 2, 3)]
    columns = {
        "id": [2**60, 2**60 + 1, None],
        "count": [1, 2, 3],
        "flag": [True, None, False],
        "on": [True, True, False],
        "value": [0.5, None, 2.0],
        "text": ["a", None, "c"],
        "day": days,
        "clock": clock,
        "price": [Decimal("1.5"), Decimal("2.5"), None],
        "wait": [datetime.timedelta(seconds=1), None, datetime.timedelta(0)],
    }
    table = pl.DataFrame(columns).with_columns(
        time=pl.from_pandas(times),
        state=pl.Series(["b", "a", None], dtype=pl.Categorical),
    )
    expected = pd.DataFrame(columns).assign(
        id=pd.array(columns["id"], "Int64"),
        flag=pd.array(columns["flag"], "boolean"),
        day=pd.to_datetime(days).as_unit("us"),
        price=[1.5, 2.5, None],
        time=times,
        state=pd.Categorical(["b", "a", None]),
    )
    assert is_frame(convert(table))
    pd.testing.assert_frame_equal(to_pandas(convert(table)), expected)


def test_to_pandas_reads_128_bit_integers_and_enums():
    table = pl.DataFrame(
        {
            "small": pl.Series([2**60 + 1, None], dtype=pl.Int128),
            "large": pl.Series([2**100 + 1, 2**100], dtype=pl.Int128),
            "level": pl.Series(["high", "low"], dtype=pl.Enum(["low", "high", "off"])),
        }
    )
    frame = to_pandas(table)
    assert frame["small"].tolist() == [2**60 + 1, pd.NA]
    assert frame["large"].tolist() == [2**100 + 1, 2**100]
    assert list(frame["level"].cat.categories) == ["low", "high", "off"]
