"""The base class of every resampler."""

import sys
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skts._core import (
    Batch,
    Container,
    IntArray,
    Layout,
    MutableSamples,
    Seed,
    SeriesLike,
    check_memory,
    estimator,
    is_instance,
    make_rng,
    read_groups,
    read_labels,
    shared_docs,
    take_rows,
    warn,
)
from skts._validation import (
    SampleMetadata,
    attach_metadata,
    read_metadata,
    restore_with_metadata,
)
from skts.augmentation.base._context import Context
from skts.augmentation.base._limits import find_discrete_channels
from skts.augmentation.base._lookup import Originals
from skts.augmentation.base._sampler import BaseSampler, ResamplerTags
from skts.augmentation.base._sampling import (
    CopyCount,
    Strategy,
    count_new_series,
    draw_even_sources,
)
from skts.augmentation.base._steps import carry_steps, keep_levels, make_step_indices
from skts.augmentation.base._subsets import augment_by_group
from skts.augmentation.base._targets import (
    Target,
    blend_regression,
    move_step_labels,
    read_target,
)


@estimator
class BaseResampler[Data: MutableSamples = Batch](BaseSampler, ABC):
    """The base class of the resamplers, which add new series to the original ones.

    A subclass stores its parameters in ``__init__``, among them `n_copies`,
    `sampling_strategy` and `random_state`, and implements ``_augment(batch, context)``.
    `batch` holds copies of the source series, which the method changes in place.

    Attributes
    ----------
    $resampler_attributes

    See Also
    --------
    skts.augmentation.Chain : Combines existing resamplers.
    skts.augmentation.Constrained : Limits the channels and values of a resampler.

    Notes
    -----
    Two class attributes describe the method. `mixes_series` tells whether a new series
    may use other series than its source. It is True by default, and is also the tag
    ``sampler_tags.mixes_series``. `tracks_steps` tells whether each time step of a new
    series comes from a known step of its source. It is False by default. Only if it is
    True does the resampler take a label for each step.

    `context` holds the random generator ``rng``, the ``training`` series with their
    ``labels`` and ``groups``, and the ``sources`` of the new series. With groups, a
    resampler that mixes series is called once for each group, and sees only that group.

    A method that moves time steps tracks them by moving each batch of
    ``context.moving(batch)`` in the same way. For speed, ``batch.update(function)``
    calls ``function(rows, block)`` with 3-D blocks of series of equal length, and
    stores the blocks that it returns.
    """

    _: KW_ONLY
    n_copies: CopyCount = None
    sampling_strategy: Strategy = None
    random_state: Seed = None

    mixes_series = True
    tracks_steps = False

    _needs_labels = False
    _blends_regression = _declares_regression = False
    _starts_afresh = _takes_records = False
    # Otherwise the hook of a resampler that mixes series sees one group at a time.
    _keeps_groups_apart = False

    @abstractmethod
    def _augment(self, batch: Data, context: Context[Data]) -> None:
        """Turn `batch`, which starts as copies of the sources, into the new series."""

    def _fit_state(self, context: Context[Data]) -> None:
        """Keep what `_augment` needs from the training set. It is called once a fit."""

    def _draw_sources(self, context: Context[Data], n_new: IntArray) -> IntArray:
        """Return the source of each new series, given each class's total."""
        return draw_even_sources(context.labels, n_new, context.rng)

    @shared_docs
    def fit(
        self, X: SeriesLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Fit the resampler without making new series, so that `augment` can be used.

        Parameters
        ----------
        $X
        $resampler_targets

        Returns
        -------
        $self
        """
        self._fit(X, y, groups)
        return self

    @shared_docs
    def fit_resample(
        self, X: SeriesLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> tuple[SeriesLike, Any]:
        """Return the original series, in their order, followed by the new series.

        Parameters
        ----------
        $X
        $resampler_targets

        Returns
        -------
        X_resampled : array-like of shape (n_series + n_new, n_timestamps, n_channels)
            The series, in the type and layout of `X`. A new series has the length of
            its source series.
        y_resampled : array-like of shape (n_series + n_new,), or None
            Their labels, in the type of `y`. A new series has the label of its source.
            Labels for each time step move with their steps. Both results carry the
            sample metadata that tells a later validation the source of each series.
        """
        context, layout, target = self._fit(X, y, groups)
        rows, n_originals = self.source_indices_, len(context.training)
        codes = None if groups is None else context.groups
        is_mixed = self._originals is not None and len(rows) > n_originals
        metadata = cast(SampleMetadata, context.metadata)
        metadata = metadata.resample(rows, n_originals, is_mixed, codes)
        resampled = context.training.take(rows)
        if len(context.sources):
            new = resampled.view(slice(n_originals, None))
            y = self._make_series(new, context, target, y, rows)
        else:
            y = take_rows(y, rows)
            if self.n_copies != 0:
                warn(
                    f"{type(self).__name__} added no series, because the classes "
                    f"already meet sampling_strategy={self.sampling_strategy!r}. Set "
                    "n_copies to add series to every class."
                )
        X = restore_with_metadata(X, layout, resampled, rows, metadata)
        return X, attach_metadata(y, metadata)

    @shared_docs
    def augment(self, X: SeriesLike, y: ArrayLike | None = None) -> Any:
        """Return one new version of each series, and a different one on each call.

        Use it in your own training loop, after `fit`. A method that mixes series takes
        the partners from the series of `fit`. In a worker of PyTorch's ``DataLoader``,
        the random numbers also depend on the worker's seed. With ``n_copies=0``, the
        series are returned unchanged.

        Parameters
        ----------
        $X
        y : array-like of shape (n_series,), default=None
            The class labels, if the method needs them. It may also be a label for each
            time step, of shape ``(n_series, n_timestamps)``.

        Returns
        -------
        X_new : array-like of shape (n_series, n_timestamps, n_channels)
            The new series, in the type and layout of `X`.
        y_new : array-like of the shape of `y`
            It is returned only if `y` changes with the series. That happens with a
            label for each time step, and with a regression target in
            :class:`~skts.augmentation.Mixup`.
        """
        if not hasattr(self, "_originals"):
            check_is_fitted(self, "_originals")
        given, layout = self._read_samples(X, is_training=False)
        originals = self._originals
        blends = originals is not None and originals.context.regression is not None
        target = read_target(y, given, layout, self, self._needs_labels, blends)
        if blends:  # a small regression target may hold whole numbers only
            target = target.as_regression()
        rows = np.arange(len(given))
        new = given.take(rows)
        if self.n_copies != 0:
            context = self._build_context(given, target)
            y = self._make_series(new, context, target, y, rows)
        changes_y = target.is_per_step or blends
        return (layout.restore(new), y) if changes_y else layout.restore(new)

    def _read_samples(self, X: SeriesLike, is_training: bool) -> tuple[Data, Container]:
        """Check and convert the input. A resampler of other data replaces this."""
        if is_training:
            return cast("tuple[Data, Container]", self._read_training(X))
        return cast("tuple[Data, Container]", self._read_new(X, any_length=True))

    def _fit(
        self, X: SeriesLike, y: ArrayLike | None, groups: ArrayLike | None
    ) -> tuple[Context[Data], Container, Target]:
        training, layout = self._read_samples(X, is_training=True)
        n_series, needs_labels = len(training), self._uses_labels()
        blends = (
            needs_labels and self.sampling_strategy is None and self._blends_regression
        )
        target = read_target(y, training, layout, self, needs_labels, blends)
        if blends and self._declares_regression:
            target = target.as_regression()
        elif needs_labels and 2 * len(target.classes) > n_series:
            read_labels(target.labels, n_series, "")  # for scikit-learn's warning
        classes, labels = target.classes, target.labels
        n_new = count_new_series(classes, labels, self.n_copies, self.sampling_strategy)
        total_new = sum(new_counts := n_new.tolist())
        check_memory(
            layout.bytes_per_series * (n_series + total_new),
            "The resampled series",
            "Lower n_copies or the counts of sampling_strategy.",
        )
        self._rng, self._worker_seed = make_rng(self.random_state), _get_worker_seed()
        self._levels = {}
        if isinstance(training, Batch):
            self._levels = find_discrete_channels(training, _read_declared(X))
        originals, metadata = np.arange(n_series), read_metadata(X, y, n_series)
        context: Context[Any] = Context(
            training,
            classes,
            labels,
            read_groups(metadata.follow_sources(groups), n_series),
            originals[:0],
            self._rng,
            layout=layout if isinstance(layout, Layout) else None,
            levels=self._levels,
            regression=target.regression if blends else None,
            metadata=metadata,
        )
        if total_new:
            context.sources = self._draw_sources(context, n_new)
        self._fit_state(context)
        self._originals = Originals(context) if self.mixes_series else None
        self.sampling_strategy_ = dict(zip(classes.tolist(), new_counts, strict=False))
        self.source_indices_ = np.concatenate([originals, context.sources])
        return context, layout, target

    def _build_context(self, given: Data, target: Target) -> Context[Any]:
        if (seed := _get_worker_seed()) != self._worker_seed:
            # Each epoch's workers start from copies of one and the same generator.
            entropy = [seed or 0, *self._rng.integers(2**32, size=4).tolist()]
            self._rng.bit_generator.state = np.random.SFC64(entropy).state
            self._worker_seed = seed
        if self._originals is not None and isinstance(given, Batch):
            return self._originals.build_context(given, target)
        return Context(
            given,
            target.classes,
            target.labels,
            np.zeros_like(target.labels),
            np.arange(len(given)),
            self._rng,
            levels=self._levels,
            is_repeated=True,
        )

    def _make_series(
        self, new: Data, context: Context[Data], target: Target, y: Any, rows: IntArray
    ) -> Any:
        """Turn copies into new series, and return `y` at `rows`. They come last."""
        if target.is_per_step and isinstance(new, Batch):
            origins = make_step_indices(new)
            self._run_augment(new, context.replace(origins=origins))
            return move_step_labels(y, rows, origins)
        if context.regression is not None and target.regression is not None:
            blended = target.regression[rows[-len(new) :]]
            self._run_augment(new, context.replace(new_regression=blended))
            return blend_regression(y, rows, blended)
        self._run_augment(new, context)
        return take_rows(y, rows)

    def _run_augment(self, batch: Data, context: Context[Data]) -> None:
        """Run `_augment`, and keep the discrete channels to their levels and steps."""
        augment = self._augment
        if self.mixes_series and not self._keeps_groups_apart and context.groups.any():
            augment = partial(augment_by_group, self._augment)
        if isinstance(batch, Batch) and (context.levels or context.origins is not None):
            keep = carry_steps if self.tracks_steps else keep_levels
            keep(augment, batch, context)
        else:
            augment(batch, context)

    def _uses_labels(self) -> bool:
        is_on = self.n_copies != 0
        return self._needs_labels or (is_on and self.sampling_strategy is not None)

    def __sklearn_tags__(self) -> Tags:
        tags = cast(ResamplerTags, super().__sklearn_tags__())
        tags.target_tags.required = self._uses_labels()
        tags.sampler_tags.mixes_series = self.mixes_series
        return tags


class BaseTransformation(BaseResampler):
    """A resampler that changes each series by itself, and tracks its steps."""

    mixes_series = False
    tracks_steps = True


def _read_declared(X: SeriesLike) -> list[int]:
    """Return the channels that the coordinate ``is_discrete`` of `X` marks."""
    if not is_instance(X, "xarray", "DataArray") or "is_discrete" not in X.coords:
        return []
    return np.flatnonzero(X.coords["is_discrete"]).tolist()


def _get_worker_seed() -> int | None:
    """Return the seed of this process if it is a worker of PyTorch's DataLoader."""
    loading = sys.modules.get("torch.utils.data")
    worker = loading and loading.get_worker_info()
    return int(worker.seed) if worker else None
