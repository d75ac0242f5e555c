"""The six classifiers of Iwana and Uchida's survey of augmentation."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar

from torch import nn

from skts._core import estimator, rules
from skts.deep._series_classifier import BaseSeriesNetwork
from skts.deep._survey.networks import LSTMFCN, MLP, VGG, Recurrent, ResNet

_THREE_SIZES = rules.sequence_of(rules.integer(1), 3)


@estimator
class MLPClassifier(BaseSeriesNetwork):
    """Classify series with a multilayer perceptron (MLP).

    Dense layers read all the values of a series at once. This is the fastest network,
    but a pattern that moves in time looks new to it. Use it for aligned series, or with
    an `augmenter` that changes their timing.

    Series of unequal length are stretched to the length of the longest training series.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, default=(500, 500, 500)
        The number of units in each hidden layer.
    dropout : float, default=0.3
        The dropout rate after the last hidden layer. The input gets a third of this
        rate, and the other layers get two thirds.
    $others

    See Also
    --------
    ResNetClassifier : Residual convolutions; the network to try first.
    VGGClassifier : Convolutions and pooling, then dense layers.

    References
    ----------
    Wang, Yan and Oates, "Time series classification from scratch with deep neural
    networks: a strong baseline", IJCNN 2017.

    Examples
    --------
    >>> from skts.deep import MLPClassifier
    >>> X, y = [[0, 1, 2, 3], [3, 2, 1, 0]], ["up", "down"]
    >>> model = MLPClassifier(max_updates=30, random_state=0).fit(X, y)
    >>> model.predict([[3, 3, 1, 0]]).tolist()
    ['down']
    """

    hidden_layer_sizes: Sequence[rules.PositiveInt] = (500, 500, 500)
    dropout: rules.ProperFraction = 0.3
    _: KW_ONLY
    max_updates: int = 2000
    batch_size: int = 32

    _needs_one_length: ClassVar = True

    def _build_network(self) -> nn.Module:
        n_values = self._length * self.n_channels_in_
        return MLP(n_values, self.hidden_layer_sizes, self.dropout, len(self.classes_))


@estimator
class VGGClassifier(BaseSeriesNetwork):
    """Classify series with a one-dimensional Visual Geometry Group (VGG) network.

    Blocks of narrow convolutions and max pooling halve the length again and again, and
    dense layers classify the result. Longer series get more blocks.

    Series of unequal length are stretched to the length of the longest training series.

    Parameters
    ----------
    n_filters : int, default=64
        The number of filters in the first block. Each further block doubles it, up to
        eight times this number.
    n_blocks : int, default=None
        The number of blocks. None gives ``round(log2(length)) - 3``, and at least one.
    hidden_layer_sizes : sequence of int, default=(512, 512)
        The number of units in each dense layer.
    dropout : float, default=0.5
        The dropout rate after each dense layer.
    $others

    See Also
    --------
    ResNetClassifier : Residual convolutions; the network to try first.
    MLPClassifier : Dense layers, for aligned series.

    Notes
    -----
    The defaults suit a laptop. For series scaled to [-1, 1], the network and the recipe
    of Iwana and Uchida's survey are::

        VGGClassifier(
            hidden_layer_sizes=(4096, 4096), optimizer="sgd", learning_rate=0.01,
            batch_size=256, max_updates=10_000, schedule="plateau", standardize=False,
        )

    ``benchmarks/studies/survey.py`` has the recipes of all six.

    References
    ----------
    Iwana and Uchida, "An empirical survey of data augmentation for time series
    classification with neural networks", PLOS ONE 16(7), 2021.

    Examples
    --------
    >>> from skts.deep import VGGClassifier
    >>> X, y = [[0, 1, 2, 3], [3, 2, 1, 0]], ["up", "down"]
    >>> model = VGGClassifier(max_updates=30, random_state=0).fit(X, y)
    >>> model.predict([[3, 3, 1, 0]]).tolist()
    ['down']
    """

    n_filters: rules.PositiveInt = 64
    n_blocks: rules.PositiveInt | None = None
    hidden_layer_sizes: Sequence[rules.PositiveInt] = (512, 512)
    dropout: rules.ProperFraction = 0.5
    _: KW_ONLY
    learning_rate: float = 3e-4

    _needs_one_length: ClassVar = True

    def _build_network(self) -> nn.Module:
        n_blocks = self.n_blocks or max(round(math.log2(self._length)) - 3, 1)
        return VGG(
            (self._length, self.n_channels_in_),
            [self.n_filters * min(2**block, 8) for block in range(n_blocks)],
            self.hidden_layer_sizes,
            self.dropout,
            len(self.classes_),
        )


@estimator
class ResNetClassifier(BaseSeriesNetwork):
    """Classify series with a residual network (ResNet).

    Blocks of convolutions with shortcut connections are averaged over time, so the
    network finds a pattern wherever it occurs. It is the network to try first.

    Series of unequal length are read as they are.

    Parameters
    ----------
    n_filters : sequence of int, default=(64, 128, 128)
        The number of filters in each block. A block has three convolutions, which are
        8, 5 and 3 time steps wide.
    $others

    See Also
    --------
    LSTMFCNClassifier : Convolutions beside a recurrent network.
    VGGClassifier : Convolutions and pooling, then dense layers.

    References
    ----------
    Wang, Yan and Oates, "Time series classification from scratch with deep neural
    networks: a strong baseline", IJCNN 2017.

    Examples
    --------
    >>> from skts.deep import ResNetClassifier
    >>> X, y = [[0, 1, 2, 3], [3, 2, 1, 0]], ["up", "down"]
    >>> model = ResNetClassifier(max_updates=30, random_state=0).fit(X, y)
    >>> model.predict([[3, 3, 1, 0]]).tolist()
    ['down']
    """

    n_filters: Sequence[rules.PositiveInt] = (64, 128, 128)

    def _build_network(self) -> nn.Module:
        return ResNet(self.n_channels_in_, self.n_filters, len(self.classes_))


@estimator
class BaseRecurrentClassifier(BaseSeriesNetwork):
    """LSTM layers that run in `_n_directions` directions."""

    n_units: rules.PositiveInt = 100
    n_layers: rules.PositiveInt = 1
    _: KW_ONLY
    learning_rate: float = 3e-3
    max_grad_norm: float | None = 1.0

    _n_directions: ClassVar[int]

    def _build_network(self) -> nn.Module:
        sizes = self.n_channels_in_, int(self.n_units), self.n_layers
        return Recurrent(*sizes, self._n_directions, len(self.classes_))


@estimator
class LSTMClassifier(BaseRecurrentClassifier):
    """Classify series with a long short-term memory (LSTM) network.

    The network reads the time steps in order, and classifies its final state. It suits
    short series: in a long one, it may forget what happened at the start.

    Series of unequal length are read as they are.

    Parameters
    ----------
    n_units : int, default=100
        The number of units in each layer.
    n_layers : int, default=1
        The number of layers.
    $others

    See Also
    --------
    BLSTMClassifier : A recurrent network in both directions.
    LSTMFCNClassifier : Convolutions beside a recurrent network.
    ResNetClassifier : Residual convolutions; the network to try first.

    References
    ----------
    Iwana and Uchida, "An empirical survey of data augmentation for time series
    classification with neural networks", PLOS ONE 16(7), 2021.

    Examples
    --------
    >>> from skts.deep import LSTMClassifier
    >>> X, y = [[0, 1, 2, 3], [3, 2, 1, 0]], ["up", "down"]
    >>> model = LSTMClassifier(max_updates=30, random_state=0).fit(X, y)
    >>> model.predict([[3, 3, 1, 0]]).tolist()
    ['down']
    """

    _: KW_ONLY
    max_updates: int = 2000

    _n_directions: ClassVar = 1


@estimator
class BLSTMClassifier(BaseRecurrentClassifier):
    """Classify series with a bidirectional long short-term memory (BLSTM) network.

    Each layer reads the series forwards and backwards, and the final states of both
    directions are classified. So the start of a series counts as much as its end.

    Series of unequal length are read as they are.

    Parameters
    ----------
    n_units : int, default=100
        The number of units in each layer and direction.
    n_layers : int, default=2
        The number of layers.
    $others

    See Also
    --------
    LSTMClassifier : A recurrent network in one direction.
    ResNetClassifier : Residual convolutions; the network to try first.

    References
    ----------
    Iwana and Uchida, "An empirical survey of data augmentation for time series
    classification with neural networks", PLOS ONE 16(7), 2021.

    Examples
    --------
    >>> from skts.deep import BLSTMClassifier
    >>> X, y = [[0, 1, 2, 3], [3, 2, 1, 0]], ["up", "down"]
    >>> model = BLSTMClassifier(max_updates=30, random_state=0).fit(X, y)
    >>> model.predict([[3, 3, 1, 0]]).tolist()
    ['down']
    """

    n_layers: int = 2

    _n_directions: ClassVar = 2


@estimator
class LSTMFCNClassifier(BaseSeriesNetwork):
    """Classify series with a fully convolutional network (FCN) beside an LSTM.

    The convolutions find a pattern wherever it occurs. The long short-term memory
    (LSTM) layer reads one whole channel at a time, so it sees where the pattern lies.

    Series of unequal length are stretched to the length of the longest training series.

    Parameters
    ----------
    n_filters : sequence of 3 int, default=(128, 256, 128)
        The number of filters in the convolutions, which are 8, 5 and 3 time steps wide.
    n_units : int, default=128
        The number of units of the LSTM.
    dropout : float, default=0.8
        The dropout rate after the LSTM.
    $others

    See Also
    --------
    ResNetClassifier : Residual convolutions; the network to try first.
    LSTMClassifier : A recurrent network in one direction.

    References
    ----------
    Karim et al., "LSTM fully convolutional networks for time series classification",
    IEEE Access 6, 2018.

    Examples
    --------
    >>> from skts.deep import LSTMFCNClassifier
    >>> X, y = [[0, 1, 2, 3], [3, 2, 1, 0]], ["up", "down"]
    >>> model = LSTMFCNClassifier(max_updates=30, random_state=0).fit(X, y)
    >>> model.predict([[3, 3, 1, 0]]).tolist()
    ['down']
    """

    n_filters: Annotated[Sequence[int], _THREE_SIZES] = (128, 256, 128)
    n_units: rules.PositiveInt = 128
    dropout: rules.ProperFraction = 0.8

    _needs_one_length: ClassVar = True

    def _build_network(self) -> nn.Module:
        return LSTMFCN(
            (self._length, self.n_channels_in_),
            self.n_filters,
            int(self.n_units),
            self.dropout,
            len(self.classes_),
        )
