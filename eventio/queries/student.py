"""Student's t distribution, for which SciPy would be a heavy dependency.

`degrees` are its degrees of freedom, which need not be whole.
"""

from __future__ import annotations

import functools
import math

_TINY, _PRECISION, _MOST_TERMS = 1e-300, 1e-15, 10_000


def two_sided_p(t: float, degrees: float) -> float:
    """Return the chance of a value at least as far from zero as `t`."""
    if math.isnan(t) or not 0 < degrees < math.inf:
        return math.nan
    total = degrees + t * t
    return _incomplete_beta(degrees / 2, 0.5, degrees / total, t * t / total)


@functools.lru_cache(1 << 12)
def critical_value(confidence: float, degrees: float) -> float:
    """Return the `t` within which that share of the distribution lies. NaN with no degrees."""
    if not 0 < degrees < math.inf:
        return math.nan
    low, high = 0.0, 1.0
    while two_sided_p(high, degrees) > 1 - confidence:
        low, high = high, 2 * high
    while high - low > 1e-13 * high:
        middle = (low + high) / 2
        low, high = (
            (middle, high) if two_sided_p(middle, degrees) > 1 - confidence else (low, middle)
        )
    return high


def _incomplete_beta(a: float, b: float, x: float, rest: float) -> float:
    """Return the regularised function by its continued fraction (DLMF 8.17.22). `rest` is 1 - x."""
    if x <= 0 or rest <= 0:
        return float(x > 0)
    if x > (a + 1) / (a + b + 2):  # the fraction converges quickly only below this
        return 1 - _incomplete_beta(b, a, rest, x)
    beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(a * math.log(x) + b * math.log(rest) - beta) / a
    # Lentz's method builds the fraction from its front, as a product of ratios.
    fraction, upper, lower = 1.0, 1.0, 0.0
    for term in range(1, _MOST_TERMS):
        m = term // 2
        top = -(a + m) * (a + b + m) if term % 2 else m * (b - m)
        numerator = top * x / ((a + term - 1) * (a + term))
        upper = 1 + numerator / upper or _TINY
        lower = 1 / (1 + numerator * lower or _TINY)
        fraction *= upper * lower
        if abs(upper * lower - 1) < _PRECISION:
            break
    return front / fraction
