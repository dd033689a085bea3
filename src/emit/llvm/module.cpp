#include "emit/llvm/module.hpp"

#include <algorithm>

#include "emit/llvm/body.hpp"

namespace cubelet::cpu {
namespace {

using ir::Value;

class ProgramEmitter {
 public:
  ProgramEmitter(LLVMModuleRef module, const Target& target, const Program& program, const std::string& symbol)
      : module_(module),
        target_(target),
        program_(program),
        symbol_(symbol),
        lines_(module, program.general.kernel),
        pointer_(LLVMPointerTypeInContext(LLVMGetModuleContext(module), 0)),
        word_(LLVMInt64TypeInContext(LLVMGetModuleContext(module))),
        index_(LLVMIntTypeInContext(LLVMGetModuleContext(module), ir::bits_of(program.general.kernel.index()))),
        nothing_(LLVMVoidTypeInContext(LLVMGetModuleContext(module))) {}

  std::int64_t emit_entry() {
    Code code(module_, target_, symbol_, nothing_, {pointer_, word_, word_, word_, word_, pointer_});
    lines_.move_to(code, 0);
    const auto parameter = [&](unsigned i) { return LLVMGetParam(code.function, i); };
    Ref next = code.variable(parameter(1));
    Block head = code.add_block(), done = code.add_block();
    code.go_to(head);
    code.resume(head);
    Ref x = code.get(next);
    Frame frame{.launch = parameter(0), .scratch = parameter(5), .cube_pos = {x, parameter(3), parameter(4)}};
    for (Ref& axis : frame.cube_pos) axis = code.cast(LLVMTrunc, axis, index_);
    frame.parameters = {LLVMConstInt(index_, 0, 0),
                        LLVMConstInt(index_, program_.general.kernel.settings.cube_dim.x, 0)};
    emit_choice(code, frame);
    code.set(next, code.binary(LLVMAdd, x, code.integer(64, 1)));
    code.branch(code.compare(LLVMIntSLT, code.get(next), parameter(2)), head, done);
    code.resume(done);
    LLVMBuildRetVoid(code.builder);
    return scratch_bytes_;
  }

  std::int64_t emit_edge() {
    Code code(module_, target_, edge_name(), nothing_, edge_parameters());
    lines_.move_to(code, 0);
    const auto parameter = [&](unsigned i) { return LLVMGetParam(code.function, i); };
    emit_cube(code, program_.general,
              {.launch = parameter(0),
               .scratch = parameter(1),
               .cube_pos = {parameter(2), parameter(3), parameter(4)},
               .parameters = {parameter(5), parameter(6)}});
    LLVMBuildRetVoid(code.builder);
    return scratch_bytes_;
  }

 private:
  std::string edge_name() const { return symbol_ + ".edge"; }
  std::vector<LLVMTypeRef> edge_parameters() const {
    return {pointer_, pointer_, index_, index_, index_, index_, index_};
  }

  Ref emit_test(Code& code, const Frame& frame) {
    Variant test(program_.test, 1, program_.holds);
    scratch_bytes_ = test.scratch_bytes;
    Body body(code, lines_, test, frame);
    body.emit(ir::Kernel::body);
    return code.intrinsic("llvm.expect", {body.held(program_.holds), code.integer(1, 1)});
  }

  void call_edge(Code& code, const Frame& frame) {
    std::vector<LLVMTypeRef> types = edge_parameters();
    Ref edge = LLVMAddFunction(module_, edge_name().c_str(), LLVMFunctionType(nothing_, types.data(), types.size(), 0));
    code.call(edge, {frame.launch, frame.scratch, frame.cube_pos[0], frame.cube_pos[1], frame.cube_pos[2],
                     frame.parameters[0], frame.parameters[1]});
  }

  void emit_choice(Code& code, const Frame& frame) {
    if (!program_.interior) return emit_cube(code, program_.general, frame);
    if (program_.shortest_span > 0) return emit_spans(code, frame);
    code.if_else(
        emit_test(code, frame), [&] { emit_cube(code, *program_.interior, frame); }, [&] { call_edge(code, frame); });
  }

