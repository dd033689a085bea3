"""SwiGLU as the PyTorch operator cubelet::swiglu, with a backward pass. It runs on the tensors' device and stream."""

from typing import Any

import torch
from torch import Tensor

from cubelet_swiglu import _native  # type: ignore[attr-defined]


def _run(kernel: str, *tensors: Tensor) -> Any:  # noqa: ANN401
    device = tensors[0].device
    if device.type == "cuda":
        name = f"{'hip' if torch.version.hip else 'cuda'}:{device.index}"
        place = _native.Place(name, torch.cuda.current_stream(device).cuda_stream)
    else:
        place = _native.Place(device.type)
    kernels = _native.float64 if tensors[0].dtype == torch.float64 else _native.float32
    return getattr(kernels, kernel)(place, *(torch.to_dlpack(x.detach().resolve_neg()) for x in tensors))


def _forward(a: Tensor, b: Tensor) -> Tensor:
    return torch.from_dlpack(_run("forward", a, b))


def _backward(a: Tensor, b: Tensor, dy: Tensor) -> tuple[Tensor, Tensor]:
    da, db = _run("backward", a, b, dy)
    return torch.from_dlpack(da), torch.from_dlpack(db)


swiglu = torch.library.custom_op("cubelet::swiglu", _forward, mutates_args=())
_gradients = torch.library.custom_op("cubelet::swiglu_backward", _backward, mutates_args=())

# torch.compile traces with these, which give only the results' shapes.
swiglu.register_fake(lambda a, b: a.new_empty(a.shape))
_gradients.register_fake(lambda a, b, dy: (a.new_empty(a.shape), a.new_empty(a.shape)))

swiglu.register_autograd(
    lambda ctx, dy: _gradients(*ctx.saved_tensors, dy),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
)
