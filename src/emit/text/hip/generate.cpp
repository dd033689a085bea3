#include "emit/text/hip/generate.hpp"

#include "emit/text/cudalike/lowered.hpp"
#include "emit/text/hip/matrix_cores.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"
#include "support/fail.hpp"

namespace cubelet::text {
namespace {

using ir::Op;

constexpr std::size_t most_parameter_bytes = 4096;

passes::Capabilities capabilities() {
  passes::Capabilities table;
  // AMD's library has OpenCL's bounds, which for these are over 4 ULP, and its `ilogb` of NaN is another number.
  table.remove({Op::tan, Op::atan, Op::atan2, Op::tanh, Op::atanh, Op::pow, Op::erf, Op::erfc, Op::tgamma, Op::lgamma,
                Op::ilogb},
               {Elem::f32, Elem::f64});
  table.remove({Op::atomic_min, Op::atomic_max}, {Elem::f32, Elem::f64});
  table.remove({Op::cube_reduce, Op::cube_inclusive, Op::cube_exclusive});
  table.remove_arithmetic({Elem::f16, Elem::bf16}).remove_conversions({Elem::f16, Elem::bf16});
  table.add({Op::add, Op::sub, Op::mul, Op::fma}, {Elem::f16}).add_conversions(Elem::f16, Elem::f32);
  return table;
}

void refuse_what_it_lacks(const ir::Kernel& kernel, const AmdArchitecture& gpu) {
  const KernelSettings& settings = kernel.settings;
  if (passes::uses_clusters(kernel)) {
    fail(ErrorKind::unsupported, {}, "kernel \"{}\" has clusters, which {} lacks.", settings.name, gpu.name);
  }
  // The planes of one wavefront move in step, so one that spins would hold up the one that it waits for.
  if (settings.device.plane_dim < gpu.wave() && passes::has_op(kernel, Op::barrier_wait)) {
    fail(ErrorKind::unsupported, {},
         "kernel \"{}\" waits for a Barrier, which on {} takes planes of {} units, but was traced for planes of {}.",
         settings.name, gpu.name, gpu.wave(), settings.device.plane_dim);
  }
}

}  // namespace

passes::Abilities hip_abilities(const AmdArchitecture& gpu) {
  return {.target = {capabilities()}, .matrices = gpu.family != AmdFamily::rdna2, .waits_apart = true};
}

ir::Kernel optimise_for_hip(const ir::Kernel& traced, const AmdArchitecture& gpu) {
  return passes::optimise(use_matrix_cores(traced, gpu));
}

ComputeKernel generate_hip(const ir::Kernel& optimised, const HipOptions& options) {
  refuse_what_it_lacks(optimised, options.gpu);
  const CudalikeTarget target{"HIP", capabilities(), {}, [](const ir::Inst&) { return false; }, most_parameter_bytes};
  return LoweredKernel(optimised, target, options.in_pieces).write<HipDialect>(options);
}

}  // namespace cubelet::text
