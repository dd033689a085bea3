// The functions that Python calls. They take and give DLPack's capsules, so they need no headers of NumPy or PyTorch.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <sstream>

#include "capsules.hpp"
#include "kernels.hpp"

namespace swiglu {
namespace {

namespace nb = nanobind;
using cubelet::Buffer, cubelet::Stream;

/// Where a call runs: on a GPU, on the caller's own stream.
struct Place {
  Place(const std::string& device, std::optional<std::uintptr_t> native)
      : stream(native ? wrap_stream(cubelet::Device::open(device), reinterpret_cast<void*>(*native))
                      : cubelet::Device::open(device).stream()) {}
  Stream stream;
};

template <class T>
void expect_same_shape(const Buffer<T>& a, const Buffer<T>& b) {
  if (a.shape() == b.shape()) return;
  std::ostringstream text;
  text << "the shapes " << a.shape() << " and " << b.shape() << " differ.";
  throw nb::value_error(text.str().c_str());
}

template <class T>
nb::object run_forward(const Place& place, const nb::capsule& first, const nb::capsule& second) {
  const Stream& stream = place.stream;
  const Buffer<T> a = from_capsule<T>(stream, first), b = from_capsule<T>(stream, second);
  expect_same_shape(a, b);
  const Buffer<T> y = stream.device().empty<T>(a.shape());
  stream.launch<forward<T>>(cubelet::cover(y.size()), a, b, y);
  return to_capsule(to_dlpack(y, stream));
}

template <class T>
std::pair<nb::object, nb::object> run_backward(const Place& place, const nb::capsule& first, const nb::capsule& second,
                                               const nb::capsule& third) {
  const Stream& stream = place.stream;
  const Buffer<T> a = from_capsule<T>(stream, first), b = from_capsule<T>(stream, second);
  const Buffer<T> dy = from_capsule<T>(stream, third);
  expect_same_shape(a, b);
  expect_same_shape(a, dy);
  const Buffer<T> da = stream.device().empty<T>(a.shape()), db = stream.device().empty<T>(a.shape());
  stream.launch<backward<T>>(cubelet::cover(a.size()), a, b, dy, da, db);
  // The older kind of tensor, which has no version and no flags, is one template argument away.
  return {to_capsule(cubelet::to_dlpack<DLManagedTensor>(da, stream)),
          to_capsule(cubelet::to_dlpack<DLManagedTensor>(db, stream))};
}

template <class T>
void define(nb::module_ module) {
  module.def("forward", run_forward<T>).def("backward", run_backward<T>);
}

}  // namespace
}  // namespace swiglu

NB_MODULE(_native, module) {
  namespace nb = nanobind;
  nb::exception<cubelet::Error>(module, "Error", PyExc_RuntimeError);
  nb::class_<swiglu::Place>(module, "Place")
      .def(nb::init<std::string, std::optional<std::uintptr_t>>(), nb::arg("device"), nb::arg("stream") = nb::none())
      .def_prop_ro("bytes_in_use",
                   [](const swiglu::Place& place) { return place.stream.device().stats().bytes_in_use; });
  swiglu::define<float>(module.def_submodule("float32"));
  swiglu::define<double>(module.def_submodule("float64"));
}
