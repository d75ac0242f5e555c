"""ShapeFormer, the shapelet transformer."""

import math
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from torch import nn

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    SeriesLike,
    check_memory,
    estimator,
    rules,
    shared_docs,
)
from skts._validation import SeriesTransformerMixin
from skts.deep._classifier import Split
from skts.deep._series_classifier import BaseSeriesNetwork
from skts.deep._shapeformer.network import GenericBranch, ShapeFormer, ShapeletBranch
from skts.deep._training.examples import Examples
from skts.deep._training.loop import Recipe
from skts.deep._training.randomness import draw_seed
from skts.shapelets import PIPShapeletTransform, Shapelet

# The default budget of each branch.
_N_EPOCHS, _MIN_UPDATES = 20, 1000
_DISCOVERY_RULES = rules.get_rules(PIPShapeletTransform)


def _uses_shapelets(model: ShapeFormerClassifier) -> bool:
    if model.branches == "generic":
        raise AttributeError(
            "With branches='generic', the network has no shapelets. Use "
            "branches='both' or branches='shapelet'."
        )
    return True


@estimator
class ShapeFormerClassifier(SeriesTransformerMixin, BaseSeriesNetwork):
    """Classify series with a transformer that shows which shapelets it attends to.

    The shapelet branch finds the best match of each shapelet in a series, and attends
    over these matches. The generic branch attends over convolutional features of all
    channels, and its time grows with the square of the length. A prediction is a
    weighted mean of the class scores of the two branches.

    Parameters
    ----------
    n_shapelets_per_class : int, default=30
        Number of shapelets that `PIPShapeletTransform` discovers for each class.
    window : int, float, "auto" or None, default="auto"
        How far from a shapelet's own start a match may start, in time steps or as a
        share of the longest series. "auto" chooses by information gain, and None
        allows any start.
    n_pips : int or float, default=0.2
        Number of perceptually important points (PIPs) in a series, or their share of
        its time steps. Candidate shapelets start and end at these points.
    max_candidates : int or None, default=20000
        The largest number of candidate shapelets to score. None scores all of them.
    branches : {"both", "shapelet", "generic"}, default="both"
        The branches to use.
    shapelet_width : int, default=32
        Size of the token of a shapelet.
    shapelet_heads : int, default=4
        Number of attention heads in the shapelet branch. It must divide
        `shapelet_width`.
    generic_width : int, default=48
        Size of the token of a time step.
    generic_heads : int, default=4
        Number of attention heads in the generic branch. It must divide
        `generic_width`.
    n_hidden : int, default=256
        Number of units in the feed-forward layer of each branch.
    dropout : float, default=0.4
        The dropout rate in the feed-forward layers, and before the generic branch's
        attention.
    shapelet_dropout : float, default=0.7
        The share of the shapelets that is hidden at random from each series in
        training.
    max_updates : int or None, default=None
        The training budget, in updates of the weights. Each update trains one branch,
        and the branches take turns. None gives each branch 20 epochs, but at least
        1,000 updates.
    $others

    Attributes
    ----------
    shapelets_ : list of Shapelet
        The trained shapelets in the units of the data, by decreasing information gain.
        The first is the class token. Each has its `values`, its class `label`, its
        `gain`, and the `series`, `channel`, `start` and `end` where it was discovered.
    initial_shapelets_ : list of Shapelet
        The same shapelets, with their values before training.
    window_ : int or None
        The value of `window`, in time steps.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    network_ : torch.nn.Module
        The trained network.
    history_ : DataFrame
        The loss and the accuracy of each epoch. In the training columns, they are
        those of one branch at a time.
    held_out_unit_ : {"groups", "recordings", "blocks", "series"} or None
        What `early_stopping` held out. See :doc:`/validation`.
    training_indices_, validation_indices_ : ndarray of int
        The rows of `X` that were trained on, and those that were validated on.

    See Also
    --------
    skts.shapelets.PIPShapeletTransform : The shapelet discovery, without a network.
    skts.plotting.plot_attention : Draws the attention and the matches.
    ResNetClassifier : A convolutional network, which also suits long series.

    Notes
    -----
    This network differs from the paper's, which overfits small training sets. The token
    of a shapelet also holds the distance and the start of its match, and passes through
    an activation function. The attention to a shapelet grows with the norm of those
    activations. Whole shapelets are hidden at random in training. Each branch is
    trained to classify alone. The shapelet branch is narrower, and the optimizer is
    Adam with a stronger weight decay.

    References
    ----------
    Le et al., "ShapeFormer: shapelet transformer for multivariate time series
    classification", KDD 2024.

    Examples
    --------
    >>> from skts.deep import ShapeFormerClassifier
    >>> X = [[0, 0, 1, 4, 1, 0, 0, 0], [0, 0, 0, 1, 4, 1, 0, 0], [0] * 8, [1] * 8]
    >>> y = ["peak", "peak", "flat", "flat"]
    >>> model = ShapeFormerClassifier(2, max_updates=30, random_state=0).fit(X, y)
    >>> model.predict([[0, 1, 4, 1, 0, 0, 0, 0]]).tolist()
    ['peak']
    >>> model.attention(X).shape, model.transform(X).shape
    ((4, 4), (4, 80))
    """

    n_shapelets_per_class: rules.PositiveInt = 30
    window: Annotated[float | str | None, _DISCOVERY_RULES["window"]] = "auto"
    n_pips: Annotated[float, _DISCOVERY_RULES["n_pips"]] = 0.2
    max_candidates: rules.PositiveInt | None = 20_000
    branches: Literal["both", "shapelet", "generic"] = "both"
    shapelet_width: rules.PositiveInt = 32
    shapelet_heads: rules.PositiveInt = 4
    generic_width: rules.PositiveInt = 48
    generic_heads: rules.PositiveInt = 4
    n_hidden: rules.PositiveInt = 256
    dropout: rules.ProperFraction = 0.4
    _: KW_ONLY
    shapelet_dropout: rules.ProperFraction = 0.7
    max_updates: rules.PositiveInt | None = None
    learning_rate: float = 0.003
    weight_decay: float = 0.05
    max_grad_norm: float | None = 4.0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @shared_docs
    def transform(self, X: SeriesLike) -> FloatArray:
        """Return the embedding that the last layer classifies.

        Parameters
        ----------
        $X

        Returns
        -------
        embedding : ndarray of shape (n_series, shapelet_width + generic_width)
            The output of the shapelet branch, then that of the generic branch. A
            branch that is not used has no columns.
        """
        return self._run_inference(X, ShapeFormer.embed)

    @available_if(_uses_shapelets)
    @shared_docs
    def locate(self, X: SeriesLike) -> IntArray:
        """Find the best match of each shapelet in each series.

        Parameters
        ----------
        $X

        Returns
        -------
        starts : ndarray of shape (n_series, n_shapelets)
            The time step at which each match starts, in the order of `shapelets_`.
        """
        return self._run_inference(X, ShapeFormer.locate)

    @available_if(_uses_shapelets)
    @shared_docs
    def attention(self, X: SeriesLike) -> FloatArray:
        """Return the attention of the class token to each shapelet.

        Parameters
        ----------
        $X

        Returns
        -------
        attention : ndarray of shape (n_series, n_shapelets)
            The weights, averaged over the attention heads. Each row sums to 1.
        """
        return self._run_inference(X, ShapeFormer.attention)

    @available_if(_uses_shapelets)
    @shared_docs
    def attention_matrix(self, X: SeriesLike) -> FloatArray:
        """Return the attention of every shapelet to every shapelet.

        Only the first row, that of the class token, enters the prediction. The other
        rows apply the same trained query and key maps to the other shapelets.

        Parameters
        ----------
        $X

        Returns
        -------
        attention : ndarray of shape (n_series, n_shapelets, n_shapelets)
            ``attention[s, i, j]`` is the weight that shapelet ``i`` gives to shapelet
            ``j`` in series ``s``, averaged over the heads. Each row sums to 1.
        """
        n_series = len(self._read_inputs(X, is_training=False))
        # The batches' results, their concatenation and its reordering, in float32.
        n_bytes = 12 * n_series * len(self.shapelets_) ** 2
        check_memory(n_bytes, "The attention matrices", "Pass fewer series at a time.")
        return self._run_inference(X, ShapeFormer.attention_matrix)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Name each column of the embedding after its branch.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input columns. They are only checked.

        Returns
        -------
        names : ndarray of str, of shape (n_features,)
            Names such as ``"shapelet0"`` and ``"generic0"``.
        """
        self._check_input_features(input_features)
        branches = self.network_.branches.items()
        names = [
            f"{name}{index}"
            for name, branch in branches
            for index in range(branch.width)
        ]
        return np.array(names, dtype=object)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for branch in "shapelet", "generic":
            width, heads = (
                getattr(self, f"{branch}_{suffix}") for suffix in ("width", "heads")
            )
            if width % heads:
                raise ValueError(
                    f"{branch}_width={width} must be a multiple of "
                    f"{branch}_heads={heads}, because the heads share the width "
                    "equally. Change one of them."
                )

    def _fit_preprocessing(
        self, training: Examples[Batch], rng: np.random.Generator
    ) -> None:
        super()._fit_preprocessing(training, rng)
        self.initial_shapelets_: list[Shapelet] = []
        self.window_: int | None = None
        if self.branches == "generic":
            return
        # The very values that the network will see.
        values = self._scaler.apply(training.inputs.values).astype(np.float32)
        discovery = PIPShapeletTransform(
            self.n_shapelets_per_class,
            window=self.window,
            n_pips=self.n_pips,
            max_candidates=self.max_candidates,
            random_state=draw_seed(rng),
            verbose=self.verbose,
        )
        series = list(Batch(values, training.inputs.offsets))
        discovery.fit(series, self.classes_[training.labels])
        self._matcher, self.window_ = discovery.matcher_, discovery.window_
        self.initial_shapelets_ = [
            replace(
                self._unscale_shapelet(shapelet, shapelet.values),
                series=int(self.training_indices_[shapelet.series]),
            )
            for shapelet in discovery.shapelets_
        ]

    def _build_network(self) -> nn.Module:
        shared = self.n_hidden, self.dropout
        branches = {}
        if self.branches != "generic":
            sizes = self.shapelet_width, self.shapelet_heads
            branches["shapelet"] = ShapeletBranch(
                self._matcher, *sizes, self.shapelet_dropout, *shared
            )
        if self.branches != "shapelet":
            shape = self._length, self.n_channels_in_
            sizes = self.generic_width, self.generic_heads
            branches["generic"] = GenericBranch(shape, *sizes, *shared)
        return ShapeFormer(branches, len(self.classes_))

    def _get_update_options(self, update_index: int) -> tuple[int, ...]:
        return (update_index % 2 if self.branches == "both" else 0,)

    def _train_network(
        self, split: Split[Batch], recipe: Recipe, *arguments: Any, **options: Any
    ) -> Self:
        if self.max_updates is None:
            n_batches = math.ceil(len(split.training) / self.batch_size)
            n_branches = 2 if self.branches == "both" else 1
            budget = n_branches * max(_N_EPOCHS * n_batches, _MIN_UPDATES)
            recipe = replace(recipe, max_updates=budget)
        network = super()._train_network(split, recipe, *arguments, **options).network_
        self.shapelets_: list[Shapelet] = []
        if self.initial_shapelets_:
            matcher = network.branches["shapelet"].filter.build_matcher()
            self.shapelets_ = [
                self._unscale_shapelet(shapelet, matcher[rank])
                for rank, shapelet in enumerate(self.initial_shapelets_)
            ]
        return self

    def _unscale_shapelet(self, shapelet: Shapelet, values: FloatArray) -> Shapelet:
        """Give a shapelet new values, which are standardised."""
        in_every_channel = self._scaler.invert(values[:, None], clip=False)
        return replace(shapelet, values=in_every_channel[:, shapelet.channel].copy())
