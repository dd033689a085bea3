"""Softmax and the norms in Triton. A program holds one row."""

# Triton's kernels take no annotations but its own.
# ruff: noqa: ANN001, ANN201
# mypy: ignore-errors

from collections.abc import Callable

import torch
import triton
import triton.language as tl


@triton.jit
def normalise_row(x, weight, bias, out, length, kind: tl.constexpr, block: tl.constexpr):
    columns = tl.arange(0, block)
    inside = columns < length
    places = tl.program_id(0).to(tl.int64) * length + columns
    if kind == "softmax":
        row = tl.load(x + places, inside, other=-float("inf")).to(tl.float32)
        row = tl.exp(row - tl.max(row, 0))
        row = row / tl.sum(row, 0)
    else:
        row = tl.load(x + places, inside, other=0.0).to(tl.float32)
        if kind == "layer_norm":
            row = tl.where(inside, row - tl.sum(row, 0) / length, 0.0)
        row = row / tl.sqrt(tl.sum(row * row, 0) / length + 1e-5) * tl.load(weight + columns, inside).to(tl.float32)
        if kind == "layer_norm":
            row = row + tl.load(bias + columns, inside).to(tl.float32)
    tl.store(out + places, row.to(out.dtype.element_ty), inside)


def normalisers(kind: str, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> dict[str, Callable]:
    """One for each number of warps."""
    out, (rows, length) = torch.empty_like(x), x.shape

    def run(warps: int) -> torch.Tensor:
        normalise_row[(rows,)](x, weight, bias, out, length, kind, triton.next_power_of_2(length), num_warps=warps)
        return out

    return {f"Triton {warps}": lambda warps=warps: run(warps) for warps in [4, 8, 16]}
