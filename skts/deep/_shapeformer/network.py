"""ShapeFormer's two branches, as torch modules."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skts._core import Batch, compute_offsets
from skts.deep._layers import BatchNorm, Padding, as_tensor
from skts.deep._shapeformer.search import TensorSearch
from skts.deep._training.randomness import Dropout
from skts.shapelets import Matcher

_FILTER_WIDTH = 8
# Maps start this much smaller than usual. A few series cannot unlearn a random start.
_INITIAL_SCALE = 0.03
# Shapelets learn this much more slowly than the weights, and so stay like the data.
_SHAPELET_RATE = 0.1
# Distances for each time step that are well below this all count as a perfect match.
_DISTANCE_FLOOR = 0.1
# A match has many values and one distance, which would otherwise be outweighed.
_DIFFERENCE_WEIGHT = 0.5
# The power of the norm of a shapelet's activations in the attention to it.
_NORM_EXPONENT = 2.0
# The weights of the branches in a prediction. The generic one is usually more accurate.
_BRANCH_WEIGHTS = {"shapelet": 2, "generic": 3}


class _Encoder(nn.Module):
    """A transformer block whose attention ends in a normalisation, not a projection."""

    def __init__(self, width: int, n_heads: int, n_hidden: int, dropout: float) -> None:
        super().__init__()
        self.n_heads, self.scale = n_heads, width**-0.5
        self.query, self.key, self.value = (
            nn.Linear(width, width, bias=False) for _ in range(3)
        )
        self.attended_norm, self.inner_norm, self.outer_norm = (
            nn.LayerNorm(width) for _ in range(3)
        )
        self.feed_forward = nn.Sequential(
            nn.Linear(width, n_hidden),
            nn.ReLU(inplace=True),
            Dropout(dropout),
            nn.Linear(n_hidden, width),
            Dropout(dropout),
        )

    def apply_residuals(self, tokens: Tensor, attended: Tensor) -> Tensor:
        hidden = self.inner_norm(tokens + self.attended_norm(attended))
        return self.outer_norm(hidden + self.feed_forward(hidden))


class ShapeletFilter(nn.Module):
    """The paper's filter: each shapelet minus its best match, through its own maps.

    The shapelets' values, and the rows of their maps, lie end to end.
    """

    def __init__(self, matcher: Matcher, width: int) -> None:
        super().__init__()
        self.matcher = matcher
        self.values = nn.Parameter(as_tensor(matcher.values))
        owners = np.repeat(np.arange(len(matcher)), matcher.lengths)
        within = np.arange(len(owners)) - matcher.firsts[owners]
        self.register_buffer("owners", torch.tensor(owners))
        self.register_buffer("within", torch.tensor(within))
        self.register_buffer("channels", torch.tensor(matcher.channels[owners]))

        bounds = as_tensor(matcher.lengths[owners, None] ** -0.5)
        self.match_maps, self.shapelet_maps = (
            nn.Parameter(torch.empty(len(owners), width).uniform_(-1, 1) * bounds)
            for _ in range(2)
        )
        # The two maps' biases only ever appear as their difference.
        self.biases = nn.Parameter(torch.zeros(len(matcher), width))

    def get_values(self) -> Tensor:
        """Return the shapelets' values."""
        return self.values

    def build_matcher(self) -> Matcher:
        """Return the shapelets as they now are."""
        return self.matcher.with_values(self.get_values().detach().cpu().numpy())

    def match(self, packed: Tensor, padding: Padding) -> tuple[Tensor, Tensor]:
        """Return the best matches' distances and starts, from a search on the CPU."""
        batch = Batch(
            packed.cpu().numpy(), compute_offsets(padding.lengths.cpu().numpy())
        )
        distances, starts = map(torch.from_numpy, self.build_matcher().match(batch))
        return distances.to(packed), starts.to(packed.device)

    def get_spans(self) -> Padding:
        """Return the layout of the shapelets' values, with no copy to the device."""
        ranks = torch.arange(len(self.matcher) + 1, device=self.owners.device)
        lengths = torch.searchsorted(self.owners, ranks).diff()
        return Padding(self.matcher.lengths, lengths.device, lengths)

    def embed_matches(
        self, matches: Tensor, distances: Tensor, starts: Tensor
    ) -> Tensor:
        """Return the difference features of matches whose values lie end to end."""
        spans = self.get_spans()
        mapped = spans.pad(matches.T).mT @ spans.pad(self.match_maps)
        terms = self.get_values()[:, None] * self.shapelet_maps
        return mapped.transpose(0, 1) - self.biases.index_add(0, self.owners, terms)

    def forward(self, packed: Tensor, padding: Padding) -> Tensor:
        """Describe each best match, as ``(n_series, n_shapelets, width)``."""
        distances, starts = self.match(packed, padding)
        lengths, times = padding.lengths[:, None], starts[:, self.owners] + self.within
        rows = lengths.cumsum(0) - lengths + torch.minimum(times, lengths - 1)
        return self.embed_matches(packed[rows, self.channels], distances, starts)


