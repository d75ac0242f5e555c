"""Self-training: a ridge that also learns from its predictions on unlabelled series."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from skts._core import Batch, FloatArray, IntArray
from skts._validation import FoldPlan, SampleMetadata, fit_member_weights
from skts.classification._bank import MEMBERS, FeatureBank
from skts.classification._steps import _Clip
from skts.classification._targets import Targets
from skts.features.base import sample_originals

# Each round inverts a Gram matrix, so it has at most this many rows of each kind.
_MAX_ROWS = 400
_N_ROUNDS, _N_SINKHORN_STEPS = 6, 30
# The ridge's penalty, and the weights of a selected and an unselected pseudo-label.
_ALPHA, _PSEUDO_WEIGHT, _MIN_WEIGHT = 0.1, 0.3, 1e-6
_TEMPERATURE = 0.1
# A table with less than this share of the largest member weight is left out.
_MIN_SHARE = 0.05
# The factor from scores to logits, if no series can be held out.
_DEFAULT_SCALE = 2.0
# The default weight of the model, by the share of predictions that it changed. Many
# changes mean that the unlabelled series do not have the class shares of the labels.
_CHANGED_SHARES, _DEFAULT_WEIGHTS = (0.15, 0.25), (0.85, 0)


@dataclass(frozen=True, eq=False)
class SelfTraining:
    """A linear model on the tables of several members, which its dicts name.

    `weight` is its share of the logits, beside the ensemble.
    """

    clips: dict[str, _Clip]
    coefs: dict[str, FloatArray]
    intercept: FloatArray
    weight: float
    held_out_logits: FloatArray

    def compute_logits(self, name: str, table: FloatArray) -> FloatArray:
        """Return one table's term of the logits, with its part of the intercept."""
        table = self.clips[name].transform(table).astype(float)
        return table @ self.coefs[name] + self.intercept / len(self.coefs)


def fit_self_training(
    bank: FeatureBank,
    member_weights: dict[str, float],
    batch: Batch,
    targets: Targets,
    ensemble_logits: FloatArray,
    unlabeled: tuple[Batch, SampleMetadata],
    rng: np.random.Generator,
) -> SelfTraining | None:
    """Self-train on the linear members' features. None means that it is not safe."""
    shares = {
        name: weight + _MIN_WEIGHT
        for name, weight in member_weights.items()
        if not MEMBERS[name].max_features and "statics" not in bank.columns[name]
    }
    shares = {n: s for n, s in shares.items() if s > _MIN_SHARE * max(shares.values())}
    rows = np.sort(sample_originals(targets.plan, _MAX_ROWS, rng))
    pool = np.sort(rng.permutation(len(unlabeled[0]))[:_MAX_ROWS])
    series = batch.take(rows).join(unlabeled[0].take(pool))
    clips, centers, factors, points = {}, {}, {}, {}
    for name, table in bank.iter_tables(series, np.empty((len(series), 0)), shares):
        clips[name], centers[name] = _Clip().fit(table), table.mean(0, dtype=float)
        varies = clips[name].high_ > clips[name].low_
        variances = np.where(varies, table.var(axis=0, dtype=float), np.inf)
        share = shares[name] / sum(shares.values()) / (varies.sum() or 1)
        factors[name] = np.sqrt(share / variances)
        points[name] = (table - centers[name]) * factors[name]
    gram = 1 + np.sum([block @ block.T for block in points.values()], axis=0)
    one_hot = np.eye(targets.labels.max() + 1)[targets.labels[rows]]
    counts = np.bincount(targets.labels, targets.plan.is_original)
    train_rows = partial(_run_self_training, gram, one_hot, counts / counts.sum())
    duals, changed_share = train_rows(np.arange(len(gram)))
    weight = float(np.interp(changed_share, _CHANGED_SHARES, _DEFAULT_WEIGHTS))
    # It can replace only the members whose features it has.
    weight *= sum(member_weights[name] for name in shares)
    if not weight:
        return None

    # Each fold makes its own pseudo-labels, without the series that it tests.
    tables = targets.plan.metadata.table[rows], unlabeled[1].table[pool]
    plan = FoldPlan.build(SampleMetadata(np.vstack(tables)), np.zeros(len(gram), int))
    held_out = np.full_like(ensemble_logits, np.nan)
    for split in targets.splits:
        train, test = (np.flatnonzero(np.isin(rows, side)) for side in split)
        if len(train) and len(test):
            kept = plan.purge(np.append(train, range(len(rows), len(gram))), test)[0]
            fold_duals = train_rows(kept)[0]
            held_out[rows[test]] = gram[np.ix_(test, kept)] @ fold_duals
    logits, scale = np.stack([ensemble_logits, held_out]), _DEFAULT_SCALE
    validation = targets.select_tested(~np.isnan(logits).any(axis=(0, 2)))
    if len(validation.classes) > 1:
        spreads = np.sqrt(logits[:, validation.rows].var(axis=2).mean(axis=1))
        scale = spreads[0] / max(spreads[1], _MIN_WEIGHT)
        logits[1] *= scale
        defaults = np.array([1 - weight, weight])
        weight = fit_member_weights(logits, defaults, validation)[0][1]
    duals *= scale
    coefs = {name: factors[name][:, None] * (points[name].T @ duals) for name in points}
    intercept = duals.sum(axis=0) - sum(centers[name] @ coefs[name] for name in coefs)
    return SelfTraining(clips, coefs, intercept, weight, logits[1])


