"""Permutation importance of channels."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.metrics import balanced_accuracy_score, check_scoring
from sklearn.utils.parallel import Parallel, delayed

from skts._core import (
    IntArray,
    Seed,
    SeriesLike,
    as_text,
    check_label_order,
    make_rng,
    public_function,
    rules,
    track_progress,
)
from skts.inspection._shuffling import find_features, get_fitted_channels

_SCORING = rules.instance_of(str, "a score's name") | rules.CALLABLE


@public_function
def channel_importance(
    estimator: Annotated[Any, rules.with_method("fit", "a fitted estimator")],
    X: SeriesLike,
    y: ArrayLike | None,
    *,
    scoring: Annotated[Any, _SCORING] | None = None,
    n_repeats: rules.PositiveInt = 5,
    sample_weight: ArrayLike | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Measure how much a fitted model's score falls when each channel is shuffled.

    This is permutation importance for whole channels. To shuffle a channel, every
    series takes that channel from another series, chosen at random. A channel of
    another length is stretched to fit, by repeating or skipping time steps. Static
    features, and the variables of irregular records, are shuffled in the same way. The
    model is not refitted. See :doc:`/features`.

    Use series that the model was not trained on. If two channels carry the same
    information, the model may do without either, and both then seem unimportant.

    Parameters
    ----------
    estimator : estimator
        Any fitted model or pipeline that takes `X`.
    $X
    y : array-like of shape (n_series,) or None
        The true labels or targets.
    scoring : str or callable, default=None
        One scikit-learn score, for which higher is better. None is
        ``"balanced_accuracy"`` for a classifier, and otherwise the model's `score`.
    n_repeats : int, default=5
        The number of times that each channel is shuffled.
    sample_weight : array-like of shape (n_series,), default=None
        The weight of each series in the score.
    $random_state
    n_jobs : int, default=None
        The number of scores computed at once, on joblib's active backend.
    $verbose

    Returns
    -------
    importances : DataFrame of shape (n_channels + n_static_features, 3)
        A row for each channel, indexed by its name or else its position, followed by
        a row for each static feature. ``importance`` is the mean fall of the score,
        ``std`` its standard deviation over the repeats, and ``static`` marks the
        static features.

    See Also
    --------
    sklearn.inspection.permutation_importance : The same for a table of features.
    compute_attributions : Explains one prediction.
    skts.plotting.plot_shapelets : Draws the patterns that a model uses.

    References
    ----------
    Breiman, "Random forests", Machine Learning, 2001.

    Examples
    --------
    >>> import numpy as np
    >>> from skts.inspection import channel_importance
    >>> from skts.neighbors import KNeighborsDTWClassifier
    >>> X, y = np.random.default_rng(0).normal(size=(40, 20, 3)), np.arange(40) % 2
    >>> X[y == 1, :, 2] += 3
    >>> model = KNeighborsDTWClassifier().fit(X[:20], y[:20])
    >>> table = channel_importance(model, X[20:], y[20:], random_state=0)
    >>> int(table["importance"].idxmax())
    2
    """
    check_label_order(X, y)
    if scoring is None and is_classifier(estimator):
        scoring = _score_balanced_accuracy
    scorer = check_scoring(estimator, scoring)
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    features, n_series = find_features(X, get_fitted_channels(estimator))
    if n_series < 2:
        raise ValueError(
            "channel_importance exchanges channels between series, but X has only one. "
            "Pass at least two series."
        )
    baseline = scorer(estimator, X, y, **weights)

    def score_permutation(permute: Any, permutation: IntArray) -> float:
        return float(scorer(estimator, permute(permutation), y, **weights))

    rng = make_rng(random_state)
    # Common permutations for all channels reduce the variance of their differences.
    permutations = [_draw_derangement(n_series, rng) for _ in range(n_repeats)]
    tasks = [
        delayed(score_permutation)(feature.permute, permutation)
        for feature in features
        for permutation in permutations
    ]
    scores = Parallel(n_jobs, return_as="generator")(tasks)
    scores = list(track_progress(scores, verbose, "Shuffling channels", len(tasks)))
    score_decreases = baseline - np.reshape(scores, (len(features), n_repeats))
    return pd.DataFrame(
        {
            "importance": score_decreases.mean(axis=1),
            "std": score_decreases.std(axis=1),
            "static": [feature.is_static for feature in features],
        },
        index=pd.Index([feature.name for feature in features], name="channel"),
    )


def _score_balanced_accuracy(
    model: Any, X: SeriesLike, y: ArrayLike, **weights: Any
) -> float:
    return balanced_accuracy_score(as_text(y), as_text(model.predict(X)), **weights)


def _draw_derangement(n_series: int, rng: np.random.Generator) -> IntArray:
    """Return a permutation without fixed points."""
    cycle = rng.permutation(n_series)
    return np.roll(cycle, 1)[cycle.argsort()]
