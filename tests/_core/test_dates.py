import pandas as pd
import pytest

from skts._core import is_time_column, parse_times, parse_times_and_format

EXPECTED = pd.Series(pd.to_datetime(["2024-03-15 15:00", None, "2024-04-01 00:10"]))


@pytest.mark.parametrize(
    "time_format",
    [
        " %Y-%m-%dT%H:%M:%S.%f",
        "%d.%m.%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%Y/%m/%d %I:%M %p",
        "%d-%b-%Y %H:%M:%S",
        "%B %d, %Y %H:%M",
        "%Y%m%d%H%M",
    ],
)
@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_text_formats(time_format, dtype):
    texts = EXPECTED.dt.strftime(time_format).astype(dtype)
    assert parse_times(texts).astype(EXPECTED.dtype).equals(EXPECTED)
    assert is_time_column(texts) or time_format == "%Y%m%d%H%M"


def test_integers_are_dates_only_if_all_are_valid():
    digits = pd.Series([202403151500, None, 202404010010])
    assert parse_times(digits).astype(EXPECTED.dtype).equals(EXPECTED)
    for numbers in [202403151559, 202403151560], [200011, 200013], [1700000000] * 2:
        assert parse_times(pd.Series(numbers)).tolist() == numbers


def test_stored_format_resolves_ambiguous_dates():
    _, time_format = parse_times_and_format(pd.Series(["13/02/2024"]))
    ambiguous = pd.Series(["01/02/2024"])
    assert parse_times_and_format(ambiguous, None, time_format)[0][0].month == 2
    with pytest.raises(ValueError, match=r"ambiguous.*dayfirst"):
        parse_times(ambiguous)


def test_differences_of_centuries_do_not_overflow():
    times = parse_times(pd.Series(pd.to_datetime(["1700", "2200"]).as_unit("ns")))
    assert (times[1] - times[0]).days == 182_621