class DistanceFilter(ShapeletFilter):
    """A filter that also says how close each best match is, and where it starts.

    Shapelets are chosen for their distances, which no linear map of a match can give.
    `values` holds the change since discovery, so that weight decay cannot erase them.
    """

    def __init__(self, matcher: Matcher, width: int) -> None:
        super().__init__(matcher, width)
        self.register_buffer("discovered", as_tensor(matcher.values))
        self.register_buffer("root_lengths", as_tensor(matcher.lengths**0.5))
        self.summary_maps = nn.Parameter(torch.rand(len(matcher), 2, width) * 2 - 1)
        self.norm = BatchNorm(2 * len(matcher), affine=False)
        self.search = TensorSearch(matcher)
        with torch.no_grad():
            self.values.zero_()
            for maps in self.match_maps, self.shapelet_maps, self.summary_maps:
                maps *= _INITIAL_SCALE

    def get_values(self) -> Tensor:
        return self.discovered + _SHAPELET_RATE * self.values

    def match(self, packed: Tensor, padding: Padding) -> tuple[Tensor, Tensor]:
        # A copy to the CPU would stall each update, and cannot be in a CUDA graph.
        if self.training and packed.is_cuda and padding.mask is None:
            return self.search(padding.pad(packed), self.get_values())
        return super().match(packed, padding)

    def embed_matches(
        self, matches: Tensor, distances: Tensor, starts: Tensor
    ) -> Tensor:
        logarithms = torch.log(distances / self.root_lengths + _DISTANCE_FLOOR)
        # Some matches never move in training. In these units, the normalisation's eps
        # keeps it from magnifying changes of under 10% in distance or one time step.
        summary = torch.stack([logarithms / 30, starts / 300], dim=2)
        summary = self.norm(summary.flatten(1)).view_as(summary)
        mapped = torch.einsum("nsk,skw->nsw", summary, self.summary_maps)
        differences = super().embed_matches(matches, distances, starts)
        return functional.gelu(_DIFFERENCE_WEIGHT * differences + mapped)


class _Tokens(NamedTuple):
    """The inputs of the queries and keys and of the values, and the logit biases."""

    inputs: Tensor
    values: Tensor
    biases: Tensor


