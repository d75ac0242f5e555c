import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.utils import get_tags

from skts.augmentation import ADASYN, SMOTE, Chain, Jittering, OneOf, Scaling
from skts.augmentation.base import BaseResampler
from skts.irregular import IrregularSeries, TripletMasking, TripletNoise
from tests.discovery import waves


class Affine(BaseResampler):
    def __init__(
        self, times=1, plus=0, n_copies=None, sampling_strategy=None, random_state=None
    ):
        self.times = times
        self.plus = plus
        self.n_copies = n_copies
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state

    def _augment(self, batch, context):
        if context.is_unchanged:
            assert_array_equal(
                batch.values, context.training.take(context.sources).values
            )
        batch.values[:] = batch.values * self.times + self.plus


def generate_values(sampler, n_copies=1):
    sampler.set_params(n_copies=n_copies, random_state=0)
    return sampler.fit_resample(np.ones((1, 3)))[0][1:, 0]


def test_chain_applies_its_steps_in_order():
    assert generate_values(Chain([Affine(times=2), Affine(plus=3)])) == 5
    assert generate_values(Chain([Affine(plus=3), Affine(times=2)])) == 8


def test_chain_applies_each_step_with_its_own_independent_chance():
    values = generate_values(Chain([Affine(plus=1), Affine(plus=2)], [0.2, 0.5]), 4000)
    shares = np.bincount(values.astype(int))[1:] / 4000
    assert_allclose(shares, [0.4, 0.1, 0.4, 0.1], atol=0.03)


def test_one_of_picks_one_step_by_weight():
    steps = [Affine(plus=1), "passthrough", Affine(plus=2), Affine(plus=3)]
    values = generate_values(OneOf(steps, [5, 2, 3, 0]), 4000)
    shares = np.bincount(values.astype(int))[1:] / 4000
    assert_allclose(shares, [0.2, 0.5, 0.3], atol=0.03)


def test_composites_can_be_nested():
    choice = OneOf([Affine(plus=1), Chain([Affine(plus=2), Affine(times=2)])])
    assert set(generate_values(Chain([choice, Affine(times=10)]), 50)) == {20, 60}


@pytest.mark.parametrize(
    "disabled_step", ["passthrough", None, Affine(plus=5, n_copies=0)]
)
def test_step_can_be_turned_off(disabled_step):
    assert generate_values(Chain([disabled_step, Affine(times=2)])) == 2


def test_steps_are_named_and_reached_as_in_pipeline():
    steps = [Affine(), ("inner", OneOf([Affine()])), Affine()]
    chain = Chain(steps)
    assert list(chain.named_steps) == ["affine-1", "inner", "affine-2"]
    chain.set_params(
        inner__affine__plus=1, **{"affine-2": Affine(), "affine-2__times": 3}
    )
    assert chain.get_params()["affine-2__times"] == 3
    assert generate_values(clone(chain)) == 6
    assert steps[2].times == 1


def test_replaced_step_keeps_its_name():
    chain = Chain([Jittering()]).set_params(jittering=Scaling(), jittering__sigma=0.3)
    assert repr(chain.named_steps) == "{'jittering': Scaling(sigma=0.3)}"


def test_grid_search_reaches_steps_and_probabilities():
    X, y = waves(counts=(6, 6), n_channels=1)
    chain = Chain([Jittering(), Scaling()], n_copies=5, random_state=0)
    grid = {
        "chain__jittering__sigma": [1000.0],
        "chain__scaling": ["passthrough", SMOTE()],
        "chain__probabilities": [[1, 1], [0, 1]],
    }
    pipeline = make_pipeline(chain, RidgeClassifier())
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X[..., 0], y)
    assert search.best_params_["chain__probabilities"] == [0, 1]


@pytest.mark.parametrize("cls", [Chain, OneOf])
def test_only_outer_seed_is_used(cls):
    X, y = waves()

    def run(outer, inner):
        steps = [Jittering(random_state=inner), SMOTE(random_state=inner)]
        return cls(steps, random_state=outer).fit_resample(X, y)[0]

    assert_array_equal(run(0, 1), run(0, None))
    assert not np.array_equal(run(0, 1), run(1, 1))


