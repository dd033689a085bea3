"""SwiGLU on NumPy arrays. cubelet_swiglu.operator has it for PyTorch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cubelet_swiglu import _native  # type: ignore[attr-defined]


@dataclass
class _OnHost:
    """NumPy takes no capsule, only an object that gives one."""

    capsule: object

    def __dlpack__(self, **_: object) -> object:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)


def swiglu(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """a * sigmoid(a) * b, for float32 or float64 arrays of one shape. Neither they nor the result are copied."""
    kernels = _native.float64 if a.dtype == np.float64 else _native.float32
    result: NDArray[Any] = np.from_dlpack(
        _OnHost(kernels.forward(_native.Place("cpu"), *(x.__dlpack__(max_version=(1, 1)) for x in (a, b))))
    )
    return result
