"""ShapeFormer's Offline Shapelet Discovery."""

import numbers
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from skts._core import (
    Batch,
    ChannelWeights,
    FloatArray,
    IntArray,
    Seed,
    SeriesLike,
    check_memory,
    compute_channel_factors,
    estimator,
    get_working_bytes,
    group_rows,
    iter_chunks,
    make_rng,
    map_threads,
    rules,
    shared_docs,
    to_steps,
)
from skts.shapelets._base import (
    TASK_WORK,
    BaseShapeletTransform,
    compute_channel_units,
    find_used_channels,
)
from skts.shapelets._discovery import (
    draw_balanced_sample,
    find_best_splits,
    find_pip_spans,
    select_disjoint,
)
from skts.shapelets._matching import Matcher

# The paper's constants. The floor is a fraction of each channel's variance.
_COMPLEXITY_FLOOR = 1e-3
_MIN_PIPS = 5
_WINDOWS = 10, 20, 50, 100, 200
_N_BEST_PER_WINDOW = 100

# A sample of candidates is drawn from a pool about this many times as large, at most.
_POOL_RATIO = 30
# Candidates are scored on at most this many series. A shortlist, this many times as
# long as what a class keeps, is then scored on all.
_N_SCORED, _SHORTLIST = 1000, 10
_TASK_DISTANCES = 2**18
# A task copies every series, which is worth it from this many comparisons a step.
_WORK_PER_STEP = 64


@dataclass(frozen=True, eq=False)
class Shapelet:
    """A stretch of one training series: ``X[series][start:end, channel]``."""

    values: FloatArray = field(repr=False)
    series: int
    channel: int
    start: int
    end: int
    label: Any
    gain: float
    threshold: float


