import numpy as np

from skts._core import SeriesEstimator, make_rng


def test_int_seed_matches_random_state():
    def draw_numbers(random_state):
        rng = make_rng(random_state)
        return rng.random(), rng.spawn(1)[0].random()

    assert (
        draw_numbers(7)
        == draw_numbers(7)
        == draw_numbers(np.random.RandomState(7))
        != draw_numbers(8)
    )


def test_no_seed_draws_from_the_global_state():
    np.random.seed(7)  # noqa: NPY002
    assert make_rng(None).random() == make_rng(7).random()


def test_user_docstring_is_unchanged():
    text = "Reads from\n$HOME\n$n_jobs"
    assert type("Mine", (SeriesEstimator,), {"__doc__": text}).__doc__ == text
