#include "emit/spirv/generate.hpp"

#include "emit/spirv/emitter.hpp"
#include "emit/spirv/matrices/lower.hpp"
#include "emit/spirv/passes.hpp"
#include "passes/flatten_deep_branches.hpp"
#include "passes/gpu/avoid_driver_faults.hpp"
#include "passes/passes.hpp"

namespace cubelet::spirv {
namespace {

using ir::Op;
using passes::portable::Lowered;
using passes::portable::Typing;

passes::Capabilities operations_of(const Features& features, bool fast_math) {
  passes::Capabilities table;
  // Vulkan allows `exp` an error that grows with its argument, and has no maths for doubles.
  table.remove_maths({Elem::f32, Elem::f64}).remove({Op::copysign});
  if (fast_math) table.add({Op::rsqrt, Op::exp, Op::exp2, Op::log, Op::log2, Op::sin, Op::cos}, {Elem::f32});
  table.remove_arithmetic({Elem::f16}).remove_conversions({Elem::f16});
  table.add({Op::add, Op::sub, Op::mul, Op::fma}, {Elem::f16}).add_conversions(Elem::f16, Elem::f32);
  table.rough_division = true;
  // The Fma of GLSL.std.450 may round twice.
  table.fast_fma = features.has(Feature::fma);
  if (!table.fast_fma && !fast_math) table.remove({Op::fma});
  table.remove({Op::mul_high, Op::popcount, Op::leading_zeros, Op::trailing_zeros, Op::reverse_bits},
               {Elem::i8, Elem::u8, Elem::i16, Elem::u16, Elem::i64, Elem::u64});

  table.remove_atomics({Elem::i8, Elem::u8, Elem::i16, Elem::u16, Elem::f16, Elem::bf16, Elem::f32, Elem::f64});
  if (!features.has(Feature::int64_atomics)) table.remove_atomics({Elem::i64, Elem::u64});
  if (features.has(Feature::float_atomics)) table.add({Op::atomic_add}, {Elem::f32});
  if (features.has(Feature::double_atomics)) table.add({Op::atomic_add}, {Elem::f64});
  return table;
}

std::vector<Use> find_uses(const Lowered& lowered) {
  std::vector<Use> by_memory(lowered.kernel.memories.size()), uses;
  walk(lowered.kernel, [&](ir::Value value) {
    const ir::Inst& inst = lowered.kernel[value];
    if (!ir::is_access(inst.op)) return;
    Use& use = by_memory[inst.immediate];
    use = std::max(use, ir::only_reads(inst.op) ? Use::read : Use::write);
  });
  for (const std::uint32_t memory : lowered.bindings) uses.push_back(by_memory[memory]);
  return uses;
}

passes::portable::Target target_of(const Features& features, bool fast_math) {
  return {.operations = operations_of(features, fast_math),
          .narrow_integers = features.has(Feature::narrow_integers),
          .int64 = features.has(Feature::int64),
          .float16 = features.has(Feature::float16),
          .bfloat16 = false,
          .float64 = features.has(Feature::float64),
          .vector_arithmetic = false,
          .buffers = features.has(Feature::addresses) ? Typing::any_type : Typing::one_type,
          .arrays = Typing::one_type,
          .guards = false,
          .integer_rules = false,
          .special_floats = features.has(Feature::ieee),
          // Vulkan does not say in which order a subgroup sums floats.
          .has_collective =
              [fast_math](const ir::Inst& collective) {
                const Elem elem = collective.type.elem;
                return elem == Elem::i32 || elem == Elem::u32 || (elem == Elem::f32 && fast_math);
              },
          .whole_planes = true};
}

}  // namespace

passes::Abilities abilities_of(const Features& features, bool fast_math) {
  return {.target = target_of(features, fast_math),
          .planes = features.has(Feature::subgroups),
          .matrices = features.has(Feature::matrices)};
}

ir::Kernel optimise(const ir::Kernel& traced, const Features& features) {
  return passes::optimise(use_cooperative_matrices(traced, features));
}

Generated generate(const ir::Kernel& optimised, const Features& features, const Options& options) {
  Lowered lowered = lower(passes::flatten_deep_branches(optimised), target_of(features, optimised.settings.fast_math),
                          options.variant);
  lowered.kernel = passes::avoid_driver_faults(lowered.kernel, features.misdivides_zeros);
  if (optimised.settings.fuse_multiply_add) lowered.kernel = fuse_products(lowered.kernel);
  if (options.reads_grid) stride_over_grid(lowered);
  const Layout layout{static_cast<std::uint32_t>(lowered.bindings.size()), lowered.interface.parameter_words,
                      features.has(Feature::addresses), options.most_push_bytes};
  return {emit(lowered, features, layout), lowered.interface, layout, find_uses(lowered),
          passes::deepest_nesting(lowered.kernel)};
}

}  // namespace cubelet::spirv