@estimator
class PIPShapeletTransform(BaseShapeletTransform):
    """Describe a series by its distances to the shapelets that best separate classes.

    The candidate shapelets run between the perceptually important points (PIPs) of each
    training series and channel, such as its peaks and corners. They are ranked by
    information gain, and each class keeps its best ones that do not overlap. A shapelet
    is matched near its own position, without normalisation. See :doc:`/shapelets`.

    Parameters
    ----------
    n_shapelets_per_class : int, default=10
        The number of shapelets that each class keeps, if it has as many candidates.
    window : int, float, "auto" or None, default="auto"
        How far from a shapelet's own start a match may start, in time steps or as a
        share of the longest training series. None allows any start. ``"auto"`` tries
        10, 20, 50, 100 and 200, and keeps the one whose 100 best candidates gain most.
    n_pips : int or float, default=0.2
        The number of PIPs in a series, or their share of the time steps (rounded down,
        but at least 5). Each PIP gives up to three candidates.
    max_candidates : int or None, default=20000
        The maximum number of candidates to score. If there are more, they are drawn at
        random, as equally from each class as possible. None scores all of them.
    $channel_weights
    $random_state
    $n_jobs
    $verbose

    Attributes
    ----------
    shapelets_ : list of Shapelet
        One for each output column, by decreasing gain. Each has its `values`, the
        `series`, `channel`, `start` and `end` (excluded) that they came from, its
        class `label`, its information `gain` in bits, and the distance `threshold`
        that gives that gain.
    window_ : int or None
        The value of `window` that was used, in time steps.
    matcher_ : Matcher
        The search behind `transform` and `locate`, for networks that train shapelets.
    n_candidates_ : int
        The number of candidates that were scored.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.

    See Also
    --------
    DilatedShapeletTransform : Many random shapelets, for accuracy.
    skts.deep.ShapeFormerClassifier : A network that starts from these shapelets.
    skts.plotting.plot_shapelets : Draws the best shapelets.

    Notes
    -----
    With more than 1,000 series, a sample of them first shortlists the candidates,
    unless `max_candidates` is None. Of two equal gains, the one with the wider margin
    at its threshold wins. A series that ends before the allowed starts is matched at
    its end. PIPs and complexities are measured in standard deviations of the channel.

    References
    ----------
    Le et al., "ShapeFormer: shapelet transformer for multivariate time series
    classification", KDD 2024.

    Batista, Keogh, Tataw and de Souza, "CID: an efficient complexity-invariant distance
    for time series", Data Mining and Knowledge Discovery, 2014.

    Examples
    --------
    >>> from skts.shapelets import PIPShapeletTransform
    >>> X = [[0, 0, 1, 4, 1, 0, 0, 0], [0, 0, 0, 1, 4, 1, 0, 0], [0] * 8, [1] * 8]
    >>> y = ["peak", "peak", "flat", "flat"]
    >>> transform = PIPShapeletTransform(n_shapelets_per_class=1).fit(X, y)
    >>> [(shapelet.label, shapelet.gain) for shapelet in transform.shapelets_]
    [('flat', 1.0), ('peak', 1.0)]
    >>> transform.transform(X).shape
    (4, 2)
    """

    n_shapelets_per_class: rules.PositiveInt = 10
    _: KW_ONLY
    window: Annotated[
        float | str | None, rules.COMMON["radius"] | rules.one_of("auto")
    ] = "auto"
    n_pips: Annotated[float, rules.integer(3) | rules.SHARE] = 0.2
    max_candidates: rules.PositiveInt | None = 20_000
    channel_weights: ChannelWeights = "scale"
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    @shared_docs
    def fit(self, X: SeriesLike, y: ArrayLike) -> Self:
        """Search the training series for the best shapelets of each class.

        Parameters
        ----------
        $X
        $y

        Returns
        -------
        $self
        """
        batch = self._read_training(X)[0].astype(float)
        classes, codes = self._read_labels(y, len(batch))
        if len(classes) < 2:
            raise ValueError(
                "Shapelets are chosen to tell classes apart, but y has only one class. "
                "Pass series of at least two classes."
            )
        names = self._channel_names
        self._factors = compute_channel_factors(self.channel_weights, batch, names)
        rng = make_rng(self.random_state)
        candidates, sources = self._propose_candidates(batch, codes, rng)
        n_candidates, n_kept = len(candidates), self.n_shapelets_per_class
        is_exhaustive = self.max_candidates is None
        n_scored = len(batch) if is_exhaustive else max(_N_SCORED, 5 * len(classes))
        rows = draw_balanced_sample(codes, n_scored, rng)
        sample, trials = batch.take(rows), []
        for window in self._list_windows(batch.max_length):
            candidates = replace(candidates, window=window)
            splits = self._score_candidates(
                candidates, codes[sources], sample, codes[rows]
            )
            trials.append((candidates, splits))
        candidates, splits = max(
            trials, key=lambda trial: np.sort(trial[1][0])[-_N_BEST_PER_WINDOW:].sum()
        )
        if len(sample) < len(batch):
            best = _select_shapelets(
                candidates, codes[sources], splits, _SHORTLIST * n_kept
            )
            candidates, sources = candidates.take(best), sources[best]
            splits = self._score_candidates(candidates, codes[sources], batch, codes)
        chosen = _select_shapelets(candidates, codes[sources], splits, n_kept)
        gains, thresholds = splits[0], self._apply_factors(splits[2], candidates)

        labels = classes.tolist()
        self.shapelets_ = [
            Shapelet(
                values=candidates[index].copy(),
                series=int(sources[index]),
                channel=int(candidates.channels[index]),
                start=int(candidates.starts[index]),
                end=int(candidates.starts[index] + candidates.lengths[index]),
                label=labels[codes[sources[index]]],
                gain=float(gains[index]),
                threshold=float(thresholds[index]),
            )
            for index in chosen
        ]
        values = np.concatenate([shapelet.values for shapelet in self.shapelets_])
        self.matcher_ = candidates.take(chosen).with_values(values)
        self.window_ = None if self.window is None else candidates.window
        self.n_candidates_, self.classes_ = n_candidates, classes
        return self

    @shared_docs
    def transform(self, X: SeriesLike) -> FloatArray:
        """Return the distance from each series to each shapelet.

        Parameters
        ----------
        $X

        Returns
        -------
        distances : ndarray of shape (n_series, n_shapelets)
            The distance of each best match, times the weight of its channel.
        """
        batch, _ = self._read_new(X)
        distances = self._apply_factors(self._match_batch(batch)[0], self.matcher_)
        return np.ascontiguousarray(distances, dtype=batch.values.dtype)

    @shared_docs
    def locate(self, X: SeriesLike) -> IntArray:
        """Find where each shapelet matches each series best.

        Parameters
        ----------
        $X

        Returns
        -------
        $match_starts
        """
        return np.ascontiguousarray(self._match_batch(self._read_new(X)[0])[1])

    @shared_docs
    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Name the columns of `transform`.

        Parameters
        ----------
        $input_features

        Returns
        -------
        names : ndarray of str, of shape (n_shapelets,)
            Names such as ``"shapelet0_pressure_steps12to30"``.
        """
        self._check_input_features(input_features)
        channels = self._channel_names or [
            f"channel{index}" for index in range(self.n_channels_in_)
        ]
        names = [
            f"shapelet{rank}_{channels[shapelet.channel]}_steps{shapelet.start}to{shapelet.end}"
            for rank, shapelet in enumerate(self.shapelets_)
        ]
        return np.array(names, dtype=object)

    def _apply_factors(self, distances: FloatArray, shapelets: Matcher) -> FloatArray:
        if self._factors is None:
            return distances
        return distances * self._factors[shapelets.channels]

    def _match_batch(self, batch: Batch) -> tuple[FloatArray, IntArray]:
        check_memory(
            24 * len(batch) * len(self.shapelets_),
            "The shapelets' matches",
            "Lower n_shapelets_per_class, or pass fewer series at a time.",
        )
        return self.matcher_.match(batch, self.n_jobs, self.verbose)

    def _list_windows(self, length: int) -> list[int]:
        """Return the windows to try, up to the first that spans the series."""
        if isinstance(self.window, str):
            n_narrower = sum(window < length for window in _WINDOWS)
            return list(_WINDOWS[: n_narrower + 1])
        if self.window is None:
            return [int(np.iinfo(np.int32).max)]
        return [int(to_steps(self.window, length))]

    def _propose_candidates(
        self, batch: Batch, codes: IntArray, rng: np.random.Generator
    ) -> tuple[Matcher, IntArray]:
        """Return the candidates, channel by channel, and the series of each."""
        n_pips = np.full(len(batch), self.n_pips)
        if not isinstance(self.n_pips, numbers.Integral):
            scaled_lengths = n_pips * batch.lengths * (1 + 1e-12)
            n_pips = np.maximum(scaled_lengths.astype(int), _MIN_PIPS)
        n_pips = np.minimum(n_pips, batch.lengths)
        budget = self.max_candidates or 3 * batch.values.size
        n_curves = int(_POOL_RATIO * budget / (3 * n_pips.mean()))
        used = np.flatnonzero(find_used_channels(batch, self._factors))
        curves = draw_balanced_sample(
            np.tile(codes, len(used)),
            max(n_curves, self.n_shapelets_per_class * (codes.max() + 1)),
            rng,
        )
        channels, rows = used[curves // len(batch)], curves % len(batch)
        units = compute_channel_units(batch)
        spans = [
            find_pip_spans(batch[row][:, channel] / units[channel], n_pips[row])
            for channel, row in zip(channels, rows, strict=True)
        ]
        curve_indices = np.repeat(np.arange(len(spans)), list(map(len, spans)))
        kept = draw_balanced_sample(codes[rows[curve_indices]], budget, rng)
        channels, rows = channels[curve_indices[kept]], rows[curve_indices[kept]]
        starts, ends = np.concatenate(spans)[kept].T
        candidates = Matcher(
            values=batch.values.T.ravel(),
            firsts=channels * len(batch.values) + batch.offsets[rows] + starts,
            lengths=ends - starts,
            channels=channels,
            starts=starts,
            window=0,
            floors=np.maximum(_COMPLEXITY_FLOOR * units**2, np.finfo(float).tiny),
        )
        return candidates, rows

    def _score_candidates(
        self,
        candidates: Matcher,
        candidate_codes: IntArray,
        batch: Batch,
        codes: IntArray,
    ) -> FloatArray:
        """Return the candidates' gains, margins and thresholds, as three rows."""

        def score_candidates(part: slice) -> FloatArray:
            distances, _ = candidates.take(part).match(batch)
            return find_best_splits(distances.T, candidate_codes[part], codes)

        work = candidates.estimate_work(batch)
        n_distances = max(
            min(TASK_WORK / work, _TASK_DISTANCES),
            _WORK_PER_STEP * len(batch.values) / work,
        )
        n_distances = min(n_distances, get_working_bytes() / 40)
        tasks = list(iter_chunks(len(candidates), int(n_distances / len(batch))))
        label = f"Scoring candidates, window {min(candidates.window, batch.max_length)}"
        return np.vstack(
            map_threads(score_candidates, tasks, self.n_jobs, self.verbose, label)
        ).T


def _select_shapelets(
    candidates: Matcher, codes: IntArray, splits: FloatArray, n_per_class: int
) -> IntArray:
    """Return the candidates that their classes keep, best first."""
    gains, margins, _ = splits
    ranking, ranks = np.lexsort([-margins, -gains]), []
    for members in group_rows(codes[ranking]):
        class_candidates = candidates.take(ranking[members])
        ends = class_candidates.starts + class_candidates.lengths
        ranks.append(
            members[
                select_disjoint(
                    class_candidates.channels,
                    class_candidates.starts,
                    ends,
                    n_per_class,
                )
            ]
        )
    return ranking[np.sort(np.concatenate(ranks))]
