#include "emit/text/metal/generate.hpp"

#include "emit/text/emitter.hpp"
#include "emit/text/metal/dialect.hpp"
#include "emit/text/metal/matrices.hpp"
#include "passes/flatten_deep_branches.hpp"
#include "passes/memory_limit.hpp"
#include "passes/passes.hpp"
#include "support/fail.hpp"

namespace cubelet::text {
namespace {

using ir::Op;

/// Metal's compiler takes braces 256 deep, and branches need some of those.
constexpr int deepest_loops = 200;

passes::Capabilities operations() {
  passes::Capabilities table;
  // The others Metal lacks, or allows more than 4 ULP, or leaves their special cases open.
  table.remove_maths({Elem::f32});
  table.add({Op::rsqrt, Op::exp, Op::exp2, Op::exp10, Op::log, Op::log2, Op::log10, Op::sin, Op::cos, Op::asin,
             Op::acos, Op::sinh, Op::cosh, Op::asinh, Op::acosh, Op::round},
            {Elem::f32});

  table.remove_arithmetic({Elem::f16, Elem::bf16}).remove_conversions({Elem::f16, Elem::bf16});
  table.add({Op::add, Op::sub, Op::mul, Op::fma}, {Elem::f16});
  table.add_conversions(Elem::f16, Elem::f32).add_conversions(Elem::bf16, Elem::f32);

  table.remove({Op::mul_high, Op::popcount, Op::leading_zeros, Op::trailing_zeros, Op::reverse_bits},
               {Elem::i8, Elem::u8, Elem::i16, Elem::u16, Elem::i64, Elem::u64});

  table.remove_atomics({Elem::f32, Elem::i64, Elem::u64}).add({Op::atomic_add}, {Elem::f32});
  table.remove({Op::atomic_compare_exchange}, {Elem::i32});
  return table;
}

passes::portable::Target target_for(const KernelSettings& settings) {
  passes::portable::Target target{.operations = operations()};
  target.float64 = false;
  target.vector_arithmetic = false;  // Apple's GPUs have none.
  // Metal promises neither an order for a sum of floats, nor what `simd_min` makes of a NaN.
  target.has_collective = [fast_math = settings.fast_math](const ir::Inst& inst) {
    const Elem elem = inst.type.elem;
    const auto combine = static_cast<Op>(inst.immediate);
    const bool has_type = elem == Elem::i32 || elem == Elem::u32 || (elem == Elem::f32 && fast_math);
    return has_type && (inst.op == Op::plane_reduce || combine == Op::add || combine == Op::mul);
  };
  return target;
}

std::vector<MetalBinding> choose_bindings(const passes::portable::Lowered& lowered) {
  const ir::Kernel& kernel = lowered.kernel;
  std::vector<MetalBinding> bindings;
  for (const std::uint32_t memory : lowered.bindings) {
    const bool has_slot = bindings.size() < metal_address_slot && !overlaps_another(kernel, memory);
    bindings.push_back(has_slot                           ? MetalBinding::slot
                       : kernel.memories[memory].writable ? MetalBinding::written_by_address
                                                          : MetalBinding::read_by_address);
  }
  return bindings;
}

}  // namespace

DeviceProperties metal_properties() { return {.max_shared_memory = 32768, .flushes_subnormals = true}; }

passes::Abilities metal_abilities(const KernelSettings& settings) {
  return {.target = target_for(settings), .matrices = true};
}

ir::Kernel optimise_for_metal(const ir::Kernel& traced) { return passes::optimise(use_simdgroup_matrices(traced)); }

MetalSource generate_metal(const ir::Kernel& optimised, bool in_pieces) {
  const passes::portable::Lowered lowered =
      lower(passes::flatten_deep_branches(optimised), target_for(optimised.settings), {in_pieces});
  if (const int depth = passes::deepest_nesting(lowered.kernel); depth > deepest_loops) {
    fail(ErrorKind::limit, {}, "kernel \"{}\" nests its loops {} deep, but Metal allows {}.", optimised.settings.name,
         depth, deepest_loops);
  }
  std::vector<MetalBinding> bindings = choose_bindings(lowered);
  Names names;
  const MetalDialect dialect(lowered, bindings, names);
  Source source = emit(lowered.kernel, {}, dialect, names);
  MetalSource made{std::move(source.text), std::move(source.entry_point), dialect.has_fences() ? msl_3_2 : msl_3_1,
                   lowered.interface, std::move(bindings)};
  made.interface.shared_bytes = (made.interface.shared_bytes + 15) / 16 * 16;  // As it is declared.
  return made;
}

void check_metal_limits(const ir::Kernel& traced, const passes::portable::Interface& interface,
                        std::int64_t max_shared_memory, const std::string& device) {
  passes::check_shared_bytes(traced, interface.shared_bytes, max_shared_memory, device);
  if (const std::int64_t most = metal_properties().max_units_per_cube; interface.workgroup.product() > most) {
    fail(ErrorKind::limit, {}, "kernel \"{}\" has cubes of {} units, but {} allows {}.", traced.settings.name,
         interface.workgroup.product(), device, most);
  }
}

}  // namespace cubelet::text
