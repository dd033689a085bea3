#!/usr/bin/python3
"""Derives the constants of the legaliser's maths functions. Needs mpmath (Debian's python3-mpmath).

tools/coefficients/derive.py | clang-format-19 > src/passes/legalise/coefficients.hpp
"""

from collections.abc import Iterator
from dataclasses import dataclass

import mpmath as mp
from mpmath import mpf
from remez import Function, fit

mp.mp.prec = 200


@dataclass
class Format:
    name: str
    precision: int
    word_bits: int

    def pick(self, for_float: float, for_double: float) -> mpf:
        return mpf(for_float if self.name == "float" else for_double)

    def literal(self, value: mpf) -> str:
        with mp.workprec(self.precision):
            mantissa, exponent = float(+value).hex().split("p")
        return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}"

    def array(self, name: str, values: list[mpf], comment: str) -> str:
        return f"/// {comment}\nstatic constexpr double {name}[] = {{{', '.join(map(self.literal, values))}}};"

    def polynomial(
        self,
        name: str,
        formula: str,
        function: Function,
        weight: Function,
        span: tuple[mpf, mpf],
        degrees: tuple[int, int],
    ) -> str:
        coefficients, error = fit(function, weight, mpf(span[0]), mpf(span[1]), int(self.pick(*degrees)))
        return self.array(name, coefficients, f"{formula}. Error: {float(error * 2**self.precision):.2g}.")

    def parts(self, name: str, value: mpf, leading_bits: list[int], what: str) -> str:
        """`value` as a sum of positive parts, of which all but the last have so few bits."""
        parts = []
        for bits in leading_bits:
            unit = mpf(2) ** (mp.frexp(value)[1] - bits)
            parts.append(mp.floor(value / unit) * unit)
            value -= parts[-1]
        return self.array(
            name, parts + [value], f"{what}, in parts of {', '.join(map(str, leading_bits))} bits and the rest."
        )


def power(form: Format, name: str, rate: mpf) -> str:
    half = 0.5001 * mp.log(2) / rate
    return form.polynomial(
        name,
        f"{name} r = 1 + r P(r)",
        lambda r: mp.expm1(r * rate) / r,
        lambda r: r / mp.exp(r * rate),
        (-half, half),
        (4, 10),
    )


def exponentials(form: Format) -> Iterator[str]:
    short = [int(form.pick(16, 42))]
    yield form.parts("ln_2", mp.log(2), short, "ln 2")
    yield form.parts("log10_2", mp.log10(2), short, "log10 2")
    for name, base in (("exp", mp.e), ("exp2", 2), ("exp10", 10)):
        yield power(form, name, mp.log(base))
    half = 0.5001 * mp.log(2)
    yield form.polynomial(
        "expm1",
        "expm1 r = r + r^2 P(r)",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
        (-half, half),
        (4, 9),
    )
    yield odd(form, "sinh", mp.sinh, 2, (3, 7))


def odd(form: Format, name: str, function: Function, limit: mpf, degrees: tuple[int, int]) -> str:
    return form.polynomial(
        name,
        f"{name} x = x + x^3 P(x^2) up to {float(limit):.3g}",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        (0, limit**2),
        degrees,
    )


def logarithms(form: Format) -> Iterator[str]:
    fractions = (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1)
    largest_s = 3 - mp.sqrt(8)
    if form.name == "float":
        yield form.polynomial(
            "log1p",
            "log1p f = f + f^2 P(f)",
            lambda f: (mp.log1p(f) - f) / f**2,
            lambda f: f**2 / mp.log1p(f),
            fractions,
            (7, 0),
        )
    else:
        yield form.polynomial(
            "log_ratio",
            "log((1 + s) / (1 - s)) = 2 s + s^3 P(s^2)",
            lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z,
            lambda z: z / 2,
            (0, largest_s**2),
            (0, 6),
        )
    yield form.parts("two_thirds", mpf(2) / 3, [form.precision], "2 / 3")
    yield form.polynomial(
        "log_ratio_tail",
        "log((1 + s) / (1 - s)) = 2 s + 2 s^3 / 3 + s^5 P(s^2)",
        lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2 - 2 * z / 3) / z**2,
        lambda z: z**2 / 2,
        (0, largest_s**2),
        (2, 6),
    )
    yield form.polynomial(
        "inverse_cbrt",
        "1 / cbrt(1 + f) = P(f), to half the precision",
        lambda f: 1 / mp.cbrt(1 + f),
        lambda f: mp.cbrt(1 + f) / 2 ** mpf(form.precision / 2),
        fractions,
        (4, 10),
    )


