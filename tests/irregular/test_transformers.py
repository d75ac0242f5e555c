import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from skts.irregular import IrregularSeries, SummaryFeatures, ToGrid, _records


def compute_naive_summary(record, name):
    times, values = (a[record.variables == name] for a in (record.times, record.values))
    if not len(values):
        return [0] + [nan] * 9
    slope = np.polyfit(times, values, 1)[0] if np.ptp(times) else 0
    moments = [len(values), values.mean(), values.std(), values.min(), values.max()]
    return [*moments, values[0], values[-1], slope, times[0], times[-1]]


@pytest.mark.parametrize("part_size", [1, 40, 10**6])
def test_summary_matches_naive_within_bounds(records, monkeypatch, part_size):
    monkeypatch.setattr(_records, "_CHUNK_TRIPLETS", part_size)
    expected = np.array(
        [
            [number for name in "abc" for number in compute_naive_summary(item, name)]
            + [item.statics["age"], item.id % 2 == 0, item.id % 2 == 1]
            for item in records
        ]
    )
    table = SummaryFeatures(impute=False).fit_transform(records)
    assert_allclose(table, expected, atol=1e-12)
    filled = np.where(np.isnan(expected), np.nanmean(expected, axis=0), expected)
    assert_allclose(SummaryFeatures().fit_transform(records), filled, atol=1e-12)


def test_summary_keeps_its_precision_far_from_zero():
    steps = np.arange(4.0)
    record = IrregularSeries(1e12 + steps, ["a"] * 4, 1e12 + 2 * steps)
    table = SummaryFeatures(["std", "slope"]).fit_transform([record])
    assert_allclose(table, [[5**0.5, 2]])


def test_summary_names_are_distinct():
    record = IrregularSeries([0, 1], [3, "a"], [1, 2], {"a_max": 5, 0: 6, "none": None})
    summary = SummaryFeatures(["max", "max"]).set_output(transform="pandas")
    table = summary.fit_transform([record]).iloc[0].to_dict()
    assert table == {"3_max": 1, "a_max": 2, "static_0": 6, "a_max.1": 5}


def test_empty_training_records_are_refused():
    with pytest.raises(ValueError, match="no triplet"):
        SummaryFeatures().fit([IrregularSeries([], [], [])])
    with pytest.raises(ValueError, match="no triplet within"):
        ToGrid(span=(5, 6)).fit([IrregularSeries([0], ["a"], [1])])


def compute_naive_channel(record, name, fill, mean):
    """Bins of width 2 from 0 to 8."""
    bins = {}
    for time, variable, value in record.to_frame().to_numpy()[:, 1:]:
        if variable == name and time <= 8:
            bins.setdefault(min(int(time // 2), 3), []).append(value)
    known = {step: np.mean(values) for step, values in bins.items()}
    series = [known.get(step, mean) for step in range(4)]
    if fill == "linear" and known:
        series = np.interp(range(4), list(known), list(known.values()))
    for step in range(1, 4):
        if fill == "forward" and step not in known:
            series[step] = series[step - 1]
    return series, [step in known for step in range(4)]


@pytest.mark.parametrize("fill", ["forward", "linear", "mean"])
@pytest.mark.parametrize("standardize", [False, True])
def test_grid_matches_naive_within_bounds(records, fill, standardize):
    to_grid = ToGrid(4, span=(0, 8), fill=fill, mask=True, standardize=standardize)
    grid = to_grid.fit_transform(records)
    for channel, name in enumerate("abc"):
        seen = np.concatenate(
            [
                item.values[(item.variables == name) & (item.times <= 8)]
                for item in records
            ]
        )
        expected = np.array(
            [compute_naive_channel(r, name, fill, seen.mean()) for r in records]
        )
        shift, scale = (seen.mean(), seen.std()) if standardize else (0, 1)
        assert_allclose(
            grid[..., channel], (expected[:, 0] - shift) / scale, atol=1e-12
        )
        assert_array_equal(grid[..., 3 + channel], expected[:, 1])


def test_regular_times_get_a_bin_each():
    steps = np.arange(31)
    record = IrregularSeries(steps / 10, ["a"] * 31, steps)
    grid = ToGrid(30, standardize=False).fit_transform([record])
    assert_array_equal(grid.ravel(), [*range(29), 29.5])


def test_times_beyond_a_learned_span_go_to_the_nearest_bin():
    to_grid = ToGrid(3, fill="mean", standardize=False)
    to_grid.fit([IrregularSeries([0, 3], ["a", "a"], [1, 3])])
    grid = to_grid.transform([IrregularSeries([-9, 9], ["a", "a"], [7, 8])])
    assert_array_equal(grid.ravel(), [7, 2, 8])


def test_statics_are_constant_channels(records):
    to_grid = ToGrid(2, mask=True, statics=True, standardize=False)
    grid = to_grid.fit_transform(records)
    assert to_grid.channels_[5:] == ["c_observed", "age", "unit_x", "unit_y"]
    assert_array_equal(grid[1:3, :, 6:], [[[37, 0, 1]] * 2, [[32, 1, 0]] * 2])
    ages = to_grid.set_params(standardize=True).fit_transform(records)[2:, 0, 6]
    assert_allclose([ages.mean(), ages.std()], [0, 1], atol=1e-12)


@pytest.mark.parametrize("unit", [1e-9, 1, 1000])
def test_a_constant_is_measured_against_its_own_size(unit):
    def make_stay(value):
        return IrregularSeries([0], ["a"], [value * unit], {"dose": value * unit})

    to_grid = ToGrid(1, statics=True)
    grid = to_grid.fit_transform([make_stay(0.3), make_stay(0.1 + 0.2), make_stay(0.3)])
    assert_allclose(grid, 0, atol=1e-12)
    assert_allclose(to_grid.transform([make_stay(0.45)]), 0.5)


def test_bad_grids_are_refused(records):
    with pytest.raises(MemoryError, match="n_steps"):
        ToGrid(10**13).fit(records)
    with pytest.raises(ValueError, match="start before"):
        ToGrid(span=(1, 1)).fit(records)
