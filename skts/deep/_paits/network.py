"""The triplet transformer. Tokens pass between layers packed, with no padding."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skts.deep._layers import Padding, as_tensor
from skts.deep._paits.tokens import N_SYMBOLS, Tokenizer, Tokens
from skts.deep._training.randomness import Dropout

# Fused attention is fastest on heads that fill whole vector registers.
_HEAD_MULTIPLE = 16
# The classifier reads the forecasts, so few variables get extra outputs.
_MIN_FORECASTS = 32
# With Adam, the new classifier learns this much faster than the pretrained layers.
_HEAD_SCALE = 30


def make_linear(n_in: int, n_out: int, bias: bool = True) -> nn.Linear:
    """Return a layer with Glorot's weights and no bias to start from."""
    layer = nn.Linear(n_in, n_out, bias)
    nn.init.xavier_uniform_(layer.weight)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


class _AttentionMask:
    """The padded layout of a batch of tokens, and which of them are visible."""

    def __init__(self, tokens: Tokens, device: torch.device) -> None:
        self.padding = Padding(np.diff(tokens.offsets), device)
        self.is_visible = self.padding.pad(
            torch.tensor(tokens.is_visible, device=device)
        )


class _Embedding(nn.Module):
    """The sum of a time's, a value's and a variable's embeddings."""

    def __init__(self, n_variables: int, width: int) -> None:
        super().__init__()
        n_hidden = math.isqrt(width)
        self.times, self.values = (
            nn.Sequential(
                make_linear(1, n_hidden), nn.Tanh(), make_linear(n_hidden, width, False)
            )
            for _ in range(2)
        )
        self.variables = nn.Embedding(n_variables + N_SYMBOLS, width)
        nn.init.xavier_uniform_(self.variables.weight)

    def forward(self, tokens: Tokens) -> Tensor:
        device = self.variables.weight.device
        return (
            self.times(as_tensor(tokens.times[:, None], device))
            + self.values(as_tensor(tokens.values[:, None], device))
            + self.variables(torch.tensor(tokens.codes, device=device))
        )


class _Norm(nn.Module):
    """Layer normalisation with one gain and one bias."""

    def __init__(self) -> None:
        super().__init__()
        self.gain, self.bias = nn.Parameter(torch.ones(1)), nn.Parameter(torch.zeros(1))

    def forward(self, tokens: Tensor) -> Tensor:
        shape = tokens.shape[1:]
        gain, bias = self.gain.expand(shape), self.bias.expand(shape)
        return functional.layer_norm(tokens, shape, gain, bias)


class _Attention(nn.Module):
    def __init__(self, width: int, n_heads: int) -> None:
        super().__init__()
        self.n_heads, self.size = n_heads, width // n_heads
        self.project = make_linear(width, 3 * n_heads * self.size, bias=False)
        self.merge = make_linear(n_heads * self.size, width, bias=False)

    def forward(self, tokens: Tensor, mask: _AttentionMask) -> Tensor:
        # Zeros in the weights widen each head, and change no result.
        pad_size = -self.size % _HEAD_MULTIPLE
        project = self.project.weight.unflatten(0, (-1, self.size))
        project = functional.pad(project, (0, 0, 0, pad_size)).flatten(0, 1)
        merge = self.merge.weight.unflatten(1, (-1, self.size))
        merge = functional.pad(merge, (0, pad_size)).flatten(1)

        heads = mask.padding.pad(functional.linear(tokens, project))
        heads = heads.unflatten(2, (3, self.n_heads, -1))
        queries, keys, values = (part.transpose(1, 2) for part in heads.unbind(2))
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, mask.is_visible[:, None, None], scale=1.0
        )
        mixed = mask.padding.pack(mixed.transpose(1, 2).flatten(2))
        return functional.linear(mixed, merge)


class _Block(nn.Module):
    def __init__(self, width: int, n_heads: int, dropout: float) -> None:
        super().__init__()
        self.attention = _Attention(width, n_heads)
        self.feed_forward = nn.Sequential(
            make_linear(width, 2 * width),
            nn.ReLU(inplace=True),
            make_linear(2 * width, width),
        )
        self.first_norm, self.second_norm = _Norm(), _Norm()
        self.dropout = Dropout(dropout)

    def forward(self, tokens: Tensor, mask: _AttentionMask) -> Tensor:
        tokens = self.first_norm(tokens + self.dropout(self.attention(tokens, mask)))
        return self.second_norm(tokens + self.dropout(self.feed_forward(tokens)))


class _Pooling(nn.Module):
    """A learned average of the visible tokens, or zeros if there is none."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Sequential(
            make_linear(width, 2 * width),
            nn.Tanh(),
            make_linear(2 * width, 1, bias=False),
        )

    def forward(self, tokens: Tensor, mask: _AttentionMask) -> Tensor:
        scores = mask.padding.pad(self.score(tokens)[:, 0])
        scores = scores.masked_fill(~mask.is_visible, torch.finfo(scores.dtype).min)
        weights = scores.softmax(dim=1) * mask.is_visible
        return (weights[:, None] @ mask.padding.pad(tokens))[:, 0]


class TripletTransformer(nn.Module):
    """Maps records to their representations, and those to a forecast a variable."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        width: int,
        n_blocks: int,
        n_heads: int,
        dropout: float,
    ) -> None:
        super().__init__()
        n_variables, n_statics = len(tokenizer.variables), len(tokenizer.static_curves)
        self.width = width
        self.embedding = _Embedding(n_variables, width)
        self.blocks = nn.ModuleList(
            _Block(width, n_heads, dropout) for _ in range(n_blocks)
        )
        self.pooling = _Pooling(width)
        self.statics = None
        if n_statics:
            self.statics = nn.Sequential(
                make_linear(n_statics, 2 * width),
                nn.Tanh(),
                make_linear(2 * width, width),
                nn.Tanh(),
            )
        n_features = 2 * width if n_statics else width
        self.forecast = make_linear(n_features, max(n_variables, _MIN_FORECASTS))

    def forward(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        """Return a row for each record, and one for each triplet."""
        states = self.embedding(tokens)
        mask = _AttentionMask(tokens, states.device)
        if len(states):
            for block in self.blocks:
                states = block(states, mask)
        parts = [self.pooling(states, mask)]
        if self.statics is not None:
            parts.append(self.statics(as_tensor(tokens.statics, states.device)))
        return torch.cat(parts, dim=1), states


class PAITSNetwork(nn.Module):
    """The transformer, with a classifier on top of its forecasts."""

    def __init__(
        self, transformer: TripletTransformer, n_classes: int, dropout: float
    ) -> None:
        super().__init__()
        self.transformer = transformer
        for block in transformer.blocks:
            block.dropout = Dropout(dropout)
        self.classify = make_linear(transformer.forecast.out_features, n_classes)
        nn.init.zeros_(self.classify.weight)

    def embed(self, tokens: Tokens) -> Tensor:
        """Return the records' representations."""
        return self.transformer(tokens)[0]

    def forward(self, tokens: Tokens) -> Tensor:
        return _HEAD_SCALE * self.classify(
            self.transformer.forecast(self.embed(tokens))
        )
