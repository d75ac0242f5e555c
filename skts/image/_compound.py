"""Several encoders' images, stacked."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

from sklearn.base import clone

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    NamedStepsMixin,
    estimator,
    get_layout,
    make_steps_rule,
    rules,
)
from skts.image._gramian import GramianAngularField
from skts.image._markov import MarkovTransitionField
from skts.image.base import BaseImageEncoder, to_pyts_steps

_ENCODER = rules.instance_of(BaseImageEncoder, "an encoder from skts.image")
type _Encoders = Sequence[BaseImageEncoder | tuple[str, BaseImageEncoder]]


@estimator
class CompoundImage(NamedStepsMixin, BaseImageEncoder):
    """Stack the images of several encoders as the channels of one image.

    All the images of the first encoder come first. The result always has the shape
    ``(n_series, n_images, image_size_, image_size_)``, unless it is flattened. Read
    more in :doc:`/images`.

    Parameters
    ----------
    encoders : list of encoders from skts.image, default=None
        None stacks the Gramian angular summation field, the difference field and the
        Markov transition field. The encoders' own `flatten`, `dtype`, `n_jobs` and
        `verbose` are ignored. A grid search reaches their parameters as in a pipeline:
        by the name in a pair ``(name, encoder)``, or else by the class, as in
        ``markovtransitionfield__n_bins`` and ``gramianangularfield-2__scope``.
    image_size : int or float, default=None
        The side of every image, in pixels (an int) or as a share of the longest
        training series (a float). None keeps the encoders' own sizes, which must be
        equal.
    $flatten
    $others

    Attributes
    ----------
    encoders_ : list of encoders
        The fitted copies of `encoders`.
    $image_attributes

    See Also
    --------
    GramianAngularField : Shows where a series is high and where it is low.
    MarkovTransitionField : Shows how a series moves between levels.
    RecurrencePlot : Shows when a series returns to an earlier state.
    skts.deep.TiledCNNClassifier : A network that classifies compound images.

    References
    ----------
    Wang and Oates, "Imaging time-series to improve classification and imputation",
    IJCAI 2015.

    Examples
    --------
    >>> from skts.image import CompoundImage
    >>> encoder = CompoundImage(image_size=2)
    >>> encoder.fit_transform([[0, 1, 2, 3], [3, 1, 2, 0]]).shape
    (2, 3, 2, 2)
    >>> encoder.image_names_
    ['gasf', 'gadf', 'mtf']
    """

    encoders: Annotated[_Encoders, make_steps_rule(_ENCODER)] | None = None
    image_size: rules.Span | None = None
    flatten: bool = False

    _is_stack: ClassVar = True
    _steps_parameter: ClassVar = "encoders"

    def _default_steps(self) -> list[BaseImageEncoder]:
        return [
            GramianAngularField(),
            GramianAngularField(method="difference"),
            MarkovTransitionField(),
        ]

    def _fit_encoding(self, batch: Batch) -> int:
        self.encoders_ = [clone(encoder) for _, encoder in self._name_steps()]
        layout = get_layout(batch, Batch.to_dense, True, self._channel_names)
        for encoder in self.encoders_:
            if self.image_size is not None:
                side = to_pyts_steps(self.image_size, batch.max_length)
                encoder.set_params(image_size=side)
            encoder._check_parameters()
            encoder._record_input(batch, layout)
            encoder._fit_batch(batch, layout)
        sides: list[int] = [encoder.image_size_ for encoder in self.encoders_]
        if len(set(sides)) > 1:
            raise ValueError(
                f"The encoders draw images of sides {sides}, which cannot be stacked. "
                "Set the image_size of CompoundImage."
            )
        return sides[0]

    def _name_images(self) -> list[str]:
        names = [name for encoder in self.encoders_ for name in encoder.image_names_]
        if len(set(names)) == len(names):
            return names
        return [f"image{index}_{name}" for index, name in enumerate(names)]

    def _draw_images(
        self, curves: FloatArray, images: FloatArray, slots: IntArray
    ) -> None:
        for encoder in self.encoders_:
            encoder._draw_images(curves, images, slots)
            slots = slots + len(encoder.image_names_)
