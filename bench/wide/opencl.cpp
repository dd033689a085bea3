// An OpenCL runtime in the wide benchmark, with its best of several work-group sizes or ways to unroll.
#include "../opencl_device.hpp"
#include "contest.hpp"

namespace wide {
namespace {

const bench::OpenclDevice& device() {
  static const bench::OpenclDevice only({SOURCE_FOLDER "/prelude.cl",
                                         SOURCE_FOLDER "/constants.h",
                                         SOURCE_FOLDER "/basic/constants.h",
                                         SOURCE_FOLDER "/basic/kernels.cl",
                                         SOURCE_FOLDER "/applied/constants.h",
                                         SOURCE_FOLDER "/applied/kernels.cl",
                                         SOURCE_FOLDER "/ported/constants.h",
                                         SOURCE_FOLDER "/ported/kernels.cl",
                                         SOURCE_FOLDER "/ported/barrier_kernels.cl",
                                         SOURCE_FOLDER "/varied/constants.h",
                                         SOURCE_FOLDER "/varied/kernels.cl",
                                         SOURCE_FOLDER "/varied/barrier_kernels.cl",
                                         SOURCE_FOLDER "/assorted/constants.h",
                                         SOURCE_FOLDER "/assorted/kernels.cl",
                                         SOURCE_FOLDER "/assorted/barrier_kernels.cl",
                                         SOURCE_FOLDER "/mixed/constants.h",
                                         SOURCE_FOLDER "/mixed/barrier_kernels.cl",
                                         SOURCE_FOLDER "/mixed/data_kernels.cl",
                                         SOURCE_FOLDER "/mixed/media_barrier_kernels.cl",
                                         SOURCE_FOLDER "/mixed/media_kernels.cl",
                                         SOURCE_FOLDER "/mixed/science_kernels.cl",
                                         SOURCE_FOLDER "/sundry/constants.h",
                                         SOURCE_FOLDER "/sundry/barrier_kernels.cl",
                                         SOURCE_FOLDER "/sundry/data_kernels.cl",
                                         SOURCE_FOLDER "/sundry/field_kernels.cl",
                                         SOURCE_FOLDER "/sundry/sample_kernels.cl",
                                         SOURCE_FOLDER "/sundry/suite_kernels.cl",
                                         SOURCE_FOLDER "/sundry/suite_barrier_kernels.cl",
                                         SOURCE_FOLDER "/tabular/constants.h",
                                         SOURCE_FOLDER "/tabular/kernels.cl",
                                         SOURCE_FOLDER "/tabular/barrier_kernels.cl",
                                         SOURCE_FOLDER "/numerical/constants.h",
                                         SOURCE_FOLDER "/numerical/kernels.cl",
                                         SOURCE_FOLDER "/numerical/barrier_kernels.cl",
                                         SOURCE_FOLDER "/diverse/constants.h",
                                         SOURCE_FOLDER "/diverse/kernels.cl",
                                         SOURCE_FOLDER "/diverse/barrier_kernels.cl",
                                         SOURCE_FOLDER "/held_out/constants.h",
                                         SOURCE_FOLDER "/held_out/kernels.cl",
                                         SOURCE_FOLDER "/held_out/barrier_kernels.cl"});
  return only;
}

std::vector<Attempt> attempts(const Problem& problem) {
  std::vector<cl::Buffer> buffers;
  for (const Data& data : problem.buffers) buffers.push_back(device().upload(std::span(data.bytes)));
  const auto build = [&](bool unroll) {
    cl::Kernel kernel = device().build(problem.name, unroll);
    cl_uint position = 0;
    for (const cl::Buffer& buffer : buffers) kernel.setArg(position++, buffer);
    for (const int number : problem.numbers) kernel.setArg(position++, number);
    return kernel;
  };
  const auto take_result = [buffers, size = problem.buffers.back().bytes.size()] {
    std::vector<std::byte> result = device().download<std::byte>(buffers.back(), size);
    device().clear(buffers.back(), size);
    return result;
  };
  const auto attempt = [&](const std::string& remark, const cl::Kernel& kernel, std::array<int, 2> group,
                           bool is_fixed) {
    const auto rounded = [&](int axis) { return (problem.units[axis] + group[axis] - 1) / group[axis] * group[axis]; };
    const cl::NDRange all(rounded(0), rounded(1)), each = is_fixed ? cl::NDRange(group[0], group[1]) : cl::NullRange;
    return Attempt{"", remark, [=] { device().run(kernel, all, each); }, take_result};
  };

  const cl::Kernel unrolled = build(true);
  if (problem.cube[0] != 0)
    return {attempt("unrolled", unrolled, problem.cube, true),
            attempt("not unrolled", build(false), problem.cube, true)};
  const bool is_flat = problem.units[1] == 1;
  return {attempt("small groups", unrolled, is_flat ? std::array{64, 1} : std::array{16, 16}, true),
          attempt("long groups", unrolled, {is_flat ? 1024 : 128, 1}, true),
          attempt("its own groups", unrolled, {64, 1}, false)};
}

}  // namespace
}  // namespace wide

int main(int argc, char** argv) {
  return wide::run_items(argc, argv, [] { return wide::device().description(); }, wide::attempts);
}
