"""The points that a chart gets."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import arrays

from eventio.queries.sampling import sample, sample_band, sample_for_smoothing


@pytest.fixture
def random():
    return np.random.default_rng(0)


def training(random, size):
    return 3 / np.sqrt(np.arange(size) / 100 + 1) + random.normal(0, 0.05, size)


@pytest.mark.parametrize("size", [3000, 10_000, 100_000, 1_000_000])
@pytest.mark.parametrize("sign", [1, -1])
def test_every_one_step_spike_stays_and_keeps_its_width(random, size, sign):
    values, spikes = (
        training(random, size),
        random.choice(np.arange(300, size - 3, max(size // 5000, 8)), 100, replace=False),
    )
    values[spikes] += sign * random.uniform(1.5 if size < 5000 else 0.6, 5, 100)
    rows = sample(values, 1000)
    assert {0, size - 1, *spikes, *(spikes - 1), *(spikes + 1)} <= set(rows.tolist())
    assert len(rows) < 3500


def test_a_slow_spike_between_two_samples(random):
    values = training(random, 1_000_000)
    values[500_100:500_160] += np.sin(np.linspace(0, np.pi, 60))
    assert values[sample(values, 1000)][400:].max() == values[400_000:].max()


@pytest.mark.parametrize("noise", ["normal", "uniform", "lognormal", "alternating", "drifting"])
def test_noise_keeps_its_spread(random, noise):
    size = 500_000
    if noise == "alternating":
        values = np.arange(size) % 2.0
    elif noise == "drifting":
        values = np.convolve(random.normal(size=size), np.ones(50))
    else:
        values = getattr(random, noise)(size=size)
    shown, whole = (
        np.quantile(x, [0.1, 0.25, 0.75, 0.9]) for x in (values[sample(values, 1000)], values)
    )
    assert shown[:3] == pytest.approx(whole[:3], abs=0.15 * (whole[-1] - whole[0]))
    if noise != "lognormal":
        assert values[sample(values, 1000)].std() == pytest.approx(values.std(), rel=0.1)


def test_gaps_and_smooth_curves():
    values = np.cos(np.linspace(0, 3, 100_000))
    assert len(sample(values, 1000)) < 1010
    values[[777, 50_000]], values[90_000:] = (np.nan, np.inf), np.nan
    assert {776, 777, 778, 50_000, 89_999, 90_000} <= set(sample(values, 1000).tolist())


@pytest.mark.filterwarnings("error")
@given(arrays(float, st.integers(0, 600)), st.integers(2, 300))
def test_any_curve(values, count):
    rows = sample(values, count)
    assert (np.diff(rows) > 0).all()
    assert rows[[0, -1]].tolist() == [0, len(values) - 1] if len(values) else not len(rows)


SHAPES = {
    "flat": lambda x, random: 0 * x,
    "descent": lambda x, random: 8 / (1 + x / len(x) * 100),
    "sawtooth": lambda x, random: 0.2 * (x % (period := random.integers(5, 5000))) / period,
    "sine": lambda x, random: np.sin(x / random.uniform(1, 5000)),
    "chirp": lambda x, random: np.sin((x / len(x) * 60) ** 2),
    "stairs": lambda x, random: -(x // (len(x) / 9)),
    "square": lambda x, random: x // random.integers(3, 3000) % 2,
    "wandering": lambda x, random: random.normal(0, 0.01, len(x)).cumsum(),
    "heavy tail": lambda x, random: random.lognormal(0, 1, len(x)),
    "growing noise": lambda x, random: random.normal(0, 1, len(x)) * x / len(x),
}


@settings(max_examples=150)
@given(st.sampled_from(list(SHAPES)), st.integers(2001, 300_000), st.integers(0, 2**32))
def test_the_guarantee(shape, size, seed):
    random = np.random.default_rng(seed)
    values = 2.0 + SHAPES[shape](np.arange(size), random)
    values += random.normal(0, random.choice([1e-4, 0.01, 0.3]), size)
    reach = max(size // 100, 256)
    peaks = np.arange(random.integers(reach), size, reach + 1 + random.integers(reach))
    plain = values.copy()
    for row in peaks:
        around = plain[max(row - reach, 0) : row + reach + 1]
        margin = 0.501 * np.ptp(around)
        values[row] = random.choice([around.max() + margin, around.min() - margin])
    rows = sample(values, 1000)
    assert np.isin(peaks, rows).all() and len(rows) < 8000


@pytest.mark.parametrize("shape", ["sawtooth", "sine", "stairs", "wandering", "descent"])
@pytest.mark.parametrize("seed", range(4))
def test_low_spikes_on_any_shape(shape, seed):
    random = np.random.default_rng(seed)
    values = 2.0 + SHAPES[shape](np.arange(200_000), random) + random.normal(0, 0.01, 200_000)
    spikes = np.arange(9) * 22_223 + [300, 30][seed % 2]  # on the stairs, just after each drop
    for row in spikes:
        values[row] = values[row : row + 400].max() + 0.2 * np.ptp(values)
    assert np.isin(spikes, sample(values, 1000)).all()


def test_a_spike_that_fades_slowly(random):
    values = training(random, 1_000_000)
    values[700_123:705_123] += np.exp(-np.arange(5000) / 400)
    assert 700_000 + values[700_000:].argmax() in sample(values, 1000)


@pytest.mark.parametrize("size", [3000, 10_000, 30_000, 100_000, 2_000_000])
def test_plain_noise_keeps_its_deviation_at_any_length(random, size):
    values = random.normal(size=size)
    assert values[sample(values, 1000)].std() == pytest.approx(1, rel=0.1)


def test_beyond_the_limit_the_highest_spikes_stay(random):
    values, spikes = random.normal(0, 0.01, 1_000_000), np.arange(100, 840_000, 400)
    values[spikes] += np.linspace(2, 1, len(spikes))
    assert np.isin(spikes, sample(values, 1000)).sum() >= 2000
    assert len(sample(values, 10, most_spikes=3)) < 50


def test_a_band_keeps_the_spike_of_an_edge_and_a_change_of_runs(random):
    middle, runs = training(random, 100_000), np.repeat([3, 2], 50_000)
    upper = middle + np.where(np.arange(100_000) == 7777, 9, 1)
    assert {7777, 49_999, 50_000} <= set(sample_band(middle, [upper], runs, 1000).tolist())


@pytest.mark.parametrize("period", [50, 700])
def test_spikes_of_a_curve_that_swings_more_than_it_is_noisy(random, period):
    values = np.sin(np.arange(200_000) * 2 * np.pi / period) + random.normal(0, 0.01, 200_000)
    spikes = random.choice(200_000, 10, replace=False)
    values[spikes] = 3
    assert set(spikes) <= set(sample(values, 1000))


@pytest.mark.parametrize("rate", [0.01, 0.08])
def test_a_flag_keeps_its_rate_where_the_page_smooths(random, rate):
    values = (random.random(100_000) < rate).astype(float)
    values[[30_000, 70_000]] = 5, -3
    rows = sample_for_smoothing(values, 1000)
    assert {30_000, 70_000} <= set(rows.tolist())
    assert values[rows].mean() == pytest.approx(rate, rel=0.3)


def test_a_few_events_are_all_kept_where_the_page_smooths(random):
    values, events = np.zeros(100_000), random.choice(100_000, 40, replace=False)
    values[events] = 1
    assert np.isin(events, sample_for_smoothing(values, 1000)).all()
