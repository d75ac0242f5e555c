"""The search over PAITS's strategies."""

from collections.abc import Iterator
from itertools import product
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import BaseCrossValidator, RandomizedSearchCV

from skts._core import IntArray, Seed, make_rng, read_labels, shared_docs
from skts.deep._paits.classifier import PAITSClassifier
from skts.deep._paits.metrics import compute_ranking_scores
from skts.deep._training.validation import FitData
from skts.irregular.base import RecordsLike, read_records

_TASK_WEIGHTS = [(1, 0), (0, 1), (1, 1), (10, 1), (1, 10)]
_NO_PRETRAINING: dict[str, list[Any]] = {
    "forecast_weight": [0],
    "reconstruction_weight": [0],
    "noise": [0],
    "mask_rate": [0],
    "mask_sampling": ["random"],
    "mask_elements": ["value"],
    "mask_fill": ["sentinel"],
    "augment_fine_tuning": [False],
}


def paits_strategies(prefix: str = "") -> list[dict[str, list[Any]]]:
    """Return the 448 pretraining strategies of PAITS, as a parameter grid.

    A strategy sets the first eight parameters of :class:`PAITSClassifier`. One strategy
    has no pretraining. The others combine these choices:

    - five weightings of forecasting and reconstruction;
    - noise of 0 or 0.1;
    - no masking, or a rate of 0.3, 0.5 or 0.8 with each of the masking options;
    - fine-tuning with or without the noise and the masks.

    Combinations that would give the same model are listed only once.

    Parameters
    ----------
    prefix : str, default=""
        What comes before each name, such as ``"paitsclassifier__"`` in a pipeline.

    Returns
    -------
    grid : list of dict
        A grid for any search class of scikit-learn.

    See Also
    --------
    paits_search : A random search over this grid.
    sklearn.model_selection.ParameterGrid : Lists the strategies one by one.

    Examples
    --------
    >>> from sklearn.model_selection import ParameterGrid
    >>> from skts.deep import paits_strategies
    >>> len(ParameterGrid(paits_strategies()))
    448
    """
    fine_tuning: dict[str, list[Any]] = {"augment_fine_tuning": [False, True]}
    masks: dict[str, list[Any]] = fine_tuning | {
        "noise": [0, 0.1],
        "mask_rate": [0.3, 0.5, 0.8],
        "mask_sampling": ["random", "geometric"],
        "mask_fill": ["sentinel", "zero"],
    }
    augmentations: list[dict[str, list[Any]]] = [
        {},
        fine_tuning | {"noise": [0.1]},
        masks,
        masks | {"mask_elements": ["all"]},
    ]
    grids = [_NO_PRETRAINING]
    for (forecast, reconstruction), options in product(_TASK_WEIGHTS, augmentations):
        # Without reconstruction, what stands in a hidden triplet is never read.
        if reconstruction or "mask_elements" not in options:
            tasks = {
                "forecast_weight": [forecast],
                "reconstruction_weight": [reconstruction],
            }
            grids.append(_NO_PRETRAINING | tasks | options)
    return [{prefix + name: list(grid[name]) for name in grid} for grid in grids]


@shared_docs
def paits_search(
    estimator: BaseEstimator,
    n_iter: int = 100,
    *,
    random_state: Seed = None,
    **options: Any,
) -> RandomizedSearchCV:
    """Make a random search for the best pretraining strategy of PAITS.

    The search draws from :func:`paits_strategies` without replacement. It holds out a
    fifth of each class, and keeps the strategy with the largest sum of the area under
    the ROC curve and the average precision. With two classes, both are measured for
    the minority class. With more, they are averaged over the classes.

    Parameters
    ----------
    estimator : PAITSClassifier, or a pipeline that holds one
        Its other parameters, such as the numbers of updates, apply to every strategy.
    n_iter : int, default=100
        The number of strategies to try. Each needs its own pretraining and fine-tuning.
    $random_state
    **options : dict
        Arguments of `RandomizedSearchCV`, such as ``cv``,
        ``scoring`` and ``n_jobs``.

    Returns
    -------
    search : RandomizedSearchCV
        The unfitted search. Its ``fit`` passes ``unlabeled`` on to the classifier, and
        keeps each of its ``groups`` on one side of the split.

    See Also
    --------
    PAITSClassifier : The classifier whose strategy is chosen.
    paits_strategies : The same strategies, for another search class.

    References
    ----------
    Beebe-Wang et al., "PAITS: Pretraining and augmentation for irregularly-sampled
    time series", arXiv:2308.13703, 2023.

    Examples
    --------
    >>> from skts.datasets import make_icu_stays
    >>> from skts.deep import PAITSClassifier, paits_search
    >>> X, y = make_icu_stays(10, random_state=0)
    >>> model = PAITSClassifier(pretraining_updates=2, max_updates=2)
    >>> search = paits_search(model, n_iter=2, random_state=0).fit(X, y)
    >>> len(search.cv_results_["params"]), len(search.best_params_)
    (2, 8)
    """
    components = {f"{name}__": value for name, value in estimator.get_params().items()}
    components[""] = estimator
    prefixes = [
        name for name, value in components.items() if isinstance(value, PAITSClassifier)
    ]
    if len(prefixes) != 1:
        raise ValueError(
            f"estimator must be or hold one PAITSClassifier, but has {len(prefixes)}."
        )
    if components[prefixes[0]].encoder is not None:
        raise ValueError(
            "A classifier with an encoder does not pretrain, so its strategies cannot "
            "be compared. Set encoder=None, and pass unlabeled to fit."
        )
    if components[prefixes[0]].random_state is None:
        seed = {f"{prefixes[0]}random_state": random_state}
        estimator = clone(estimator).set_params(**seed)
    split = _ValidationSplit(random_state)
    return RandomizedSearchCV(
        estimator,
        paits_strategies(prefixes[0]),
        n_iter=n_iter,
        random_state=random_state,
        **{"cv": split, "scoring": score_ranking} | options,
    )


def score_ranking(
    model: Any, X: RecordsLike, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """Score a fitted classifier."""
    is_member = np.reshape(y, (-1, 1)) == model.classes_
    return sum(
        compute_ranking_scores(
            is_member, model.predict_proba(X), sample_weight
        ).values()
    )


class _ValidationSplit(BaseCrossValidator):
    """Holds out about a fifth of each class, in whole groups if there are any."""

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, random_state: Seed) -> None:
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return 1

    def split(
        self, X: RecordsLike, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[IntArray, IntArray]]:
        classes, labels = read_labels(y, len(X), "paits_search")
        data = FitData.read(read_records(X), labels, X, y, groups=groups)
        train, test = data.build_plan(classes).hold_out(
            0.2, make_rng(self.random_state)
        )
        if np.ptp(labels[test]) == 0:
            raise ValueError(
                "The validation split has one class, so no strategy can be ranked. Two "
                "classes need two or more records each, in different groups."
            )
        yield train, test
