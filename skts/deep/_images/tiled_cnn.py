"""Wang and Oates's tiled convolutional network."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.svm import LinearSVC

from skts._core import (
    FloatArray,
    Seed,
    SeriesClassifierMixin,
    SeriesLike,
    check_memory,
    estimator,
    make_rng,
    rules,
    shared_docs,
    track_progress,
    track_tasks,
)
from skts._validation import (
    FoldPlan,
    Folds,
    ValidationRows,
    compute_probabilities,
    fit_temperature,
)
from skts.augmentation.base import BaseResampler
from skts.deep._images.base import BaseImageEstimator, Images
from skts.deep._images.tiled_layer import TiledLayer
from skts.deep._images.tiled_network import TiledNetwork, sample_crops, split_images
from skts.deep._layers import check_no_overflow
from skts.deep._scaling import Scaler, Scaling
from skts.deep._training.devices import (
    Device,
    prepare_network,
    resolve_device,
    use_default_modes,
)
from skts.deep._training.examples import (
    ClassWeight,
    Examples,
    fit_augmenter,
)
from skts.deep._training.flags import enable_determinism
from skts.deep._training.randomness import draw_seed
from skts.deep._training.validation import FitData

_N_FOLDS = 3


@estimator
class TiledCNNClassifier(SeriesClassifierMixin, BaseImageEstimator):
    """Classify images of series with a tiled convolutional neural network (CNN).

    The layers learn their filters without labels, by topographic independent component
    analysis. A linear support vector machine (SVM) then classifies their responses.

    With an `encoder`, the classifier takes series and draws their images itself.
    Without one, `X` holds images, of shape ``(n_images, height, width)`` or
    ``(n_images, n_channels, height, width)``. Read more in :doc:`/image_networks`.

    Parameters
    ----------
    n_maps : int, default=6
        The number of feature maps in each layer.
    kernel_sizes : sequence of int, default=(8, 3)
        The side of the filters of each layer, in pixels.
    tile_size : int, default=2
        Units this many pixels apart share weights. 1 gives an ordinary convolution.
    pool_size : int, default=3
        The side of the square-root pooling after each layer.
    n_components : int, default=None
        The number of principal components of the patches that whitening keeps. None
        keeps `n_maps`. With many more, the filters learn to pick up faint noise.
    C : float, default=1.0
        The inverse strength of the SVM's penalty. The features are scaled to a total
        variance of 100, so a good value does not depend on the size of the images.
    encoder : transformer, default=None
        An encoder of `skts.image`, or another transformer from series to images. A
        copy is fitted on the training series.
    augmenter : resampler, default=None
        Adds synthetic series before the `encoder`, which it needs. This network has no
        epochs: each layer, and then the SVM, learns from one fresh draw.
    channels : {"both", "separate", "joint"}, default="both"
        ``"separate"`` gives each channel of the images its own branch of layers.
        ``"joint"`` has one branch that reads all channels, as in the papers, and needs
        the least time and memory. ``"both"`` has all of these branches.
    max_image_size : int or None, default=64
        Larger images are first averaged down to this side, so that the filters cover
        enough of the series. None keeps every size.
    max_iter : int, default=30
        The most steps of pretraining for each layer. 0 keeps random filters.
    class_weight : dict or "balanced", default=None
        The weights of the classes in the SVM.
    $others

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    encoder_ : transformer or None
        The fitted copy of `encoder`.
    image_shape_ : tuple of int
        The ``(n_channels, height, width)`` of one image, before `max_image_size`.
    network_ : torch.nn.Module
        Maps standardised images to features. ``network_.branches[i]`` holds the layers
        of one branch, and the joint branch is the last.
    svm_ : sklearn.svm.LinearSVC
        The classifier of the features.
    temperature_ : float
        The divisor of the margins in `predict_proba`, fitted to held-out margins.
    held_out_unit_ : {"groups", "recordings", "blocks", "series"}
        What that calibration held out. See :doc:`/validation`.
    history_ : DataFrame
        The objective of each layer of each branch, before its first step and after
        each step.
    n_iter_ : int
        The most steps of pretraining that any layer took.

    See Also
    --------
    ImageCNNClassifier : Learns all of its layers from the labels.
    skts.image.CompoundImage : The encoder of the published method.

    Notes
    -----
    The default layers need images with a side of at least 14 pixels.

    The papers have only the joint branch, and give the SVM the last layer's responses.
    Here it reads the logarithms of every layer's responses, averaged over blocks of
    3 x 3. Whitening keeps only the leading components, and pretraining uses a sample
    of crops, so its time does not grow with the training set.

    References
    ----------
    Le, Ngiam et al., "Tiled convolutional neural networks", NIPS 2010.

    Wang and Oates, "Imaging time-series to improve classification and imputation",
    IJCAI 2015.

    Examples
    --------
    >>> import numpy as np
    >>> from skts.deep import TiledCNNClassifier
    >>> from skts.image import CompoundImage
    >>> X, y = np.sin(np.outer([0.2, 1.0], np.arange(16))), ["slow", "fast"]
    >>> model = TiledCNNClassifier(encoder=CompoundImage(), random_state=0)
    >>> model.fit(X, y).predict(X).tolist()
    ['slow', 'fast']
    """

    n_maps: rules.PositiveInt = 6
    kernel_sizes: Sequence[rules.PositiveInt] = (8, 3)
    tile_size: rules.PositiveInt = 2
    pool_size: rules.PositiveInt = 3
    n_components: rules.PositiveInt | None = None
    C: rules.Positive = 1.0
    _: KW_ONLY
    encoder: Any = None
    augmenter: BaseResampler[Any] | None = None
    channels: Literal["both", "separate", "joint"] = "both"
    max_image_size: rules.PositiveInt | None = 64
    max_iter: int = 30
    class_weight: ClassWeight = None
    scaling: Scaling = "auto"
    device: Device = "auto"
    verbose: bool = False
    random_state: Seed = None

    @use_default_modes()
    @shared_docs
    def fit(
        self,
        X: SeriesLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Pretrain the layers, and fit the SVM.

        Parameters
        ----------
        X : array-like of shape (n_series, n_timestamps, n_channels)
            The series, or their images if there is no `encoder`.
        $y
        sample_weight : array-like of shape (n_series,), default=None
            A weight of k counts as k repeats of the series.
        groups : array-like of shape (n_series,), default=None
            The calibration of the probabilities holds out whole groups, and no
            synthetic series of the `augmenter` draws on two groups.

        Returns
        -------
        $self
        """
        self._max_side = self.max_image_size
        inputs = self._read_inputs(X, is_training=True)
        self.classes_, labels = self._read_labels(y, len(inputs))
        data = FitData.read(inputs, labels, X, y, sample_weight, groups)
        examples, rng = data.examples, make_rng(self.random_state)
        self._check_class_weights(examples)
        plan = data.build_plan(self.classes_, _N_FOLDS)
        originals = replace(examples, inputs=self._fit_encoder(examples.inputs))
        draw = fit_augmenter(
            self.augmenter,
            examples.inputs,
            originals,
            self.classes_,
            data.groups,
            self._channel_names,
            partial(self._read_inputs, is_training=False),
            rng,
        )
        self._scaler = Scaler.fit(
            originals.inputs.to_batch(), self.scaling, originals.weights
        )
        self._pretrain_layers(draw, originals.inputs.values.shape[-1], rng)
        self._fit_svm(draw(), plan, rng)
        return self

    @shared_docs
    def decision_function(self, X: SeriesLike) -> FloatArray:
        """Return the margins of the SVM.

        Parameters
        ----------
        X : array-like of shape (n_series, n_timestamps, n_channels)
            The series, or their images if there is no `encoder`.

        Returns
        -------
        margins : ndarray of shape (n_series, n_classes) or (n_series,)
            One column for each class. With two classes, only the second one's margin.
        """
        features = self._iter_features(self._read_inputs(X, is_training=False))
        scaled = ((part - self._centre) / self._unit for part in features)
        # The SVM's own method would check each part again, which takes longer.
        margins = np.concatenate([part @ self.svm_.coef_.T for part in scaled])
        margins += self.svm_.intercept_
        return margins[:, 0] if len(self.classes_) == 2 else margins

    @shared_docs
    def predict_proba(self, X: SeriesLike) -> FloatArray:
        """Return a softmax of the margins, at the temperature learned in `fit`.

        Parameters
        ----------
        X : array-like of shape (n_series, n_timestamps, n_channels)
            The series, or their images if there is no `encoder`.

        Returns
        -------
        $probabilities
        """
        scores = _expand_margins(self.decision_function(X))
        return compute_probabilities(scores, self.temperature_)

    @shared_docs
    def predict(self, X: SeriesLike) -> NDArray[Any]:
        """Return the class with the largest margin.

        Parameters
        ----------
        X : array-like of shape (n_series, n_timestamps, n_channels)
            The series, or their images if there is no `encoder`.

        Returns
        -------
        $predictions
        """
        best = _expand_margins(self.decision_function(X)).argmax(axis=1)
        return self.classes_[best]

    def _check_class_weights(self, examples: Examples[Any]) -> None:
        weights = examples.apply_class_weights(self.class_weight, self.classes_).weights
        if not (
            totals := np.bincount(examples.labels, weights, len(self.classes_))
        ).all():
            raise ValueError(
                f"The class {self.classes_.tolist()[totals.argmin()]!r} has no weight. "
                "Give it a positive weight, or remove it from X and y."
            )

    def _pretrain_layers(
        self,
        draw: Callable[[], Examples[Images]],
        n_channels: int,
        rng: np.random.Generator,
    ) -> None:
        """Learn the layers of all branches, one depth at a time."""
        # The side of the pixels that one unit of each layer sees.
        fields = 1 + np.cumsum(np.add(self.kernel_sizes, self.pool_size - 2))
        self._check_side(fields[-1], "kernel_sizes")
        if self.max_image_size is not None and self.max_image_size < fields[-1]:
            raise ValueError(
                f"max_image_size is {self.max_image_size}, but the layers need a side "
                f"of at least {fields[-1]}. Raise it, or lower kernel_sizes."
            )
        device, tile_size = resolve_device(self.device), int(self.tile_size)
        generator = torch.Generator().manual_seed(draw_seed(rng))
        network, history = TiledNetwork(n_channels, self.channels), []
        counts = self.n_maps, self.n_components or self.n_maps
        for depth, size in enumerate(track_tasks(self, self.kernel_sizes, "layer")):
            examples, side = draw(), fields[depth] + tile_size - 1
            crops = sample_crops(
                examples.inputs, examples.weights, side, tile_size, rng
            )
            pixels = crops.to_tensor(self._scaler, device)
            sides = int(size), tile_size, self.pool_size
            bar = track_progress(network.branches, self.verbose, f"Layer {depth + 1}")
            for branch_index, branch in enumerate(bar):
                with enable_determinism(device):
                    maps = branch(
                        pixels[:, network.channels[branch_index]].contiguous()
                    )
                    layer = TiledLayer(maps, *counts, *sides, generator)
                    descent = itertools.islice(
                        layer.iter_descent_steps(maps), self.max_iter + 1
                    )
                    history += [
                        (branch_index, depth + 1, *step) for step in enumerate(descent)
                    ]
                branch.append(layer)
        self.network_ = network.cpu()
        columns = ["branch", "layer", "step", "objective"]
        self.history_ = pd.DataFrame(history, columns=columns)
        self.n_iter_ = int(self.history_["step"].max())

    def _iter_features(self, images: Images) -> Iterator[FloatArray]:
        """Yield the features of a few images at a time."""
        network, device = prepare_network(self.network_, self.device)
        for part in track_progress(
            split_images(images), self.verbose, "Computing features"
        ):
            with use_default_modes(), enable_determinism(device):
                features = network(part.to_tensor(self._scaler, device).contiguous())
            yield check_no_overflow(features.flatten(1).cpu().numpy())

    def _fit_svm(
        self, examples: Examples[Images], plan: FoldPlan, rng: np.random.Generator
    ) -> None:
        """Fit the SVM to all examples, and its temperature to the originals."""
        parts = self._iter_features(examples.inputs)
        first = next(parts)
        # A value takes 4 bytes, 8 when scaled, and 16 in the SVM's own copy.
        n_bytes = 28 * len(examples) * first.shape[1]
        remedy = "Lower max_image_size, or set channels='joint'."
        check_memory(n_bytes, "The features", remedy)
        features = np.concatenate([first, *parts], dtype=float)
        fractions = examples.weights / examples.weights.sum()
        self._centre = fractions @ features
        features -= self._centre
        self._unit = np.sqrt(fractions @ np.vecdot(features, features) / 100) or 1.0
        features /= self._unit
        weights = examples.apply_class_weights(self.class_weight, self.classes_).weights
        svm = LinearSVC(C=self.C, max_iter=10_000, random_state=draw_seed(rng))
        self.svm_ = svm.fit(features, examples.labels, sample_weight=weights)
        # A synthetic series may draw on any fold, so none takes part in calibration.
        n_originals = len(plan.labels)
        self.held_out_unit_ = plan.unit
        self.temperature_ = _calibrate_svm(
            svm, features[:n_originals], weights[:n_originals], plan
        )