def _run_self_training(
    gram: FloatArray, one_hot: FloatArray, shares: FloatArray, rows: IntArray
) -> tuple[FloatArray, float]:
    """Return the dual coefficients of `rows`, and the share of predictions changed.

    The sorted `rows` beyond those of `one_hot` are unlabelled. Each round selects more
    of each class's most confident ones, and scores each as if it had been left out.
    """
    gram, n_labeled = gram[np.ix_(rows, rows)], rows.searchsorted(len(one_hot))
    n_classes = len(shares)
    targets = np.zeros((len(rows), n_classes))
    targets[:n_labeled] = one_hot[rows[:n_labeled]] - 1 / n_classes
    weights = np.where(np.arange(len(rows)) < n_labeled, 1, _MIN_WEIGHT)

    def solve_dual() -> tuple[FloatArray, FloatArray]:
        labels = targets.argmax(axis=1)
        totals = np.bincount(labels, weights)
        balanced = weights * totals.sum() / n_classes / totals[labels]
        inverse = np.linalg.inv(gram + np.diag(_ALPHA / balanced))
        duals = inverse @ targets
        return duals, (targets - duals / inverse.diagonal()[:, None])[n_labeled:]

    duals, scores = solve_dual()
    if not len(scores):
        return duals, 1.0
    first_labels = scores.argmax(axis=1)
    for index in range(_N_ROUNDS):
        unit = _TEMPERATURE * (scores.std() or 1) / targets[:n_labeled].std()
        probabilities = _match_shares(softmax(scores / unit, axis=1), shares)
        labels = probabilities.argmax(axis=1)
        second, first = np.sort(probabilities, axis=1).T[-2:]
        order = np.lexsort([second / first, labels])
        ranks = np.argsort(order) - labels[order].searchsorted(labels)
        is_selected = ranks < np.bincount(labels)[labels] * (index + 1) // _N_ROUNDS
        targets[n_labeled:] = probabilities - 1 / n_classes
        weights[n_labeled:] = np.where(is_selected, _PSEUDO_WEIGHT, _MIN_WEIGHT)
        duals, scores = solve_dual()
    return duals, float(np.mean(labels != first_labels))


def _match_shares(probabilities: FloatArray, shares: FloatArray) -> FloatArray:
    """Rescale the classes until their mean probabilities are `shares`, by Sinkhorn."""
    for _ in range(_N_SINKHORN_STEPS):
        probabilities += 1e-300
        probabilities *= shares / probabilities.mean(axis=0)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities
