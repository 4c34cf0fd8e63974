"""Scalars that are printed many at once, against each alone."""

import numpy as np
import pytest

from eventio.loading.picking import Scalars
from eventio.showing.lines import lines


@pytest.mark.parametrize("as_json", [False, True])
def test_many_at_once_read_as_each_alone(as_json):
    random = np.random.default_rng(0)
    with np.errstate(invalid="ignore"):
        any_bits = random.integers(0, 2**32, 20_000, np.uint32).view(np.float32).astype(float)
    values = np.concatenate(
        [
            any_bits,
            *(
                random.random(3000).round(n).astype(np.float32) * 10.0**k
                for n, k in [(3, 0), (9, 0), (1, 3)]
            ),
            np.float32(10.0 ** np.arange(-20, 20)),
            np.nextafter(np.float32(10.0 ** np.arange(-20, 20)), np.float32(0)),
            [
                0,
                -0.0,
                np.nan,
                np.inf,
                -np.inf,
                0.1,
                2**24 + 1,
                999_999_999,
                1e9,
                2**53,
                1e16,
                1e-50,
            ],
        ]
    )
    numbers = np.arange(len(values))
    group = Scalars("100%d\n", ["a", '%s"\x1b損'], numbers % 2, numbers - 5, values[::-1], values)
    (together,) = lines([group], as_json=as_json)
    assert together.split("\n") == list(lines([list(group)], as_json=as_json))
