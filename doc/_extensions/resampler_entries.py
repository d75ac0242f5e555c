"""The directive ``resampler``: an entry of the list, with a picture of its effect.

Its argument is the call that makes the resampler. The options ``assumes`` and ``cost``
complete the text, and ``data`` names one of the `make_examples`. An entry whose time is
linear in the length needs no ``cost``.
"""

from textwrap import fill, indent
from typing import ClassVar

import matplotlib.pyplot as plt
import numpy as np
from docutils.parsers.rst import directives
from scipy.spatial.distance import cdist
from sphinx.util.docutils import SphinxDirective

from skts import augmentation

ENTRY = """
.. container:: resampler
   :name: resampler-{name}

   .. container::

      .. rubric:: :class:`~skts.augmentation.{name}`

{text}

      **Assumes that** {assumes}.

      {costs}

   .. plot::
      :include-source: false
      :alt: Original series, and new series that {name} has made from them.

      from resampler_entries import draw_example
      draw_example({call!r}, {data!r})
"""
TIME = np.arange(100)
SOURCE = {"color": "0.72", "linewidth": 4}
OTHERS = {"color": "0.3", "linewidth": 0.9, "linestyle": ":"}


def make_peak(center, width=5):
    """Return a bell curve of height 1."""
    return np.exp(-0.5 * ((TIME - center) / width) ** 2)


def make_pulse(center):
    """Return a flat pulse of height 1."""
    return 1.0 * (abs(TIME - center) < 15)


def make_wave(period):
    """Return a sine of amplitude 1."""
    return np.sin(2 * np.pi * TIME / period)


def make_from_spectrum(amplitudes, rng):
    """Return a series whose amplitude spectrum starts as given."""
    phases = np.exp(2j * np.pi * rng.random(51))
    return np.fft.irfft(amplitudes[:51] * phases) * 50


def make_examples():
    """Return small training sets on which a change is easy to see, as lists of classes.

    The first series of the first class is the source series.
    """
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(12, 100))
    slow_noise = [np.convolve(series, np.hanning(9), "same") for series in noise[:6]]
    shape = make_peak(25) - 0.6 * make_peak(50, 4) + 0.5 * make_peak(75, 7)
    heights = np.vstack([(1.6, 0.4), rng.uniform(0.3, 1.6, (7, 2))])
    aligned = heights @ [make_peak(30, 7), -make_peak(65, 9)] + 0.02 * noise[:8]
    low, high = make_peak(12, 5), make_peak(33, 6)
    spectra = [
        make_from_spectrum(a * low + b * high, rng) for a, b in [(1, 0.4), (0.3, 1)]
    ]
    return {
        "shape": [[shape]],
        "noisy": [[shape + 0.15 * noise[0]]],
        "burst": [[make_peak(40, 8) * make_wave(10)]],
        "season": [[TIME / 40 + make_wave(20) + 0.25 * noise[0]]],
        "oscillations": [[make_wave(50) + 0.4 * make_wave(8)]],
        "spectrum": [spectra[:1]],
        "two spectra": [spectra],
        "tones spectrum": [[make_wave(10) + 0.7 * make_wave(4)]],
        "pair": [[make_peak(42, 3), 1.6 * make_peak(52, 3)]],
        "pulses": [
            [h * make_pulse(center) for center, h in [(50, 1), (43, 1.6), (57, 2)]]
        ],
        "timings": [[make_peak(center, 6) for center in (50, 30, 70)]],
        "two classes": [
            [make_peak(center) for center in (50, 44, 60)],
            [make_peak(20), make_peak(25)],
        ],
        "rare class": [
            [shape],
            [1.2 + 0.6 * make_peak(center, 12) for center in (45, 50, 55)],
        ],
        "aligned": [aligned],
        "two modes": [
            [rng.uniform(0.5, 1.5) * make_peak(center, 7) for center in [30, 70] * 6]
        ],
        "residuals": [shape + 0.06 * np.array(slow_noise)],
        "points": [rng.normal((0, 0), 1, (14, 2)), rng.normal((2.6, 0), 1, (50, 2))],
    }


def make_resampler(call):
    """Return the resampler that a call such as ``Jittering(sigma=0.1)`` makes."""
    return eval(call, dict(vars(augmentation)))


def draw_example(call, data):
    """Draw what a resampler makes of one of the `make_examples`."""
    classes = make_examples()[data]
    X = np.concatenate(classes)
    y = np.repeat(range(len(classes)), list(map(len, classes)))
    sampler = make_resampler(call).set_params(random_state=0)
    ax = plt.figure(figsize=(4.6, 2.6)).subplots()
    if data == "points":
        draw_points(ax, sampler, X, y)
    else:
        draw_series(ax, sampler, X, y, as_spectra="spectr" in data)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_title(fill(call, 48), fontsize=10, family="monospace")
    ax.figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)


def draw_series(ax, sampler, X, y, as_spectra):
    """Draw the source series, the other originals, and new series from that source."""
    sampler.set_params(n_copies=8, sampling_strategy=None)
    series, _ = sampler.fit_resample(X, y)
    ax.set(xlabel="time step", ylabel="value")
    if as_spectra:
        series = np.abs(np.fft.rfft(series)) * 2 / X.shape[1]
        ax.set(xlabel="frequency (cycles in the series)", ylabel="amplitude")
    ax.plot(series[0], label="source", **SOURCE)
    if len(X) > 1:
        ax.plot(series[1 : len(X)].T, **OTHERS)[0].set_label("others")
    new = series[sampler.source_indices_ == 0][1:]
    # The one least like any original, and the one least like that, show the effect.
    first = new[cdist(new, series[: len(X)]).min(axis=1).argmax()]
    second = new[cdist(new, [first]).argmax()]
    ax.plot(first, color="C1", linewidth=1.3, label="new")
    if not np.allclose(first, second):
        ax.plot(second, color="C0", linewidth=1.3, label="new")


def draw_points(ax, sampler, X, y):
    """Draw series of two time steps as points, to show where the new ones fall."""
    new = sampler.fit_resample(X, y)[0][len(X) :]
    ax.scatter(*X[y == 0].T, s=30, color="0.35", label="minority class")
    ax.scatter(*X[y == 1].T, s=20, color="0.7", marker="x", label="majority class")
    ax.scatter(*new.T, s=12, color="C1", label="new")
    ax.set(xlabel="first value of a series of two steps", ylabel="second value")


class ResamplerEntry(SphinxDirective):
    """An entry of the list of resamplers."""

    required_arguments = 1
    final_argument_whitespace = has_content = True
    option_spec: ClassVar = dict.fromkeys(
        ["assumes", "cost", "data"], directives.unchanged_required
    )

    def run(self):
        """Return the text beside its picture."""
        call = self.arguments[0]
        options = {key: " ".join(text.split()) for key, text in self.options.items()}
        costs = [f"Time: {options['cost']}."] if "cost" in options else []
        if make_resampler(call).mixes_series:
            costs.append("Needs class labels.")
        entry = ENTRY.format(
            name=call.partition("(")[0],
            call=call,
            text=indent("\n".join(self.content), " " * 6),
            costs=f".. container:: cost\n\n{' ' * 9}{' '.join(costs)}" if costs else "",
            **{"data": "shape"} | options,
        )
        return self.parse_text_to_nodes(entry)


def setup(app):
    """Offer the directive, with its layout."""
    app.add_directive("resampler", ResamplerEntry)
    app.add_css_file("resamplers.css")
    return {"parallel_read_safe": True}
