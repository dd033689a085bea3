"""Shapes and types beyond the main table's, each beside PyTorch. They show cliffs, and have no target."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional


@dataclass
class Case:
    name: str
    inputs: list[Tensor]
    numbers: Sequence[float]
    peer: Callable[[], Tensor]
    want: Tensor | None = None  # If the peer's result is not it.


Cases = Iterator[tuple[str, Callable[[], Case]]]


def into_same(function: Callable[..., Tensor], *arguments: object) -> Callable[[], Tensor]:
    """So that the peer allocates no more than the library does."""
    return partial(function, *arguments, out=function(*arguments))


def sizes(*shape: int) -> str:
    return " x ".join(map(str, shape))


def product(shape: Sequence[int], dtype: torch.dtype, turned: str) -> Case:
    *batch, m, k, n = shape

    def factor(rows: int, columns: int, is_turned: bool) -> Tensor:
        numbers = torch.randn(*batch, *((columns, rows) if is_turned else (rows, columns)))
        numbers = (numbers * 20 if dtype == torch.int8 else numbers).to(dtype)
        return numbers.mT if is_turned else numbers

    a, b = factor(m, k, "A" in turned), factor(k, n, "B" in turned)
    if dtype == torch.int8:
        return Case("matmul", [a, b], [], into_same(torch._int_mm, a, b))
    if dtype.itemsize == 2:  # PyTorch is far quicker in float, unless the processor computes with these.
        return Case("matmul", [a, b], [], lambda: (a.float() @ b.float()).to(dtype))
    return Case("matmul", [a, b], [], into_same(torch.matmul, a, b))


def products() -> Cases:
    plain = [(64, 64, 64), (127, 129, 131), (4, 2048, 2048), (16, 2048, 2048), (2048, 2048, 4), (2048, 2048, 20)]
    for shape in [*plain, (32, 65536, 32), (2048, 16, 2048), (512, 16, 16, 16), (96, 128, 64, 128), (8192, 4, 4, 4)]:
        yield f"matmul {sizes(*shape)}", partial(product, shape, torch.float32, "")
    for shape, turned in [((768,) * 3, "A"), ((768,) * 3, "B"), *(((m, 768, 3072), "B") for m in [4, 16, 64])]:
        yield f"matmul {sizes(*shape)}, {turned} transposed", partial(product, shape, torch.float32, turned)
    for dtype in [torch.float64, torch.float16, torch.bfloat16, torch.int8]:
        for shape, turned in [((512,) * 3, ""), ((1, 2048, 2048), "B")]:
            yield f"matmul {sizes(*shape)}, {str(dtype)[6:]}", partial(product, shape, dtype, turned)


def along(name: str, shape: Sequence[int], axis: int, dtype: torch.dtype = torch.float32) -> Case:
    x = torch.randn(*shape).to(dtype)
    return Case(name, [x], [axis], into_same(getattr(torch, name), x, axis))


def norm(shape: Sequence[int], dtype: torch.dtype) -> Case:
    x, w, b = (torch.randn(*size).to(dtype) for size in [shape, shape[-1:], shape[-1:]])
    return Case("layer_norm", [x, w, b], [], partial(functional.layer_norm, x, shape[-1:], w, b))


def lines() -> Cases:
    layouts = [((1 << 20, 3), 1), ((1 << 18, 16), 1), ((40000, 100), 1), ((1 << 20, 3), 0), ((2000, 2000), 0)]
    for name in ["sum", "argmax", "cumsum", "softmax"]:
        for shape, axis in [*layouts, ((64, 256, 250), 1), ((1 << 22,), 0)]:
            yield f"{name} of {sizes(*shape)} along {axis}", partial(along, name, shape, axis)
    for name, dtype in [("sum", torch.bfloat16), ("softmax", torch.float16), ("softmax", torch.float64)]:
        yield f"{name} of 2000 x 1000, {str(dtype)[6:]}", partial(along, name, (2000, 1000), 1, dtype)
    for shape, dtype in [((65536, 16), torch.float32), ((8192, 100), torch.float32), ((512, 768), torch.bfloat16)]:
        yield f"layer_norm {sizes(*shape)}, {str(dtype)[6:]}", partial(norm, shape, dtype)


def permuted(shape: Sequence[int], order: Sequence[int], dtype: torch.dtype) -> Case:
    x = torch.randn(*shape).to(dtype).permute(*order)
    return Case("copy", [x], [], partial(x.contiguous().copy_, x))


def mapped(first: Sequence[int], second: Sequence[int]) -> Case:
    a, b = torch.randn(*first), torch.randn(*second)
    return Case("map", [a, b], [], into_same(partial(torch.add, alpha=2), b, a))


def elements() -> Cases:
    orders = [((1000, 1000), (1, 0)), ((8, 64, 3136), (0, 2, 1)), ((1 << 20, 3), (1, 0)), ((3, 1 << 20), (1, 0))]
    for shape, order in [*orders, ((8, 512, 12, 64), (0, 2, 1, 3))]:
        yield f"permute {sizes(*shape)} by {order}", partial(permuted, shape, order, torch.float32)
    for dtype in [torch.float16, torch.float64]:
        yield f"permute 2048 x 2048, {str(dtype)[6:]}", partial(permuted, (2048, 2048), (1, 0), dtype)
    for first, second in [((1 << 20, 3), (3,)), ((40000, 50), (40000, 1)), ((2000, 1000), (1000,))]:
        yield f"map of {sizes(*first)} and {sizes(*second)}", partial(mapped, first, second)


def attended(batch: int, heads: int, queries: int, keys: int, features: int, dtype: torch.dtype) -> Case:
    q, k, v = (torch.randn(batch, heads, n, features).to(dtype) for n in [queries, keys, keys])
    attend = functional.scaled_dot_product_attention
    if dtype.itemsize == 2:
        return Case("attention", [q, k, v], [0], lambda: attend(q.float(), k.float(), v.float()).to(dtype))
    return Case("attention", [q, k, v], [0], partial(attend, q, k, v))


def convolved(shape: Sequence[int], outputs: int, window: int, stride: int, groups: int, dtype: torch.dtype) -> Case:
    axes = len(shape) - 2
    x, w, b = torch.randn(*shape), torch.randn(outputs, shape[1] // groups, *[window] * axes), torch.randn(outputs)
    given, options = [x.to(dtype), w.to(dtype), b.to(dtype)], [[stride] * axes, [window // 2] * axes, [1] * axes]
    convolve = getattr(functional, f"conv{axes}d")

    def peer() -> Tensor:
        return convolve(*(tensor.float() for tensor in given), *options, groups).to(dtype)

    return Case("conv", given, [groups, *(number for option in options for number in option)], peer)


def pooled(name: str, shape: Sequence[int], window: int, stride: int, padding: int) -> Case:
    x = torch.randn(*shape)
    peer = partial(getattr(functional, f"{name}2d"), x, window, stride, padding)
    return Case(name, [x], [window, window, stride, stride, padding, padding], peer)


def layers() -> Cases:
    single, half = torch.float32, torch.bfloat16
    for shape, dtype in [
        *((shape, single) for shape in [(8, 12, 197, 197, 64), (64, 8, 49, 49, 32), (1, 32, 4, 2048, 128)]),
        ((1, 8, 512, 512, 80), half),
        ((1, 8, 512, 512, 64), torch.float64),
    ]:
        yield f"attention {sizes(*shape)}, {str(dtype)[6:]}", partial(attended, *shape, dtype)
    for layer in [
        ((1, 512, 7, 7), 512, 3, 1, 1, single),
        ((8, 128, 28, 28), 256, 3, 2, 1, single),
        ((2, 16, 128, 128), 16, 3, 1, 1, single),
        ((8, 128, 28, 28), 128, 3, 1, 32, single),
        ((8, 256, 14, 14), 256, 7, 1, 256, single),
        ((4, 96, 112, 112), 96, 3, 2, 96, single),
        ((4, 64, 4000), 64, 5, 1, 1, single),
        ((1, 16, 16, 32, 32), 32, 3, 1, 1, single),
        ((2, 64, 56, 56), 64, 3, 1, 1, half),
    ]:
        groups = f", {layer[4]} groups" * (layer[4] > 1) + ", bfloat16" * (layer[5] == half)
        yield f"conv {sizes(*layer[0])} to {layer[1]}, {layer[2]} / {layer[3]}{groups}", partial(convolved, *layer)
    for name in ["max_pool", "avg_pool"]:
        for pool in [((4, 64, 112, 112), 3, 2, 1), ((4, 64, 112, 112), 2, 2, 0), ((8, 2048, 7, 7), 7, 7, 0)]:
            yield f"{name} {sizes(*pool[0])}, {pool[1]} / {pool[2]}", partial(pooled, name, *pool)


def transformed(name: str, shape: Sequence[int], axis: int) -> Case:
    x = torch.randn(*shape, dtype=torch.float32 if name == "rfft" else torch.complex64)
    numbers = [2 * shape[axis] - 2, axis] if name == "irfft" else [axis]
    return Case(name, [x], numbers, partial(getattr(torch.fft, name), x, None, axis))


def transforms() -> Cases:
    for shape, axis in [((65536, 16), 1), ((16384, 64), 1), ((2048, 360), 1), ((16, 65536), 1), ((1024, 1024), 0)]:
        yield f"fft of {sizes(*shape)} along {axis}", partial(transformed, "fft", shape, axis)
    yield "rfft of 2048 x 1024", partial(transformed, "rfft", (2048, 1024), 1)
    yield "irfft of 2048 x 513", partial(transformed, "irfft", (2048, 513), 1)


def counted(bins: int) -> Case:
    x = torch.randint(0, bins, [1 << 22]).float() + 0.5
    peer = partial(torch.histc, x, bins, 0, bins)
    return Case("histogram", [x], [bins, 0, bins], peer, peer().int())


def greatest(shape: Sequence[int], count: int) -> Case:
    x = torch.randn(*shape)
    return Case("topk", [x], [count, 1], lambda: torch.topk(x, count).values)


def compacted() -> Case:
    x = torch.randn(1 << 22)
    keep = x > 0
    return Case("compact", [x, keep], [], partial(torch.masked_select, x, keep))


def selections() -> Cases:
    for bins in [256, 65536]:
        yield f"histogram of 2^22 in {bins} bins", partial(counted, bins)
    for shape, count in [((32, 50257), 50), ((16384, 64), 4), ((1024, 1000), 5)]:
        yield f"top {count} of {sizes(*shape)}", partial(greatest, shape, count)
    yield "compact of 2^22", compacted


def all_cases() -> Cases:
    for group in [products, lines, elements, layers, transforms, selections]:
        yield from group()
