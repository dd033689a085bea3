// Lets Python call the kernel library on PyTorch's memory, so that both are timed on the same data in one process.
#include <cubelet/ops.hpp>
#include <functional>
#include <map>

namespace {

using namespace cubelet;

struct Foreign {
  void* data;
  std::int64_t span, rank, shape[8], strides[8], element_bytes;
  const char *type, *device;  ///< As PyTorch names them.
};

/// The tensors of a call, whose last ones are its results, and its numbers.
struct Arguments {
  std::vector<detail::RawBuffer> buffers;
  std::vector<double> numbers;
  std::string type, device;  ///< Of the first tensor.

  template <class T = float>
  Buffer<T> at(int i) const {
    return Buffer<T>(buffers.at(i));
  }
  int number(int i) const { return static_cast<int>(numbers.at(i)); }
  Shape shape(int first, int count) const {
    Shape sizes;
    for (int i = 0; i < count; ++i) sizes.push_back(number(first + i));
    return sizes;
  }
};

template <class T>
using Sum = std::conditional_t<std::is_same_v<T, double>, F64, F32>;

F32 scaled_sum(F32 a, F32 b) { return 2 * a + b; }
template <class T>
Var<T> rectified(Sum<T> sum, Var<T> bias) {
  return Var<T>(max(sum + Sum<T>(bias), 0));
}

using A = const Arguments&;
using I64s = std::int64_t;
using Pair = Complex<float>;

/// Calls `Operation.operator()<T>(a)` for the first tensor's floats.
template <auto Operation>
void typed(A a) {
  if (a.type == "torch.float16") return Operation.template operator()<f16>(a);
  if (a.type == "torch.bfloat16") return Operation.template operator()<bf16>(a);
  if (a.type == "torch.float64") return Operation.template operator()<double>(a);
  Operation.template operator()<float>(a);
}

constexpr auto multiply = []<class T>(A a) { ops::matmul(a.at<T>(0), a.at<T>(1), a.at<ops::ProductOf<T>>(2)); };

ops::PoolOptions pooling(A a) {
  const int axes = a.at(0).rank() - 2;
  return {a.shape(0, axes), a.shape(axes, axes), a.shape(2 * axes, axes)};
}

const std::map<std::string, void (*)(A), std::less<>> operations = {
    {"matmul",
     [](A a) {
       if (a.type == "torch.int8") return multiply.operator()<std::int8_t>(a);
       a.type == "torch.float8_e4m3fn" ? multiply.operator()<e4m3>(a) : typed<multiply>(a);
     }},
    {"linear",
     typed<[]<class T>(A a) { ops::fused_matmul<rectified<T>>(a.at<T>(0), a.at<T>(1), a.at<T>(2), a.at<T>(3)); }>},
    {"quantise", [](A a) { ops::dequantise(ops::quantise(a.at(0), {ops::Code::int8, a.number(0)}), a.at(1)); }},
    {"map", [](A a) { ops::map<scaled_sum>(a.at(0), a.at(1), a.at(2)); }},
    {"copy", typed<[]<class T>(A a) { ops::copy(a.at<T>(0), a.at<T>(1)); }>},
    {"sum", typed<[]<class T>(A a) { ops::sum(a.at<T>(0), a.number(0), a.at<T>(1)); }>},
    {"prod", [](A a) { ops::product(a.at(0), a.number(0), a.at(1)); }},
    {"mean", [](A a) { ops::mean(a.at(0), a.number(0), a.at(1)); }},
    {"amin", [](A a) { ops::min(a.at(0), a.number(0), a.at(1)); }},
    {"amax", [](A a) { ops::max(a.at(0), a.number(0), a.at(1)); }},
    {"argmin", [](A a) { ops::argmin(a.at(0), a.number(0), a.at<I64s>(1)); }},
    {"argmax", [](A a) { ops::argmax(a.at(0), a.number(0), a.at<I64s>(1)); }},
    {"cumsum", [](A a) { ops::inclusive_sum(a.at(0), a.number(0), a.at(1)); }},
    {"sort", [](A a) { ops::sort(a.at(0), {a.number(0)}, a.at(1)); }},
    {"sort_integers", [](A a) { ops::sort(a.at<int>(0), {}, a.at<int>(1)); }},
    {"argsort", [](A a) { ops::argsort(a.at(0), {a.number(0), a.number(1) != 0}, a.at<I64s>(1)); }},
    {"topk", [](A a) { ops::top_k(a.at(0), a.number(0), a.number(1), a.at(1)); }},
    {"compact", [](A a) { ops::compact(a.at(0), a.at<bool>(1), a.at(2)); }},
    {"histogram", [](A a) { ops::histogram(a.at(0), {a.number(0), a.numbers[1], a.numbers[2]}, a.at<unsigned>(1)); }},
    {"softmax", typed<[]<class T>(A a) { ops::softmax(a.at<T>(0), a.number(0), a.at<T>(1)); }>},
    {"layer_norm", typed<[]<class T>(A a) { ops::layer_norm(a.at<T>(0), a.at<T>(1), a.at<T>(2), 1e-5, a.at<T>(3)); }>},
    {"rms_norm", typed<[]<class T>(A a) { ops::rms_norm(a.at<T>(0), a.at<T>(1), 1e-5, a.at<T>(2)); }>},
    {"attention", typed<[]<class T>(A a) {
       ops::attention(a.at<T>(0), a.at<T>(1), a.at<T>(2), {.causal = a.number(0) != 0}, a.at<T>(3));
     }>},
    {"masked_attention", [](A a) { ops::attention(a.at(0), a.at(1), a.at(2), {.mask = a.at<bool>(3)}, a.at(4)); }},
    {"conv", typed<[]<class T>(A a) {
       const int axes = a.at<T>(0).rank() - 2;
       const ops::ConvOptions options{a.shape(1, axes), a.shape(1 + axes, axes), a.shape(1 + 2 * axes, axes),
                                      a.number(0)};
       ops::conv(a.at<T>(0), a.at<T>(1), a.at<T>(2), options, a.at<T>(3));
     }>},
    {"max_pool", [](A a) { ops::max_pool(a.at(0), pooling(a), a.at(1)); }},
    {"avg_pool", [](A a) { ops::average_pool(a.at(0), pooling(a), a.at(1)); }},
    {"uniform", [](A a) { ops::uniform(a.at(0), a.at(0).shape(), 1); }},
    {"normal", [](A a) { ops::normal(a.at(0), a.at(0).shape(), 1); }},
    {"fft", [](A a) { ops::fft(a.at<Pair>(0), a.number(0), a.at<Pair>(1)); }},
    {"ifft", [](A a) { ops::ifft(a.at<Pair>(0), a.number(0), a.at<Pair>(1)); }},
    {"rfft", [](A a) { ops::rfft(a.at(0), a.number(0), a.at<Pair>(1)); }},
    {"irfft", [](A a) { ops::irfft(a.at<Pair>(0), a.number(0), a.number(1), a.at(1)); }},
};

Arguments arguments;
std::string last_error;

template <class Action>
const char* error_of(Action action) {
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    last_error = error.what();
    return last_error.c_str();
  }
}

