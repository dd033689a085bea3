#include "emit/llvm/cube.hpp"

#include <algorithm>

#include "emit/llvm/prefetches.hpp"
#include "passes/structure.hpp"

namespace cubelet::cpu {
namespace {

Ref emit_function(const Code& caller, Lines& lines, Variant& variant, const ir::Function& function) {
  const ir::Kernel& kernel = variant.kernel;
  std::vector<LLVMTypeRef> types = {caller.pointer_type(), caller.pointer_type(),
                                    caller.vector_type(Elem::boolean, variant.lanes)};
  const std::size_t first = types.size();
  for (const ir::Value value : kernel.regions[function.body]) {
    if (kernel[value].op == ir::Op::param) types.push_back(Body::held_type(caller, variant, value));
  }
  const ir::Type result = function.result == ir::none ? ir::Type() : kernel.type_of(function.result);
  Code code(caller.module, caller.target, caller.name() + "." + function.name,
            result.is_void() ? LLVMVoidTypeInContext(caller.context)
                             : caller.vector_type(result.elem, variant.lanes * result.width),
            types);
  LLVMSetLinkage(code.function, LLVMInternalLinkage);
  lines.move_to(code, 0);

  Frame frame{.launch = LLVMGetParam(code.function, 0),
              .scratch = LLVMGetParam(code.function, 1),
              .mask = LLVMGetParam(code.function, 2)};
  for (std::size_t i = first; i < types.size(); ++i) frame.parameters.push_back(LLVMGetParam(code.function, i));
  Body body(code, lines, variant, frame);
  body.emit(function.body);
  if (result.is_void()) {
    LLVMBuildRetVoid(code.builder);
  } else {
    LLVMBuildRet(code.builder, body.varying(function.result));
  }
  return code.function;
}

}  // namespace

Ref CubeEmitter::emit_formula(Code& code, const Frame& frame, const ir::Kernel& formula, ir::Value result) {
  Variant variant(formula, 1, result);
  scratch_bytes_ = std::max(scratch_bytes_, variant.scratch_bytes);
  Body body(code, lines_, variant, frame);
  body.emit(ir::Kernel::body);
  return body.held(result);
}

void CubeEmitter::emit(Code& code, const Cut& cut, Frame frame, bool is_interior) {
  Variant variant(cut.kernel, cut.lanes);
  variant.observer = program_.observer;
  variant.tallies = program_.tallies;
  variant.is_interior = is_interior;
  // NEON's streaming store is a hint that most processors need not be given.
  if (is_interior && code.target.triple.starts_with("x86")) {
    variant.streams = find_streams(cut.kernel, variant.uniformity, cut.lanes, code.target.register_bytes());
    streams_ = !variant.streams.empty();
    for (auto& [store, stream] : variant.streams) stream.bytes_of_unit = program_.strides ? 0 : stream.bytes_of_unit;
    // A gang that moves back would write lines both ways, which takes many times as long.
    if (cut.spans.overlaps) {
      Ref length = code.resize(code.binary(LLVMSub, frame.parameters[1], frame.parameters[0]), 64, true);
      Ref rest = code.binary(LLVMAnd, length, code.integer(64, cut.lanes - 1));
      frame.bits_against_streaming =
          code.opaque(code.resize(code.compare(LLVMIntNE, rest, Code::zero_like(rest)), 64, true));
    }
  }
  // The edge may be all of a short row. Only its loads gain.
  if (variant.parts.lengths.empty() && (is_interior || (program_.is_fused() && passes::asks_for_rows(cut.kernel))))
    variant.prefetches = find_prefetches(cut.kernel, variant.uniformity, program_.is_fused());
  if (!is_interior)
    std::erase_if(variant.prefetches, [&](const auto& each) { return cut.kernel[each.first].op == ir::Op::store; });
  scratch_bytes_ = std::max(scratch_bytes_, variant.scratch_bytes);
  code.mask_bits = variant.mask_bits;
  for (const ir::Function& function : cut.kernel.functions)
    variant.functions.push_back(emit_function(code, lines_, variant, function));
  Body(code, lines_, variant, frame).emit(ir::Kernel::body);
}

}  // namespace cubelet::cpu