class ShapeletBranch(nn.Module):
    """A transformer over the shapelets' tokens, read at the first one.

    A small training set is fitted before the queries and keys learn anything, so they
    alone would give even attention. Each weight is therefore also proportional to a
    power of the norm of the shapelet's activations, and the values are divided by that
    norm. A large contribution then shows in the weight, and not in the value.
    """

    norm_exponent = 0.0  # networks that were pickled without it use plain attention

    def __init__(
        self,
        matcher: Matcher,
        width: int,
        n_heads: int,
        shapelet_dropout: float,
        n_hidden: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.width = width
        self.filter = DistanceFilter(matcher, width)
        self.dropout, self.norm_exponent = Dropout(shapelet_dropout), _NORM_EXPONENT
        self.encoder = _Encoder(width, n_heads, n_hidden, dropout)
        # One table holds the embeddings of the channels, starts and ends that occur.
        kinds = matcher.channels, matcher.starts, matcher.starts + matcher.lengths
        keys = np.column_stack(kinds) * len(kinds) + np.arange(len(kinds))
        distinct, indices = np.unique(keys, return_inverse=True)
        self.register_buffer("places", torch.tensor(indices.reshape(keys.shape)))
        self.positions = nn.Parameter(torch.randn(len(distinct), width) * 0.1)

    def make_tokens(self, packed: Tensor, padding: Padding) -> _Tokens:
        """Return the filter's output plus the shapelets' position embeddings."""
        activations = self.filter(packed, padding)
        positions = functional.embedding(self.places, self.positions).sum(dim=1)
        tokens = activations + positions
        if not self.norm_exponent:
            return _Tokens(tokens, tokens, torch.zeros_like(tokens[:, None, :, 0]))
        norms = (activations.square().sum(dim=2, keepdim=True) + 1e-6).sqrt()
        biases = self.norm_exponent * norms.log().mT
        if self.training:  # hide whole shapelets, or a few would fit the training set
            biases = biases - 1e4 * (self.dropout(torch.ones_like(biases)) == 0)
        return _Tokens(tokens, tokens / norms, biases)

    def attention(self, tokens: _Tokens) -> Tensor:
        """Return the class token's weights, ``(n_series, n_heads, n_shapelets)``."""
        # Mapping the one query back through the keys' matrix avoids computing keys.
        heads = self.encoder.n_heads, -1
        query = self.encoder.query(tokens.inputs[:, 0]).unflatten(1, heads)
        key_maps = self.encoder.key.weight.unflatten(0, heads)
        probes = torch.einsum("nhk,hkw->nhw", query * self.encoder.scale, key_maps)
        return (probes @ tokens.inputs.mT + tokens.biases).softmax(dim=2)

    def attention_matrix(self, tokens: _Tokens) -> Tensor:
        """Return every token's weights, averaged over the heads, one at a time."""
        encoder, n_heads = self.encoder, self.encoder.n_heads
        queries = (encoder.query(tokens.inputs) * encoder.scale).chunk(n_heads, dim=2)
        heads = zip(queries, encoder.key(tokens.inputs).chunk(n_heads, 2), strict=True)
        logits = (query @ key.mT + tokens.biases for query, key in heads)
        return sum(head.softmax(dim=2) for head in logits) / n_heads

    def forward(self, packed: Tensor, padding: Padding) -> Tensor:
        tokens = self.make_tokens(packed, padding)
        value_maps = self.encoder.value.weight.unflatten(0, (self.encoder.n_heads, -1))
        mixtures = self.attention(tokens) @ tokens.values
        attended = torch.einsum("nhw,hvw->nhv", mixtures, value_maps).flatten(1)
        return self.encoder.apply_residuals(tokens.inputs[:, 0], attended)


class GenericBranch(nn.Module):
    """Convolutions along time and across channels, a transformer, and its mean."""

    def __init__(
        self,
        shape: tuple[int, int],
        width: int,
        n_heads: int,
        n_hidden: int,
        dropout: float,
    ) -> None:
        super().__init__()
        length, n_channels = shape
        self.width = width
        self.along_time = nn.Sequential(
            nn.Linear(_FILTER_WIDTH, width, bias=False), BatchNorm(width), nn.GELU()
        )
        self.across_channels = nn.Sequential(
            nn.Linear(n_channels * width, width, bias=False),
            BatchNorm(width),
            nn.GELU(),
        )
        self.positions = nn.Parameter(torch.empty(length, width).uniform_(-0.02, 0.02))
        self.dropout = Dropout(dropout)
        self.encoder = _Encoder(width, n_heads, n_hidden, dropout)

    def forward(self, packed: Tensor, padding: Padding) -> Tensor:
        margins = 0, 0, (_FILTER_WIDTH - 1) // 2, _FILTER_WIDTH // 2
        padded = functional.pad(padding.pad(packed), margins)
        windows = padding.pack(padded.unfold(1, _FILTER_WIDTH, 1))
        maps = self.along_time(windows.flatten(0, 1))
        tokens = self.across_channels(maps.view(len(packed), -1))
        attended = self._apply_attention(padding.pad(tokens), padding)
        return padding.mean(
            self.encoder.apply_residuals(tokens, padding.pack(attended))
        )

    def _apply_attention(self, tokens: Tensor, padding: Padding) -> Tensor:
        # Steps beyond the training length share the last position.
        times = torch.arange(padding.shape[1], device=tokens.device)
        times = times.clamp(max=len(self.positions) - 1)
        positioned = self.dropout(tokens + functional.embedding(times, self.positions))
        encoder = self.encoder
        queries, keys, values = (
            linear(positioned).unflatten(2, (encoder.n_heads, -1)).transpose(1, 2)
            for linear in (encoder.query, encoder.key, encoder.value)
        )
        attended = functional.scaled_dot_product_attention(
            queries,
            keys,
            values,
            attn_mask=None if padding.mask is None else padding.mask[:, None, None],
            scale=encoder.scale,
        )
        return attended.transpose(1, 2).flatten(2)


class ShapeFormer(nn.Module):
    """A linear classifier of the branches' joined outputs.

    In training the branches alternate, so that each must classify alone. Under one
    loss, the branch that fits the training set first leaves the other no gradient.
    """

    def __init__(self, branches: Mapping[str, nn.Module], n_classes: int) -> None:
        super().__init__()
        self.branches = nn.ModuleDict(branches)
        self.head = nn.Linear(
            sum(branch.width for branch in branches.values()), n_classes
        )

    def embed(self, packed: Tensor, padding: Padding) -> Tensor:
        """Return the class token, then the generic branch's mean."""
        return torch.cat(
            [branch(packed, padding) for branch in self.branches.values()], dim=1
        )

    def attention(self, packed: Tensor, padding: Padding) -> Tensor:
        """Return the class token's attention to each shapelet, averaged over heads."""
        branch = self.branches["shapelet"]
        return branch.attention(branch.make_tokens(packed, padding)).mean(dim=1)

    def attention_matrix(self, packed: Tensor, padding: Padding) -> Tensor:
        """Return each shapelet's attention to each shapelet, averaged over heads."""
        branch = self.branches["shapelet"]
        return branch.attention_matrix(branch.make_tokens(packed, padding))

    def locate(self, packed: Tensor, padding: Padding) -> Tensor:
        """Return where each shapelet's best match starts."""
        return self.branches["shapelet"].filter.match(packed, padding)[1]

    def forward(
        self, packed: Tensor, padding: Padding, branch_index: int | None = None
    ) -> Tensor:
        """Return the class scores of one branch, or with None those of all."""
        if branch_index is None:
            return self.head(self.embed(packed, padding))
        branches = list(self.branches.values())
        weights = self.head.weight.split([branch.width for branch in branches], dim=1)
        # As in dropout, the factor makes a prediction a mean of the branches' scores.
        branch_weights = [_BRANCH_WEIGHTS[name] for name in self.branches]
        factor = sum(branch_weights) / branch_weights[branch_index]
        embedding = branches[branch_index](packed, padding) * factor
        return functional.linear(embedding, weights[branch_index], self.head.bias)