template <class T>
detail::RawBuffer wrapped(const Foreign& tensor) {
  const auto first = [&](const std::int64_t* numbers) { return Shape(std::span(numbers, tensor.rank)); };
  return Device::open(tensor.device)
      .wrap(static_cast<T*>(tensor.data), tensor.span)
      .strided(first(tensor.shape), first(tensor.strides))
      .raw();
}

}  // namespace

// Each gives an error's message, or null.
extern "C" {

const char* clear_arguments() {
  return error_of([] { arguments = {}; });
}

const char* add_tensor(const Foreign* tensor) {
  const std::int64_t bytes = tensor->element_bytes;
  const auto wrap = bytes == 1   ? wrapped<bool>
                    : bytes == 2 ? wrapped<f16>
                    : bytes == 4 ? wrapped<float>
                                 : wrapped<Pair>;
  return error_of([&] {
    if (arguments.buffers.empty()) {
      arguments.type = tensor->type;
      arguments.device = tensor->device;
    }
    arguments.buffers.push_back(wrap(*tensor));
  });
}

const char* add_number(double number) {
  return error_of([&] { arguments.numbers.push_back(number); });
}

const char* run(const char* name, int times) {
  return error_of([&] {
    for (int i = 0; i < times; ++i) operations.at(name)(arguments);
    Device::open(arguments.device).sync();
  });
}
}
