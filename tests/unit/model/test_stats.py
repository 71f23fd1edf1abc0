import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.model.stats import TIMED_OUT, distribution


@pytest.mark.parametrize(
    ("seconds", "median", "mean", "deviation", "p95"),
    [
        pytest.param([8, 4, 16, 8, 1, 8, 8, 16, 4, 4], 8, 7.7, 4.99, 16, id="polling kubelet"),
        pytest.param([1, 3, 2, 8, 1, 7, 7, 1, 6, 6], 4.5, 4.2, 2.86, 8, id="watching kubelet"),
    ],
)
def test_the_series_of_the_original_incident(seconds, median, mean, deviation, p95):
    result = distribution([each * 1000 for each in seconds])

    assert (result.count, result.timed_out, result.min_ms) == (10, 0, 1000)
    assert (result.p50_ms, result.mean_ms, result.p95_ms) == (
        median * 1000,
        mean * 1000,
        p95 * 1000,
    )
    assert round(result.stddev_ms / 1000, 2) == deviation


@pytest.mark.parametrize(
    ("count", "p95"), [(1, 1), (19, 19), (20, 19), (21, 20), (60, 57), (100, 95)]
)
def test_p95_is_by_nearest_rank(count, p95):
    assert distribution(range(1, count + 1)).p95_ms == p95


def test_no_samples_give_no_figures():
    assert distribution([]) is None


def test_one_sample_has_no_deviation():
    assert "stddevMs" not in distribution([5]).to_json()


def test_what_depends_on_a_timeout_is_absent():
    assert distribution([1, 2, TIMED_OUT]).to_json() == {
        "count": 3,
        "timedOut": 1,
        "minMs": 1,
        "p50Ms": 2,
    }


@given(st.lists(st.floats(0, 1e7), min_size=1))
def test_figures_are_in_order(samples):
    result = distribution(samples)
    assert result.min_ms <= result.p50_ms <= result.p95_ms <= result.max_ms


# Whole milliseconds, which the rounding to a tenth leaves as they are.
runs = st.lists(st.integers(0, 10**6), min_size=1, max_size=120)


@given(runs)
def test_figures_are_those_of_their_definitions(samples):
    result, count = distribution(samples), len(samples)
    mean = sum(samples) / count
    enough = [it for it in samples if 100 * sum(each <= it for each in samples) >= 95 * count]
    middle = sorted(samples)[(count - 1) // 2 : count // 2 + 1]

    assert (result.p50_ms, result.p95_ms) == (sum(middle) / len(middle), min(enough))
    assert result.mean_ms == pytest.approx(mean, abs=0.051)
    if count > 1:
        variance = sum((each - mean) ** 2 for each in samples) / (count - 1)
        assert result.stddev_ms == pytest.approx(variance**0.5, abs=0.051)


@given(runs, st.integers(1, 10))
def test_a_figure_is_given_only_if_no_lost_sample_could_change_it(samples, lost):
    sooner, later, never = (
        distribution([*samples, *[end] * lost]).to_json() for end in (10**7, 10**8, TIMED_OUT)
    )

    settled = {name: figure for name, figure in sooner.items() if figure == later[name]}
    assert never == {**settled, "timedOut": lost}
