"""New series that vary the independent components of a class."""

__lazy_modules__ = ["sklearn.decomposition"]

import warnings
from dataclasses import KW_ONLY

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from skts._core import Batch, ChannelWeights, FloatArray, IntArray, estimator, rules
from skts.augmentation._mixers.class_model import BaseClassModel, stretch_to_lengths
from skts.augmentation._mixers.gaussian import center_table, compute_principal_axes
from skts.augmentation._mixers.neighbors import iter_row_chunks, to_table
from skts.augmentation.base import Context


@estimator
class ICAPerturbation(BaseClassModel):
    """Scale each independent component of a series by its own random factor.

    Independent component analysis (ICA) finds the components of each class. The part of
    a series that they do not explain is kept. To find the components, series of unequal
    length are stretched to the longest of their class.

    Parameters
    ----------
    sigma : float, default=0.1
        Standard deviation of the factors, whose mean is 1.
    n_components : int, default=10
        Maximum number of components. A class of ``n`` series has at most ``n - 1``.
    $others

    See Also
    --------
    EMDPerturbation : Scales the oscillations of a single series.
    GaussianSampler : Draws whole new series from a model of the class.

    References
    ----------
    Hyvärinen and Oja, "Independent component analysis: algorithms and applications",
    Neural Networks 2000.

    Examples
    --------
    >>> from skts.augmentation import ICAPerturbation
    >>> X, _ = ICAPerturbation().fit_resample([[5, 1, 2], [5, 2, 4]], ["a", "a"])
    >>> X[2][0], round(X[2][2] / X[2][1], 3)
    (5.0, 2.0)
    """

    sigma: rules.NonNegative = 0.1
    n_components: rules.PositiveInt = 10
    _: KW_ONLY
    channel_weights: ChannelWeights = "scale"

    tracks_steps = True

    def _sample_classes(self, batch: Batch, context: Context) -> None:
        for _, selected, model in self._iter_class_models(context, self._fit_class):
            mean, unmixing, mixing = model
            length = len(mean) // batch.n_channels
            for part in iter_row_chunks(len(selected), len(mean)):
                rows = selected[part]
                series = batch.take(rows)
                shares = (to_table(series, length) - mean) @ unmixing.T
                shares *= context.rng.normal(0, self.sigma, shares.shape)
                series.values += stretch_to_lengths(shares @ mixing, batch, rows).values
                batch.put(rows, series)

    def _fit_class(self, members: IntArray, context: Context) -> tuple[FloatArray, ...]:
        mean, deviations = center_table(to_table(context.training.take(members)))
        return mean, *_fit_components(deviations, self.n_components, context.rng)


def _fit_components(
    deviations: FloatArray, count: int, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Return the rows that measure each independent component, and that rebuild it."""
    variances, axes = (part[:count] for part in compute_principal_axes(deviations))
    spreads = np.sqrt(variances)[:, None]
    # FastICA magnifies any difference in its input. Fixed signs and rounding give it
    # the same input in any unit.
    axes *= np.sign(axes @ rng.normal(size=(axes.shape[1], 1)))
    rotation = np.eye(len(axes))
    if len(axes) > 1:
        ica = FastICA(whiten=False, w_init=rng.normal(size=rotation.shape))
        # Few series seldom converge, and any rotation still spans their space.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            rotation = ica.fit((deviations @ (axes / spreads).T).round(4)).components_
    return rotation @ (axes / spreads), rotation @ (axes * spreads)
