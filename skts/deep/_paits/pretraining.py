"""PAITS's two tasks without labels: forecasting, and reconstruction."""

import math

import numpy as np
import pandas as pd
from torch import Tensor, nn
from torch.nn import functional

from skts._core import FloatArray, IntArray
from skts.deep._layers import as_tensor
from skts.deep._paits.network import TripletTransformer, make_linear
from skts.deep._paits.tokens import Corruption, Tokenizer, get_time_bounds
from skts.deep._training.loop import Recipe, make_length_batches, train
from skts.irregular.base import Records

# As shares of a record's duration.
_HORIZON, _MIN_HISTORY = 1 / 8, 1 / 4


class Cutoffs:
    """Draws the times at which records are cut into a past and a future.

    A cut is the time of a triplet beyond the first quarter of its record, so both
    sides have one. `rows` are the records that have such a triplet.
    """

    def __init__(self, records: Records) -> None:
        self.records = records
        first, last = get_time_bounds(records)
        limits = (first + _MIN_HISTORY * (last - first)).repeat(records.lengths)
        self.n_early = records.filter_triplets(records.times <= limits).lengths
        self.rows = np.flatnonzero(self.n_early < records.lengths)
        if not len(self.rows):
            raise ValueError(
                "Pretraining needs a record that is observed at two or more times. Set "
                "forecast_weight=0 and reconstruction_weight=0 to skip it."
            )

    def draw_epoch(
        self, batch_size: int, rng: np.random.Generator
    ) -> list[tuple[IntArray, FloatArray]]:
        """Return batches of rows and their cuts, whose pasts are of similar length."""
        rows, records = self.rows, self.records
        lengths = rng.integers(self.n_early[rows], records.lengths[rows])
        cuts = records.times[records.offsets[rows] + lengths]
        batches = make_length_batches(lengths, batch_size, rng)
        return [(rows[batch], cuts[batch]) for batch in batches]


def _select_first_values(
    future: Records, scores: FloatArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the record, the variable and the score of each first triplet."""
    rows = np.arange(len(future)).repeat(future.lengths)
    _, first = np.unique(rows * len(future.names) + future.codes, return_index=True)
    return rows[first], future.codes[first], scores[first]


class Pretext(nn.Module):
    """A transformer and a decoder, with the loss of both tasks."""

    def __init__(
        self,
        transformer: TripletTransformer,
        tokenizer: Tokenizer,
        corruption: Corruption,
        weights: dict[str, float],
        horizon: float | None,
    ) -> None:
        super().__init__()
        self.transformer, self.tokenizer = transformer, tokenizer
        self.corruption, self.weights = corruption, weights
        self.horizon = horizon or _HORIZON * tokenizer.duration
        width = self.transformer.width
        narrow = math.isqrt(width)
        self.decoder = nn.Sequential(
            *(make_linear(width, width), nn.ReLU(inplace=True)),
            *(make_linear(width, width), nn.ReLU(inplace=True)),
            *(make_linear(width, narrow), nn.ReLU(inplace=True)),
            make_linear(narrow, 1),
        )

    def train_network(
        self,
        records: Records,
        recipe: Recipe,
        batch_size: int,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        """Train on fresh cuts in each epoch, and return the history."""
        records = records.select_variables(self.tokenizer.variables)
        cuts = Cutoffs(records)
        return train(
            self,
            lambda: cuts.draw_epoch(batch_size, rng),
            lambda batch: self.compute_losses(records.take(batch[0]), batch[1], rng),
            recipe,
            rng,
        )

    def compute_losses(
        self, records: Records, cuts: FloatArray, rng: np.random.Generator
    ) -> dict[str, Tensor]:
        """Return the losses on records that are coded as the tokenizer's."""
        lead_times = records.times - cuts.repeat(records.lengths)
        clean = self.tokenizer.tokenize(records.filter_triplets(lead_times < 0), cuts)
        tokens = self.corruption(clean, rng)
        summaries, states = self.transformer(
            tokens if self.weights["reconstruction"] else tokens.drop_hidden()
        )
        losses = {}
        if self.weights["forecast"]:
            future = records.filter_triplets(
                (lead_times >= 0) & (lead_times < self.horizon)
            )
            rows, codes, targets = _select_first_values(
                future, self.tokenizer.standardize_values(future)
            )
            forecasts = self.transformer.forecast(summaries)[rows, codes]
            losses["forecast"] = _compute_squared_error(forecasts, targets)
        if self.weights["reconstruction"]:
            values = self.decoder(states)[:, 0]
            losses["reconstruction"] = _compute_squared_error(values, clean.values)
        total = sum(self.weights[task] * losses[task] for task in losses)
        return {"loss": total} | losses


def _compute_squared_error(predictions: Tensor, targets: FloatArray) -> Tensor:
    return functional.mse_loss(predictions, as_tensor(targets, predictions.device))
