// An OpenCL runtime as a contestant.
#include <fmt/core.h>

#include <memory>

#include "harness.hpp"
#include "opencl_device.hpp"

namespace bench {
namespace {

struct Choice {
  std::string name;
  cl::NDRange group;
  bool unroll = false;
};

/// The work-group sizes to try where the algorithm leaves them open, and else with and without unrolling.
std::vector<Choice> choices(const Problem& problem) {
  switch (problem.kind) {
    case Kind::sum:
      return {{"unrolled", {tree_size}, true}, {"not unrolled", {tree_size}}};
    case Kind::matmul:
      return {{"unrolled", {tile, tile}, true}, {"not unrolled", {tile, tile}}};
    case Kind::mandelbrot:
      return {{"groups of 16x16", {16, 16}}, {"groups of 64x1", {64, 1}}, {"its own groups", cl::NullRange}};
    case Kind::nbody:
      return {{"groups of 64", {64}}, {"groups of 256", {256}}, {"its own groups", cl::NullRange}};
    default:
      return {{"groups of 256", {256}}, {"groups of 1024", {1024}}, {"its own groups", cl::NullRange}};
  }
}

class Runtime : public OpenclDevice {
 public:
  Runtime() : OpenclDevice({KERNEL_SOURCE}) {}

  void empty_launch() {
    if (!empty_()) empty_ = build("empty", false, constants());
    run(empty_, {1}, {1});
  }

  Entry prepare(const Problem& problem, const Choice& choice) {
    cl::Kernel kernel = build(problem.name(), choice.unroll, constants());
    std::vector<cl::Buffer> buffers;
    for (const std::vector<float>* input : {&problem.a, &problem.b}) {
      if (!input->empty()) buffers.push_back(upload(std::span(*input)));
    }
    if (problem.kind != Kind::saxpy) buffers.push_back(empty(std::size_t{4} * problem.output_size));
    for (cl_uint i = 0; i < buffers.size(); ++i) kernel.setArg(i, buffers[i]);
    kernel.setArg(static_cast<cl_uint>(buffers.size()), problem.n);

    const bool square = problem.kind == Kind::matmul || problem.kind == Kind::mandelbrot;
    const cl::NDRange all = square ? cl::NDRange(problem.n, problem.n) : cl::NDRange(problem.n);
    return {[=, this] { run(kernel, all, choice.group); },
            [this, buffers, &problem] {
              if (problem.kind != Kind::mandelbrot) return download<float>(buffers.back(), problem.output_size);
              const std::vector<int> counts = download<int>(buffers.back(), problem.output_size);
              return std::vector<float>(counts.begin(), counts.end());
            }};
  }

 private:
  static std::string constants() {
    return fmt::format(
        "-DSAXPY_FACTOR={:#}f -DTREE_SIZE={} -DTILE={} -DMAX_ROUNDS={} -DVIEW_LEFT={:#}f -DVIEW_TOP={:#}f "
        "-DVIEW_SIDE={:#}f -DSOFTENING={:#}f",
        saxpy_factor, tree_size, tile, max_rounds, view_left, view_top, view_side, softening);
  }

  cl::Kernel empty_;
};

Contestant make_contestant() {
  const auto runtime = std::make_shared<Runtime>();
  const auto variants = [runtime](const Problem& problem) {
    std::vector<Variant> all;
    for (const Choice& choice : choices(problem)) {
      all.push_back({choice.name, [runtime, choice, &problem] { return runtime->prepare(problem, choice); }});
    }
    return all;
  };
  return {runtime->description(), variants, [runtime] { runtime->empty_launch(); }};
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_items(argc, argv, bench::make_contestant); }
