"""Checks the installed package against NumPy's and PyTorch's own arithmetic."""

import unittest
import weakref

import numpy as np
import torch
from cubelet_swiglu import _native, operator, swiglu  # type: ignore[attr-defined]


class OnNumPy(unittest.TestCase):
    def setUp(self) -> None:
        self.x = np.random.default_rng(1).normal(size=(3, 5, 14)).astype(np.float32)

    def test_any_rank_and_strides_give_numpys_result(self) -> None:
        x = self.x
        read_only = np.broadcast_to(x[0, 0], x.shape)
        pairs = [(x[..., :7], x[..., 7:]), (x.T, x.T), (x, read_only), (x[0, 0, 1, ...],) * 2, (x[:0], x[:0])]
        for a, b in [*pairs, (x.astype(np.float64),) * 2]:
            want = a / (1 + np.exp(-a)) * b
            np.testing.assert_allclose(swiglu(a, b), want, rtol=8 * np.finfo(a.dtype).eps, strict=True)

    def test_the_result_is_cubelets_memory_and_the_arguments_are_let_go(self) -> None:
        place = _native.Place("cpu")
        before, argument = place.bytes_in_use, self.x.copy()
        result, watched = swiglu(argument, argument), weakref.ref(argument)
        del argument
        self.assertIsNone(watched())
        self.assertGreaterEqual(place.bytes_in_use - before, result.nbytes)
        del result
        _native.float32.forward(place, self.x.__dlpack__(), self.x.__dlpack__())  # Nobody takes this capsule.
        self.assertEqual(place.bytes_in_use, before)

    def test_what_cannot_be_taken_is_an_error(self) -> None:
        x = self.x
        self.assertRaisesRegex(_native.Error, "holds int32, not float32", swiglu, x.astype(np.int32), x)
        self.assertRaisesRegex(_native.Error, "axis 0 .* negative", swiglu, x, x[::-1])
        self.assertRaisesRegex(ValueError, r"\(3, 5, 14\) and \(5, 14\) differ", swiglu, x, x[0])


class OnPyTorch(unittest.TestCase):
    def setUp(self) -> None:
        torch.manual_seed(1)
        self.device = "cuda" if torch.cuda.is_available() else "cpu"

    def test_values_and_gradients_are_pytorchs(self) -> None:
        x = torch.randn(33, 2 * 65, device=self.device, requires_grad=True)
        a, b = x.chunk(2, dim=-1)
        got, want = operator.swiglu(a, b), torch.nn.functional.silu(a) * b
        torch.testing.assert_close(got, want)
        torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x, retain_graph=True) for y in (got, want)))

    def test_the_backward_pass_agrees_with_finite_differences(self) -> None:
        a, b = (torch.randn(4, 3, dtype=torch.float64, device=self.device, requires_grad=True) for _ in range(2))
        self.assertTrue(torch.autograd.gradcheck(lambda a, b: operator.swiglu(a.T, b.T), (a, b)))

    def test_it_keeps_the_rules_of_a_custom_operator(self) -> None:
        a, b = (torch.randn(4, 6, device=self.device, requires_grad=True) for _ in range(2))
        self.assertEqual(set(torch.library.opcheck(operator.swiglu, (a, b)).values()), {"SUCCESS"})


if __name__ == "__main__":
    unittest.main()
