"""New series from a mixture of Gaussian trees for each class."""

__lazy_modules__ = ["sklearn.cluster"]

from dataclasses import KW_ONLY

import numpy as np
from sklearn.cluster import KMeans

from skts._core import Batch, FloatArray, IntArray, draw_unit_noise, estimator, rules
from skts.augmentation._mixers.chow_liu import (
    MIN_TREE_SERIES,
    GaussianTree,
    fit_mixture,
)
from skts.augmentation._mixers.class_model import BaseClassModel, put_stretched
from skts.augmentation._mixers.gaussian import center_table, scale_to_unit_spread
from skts.augmentation._mixers.neighbors import iter_row_chunks, to_table
from skts.augmentation.base import Context


@estimator
class GaussianTreeSampler(BaseClassModel):
    r"""Draw synthetic series from a mixture of Gaussian trees fitted to each class.

    It suits a minority class that has several modes and few, aligned series. In a
    Gaussian tree, each value depends on one other value, its parent. So the number of
    parameters grows with the length of the series, and not with its square, as that
    of a full covariance matrix does.

    Parameters
    ----------
    n_components : int, default=2
        The largest number of trees, or modes, in a class. A tree needs three series,
        so a small class gets fewer trees.
    max_lag : int or None, default=10
        The largest number of time steps between a value and its parent, which may be
        in another channel. None allows any parent, as in the paper. The time to fit
        then grows with the square of the length.
    max_iter : int, default=20
        The largest number of rounds of expectation-maximisation.
    $others

    See Also
    --------
    GaussianSampler : One Gaussian for each class, with a shrunk covariance.
    OHIT : One such Gaussian for each dense cluster of a class.
    MixtureAutoregression : Stationary noise about the mean series of a class.

    Notes
    -----
    The density of a flattened series :math:`x` is

    .. math::

        p(x) = \sum_k \pi_k \prod_i p_k(x_i \mid x_{a_k(i)}),

    where :math:`\pi_k` is the weight of tree :math:`k`, :math:`a_k(i)` is the parent of
    value :math:`i` in that tree, and each factor is a Gaussian linear regression.
    Expectation-maximisation starts from k-means. In each round, the algorithm of Chow
    and Liu chooses the parents that have the largest total mutual information.

    A synthetic series is drawn from the tree to which its source series belongs, and
    has the length of that series. For the fit, series of unequal length are stretched
    to the longest of their class. Memory grows linearly with the length.

    References
    ----------
    Cao, Tan and Pang, "A parsimonious mixture of Gaussian trees model for oversampling
    in imbalanced and multimodal time-series classification", IEEE Transactions on
    Neural Networks and Learning Systems 25(12), 2014.

    Examples
    --------
    >>> from skts.augmentation import GaussianTreeSampler
    >>> from skts.datasets import load_trace
    >>> X, y, _, _ = load_trace()
    >>> sampler = GaussianTreeSampler(sampling_strategy="auto", random_state=0)
    >>> sampler.fit_resample(X, y)[0].shape
    (124, 275, 1)
    """

    n_components: rules.PositiveInt = 2
    _: KW_ONLY
    max_lag: rules.PositiveInt | None = 10
    max_iter: rules.PositiveInt = 20

    def _sample_classes(self, batch: Batch, context: Context) -> None:
        rng = context.rng
        for members, rows, model in self._iter_class_models(context, self._fit_class):
            mean, units, trees, responsibilities = model
            # Over evenly used sources, each tree is picked in proportion to its weight.
            selected = responsibilities[:, members.searchsorted(context.sources[rows])]
            picks = (selected.cumsum(axis=0)[:-1] < rng.random(len(rows))).sum(axis=0)
            for pick, tree in enumerate(trees):
                picked = rows[picks == pick]
                for part in iter_row_chunks(len(picked), len(mean)):
                    noise = draw_unit_noise(rng, (len(picked[part]), len(mean)))
                    draws = mean + units * tree.transform_noise(noise)
                    put_stretched(batch, picked[part], draws)

    def _fit_class(
        self, members: IntArray, context: Context
    ) -> tuple[FloatArray, FloatArray, list[GaussianTree], FloatArray]:
        """Return each node's mean and unit, and the mixture in those units."""
        stratum = context.training.take(members)
        length, n_channels = stratum.max_length, stratum.n_channels
        mean, table = center_table(to_table(stratum))
        units = scale_to_unit_spread(table, n_channels)
        n_trees = min(int(self.n_components), max(len(table) // MIN_TREE_SERIES, 1))
        start = _assign_clusters(table, n_trees, context.rng)
        max_lag = min(int(self.max_lag or length), length)
        mixture = fit_mixture(table, start, n_channels, max_lag, self.max_iter)
        return mean, units, *mixture


def _assign_clusters(
    table: FloatArray, n_clusters: int, rng: np.random.Generator
) -> FloatArray:
    """Return k-means memberships, ``(n_clusters, n_rows)``, of at most `n_clusters`."""
    n_clusters = min(n_clusters, len({row.tobytes() for row in table}))
    if n_clusters == 1:
        return np.ones((1, len(table)))
    k_means = KMeans(n_clusters, random_state=int(rng.integers(2**32)))
    return np.eye(n_clusters)[:, k_means.fit_predict(table)]
