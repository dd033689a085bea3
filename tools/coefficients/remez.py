"""Best weighted polynomial approximations, by Remez's exchange on a fixed grid."""

from collections.abc import Callable

import mpmath as mp
from mpmath import mpf

Function = Callable[[mpf], mpf]

GRID_POINTS = 400


def alternating_extremes(errors: list[mpf], count: int) -> list[int]:
    """The positions of the largest error in each run of one sign, less the smaller ends if there are too many."""
    peaks = [0]
    for i, error in enumerate(errors):
        if (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def fit(function: Function, weight: Function, low: mpf, high: mpf, degree: int) -> tuple[list[mpf], mpf]:
    """The coefficients, from the constant term up, that minimise the largest `|weight(x) * (p(x) - function(x))|`,
    and that error. Neither function is called at an end of the interval or in its middle."""
    xs = [low + (high - low) * (1 - mp.cospi((i + mpf(0.5)) / GRID_POINTS)) / 2 for i in range(GRID_POINTS)]
    grid = [(x, function(x), abs(weight(x))) for x in xs]
    count = degree + 2
    reference = [int((i + 0.4) * GRID_POINTS / count) for i in range(count)]
    for _ in range(60):
        # The polynomial whose error has one size, and alternating signs, at the reference points.
        points = [grid[i] for i in reference]
        rows = [[x**k for k in range(degree + 1)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(points)]
        *coefficients, level = mp.lu_solve(mp.matrix(rows), mp.matrix([value for _, value, _ in points]))
        errors = [w * (mp.polyval(coefficients[::-1], x) - value) for x, value, w in grid]
        if max(map(abs, errors)) < abs(level) * 1.001:
            return coefficients, abs(level)
        reference = alternating_extremes(errors, count)
    raise ArithmeticError(f"no fit of degree {degree} on [{low}, {high}]")
