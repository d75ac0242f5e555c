"""Selection of the series whose labels are worth most."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn import config_context
from sklearn.utils.extmath import randomized_svd

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    Seed,
    SeriesLike,
    iter_chunks,
    make_rng,
    public_function,
    read_batch,
    read_labels,
    rules,
    track_progress,
    warn,
)
from skts._validation import read_metadata
from skts.features import IntervalFeatures, RocketTransform, SpectralFeatures

# The transforms and the principal components are fitted to at most this many series.
_MAX_FITTED_SERIES = 2000
_COMPONENT_COUNT = 128
_MAX_Z_SCORE = 6
# The noise variance of the linear model, where the embedding has a variance of 1.
_NOISE_VARIANCE = 0.3
# The softmax temperature, in the unit of a ridge regression on one-hot targets.
_TEMPERATURE = 0.25


@public_function
def select_samples_to_label(
    X: SeriesLike,
    n_samples: rules.PositiveInt,
    *,
    labeled_indices: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> IntArray:
    """Choose which series to label next.

    Without labels, it chooses series that cover the kinds of series in `X`, rare kinds
    included. With labels, it prefers series whose class is uncertain or rare. Call it
    for about half of your budget, label those series, and call it again for a few
    smaller batches. See :doc:`/tutorial_few`.

    It never chooses a window that overlaps a chosen or labelled window of the same
    recording, nor an exact copy of a chosen or labelled series.

    Parameters
    ----------
    $X
    n_samples : int
        The number of series to choose.
    labeled_indices : array-like of int, default=None
        The rows of `X` that have a label already.
    labels : array-like of shape (n_labeled,), default=None
        The class labels of `labeled_indices`, in the same order. With None, as for a
        regression target, the choice only complements those rows.
    $random_state
    $n_jobs
    $verbose

    Returns
    -------
    indices : ndarray of int, of shape (n_samples,)
        Rows of `X`, with the most useful first. If too few series remain, there are
        fewer rows, with a warning.

    See Also
    --------
    skts.plotting.plot_samples : Draws the chosen series.
    skts.classification.AutoClassifier : Also learns from the unlabelled series.

    Notes
    -----
    Each series is described by principal components of its convolution, interval and
    spectral features. Static features are not used. Each choice is the series whose
    label most reduces the predictive variance of a Bayesian linear model, summed over
    `X`. Given `labels`, that sum is weighted towards series with a small margin under a
    ridge classifier, and towards the classes that it predicts least often. Time and
    memory grow linearly with the number of series.

    References
    ----------
    Yu, Bi and Tresp, "Active learning via transductive experimental design", ICML 2006.

    Examples
    --------
    >>> from skts.datasets import make_cylinder_bell_funnel
    >>> from skts.model_selection import select_samples_to_label
    >>> X, y = make_cylinder_bell_funnel([100, 5, 5], noise=0.3, random_state=0)
    >>> first = select_samples_to_label(X, 8, random_state=0)
    >>> sorted(set(y[first].tolist()))
    [0, 1, 2]
    >>> more = select_samples_to_label(X, 4, labeled_indices=first, labels=y[first])
    >>> len(set(first) | set(more))
    12
    """
    batch, _ = read_batch(X)
    labeled = _read_labeled_indices(labeled_indices, labels, len(batch))
    if n_samples > (unlabeled_count := len(batch) - len(labeled)):
        raise ValueError(
            f"n_samples={n_samples}, but X has {unlabeled_count} unlabelled series."
        )
    codes = np.zeros(len(labeled), dtype=int)
    if labels is not None and len(labeled):
        codes = read_labels(labels, len(labeled), "select_samples_to_label")[1]
    with config_context(transform_output="default"):
        embedding = _embed_series(batch, make_rng(random_state), n_jobs, verbose)
    design = _SequentialDesign(embedding, labeled, codes)
    hashes = np.array([hash(series.tobytes()) for series in batch])
    starts, ends = read_metadata(X, None, len(batch)).encode_spans()
    is_available = np.ones(len(batch), dtype=bool)

    def exclude_conflicts(row: int) -> None:
        is_available[hashes == hashes[row]] = False
        is_available[(starts < ends[row]) & (ends > starts[row])] = False

    for row in labeled:
        exclude_conflicts(row)
    selected: list[int] = []
    while len(selected) < n_samples and is_available.any():
        row = int(np.where(is_available, design.compute_gains(), -np.inf).argmax())
        selected.append(row)
        design.add_row(row)
        exclude_conflicts(row)
    if len(selected) < n_samples:
        warn(
            f"Only {len(selected)} of n_samples={n_samples} series were chosen. The "
            "others overlap or equal a chosen or labelled series."
        )
    return np.array(selected, dtype=np.int64)


class _SequentialDesign:
    """The posterior of a Bayesian linear model, with each row's variance reduction."""

    def __init__(self, points: FloatArray, labeled: IntArray, codes: IntArray) -> None:
        self.points = points
        known = points[labeled].astype(float)
        identity = np.eye(points.shape[1])
        self.covariance = np.linalg.inv(identity + known.T @ known / _NOISE_VARIANCE)
        weights = _compute_pool_weights(points, known, codes)
        self.scatter = np.zeros_like(identity)
        chunks = list(iter_chunks(len(points), _MAX_FITTED_SERIES))
        for rows in chunks:
            self.scatter += (points[rows].T * weights[rows]) @ points[rows]
        self.variances, self.reductions = np.empty((2, len(points)))
        for rows in chunks:
            projected = points[rows] @ self.covariance
            self.variances[rows] = np.vecdot(projected, points[rows])
            self.reductions[rows] = np.vecdot(projected @ self.scatter, projected)

    def compute_gains(self) -> FloatArray:
        """Return the decrease of the weighted variance if each row were labeled."""
        return self.reductions / (self.variances + _NOISE_VARIANCE)

    def add_row(self, row: int) -> None:
        """Condition the posterior on `row`, by a rank-one update."""
        update = self.covariance @ self.points[row]
        update /= np.sqrt(self.variances[row] + _NOISE_VARIANCE)
        scattered = self.scatter @ update
        overlaps, cross_terms = [update, self.covariance @ scattered] @ self.points.T
        gain = update @ scattered
        self.reductions += overlaps * (overlaps * gain - 2 * cross_terms)
        self.variances -= overlaps**2
        self.covariance -= np.outer(update, update)