def _expand_margins(margins: FloatArray) -> FloatArray:
    """Return one column for each class, also where there are only two."""
    return np.stack([-margins, margins], axis=1) if margins.ndim == 1 else margins


def _calibrate_svm(
    svm: LinearSVC, features: FloatArray, weights: FloatArray, plan: FoldPlan
) -> float:
    """Fit the temperature to cross-validated margins of the fitted `svm`."""
    labels, margins = plan.labels, _expand_margins(svm.decision_function(features))
    splits = plan.split(keep_classes=True)
    if not splits:  # the training margins then count as one series of each class
        return fit_temperature(margins, labels, weights, class_size=1)
    if len(features) < features.shape[1]:
        # These fewer columns have the same inner products, so they give the same SVM.
        variances, axes = np.linalg.eigh(features @ features.T)
        features = axes * np.sqrt(variances.clip(0))
    for train, test in splits:
        fold_svm = clone(svm).fit(features[train], labels[train], weights[train])
        margins[test] = _expand_margins(fold_svm.decision_function(features[test]))
    folds = Folds.from_splits(splits, labels, plan.units)
    tested = ValidationRows.gather(folds, labels, weights, plan.units, plan.copies)
    rows = tested.rows
    return fit_temperature(
        margins[rows], labels[rows], weights[rows], tested.class_size
    )
