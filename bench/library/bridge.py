"""Calls the kernel library, through bridge.cpp, on PyTorch's tensors."""

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

Axes = ctypes.c_int64 * 8


class Foreign(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("span", ctypes.c_int64),
        ("rank", ctypes.c_int64),
        ("shape", Axes),
        ("strides", Axes),
        ("element_bytes", ctypes.c_int64),
        ("type", ctypes.c_char_p),
        ("device", ctypes.c_char_p),
    ]


class Library:
    def __init__(self, path: Path) -> None:
        self.native = ctypes.CDLL(str(path))
        for name in ["clear_arguments", "add_tensor", "add_number", "run"]:
            self.native.__getattr__(name).restype = ctypes.c_char_p

    def prepare(self, name: str, tensors: Sequence[torch.Tensor], numbers: Sequence[float] = ()) -> Callable[..., None]:
        """The last of the tensors are the results. What this gives holds until it is called again, and takes how many
        times to queue the operation before it waits."""
        check(self.native.clear_arguments())
        for tensor in tensors:
            span = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
            given = Foreign(
                tensor.data_ptr(),
                span * (tensor.numel() > 0),
                tensor.dim(),
                Axes(*tensor.shape),
                Axes(*tensor.stride()),
                tensor.element_size(),
                str(tensor.dtype).encode(),
                tensor.device.type.encode(),
            )
            check(self.native.add_tensor(ctypes.byref(given)))
        for number in numbers:
            check(self.native.add_number(ctypes.c_double(number)))
        return lambda times=1: check(self.native.run(name.encode(), times))


def check(error: bytes | None) -> None:
    if error is not None:
        raise RuntimeError(error.decode())


def agree(got: torch.Tensor, want: torch.Tensor, tolerance: float = 2e-5) -> bool:
    """Integers exactly, and floats to a small part of the largest. NaN agrees with nothing."""
    if not want.is_floating_point() and not want.is_complex():
        return bool(torch.equal(got, want))
    return want.numel() == 0 or bool((got - want).abs().max() <= tolerance * want.abs().max() + 1e-6)


def poisoned_like(want: torch.Tensor, keeps_order: bool = False) -> torch.Tensor:
    """Room for a result, in which an element that is not written shows."""
    poison = float("nan") if want.is_floating_point() or want.is_complex() else -1
    return torch.full_like(
        want, poison, memory_format=torch.preserve_format if keeps_order else torch.contiguous_format
    )


def native(function: Callable[..., Any], *arguments: object) -> Callable[[], Any]:
    """A call of a C function, to which tensors go as pointers, integers as 64 bits and floats as 32."""
    kinds: dict[type, Callable[[Any], Any]] = {
        torch.Tensor: lambda tensor: ctypes.c_void_p(tensor.data_ptr()),
        int: ctypes.c_int64,
        float: ctypes.c_float,
    }
    return partial(function, *(kinds[type(x)](x) if type(x) in kinds else x for x in arguments))


def judge(ratio: float, target: float | None) -> str:
    return "" if target is None else f">= {target:<5}{'met' if ratio >= target else 'MISSED'}"