def _compute_pool_weights(
    points: FloatArray, known: FloatArray, codes: IntArray
) -> FloatArray:
    """Return weights that are high at a small margin and in a rare predicted class."""
    if not codes.any():
        return np.ones(len(points))
    counts = np.bincount(codes)
    weighted = known.T * (counts.mean() / counts[codes])
    gram = weighted @ known + _NOISE_VARIANCE * np.eye(points.shape[1])
    coefficients = np.linalg.solve(gram, weighted @ np.eye(len(counts))[codes])
    logits = points @ coefficients / _TEMPERATURE
    probabilities = softmax(logits, axis=1)
    second, first = np.sort(logits, axis=1)[:, -2:].T
    weights = np.exp(second - first) * (probabilities @ (1 / probabilities.sum(axis=0)))
    return weights / weights.mean()


def _embed_series(
    batch: Batch, rng: np.random.Generator, n_jobs: int | None, verbose: bool
) -> FloatArray:
    """Return principal components with a total variance of 1, and a column of ones."""
    sample = batch.take(np.sort(rng.permutation(len(batch))[:_MAX_FITTED_SERIES]))
    seed = int(rng.integers(2**32))
    transforms = [
        RocketTransform(1680, random_state=seed, n_jobs=n_jobs),
        IntervalFeatures(max_features=840, n_jobs=n_jobs),
        SpectralFeatures(max_features=840, n_jobs=n_jobs),
    ]
    blocks = [transform.fit_transform(sample) for transform in transforms]
    features = np.hstack(blocks, dtype=np.float32)
    means, deviations = features.mean(axis=0, dtype=float), features.std(axis=0)
    factors = 1 / np.where(np.ptp(features, axis=0) > 1e-5, deviations, np.inf)
    # Each transform gets the same total variance, whatever its number of features.
    widths = [block.shape[1] for block in blocks]
    block_weights = np.repeat((len(widths) * np.array(widths)) ** -0.5, widths)

    def standardize_features(features: FloatArray) -> FloatArray:
        z_scores = ((features - means) * factors).clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
        return (z_scores * block_weights).astype(np.float32)

    standardized = standardize_features(features)
    rank = min(_COMPONENT_COUNT, *standardized.shape)
    components = randomized_svd(standardized, rank, n_iter=2, random_state=seed)[2].T
    embedding = np.ones((len(batch), rank + 1))
    chunks = list(iter_chunks(len(batch), _MAX_FITTED_SERIES))
    for rows in track_progress(chunks, verbose, "Describing series"):
        if len(sample) < len(batch):
            blocks = [transform.transform(batch.view(rows)) for transform in transforms]
            standardized = standardize_features(np.hstack(blocks))
        embedding[rows, :rank] = standardized @ components
    return embedding


def _read_labeled_indices(
    indices: ArrayLike | None, labels: ArrayLike | None, n_series: int
) -> IntArray:
    array = np.asarray([] if indices is None else indices)
    is_valid = array.ndim == 1 and (array.dtype.kind in "iu" or not array.size)
    if not is_valid or ((array < 0) | (array >= n_series)).any():
        raise ValueError(
            f"labeled_indices must be a list of integers from 0 to {n_series - 1}. "
            "Convert a boolean mask with np.flatnonzero(mask)."
        )
    if len(np.unique(array)) < len(array):
        raise ValueError("labeled_indices has a row twice. Give each row once.")
    if labels is not None and (label_count := np.size(labels)) != len(array):
        raise ValueError(
            f"labels has {label_count} entries and labeled_indices has {len(array)}. "
            "Pass one label for each index, as in labels=y[labeled_indices]."
        )
    return array.astype(np.int64)
