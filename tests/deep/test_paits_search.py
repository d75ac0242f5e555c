"""The search over PAITS's strategies."""

import numpy as np
import pytest
import sklearn
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import ParameterGrid

from skts.deep import Unlabeled, paits_search, paits_strategies
from skts.irregular import TripletNoise
from tests.deep.test_paits import OTHERS, X, make_paits, y


def describe_strategy(strategy):
    """Keep only the options that can change a result."""
    kept = dict(strategy)
    is_hidden = (kept["mask_elements"], kept["mask_fill"]) != ("value", "zero")
    if not kept["reconstruction_weight"] and is_hidden:
        kept["mask_elements"] = kept["mask_fill"] = "hidden"
    if not kept["mask_rate"]:
        kept["mask_sampling"] = kept["mask_elements"] = kept["mask_fill"] = None
        kept["augment_fine_tuning"] &= kept["noise"] > 0
    if not kept["forecast_weight"] + kept["reconstruction_weight"]:
        return "no pretraining"
    return frozenset(kept.items())


def test_strategies_cover_papers_space_once():
    weights = [(0, 0), (1, 0), (0, 1), (1, 1), (10, 1), (1, 10)]
    space = ParameterGrid(
        [
            {
                "forecast_weight": [forecast],
                "reconstruction_weight": [reconstruction],
                "noise": [0, 0.1],
                "mask_rate": [0, 0.3, 0.5, 0.8],
                "mask_sampling": ["random", "geometric"],
                "mask_elements": ["all", "value"],
                "mask_fill": ["sentinel", "zero"],
                "augment_fine_tuning": [False, True],
            }
            for forecast, reconstruction in weights
        ]
    )
    ours = [describe_strategy(item) for item in ParameterGrid(paits_strategies())]
    assert len(ours) == len(set(ours)) == 448
    assert set(ours) == set(map(describe_strategy, space))


@pytest.mark.parametrize("reconstruction", [0, 1])
def test_hidden_fills_matter_to_reconstruction_alone(reconstruction):
    results = {
        make_paits(
            reconstruction_weight=reconstruction, mask_elements=elements, mask_fill=fill
        )
        .fit_transform(X, y)
        .tobytes()
        for elements, fill in [
            ("value", "sentinel"),
            ("all", "sentinel"),
            ("all", "zero"),
        ]
    }
    assert len(results) == (3 if reconstruction else 1)


def test_search_scores_rare_class_on_held_out_training_records():
    names = np.array(["survived", "died"])[y]
    pipeline = make_pipeline(TripletNoise(random_state=0), make_paits())
    search = paits_search(pipeline, 4, random_state=0, error_score="raise")
    search.fit(X, names, paitsclassifier__unlabeled=Unlabeled(OTHERS))
    assert len({str(item) for item in search.cv_results_["params"]}) == 4
    ((train, held),) = search.cv.split(X, names)
    best = pipeline.set_params(**search.best_params_)
    best.fit(
        np.array(X)[train], names[train], paitsclassifier__unlabeled=Unlabeled(OTHERS)
    )
    risk = best.predict_proba(np.array(X)[held])[:, 0]
    expected = roc_auc_score(y[held], risk) + average_precision_score(y[held], risk)
    assert search.best_score_ == pytest.approx(expected)


def test_search_averages_over_classes_with_records_weights(rng):
    labels, weights = np.arange(30) % 3, rng.uniform(0.1, 2, 30)
    search = paits_search(make_paits(), 1, random_state=0).fit(X, labels)
    truth, proba = np.eye(3)[labels], search.predict_proba(X)
    expected = sum(
        score(truth, proba, sample_weight=weights)
        for score in (roc_auc_score, average_precision_score)
    )
    assert search.scorer_(search, X, labels, weights) == pytest.approx(expected)


@pytest.mark.parametrize("routing", [False, True])
def test_search_is_seeded_and_keeps_groups_whole(pretrained_sizes, routing):
    search = paits_search(make_paits(random_state=None), 1, random_state=0)
    with sklearn.config_context(enable_metadata_routing=routing):
        if routing:
            search.estimator.set_fit_request(groups=False)
        first, again = (
            clone(search).fit(X, y, groups=np.arange(30) // 10) for _ in range(2)
        )
    assert pretrained_sizes == [20, 30] * 2
    assert_array_equal(first.predict_proba(X), again.predict_proba(X))


def test_search_refuses_what_it_cannot_rank_or_vary():
    search = paits_search(make_paits(), 1).fit(X, np.arange(30) < 2)
    assert np.isfinite(search.best_score_)
    with pytest.raises(ValueError, match="has one class"):
        paits_search(make_paits(), 1).fit(X, np.arange(30) < 1)
    with pytest.raises(ValueError, match="one PAITSClassifier, but has 0"):
        paits_search(TripletNoise())
    with pytest.raises(ValueError, match="encoder=None"):
        paits_search(make_paits(encoder=search.best_estimator_.encoder_))
