import numpy as np
import pandas as pd
import pytest
import xarray as xr
from imblearn.under_sampling import RandomUnderSampler
from imblearn.utils.estimator_checks import parametrize_with_checks
from numpy.testing import assert_array_equal

from skts._validation import read_metadata
from skts.augmentation import Jittering, Undersampling
from tests.discovery import pad, waves


@parametrize_with_checks([Undersampling(random_state=0)])
def test_imbalanced_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("counts", "strategy"),
    [
        *(((9, 5, 2), name) for name in ("auto", "majority", "not majority", "all")),
        ((5, 9, 5), "not minority"),
        ((9, 5, 2), {0: 4, 1: 0}),
        ((9, 5, 2), lambda y: {0: len(y) // 2}),
        ((30, 4), 0.3),
    ],
)
def test_counts_match_imbalanced_learn(counts, strategy):
    X, y = waves(counts)
    sampler = Undersampling(sampling_strategy=strategy)
    X_kept, y_kept = sampler.fit_resample(X, y)
    peer = RandomUnderSampler(sampling_strategy=strategy)
    assert sorted(y_kept) == sorted(peer.fit_resample(X[..., 0], y)[1])
    assert (np.diff(sampler.source_indices_) > 0).all()
    assert_array_equal(X_kept, X[sampler.source_indices_])
    assert_array_equal(y_kept, y[sampler.source_indices_])


def test_float_strategy_takes_several_classes():
    sampler = Undersampling(sampling_strategy=0.4).fit(*waves((9, 4, 2)))
    assert sampler.sampling_strategy_ == {0: 5, 1: 4, 2: 2}


def test_ragged_and_labelled_input_keep_their_containers():
    X, y = waves(ragged=True)
    sampler = Undersampling(random_state=0)
    kept, labels = sampler.fit_resample(X, pd.Series(y, name="fault"))
    rows = sampler.source_indices_
    assert labels.name == "fault"
    assert_array_equal(np.concatenate(kept), np.concatenate([X[row] for row in rows]))
    coords = {"id": ("series", np.arange(13) // 2)}
    labelled = xr.DataArray(pad(X), coords, ["series", "time", "channel"])
    kept, _ = sampler.fit_resample(labelled.transpose("time", ...), y)
    assert_array_equal(kept["id"], rows // 2)
    assert_array_equal(kept.transpose("series", ...), pad(X)[rows])


def test_sample_metadata_of_earlier_resampler_is_kept():
    first, second = Jittering(n_copies=2), Undersampling()
    X, y = second.fit_resample(*first.fit_resample(*waves()))
    rows = second.source_indices_
    for metadata in read_metadata(X, None, len(y)), read_metadata(None, y, len(y)):
        assert_array_equal(metadata.is_original, rows < 13)
        expected = np.unique(rows % 13, return_inverse=True)[1]
        assert_array_equal(metadata.encode_sources(), expected)


@pytest.mark.parametrize(
    ("strategy", "y", "message"),
    [
        ("auto", [0, 0, 0], "two classes"),
        ("auto", [0.5, 0.1, 1], "Unknown label type"),
        ("minority", [0, 0, 1], "'sampling_strategy' parameter"),
        ({0: 3}, [0, 0, 1], "at most that many"),
        ({0: 0, 1: 0}, [0, 0, 1], "keeps no series"),
    ],
)
def test_bad_input(strategy, y, message):
    with pytest.raises(ValueError, match=message):
        Undersampling(sampling_strategy=strategy).fit_resample(np.ones((3, 4)), y)