@pytest.mark.parametrize("cls", [Chain, OneOf])
def test_labels_are_needed_only_if_step_needs_them(cls):
    assert not get_tags(cls([Jittering(), Scaling()])).target_tags.required
    with pytest.raises(ValueError, match="y is None"):
        cls([Jittering(), cls([SMOTE()])]).fit_resample(waves()[0])


def test_first_step_of_chain_chooses_sources():
    X, y = [[0, 0], [0, 1], [0, 8], [0, 9], [0, 9]], [0, 0, 0, 1, 1]
    chain = Chain([ADASYN(n_neighbors=1), Jittering()], sampling_strategy={0: 6})
    assert chain.fit(X, y).source_indices_[5:].tolist() == [2, 2, 2]


def test_later_step_searches_neighbors_of_changed_series():
    X = np.array([[0, 0], [1, 1], [10, 10]])
    chain = Chain([Affine(plus=8), SMOTE(n_neighbors=1, extrapolation=1)])
    assert chain.fit_resample(X, [0, 0, 0])[0][3, 0] == 8 - (10 - 8)


def test_counts_set_on_step_are_reported_as_ignored():
    with pytest.warns(UserWarning, match="step 'jittering'. Set them on Chain"):
        Chain([Jittering(n_copies=3)]).fit(*waves())


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (Chain([]), "'steps' parameter"),
        (Chain([RidgeClassifier()]), "resampler of skts"),
        (Chain([Jittering(sigma=-1)], 0), "'sigma' parameter of Jittering"),
        (Chain([Jittering()], [1, 1]), "1 step.* 2 probabilities"),
        (OneOf([Jittering()], [0]), "all zero"),
        (OneOf([("a", Jittering()), ("a", Scaling())]), "cannot call a step 'a'"),
        (OneOf([("weights", Jittering())]), "cannot call a step 'weights'"),
        (OneOf([("a__b", Jittering())]), "cannot call a step 'a__b'"),
    ],
)
def test_bad_steps_are_refused(sampler, message):
    with pytest.raises(ValueError, match=message):
        sampler.fit(*waves())


RECORDS = [IrregularSeries(range(n), ["HR"] * n, range(n)) for n in (200, 0, 300)]


@pytest.mark.parametrize(
    ("compose", "expected"),
    [
        (Chain, {(True, True)}),
        (lambda steps: Chain(steps[::-1]), {(True, True)}),
        (OneOf, {(True, False), (False, True)}),
        (
            lambda steps: Chain([OneOf([None]), Chain(steps, 0.5)]),
            {(True, True), (True, False), (False, True), (False, False)},
        ),
    ],
)
def test_steps_may_take_records(compose, expected):
    sampler = compose([TripletNoise(), TripletMasking(0.3, "geometric", bin_width=1)])
    X, _ = sampler.set_params(n_copies=30, random_state=0).fit_resample(RECORDS)
    outcomes = set()
    for new, source in zip(X[3:], sampler.source_indices_[3:], strict=True):
        if len(new):
            is_noisy = (new.values % 1).any()
            assert (new.times % 1).any() == is_noisy
            outcomes.add((is_noisy, len(new) < len(RECORDS[source])))
    assert outcomes == expected
    assert not get_tags(sampler).input_tags.three_d_array
    assert not len(sampler.get_feature_names_out())


def test_records_pass_step_that_is_off():
    X, _ = Chain([TripletMasking(n_copies=0)]).fit_resample(RECORDS)
    assert sorted(map(len, X)) == [0, 0, 200, 200, 300, 300]


@pytest.mark.parametrize("compose", [Chain, OneOf])
@pytest.mark.parametrize("X", [RECORDS, np.eye(3)])
def test_steps_for_series_and_for_records_do_not_mix(compose, X):
    with pytest.raises(ValueError, match=r"mixes TripletNoise.*with Jittering"):
        compose([Jittering(), Chain([TripletNoise()])]).fit_resample(X)


@pytest.mark.parametrize(
    ("step", "X"), [(Jittering, np.eye(3)), (TripletNoise, RECORDS)]
)
def test_warning_of_ignored_counts_points_at_caller(step, X):
    with pytest.warns(UserWarning, match="ignores the n_copies") as caught:
        Chain([step(n_copies=2)]).fit_resample(X)
    assert caught[0].filename == __file__
