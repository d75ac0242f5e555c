"""PAITS: pretraining and augmentation for irregularly sampled series."""

import copy
import math
from dataclasses import KW_ONLY, field, fields
from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from skts._core import FloatArray, estimator, make_rng, rules, shared_docs, warn
from skts._validation import SeriesTransformerMixin
from skts.deep._classifier import BaseNetworkClassifier, compute_loss_and_accuracy
from skts.deep._paits.encoder import PAITSEncoder, Unlabeled
from skts.deep._paits.metrics import compute_ranking_scores
from skts.deep._paits.network import PAITSNetwork, TripletTransformer
from skts.deep._paits.pretraining import Pretext
from skts.deep._paits.tokens import Corruption, Tokenizer, Tokens
from skts.deep._training.devices import use_default_modes
from skts.deep._training.examples import ClassWeight, Examples
from skts.deep._training.loop import Recipe, make_length_batches
from skts.deep._training.randomness import seed_layers
from skts.irregular.base import (
    BaseRecordsEstimator,
    Records,
    RecordsLike,
    fit_static_encoder,
    read_records,
)

_ENCODER = rules.instance_of(PAITSEncoder, "the result of pretrain, or an encoder_")


@estimator
class PAITSClassifier(
    SeriesTransformerMixin, BaseNetworkClassifier[Records], BaseRecordsEstimator
):
    """A transformer for irregular series, which also learns from unlabelled records.

    PAITS stands for pretraining and augmentation for irregularly-sampled time series.
    Pretraining cuts each record at a random time, and adds noise and masks to the part
    before the cut. The network learns to forecast each variable's next value and,
    optionally, to reconstruct the earlier ones. Fine-tuning then trains all its weights
    on the labels. `X` is a list of :class:`~skts.irregular.IrregularSeries`.

    The first eight parameters are the strategy, which :func:`paits_search` can choose.
    Read more in :ref:`paits`.

    Parameters
    ----------
    forecast_weight : float, default=1.0
        The weight of the forecasts' mean squared error in pretraining.
    reconstruction_weight : float, default=0.0
        The weight of the reconstruction's mean squared error. If both weights are 0,
        there is no pretraining.
    noise : float, default=0.1
        Standard deviation of the noise on standardised times and values.
    mask_rate : float, default=0.5
        Probability that a triplet is masked.
    mask_sampling : {"random", "geometric"}, default="random"
        Whether triplets are masked one by one, or in runs of time for each variable,
        as in :class:`~skts.irregular.TripletMasking`.
    mask_elements : {"value", "all"}, default="value"
        Whether masking replaces a triplet's value, or also its time and variable.
    mask_fill : {"sentinel", "zero"}, default="sentinel"
        Whether masked elements become a special value or zero. Attention ignores a
        masked triplet, unless only its value is masked and that becomes zero.
    augment_fine_tuning : bool, default=True
        Whether fine-tuning also uses the noise and the masks. Prediction never does.
    encoder : PAITSEncoder, default=None
        A pretrained network to start from. Then `fit` does not pretrain, and ignores
        `unlabeled`, the two weights, and the parameters from here to `max_triplets`.
    horizon : float, default=None
        How far ahead to forecast, in the units of the times. None is an eighth of the
        median duration of the records.
    pretraining_updates : int, default=None
        The number of weight updates in pretraining. None is 24 epochs, and at least
        1,000 updates.
    pretraining_rate : float, default=0.003
        The highest learning rate of pretraining.
    width : int, default=50
        The size of a triplet's embedding.
    n_blocks : int, default=2
        The number of transformer blocks.
    n_heads : int, default=4
        The number of attention heads. Each has ``width // n_heads`` units.
    scaling : {"quantile", "standard"}, default="quantile"
        How each variable and static feature is standardised. "quantile" maps it to a
        normal distribution, which is robust to outliers. "standard" is the z-score.
    max_triplets : int or None, default=1000
        A longer record is subsampled at random to this many triplets. Its most
        frequent variables lose triplets first.
    dropout : float, default=0.2
        The dropout rate after attention and after the feed-forward layers.
    max_updates : int, default=None
        The number of weight updates in fine-tuning. None is 6 epochs, or 30 with
        `early_stopping`, and at least 100 updates.
    $others

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    encoder_ : PAITSEncoder
        The network before fine-tuning, for the `encoder` of other classifiers.
    network_ : torch.nn.Module
        The fine-tuned network.
    history_ : DataFrame
        One row for each epoch of fine-tuning.
    held_out_unit_ : {"groups", "recordings", "blocks", "series"} or None
        What `early_stopping` held out. See :doc:`/validation`.
    training_indices_, validation_indices_ : ndarray of int
        The rows of `X` that were trained on, and those that were validated on.

    See Also
    --------
    paits_search : Chooses the pretraining tasks and the augmentations.
    Unlabeled : Wraps the unlabelled records for `fit`.
    skts.irregular.SummaryFeatures : Features for a much faster baseline.

    Notes
    -----
    `early_stopping` monitors the sum of the area under the ROC curve and the average
    precision. Empty records are accepted. These points differ from the authors' code:

    - Attention excludes masked and padded triplets, and has no dropout of its own.
    - Times count back from a record's last triplet, or from the cut in pretraining.
    - The authors' settings for PhysioNet are ``scaling="standard"`` and ``horizon=2``.
      A missing static feature counts as a typical value, and the bins of geometric
      masks are 1/48 of the median duration.
    - Records are limited to `max_triplets`, not to the 99th percentile of their sizes.
    - New cuts are drawn in each epoch, and each task's error is a mean over the batch.
    - Both stages have a fixed number of updates, small batches, gradient clipping and
      a cosine schedule. Pretraining has a higher learning rate.
    - The output layer starts at zero and learns 30 times faster than the others. It
      reads the forecast layer, which has at least 32 outputs.

    References
    ----------
    Beebe-Wang et al., "PAITS: Pretraining and augmentation for irregularly-sampled
    time series", arXiv:2308.13703, 2023.

    Tipirneni and Reddy, "Self-supervised transformer for sparse and irregularly sampled
    multivariate clinical time-series", arXiv:2107.14293, 2021.

    Examples
    --------
    >>> from skts.datasets import make_icu_stays
    >>> from skts.deep import PAITSClassifier, Unlabeled
    >>> X, y = make_icu_stays(50, random_state=0)
    >>> model = PAITSClassifier(pretraining_updates=10, max_updates=10, random_state=0)
    >>> model = model.fit(X[:30], y[:30], unlabeled=Unlabeled(X[30:80]))
    >>> model.predict_proba(X[80:]).shape, model.transform(X[80:]).shape
    ((20, 2), (20, 100))
    """

    forecast_weight: rules.NonNegative = 1.0
    reconstruction_weight: rules.NonNegative = 0.0
    noise: rules.NonNegative = 0.1
    mask_rate: rules.ProperFraction = 0.5
    mask_sampling: Literal["random", "geometric"] = "random"
    mask_elements: Literal["value", "all"] = "value"
    mask_fill: Literal["sentinel", "zero"] = "sentinel"
    augment_fine_tuning: bool = True
    encoder: Annotated[PAITSEncoder, _ENCODER] | None = None
    horizon: rules.Positive | None = None
    pretraining_updates: rules.PositiveInt | None = None
    pretraining_rate: rules.Positive = 3e-3
    width: rules.PositiveInt = 50
    n_blocks: rules.PositiveInt = 2
    n_heads: rules.PositiveInt = 4
    scaling: Literal["quantile", "standard"] = "quantile"
    max_triplets: rules.PositiveInt | None = 1000
    dropout: rules.ProperFraction = 0.2
    _: KW_ONLY
    max_updates: rules.PositiveInt | None = None
    learning_rate: float = 5e-4
    max_grad_norm: float | None = 1.0
    class_weight: ClassWeight = "balanced"
    patience: int = 5
    standardize: bool = field(init=False, default=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @use_default_modes()
    @shared_docs
    def fit(
        self,
        X: RecordsLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        unlabeled: Unlabeled | None = None,
    ) -> Self:
        """Pretrain on `X` and `unlabeled`, unless `encoder` is set, and then fine-tune.

        Parameters
        ----------
        $records
        y : array-like of shape (n_records,)
            The class labels.
        sample_weight : array-like of shape (n_records,), default=None
            The weights in fine-tuning. A record with weight zero is not used at all.
            With the default `class_weight`, weights count only within each class.
        groups : array-like of shape (n_records,), default=None
            Early stopping keeps each group on one side of its validation split.
        unlabeled : Unlabeled, default=None
            More records to pretrain on.

        Returns
        -------
        $self
        """
        if not isinstance(unlabeled, Unlabeled | None):
            raise TypeError(
                "Pass unlabeled=Unlabeled(records), from skts.deep. Cross-validation "
                "would split a plain list that is as long as X."
            )
        split = self._split_data(X, y, sample_weight, groups)
        records = split.training.inputs
        # This refuses an invalid class_weight before the pretraining.
        self._apply_class_weights(split.training)
        if self.encoder is None:
            unlabeled_records = unlabeled.records if unlabeled else []
            self.encoder_ = self.pretrain([*records, *unlabeled_records])
        else:
            self.encoder_ = self.encoder
            _check_known_variables(records, self.encoder.tokenizer)
        n_epochs = 30 if self.early_stopping else 6
        budget = self.max_updates or self._count_updates(len(records), n_epochs, 100)
        recipe = Recipe.from_estimator(self, max_updates=budget)
        return self._train_network(
            split, recipe, _compute_validation_metrics, make_length_batches
        )

    @use_default_modes()
    @shared_docs
    def pretrain(self, X: RecordsLike) -> PAITSEncoder:
        """Pretrain a new network. The classifier itself is not changed.

        Parameters
        ----------
        $records

        Returns
        -------
        encoder : PAITSEncoder
            The pretrained network, for the `encoder` parameter.
        """
        self._check_parameters()
        records, rng = read_records(X), make_rng(self.random_state)
        tokenizer = Tokenizer.fit(records, self.scaling, self.max_triplets)
        sizes = self.width, self.n_blocks, self.n_heads, self.dropout
        weights = {
            "forecast": self.forecast_weight,
            "reconstruction": self.reconstruction_weight,
        }
        with seed_layers(rng):
            transformer = TripletTransformer(tokenizer, *sizes)
            tasks = Pretext(
                transformer, tokenizer, self._corruption, weights, self.horizon
            )
        tasks.float().eval()
        recipe = Recipe.from_estimator(
            self,
            max_updates=self.pretraining_updates
            or self._count_updates(len(records), 24, 1000),
            max_epochs=None,
            learning_rate=self.pretraining_rate,
        )
        history = None
        if any(weights.values()):
            history = tasks.train_network(records, recipe, self.batch_size, rng)
        return PAITSEncoder(tokenizer, transformer, history)

    @shared_docs
    def transform(self, X: RecordsLike) -> FloatArray:
        """Return the representation of each record, after fine-tuning.

        Parameters
        ----------
        $records

        Returns
        -------
        representation : ndarray of shape (n_records, n_features)
            `width` columns for the triplets, and as many for any static features.
        """
        return self._run_inference(X, PAITSNetwork.embed)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Return the names of the columns that `transform` returns.

        Parameters
        ----------
        input_features : None
            Ignored, since records have no columns.

        Returns
        -------
        names : ndarray of str, of shape (n_features,)
            ``triplets0``, ``triplets1`` and so on, and then ``statics0`` and so on.
        """
        check_is_fitted(self)
        transformer = self.encoder_.transformer
        parts = ["triplets"] if transformer.statics is None else ["triplets", "statics"]
        names = [
            f"{part}{index}" for part in parts for index in range(transformer.width)
        ]
        return np.array(names, dtype=object)

    @property
    def _corruption(self) -> Corruption:
        return Corruption(*(getattr(self, field.name) for field in fields(Corruption)))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.n_heads > self.width:
            raise ValueError(
                f"n_heads={self.n_heads} must be at most width={self.width}."
            )

    def _read_inputs(self, X: RecordsLike, is_training: bool) -> Records:
        if is_training:
            self._check_parameters()
        else:
            check_is_fitted(self)
        return read_records(X)

    def _build_network(self) -> nn.Module:
        transformer = copy.deepcopy(self.encoder_.transformer)
        return PAITSNetwork(transformer, len(self.classes_), self.dropout)

    def _count_updates(self, n_records: int, n_epochs: int, min_updates: int) -> int:
        return max(n_epochs * math.ceil(n_records / self.batch_size), min_updates)

    def _make_tensors(
        self, inputs: Records, device: torch.device, rng: np.random.Generator | None
    ) -> tuple[Tokens]:
        tokens = self.encoder_.tokenizer.tokenize(inputs)
        if rng is not None and self.augment_fine_tuning:
            tokens = self._corruption(tokens, rng).drop_hidden()
        return (tokens,)


def _compute_validation_metrics(
    scores: Tensor, validation: Examples[Records]
) -> dict[str, Any]:
    if np.ptp(validation.labels) == 0:  # one class cannot be ranked
        return compute_loss_and_accuracy(scores, validation)
    is_member = validation.labels[:, None] == np.arange(scores.shape[1])
    metrics = compute_ranking_scores(is_member, scores.log_softmax(dim=1).numpy())
    return {"loss": 2 - sum(metrics.values())} | metrics


def _check_known_variables(records: Records, tokenizer: Tokenizer) -> None:
    """Refuse records that an encoder cannot read, and name what it would ignore."""
    variables, known_variables = records.find_observed_names(), tokenizer.variables
    if variables and set(variables).isdisjoint(known_variables):
        raise ValueError(
            f"X has variables such as {variables[:3]}, but the encoder was "
            f"pretrained only on others, such as {known_variables[:3]}. Use the same "
            "names in both."
        )
    statics = fit_static_encoder(records.statics).categories.keys()
    if new := (set(variables) - set(known_variables)) | (
        statics - tokenizer.statics.categories.keys()
    ):
        warn(
            f"The encoder was pretrained without {sorted(new, key=str)}, so they "
            "are ignored. To use them, pretrain on X as well."
        )