  /// A span that fails the test is halved, until it is the shortest and goes to the edge. After two of those in a row,
  /// so does the rest of the cube.
  void emit_spans(Code& code, Frame frame) {
    Ref zero = frame.parameters[0], width = frame.parameters[1];
    Ref next = code.variable(zero), length = code.variable(width), has_failed = code.variable(code.integer(1, 0));
    Block head = code.add_block(), failed = code.add_block(), halve = code.add_block(), edge = code.add_block();
    Block interior = code.add_block(), advance = code.add_block(), done = code.add_block();
    code.go_to(head);
    code.resume(head);
    Ref first = code.get(next), units = code.get(length), end = code.binary(LLVMAdd, first, units);
    frame.parameters = {first, end};
    code.branch(emit_test(code, frame), interior, failed);

    code.resume(failed);
    code.branch(code.compare(LLVMIntSGT, units, Code::number_like(units, program_.shortest_span)), halve, edge);
    code.resume(halve);
    code.set(length, code.binary(LLVMLShr, units, Code::number_like(units, 1)));
    code.go_to(head);

    code.resume(interior);
    emit_cube(code, *program_.interior, frame);
    code.set(next, end);
    code.set(has_failed, code.integer(1, 0));
    code.go_to(advance);

    code.resume(edge);
    frame.parameters[1] = code.select(code.get(has_failed), width, end);
    call_edge(code, frame);
    code.set(next, frame.parameters[1]);
    code.set(has_failed, code.integer(1, 1));
    code.go_to(advance);

    code.resume(advance);
    Ref reached = code.get(next);
    code.set(length, code.binary(LLVMAnd, reached, code.binary(LLVMSub, zero, reached)));  // Its lowest bit.
    code.branch(code.compare(LLVMIntSLT, reached, width), head, done);
    code.resume(done);
  }

  void emit_cube(Code& code, const Cut& cut, const Frame& frame) {
    Variant variant(cut.kernel, cut.lanes);
    variant.observer = program_.observer;
    scratch_bytes_ = std::max(scratch_bytes_, variant.scratch_bytes);
    for (const ir::Function& function : cut.kernel.functions)
      variant.functions.push_back(emit_function(code, variant, function));
    Body(code, lines_, variant, frame).emit(ir::Kernel::body);
  }

  Ref emit_function(const Code& caller, Variant& variant, const ir::Function& function) {
    const ir::Kernel& kernel = variant.kernel;
    std::vector<LLVMTypeRef> types = {pointer_, pointer_, caller.vector_type(Elem::boolean, variant.lanes)};
    const std::size_t first = types.size();
    for (const Value value : kernel.regions[function.body]) {
      if (kernel[value].op == ir::Op::param) types.push_back(Body::held_type(caller, variant, value));
    }
    const ir::Type result = function.result == ir::none ? ir::Type() : kernel.type_of(function.result);
    Code code(module_, target_, caller.name() + "." + function.name,
              result.is_void() ? nothing_ : caller.vector_type(result.elem, variant.lanes * result.width), types);
    LLVMSetLinkage(code.function, LLVMInternalLinkage);
    lines_.move_to(code, 0);

    Frame frame{.launch = LLVMGetParam(code.function, 0),
                .scratch = LLVMGetParam(code.function, 1),
                .mask = LLVMGetParam(code.function, 2)};
    for (std::size_t i = first; i < types.size(); ++i) frame.parameters.push_back(LLVMGetParam(code.function, i));
    Body body(code, lines_, variant, frame);
    body.emit(function.body);
    if (result.is_void()) {
      LLVMBuildRetVoid(code.builder);
    } else {
      LLVMBuildRet(code.builder, body.varying(function.result));
    }
    return code.function;
  }

  LLVMModuleRef module_;
  const Target& target_;
  const Program& program_;
  const std::string& symbol_;
  Lines lines_;
  LLVMTypeRef pointer_, word_, index_, nothing_;
  std::int64_t scratch_bytes_ = 0;
};

}  // namespace

std::int64_t emit_entry(LLVMModuleRef module, const Target& target, const Program& program, const std::string& symbol) {
  return ProgramEmitter(module, target, program, symbol).emit_entry();
}

std::int64_t emit_edge(LLVMModuleRef module, const Target& target, const Program& program, const std::string& symbol) {
  return ProgramEmitter(module, target, program, symbol).emit_edge();
}

}  // namespace cubelet::cpu