def trigonometry(form: Format) -> Iterator[str]:
    yield form.parts("pi", +mp.pi, [form.precision] * 2, "pi")
    yield form.parts("short_pi", +mp.pi, [int(form.pick(15, 32))] * 3, "pi")
    count, bits = int(form.pick(8, 20)), form.word_bits
    digits = turns(count, bits)
    words = ", ".join(hex(digits >> (bits * i) & (2**bits - 1)) for i in reversed(range(count)))
    yield "/// 1 / (2 pi), with the point after the first word."
    yield f"static constexpr std::uint{bits}_t turns_per_radian[] = {{{words}}};"
    # The reduction's quotient may be rounded the wrong way, so the ranges have a margin.
    yield odd(form, "sin", mp.sin, mp.pi / 2 + form.pick(0.02, 0.001), (3, 7))
    yield odd(form, "tan", mp.tan, mp.pi / 4 + form.pick(0.01, 0.001), (5, 13))
    yield odd(form, "asin", mp.asin, mpf(0.5), (4, 11))
    yield odd(form, "atan", mp.atan, mpf(1), (7, 18))


def turns(count: int, bits: int) -> int:
    with mp.workprec(count * bits + 64):
        return int(mp.floor(2 ** ((count - 1) * bits) / (2 * mp.pi)))


def error_functions(form: Format) -> Iterator[str]:
    limit = form.pick(4, 6)
    yield f"static constexpr double erf_limit = {float(limit)};"
    yield form.polynomial(
        "erf",
        "erf a = 1 - (1 - (a + a P(a)) / 4)^4 up to `erf_limit`",
        lambda a: 4 * (1 - mp.erfc(a) ** 0.25) / a - 1,
        # With the true slope alone, the end would have so little weight that the result there might not round to 1.
        lambda a: a * (mp.erfc(a) + mpf(2) ** (1 - form.precision)) ** 0.75 / mp.erf(a),
        (0, limit),
        (9, 25),
    )
    pivot, limit = form.pick(2, 4), form.pick(10.25, 27.5)
    yield f"static constexpr double erfc_pivot = {int(pivot)}, erfc_limit = {float(limit)};"

    def scaled(q: mpf) -> mpf:
        a = pivot * (0.5 + q) / (0.5 - q)
        return mp.erfc(a) * mp.exp(a * a) * (1 + 2 * a)

    yield form.polynomial(
        "erfc",
        "erfc a = exp(-a^2) (1 + t P(t - 1/2)) / (1 + 2 a), where t = a / (a + erfc_pivot)",
        lambda q: (scaled(q) - 1) / (q + 0.5),
        lambda q: (q + 0.5) / scaled(q),
        (-0.5, limit / (limit + pivot) - 0.5),
        (8, 21),
    )


def gamma_functions(form: Format) -> Iterator[str]:
    yield form.parts("half_ln_2_pi", mp.log(2 * mp.pi) / 2, [form.precision], "ln(2 pi) / 2")

    def stirling(z: mpf) -> mpf:
        y = 1 / mp.sqrt(z)
        return y * (mp.loggamma(y + 1) - (y + 0.5) * mp.log(y) + y - mp.log(2 * mp.pi) / 2)

    yield form.polynomial(
        "stirling",
        "ln y! = (y + 1/2) ln y - y + ln(2 pi) / 2 + P(1 / y^2) / y from 8 on",
        stirling,
        mp.sqrt,
        (0, mpf(1) / 64),
        (2, 5),
    )

    def sine(w: mpf) -> mpf:
        return mp.sinpi(0.5 - mp.sqrt(0.25 - w)) / (mp.pi * w)

    yield form.polynomial(
        "sin_pi",
        "sin(pi d) / pi = w + w^2 + w^3 P(w), where w = d - d^2",
        lambda w: (sine(w) - 1 - w) / w**2,
        lambda w: w**2,
        (0, 0.25),
        (2, 6),
    )
    yield lgamma_near(form, 1, (6, 13))
    yield lgamma_near(form, 2, (4, 10))


def lgamma_near(form: Format, zero: int, degrees: tuple[int, int]) -> str:
    return form.polynomial(
        f"lgamma_near_{zero}",
        f"lgamma({zero} + d) = d P(d) for |d| up to 1/8",
        lambda d: mp.loggamma(zero + d) / d,
        lambda d: d / mp.loggamma(zero + d),
        (-0.125, 0.125),
        degrees,
    )


HEADER = """\
// Generated by tools/coefficients/derive.py: change that, not this.
//
// Each P is a minimax polynomial, listed from its constant term up. Its error is relative, before any rounding, in
// units of 2^-24 for float and 2^-53 for double, or of their square roots where half the precision will do.
#pragma once

#include <cstdint>

namespace cubelet::passes::expansions {

template <class T>
struct Coefficients;
"""


def main() -> None:
    print(HEADER)
    for form in (Format("float", 24, 32), Format("double", 53, 64)):
        print(f"template <>\nstruct Coefficients<{form.name}> {{")
        for family in (exponentials, logarithms, trigonometry, error_functions, gamma_functions):
            print("\n".join(family(form)))
        print("};\n")
    print("}  // namespace cubelet::passes::expansions")


if __name__ == "__main__":
    main()
