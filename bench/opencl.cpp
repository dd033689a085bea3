// An OpenCL runtime as a contestant: the first CPU device that the environment offers.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <fmt/core.h>

#include <CL/opencl.hpp>
#include <fstream>
#include <memory>
#include <sstream>

#include "harness.hpp"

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

class Runtime {
 public:
  Runtime() : context_(CL_DEVICE_TYPE_CPU), device_(context_.getInfo<CL_CONTEXT_DEVICES>().at(0)), queue_(context_) {
    std::ostringstream text;
    text << std::ifstream(KERNEL_SOURCE).rdbuf();
    source_ = text.str();
  }

  std::string description() const {
    return device_.getInfo<CL_DEVICE_NAME>() + ", driver " + device_.getInfo<CL_DRIVER_VERSION>();
  }

  void empty_launch() {
    if (!empty_()) empty_ = build("empty", false);
    run(empty_, {1}, {1});
  }

  Entry prepare(const Problem& problem, const Choice& choice) {
    cl::Kernel kernel = build(problem.name(), choice.unroll);
    std::vector<cl::Buffer> buffers;
    for (const std::vector<float>* input : {&problem.a, &problem.b}) {
      if (input->empty()) continue;
      buffers.emplace_back(context_, CL_MEM_COPY_HOST_PTR, input->size() * 4, const_cast<float*>(input->data()));
    }
    if (problem.kind != Kind::saxpy) buffers.emplace_back(context_, 0, std::size_t{4} * problem.output_size);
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
  cl::Kernel build(const std::string& name, bool unroll) const {
    const std::string options = fmt::format(
        "-DKERNEL_{} -DSAXPY_FACTOR={:#}f -DTREE_SIZE={} -DTILE={} -DMAX_ROUNDS={} -DVIEW_LEFT={:#}f -DVIEW_TOP={:#}f "
        "-DVIEW_SIDE={:#}f -DSOFTENING={:#}f",
        name, saxpy_factor, tree_size, tile, max_rounds, view_left, view_top, view_side, softening);
    const cl::Program program(context_,
                              (unroll ? "#define UNROLL _Pragma(\"unroll\")\n" : "#define UNROLL\n") + source_);
    try {
      program.build(options.c_str());
    } catch (const cl::BuildError&) {
      throw std::runtime_error(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
    }
    return {program, name.c_str()};
  }

  void run(const cl::Kernel& kernel, const cl::NDRange& all, const cl::NDRange& group) const {
    queue_.enqueueNDRangeKernel(kernel, cl::NullRange, all, group);
    queue_.finish();
  }

  template <class T>
  std::vector<T> download(const cl::Buffer& buffer, std::size_t count) const {
    std::vector<T> values(count);
    queue_.enqueueReadBuffer(buffer, CL_TRUE, 0, count * sizeof(T), values.data());
    return values;
  }

  cl::Context context_;
  cl::Device device_;
  cl::CommandQueue queue_;
  std::string source_;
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
