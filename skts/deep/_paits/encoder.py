"""What goes into pretraining, and what comes out."""

from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor

from skts._core import FloatArray, public, shared_docs
from skts._validation import forward_metadata
from skts.deep._classifier import apply_in_batches
from skts.deep._paits.network import TripletTransformer
from skts.deep._paits.tokens import Tokenizer
from skts.deep._training.devices import use_default_modes
from skts.irregular.base import Records, RecordsLike, read_records


@public
class Unlabeled:
    """Unlabelled records, for the `unlabeled` argument of `PAITSClassifier.fit`.

    Cross-validation splits any argument of `fit` that is as long as `X`. This wrapper
    has no length, so every fold gets all of its records.

    Parameters
    ----------
    records : list of IrregularSeries
        Records to pretrain on. Leave out those that you will test on.

    See Also
    --------
    PAITSClassifier : Pretrains on these records.
    PAITSEncoder : A pretrained network, to share between fits instead.

    Examples
    --------
    >>> from skts.datasets import make_icu_stays
    >>> from skts.deep import Unlabeled
    >>> Unlabeled(make_icu_stays(50)[0])
    <Unlabeled: 100 records>
    """

    def __init__(self, records: RecordsLike) -> None:
        self.records = list(read_records(records))

    def __repr__(self) -> str:
        return f"<Unlabeled: {len(self.records)} records>"


@public
@dataclass(frozen=True, eq=False, repr=False)
class PAITSEncoder:
    """A pretrained PAITS network, which any number of classifiers can start from.

    Get one from :meth:`PAITSClassifier.pretrain`, or as the ``encoder_`` of a fitted
    classifier. It has seen no labels, and fitting never changes it. It is not an
    estimator, so :func:`sklearn.base.clone` keeps its weights. To use it as a step of a
    pipeline, write ``FunctionTransformer(encoder.transform)``.

    Parameters
    ----------
    tokenizer : object
        The variables, scales and categories that it knows.
    transformer : torch.nn.Module
        The network.
    history : DataFrame or None
        The losses of each epoch, or None if pretraining was off.

    See Also
    --------
    PAITSClassifier : Fine-tunes the network that it gets as `encoder`.
    Unlabeled : Unlabelled records, to pretrain within `fit` instead.

    Examples
    --------
    >>> from skts.datasets import make_icu_stays
    >>> from skts.deep import PAITSClassifier
    >>> X, _ = make_icu_stays(10, random_state=0)
    >>> encoder = PAITSClassifier(pretraining_updates=4).pretrain(X)
    >>> encoder
    <PAITSEncoder: 4 variables, 4 updates>
    >>> encoder.transform(X).shape
    (20, 100)
    """

    tokenizer: Tokenizer
    transformer: TripletTransformer
    history: pd.DataFrame | None

    @forward_metadata
    @shared_docs
    def transform(self, X: RecordsLike) -> FloatArray:
        """Return the representation of each record, without any fine-tuning.

        Parameters
        ----------
        $records

        Returns
        -------
        representation : ndarray of shape (n_records, n_features)
            ``width`` columns for the triplets, and as many for any static features.
        """

        def embed(records: Records) -> Tensor:
            return self.transformer(self.tokenizer.tokenize(records))[0]

        with use_default_modes(), torch.no_grad():
            return apply_in_batches(embed, read_records(X)).numpy()

    def __repr__(self) -> str:
        n_variables = len(self.tokenizer.variables)
        n_updates = 0 if self.history is None else self.history["updates"].iloc[-1]
        return f"<PAITSEncoder: {n_variables} variables, {n_updates} updates>"
