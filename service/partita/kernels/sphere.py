"""The two functions of the haversine formula, lane by lane, as power series."""

import math
from collections.abc import Callable
from typing import Any

from partita.kernels.compiler import inline
from partita.kernels.vector import absolute, greater, multiply_add, root, where

# Adding and subtracting it rounds a float64 to a whole number.
_ROUNDER = 1.5 * 2.0**52


def _series(coefficients: list[float]) -> Callable[..., Any]:
    highest, *others = reversed(coefficients)
    descending = tuple(others)

    @inline
    def series(x: Any) -> Any:
        value = x * 0.0 + highest
        for coefficient in descending:
            value = multiply_add(value, x, coefficient)
        return value

    return series


_sine_over_angle = _series([(-1) ** i / math.factorial(2 * i + 1) for i in range(11)])


@inline
def haversine(degrees: Any) -> Any:
    """The squared sine of half the angle, in float64."""
    turns = (degrees * (1 / 360) + _ROUNDER) - _ROUNDER
    half = absolute(degrees - turns * 360.0) * (math.pi / 360)
    sine = half * _sine_over_angle(half * half)
    return sine * sine


def half_angle_to(terms: int) -> Callable[..., Any]:
    """The inverse of the haversine, as half the angle in radians. Each term adds a little over two bits."""
    arc_over_sine = _series([math.comb(2 * i, i) / 4**i / (2 * i + 1) for i in range(terms)])

    @inline
    def half_angle(square: Any) -> Any:
        sine = root(square)
        # The series is quick only for small sines, so larger ones are reflected.
        small = square <= 0.25
        reduced = where(small, square, greater((1.0 - sine) * 0.5, 0.0))
        arc = root(reduced) * arc_over_sine(reduced)
        return where(small, arc, math.pi / 2 - arc * 2.0)

    return half_angle
