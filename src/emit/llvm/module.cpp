#include "emit/llvm/module.hpp"

#include <algorithm>

#include "emit/llvm/abi.hpp"
#include "emit/llvm/cube.hpp"

namespace cubelet::cpu {
namespace {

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
    Frame frame{
        .launch = parameter(0), .scratch = parameter(5), .cube_pos = {parameter(1), parameter(3), parameter(4)}};
    for (Ref& axis : frame.cube_pos) axis = code.cast(LLVMTrunc, axis, index_);
    // From here on, a position counts units if the cubes were fused, and cubes if not.
    Ref scale = code.integer(64, program_.is_fused() ? program_.item_width : 1);
    Ref first = code.binary(LLVMMul, parameter(1), scale), end = code.binary(LLVMMul, parameter(2), scale);
    if (program_.cube_width % program_.item_width != 0) end = code.intrinsic("llvm.smin", {end, row_end(code, frame)});
    if (program_.strides && program_.strides->rows) {
      emit_strided_rows(code, frame, *program_.strides, *program_.strides->rows, first, end);
    } else if (program_.strides) {
      emit_strides(code, frame, *program_.strides, first, end);
    } else if (program_.trim) {
      emit_trimmed(code, frame, *program_.trim, first, end);
    } else {
      emit_positions(code, frame, first, end);
    }
    if (cubes_.streams()) code.finish_streams();
    LLVMBuildRetVoid(code.builder);
    return cubes_.scratch_bytes();
  }

  std::int64_t emit_edge() {
    Code code(module_, target_, edge_of(symbol_), nothing_, edge_parameters());
    lines_.move_to(code, 0);
    const auto parameter = [&](unsigned i) { return LLVMGetParam(code.function, i); };
    cubes_.emit(code, program_.general,
                {.launch = parameter(0),
                 .scratch = parameter(1),
                 .cube_pos = {parameter(2), parameter(3), parameter(4)},
                 .parameters = {parameter(5), parameter(6)}},
                false);
    LLVMBuildRetVoid(code.builder);
    return cubes_.scratch_bytes();
  }

 private:
  std::vector<LLVMTypeRef> edge_parameters() const {
    return {pointer_, pointer_, index_, index_, index_, index_, index_};
  }

  Ref emit_test(Code& code, const Frame& frame) {
    return program_.holds == ir::none ? code.integer(1, 1)
                                      : cubes_.emit_formula(code, frame, program_.test, program_.holds);
  }

  void call_edge(Code& code, const Frame& frame) {
    std::vector<LLVMTypeRef> types = edge_parameters();
    Ref edge =
        LLVMAddFunction(module_, edge_of(symbol_).c_str(), LLVMFunctionType(nothing_, types.data(), types.size(), 0));
    code.call(edge, {frame.launch, frame.scratch, frame.cube_pos[0], frame.cube_pos[1], frame.cube_pos[2],
                     frame.parameters[0], frame.parameters[1]});
  }

  Ref cube_count(Code& code, const Frame& frame, int axis) const {
    return code.load(word_, code.byte_offset(frame.launch, offsetof(LaunchData, cube_count) + axis * 8));
  }

  Ref row_end(Code& code, const Frame& frame) const {
    return code.binary(LLVMMul, cube_count(code, frame, 0), code.integer(64, program_.cube_width));
  }

  Frame frame_for(Code& code, Frame frame, Ref first, Ref end) const {
    frame.parameters = {code.cast(LLVMTrunc, first, index_), code.cast(LLVMTrunc, end, index_)};
    frame.cube_pos[0] = frame.parameters[0];
    return frame;
  }

  void emit_positions(Code& code, const Frame& frame, Ref first, Ref end) {
    if (!program_.interior) {
      const Cut& cut = program_.general;
      return emit_pieces(code, frame, cut, first, end,
                         [&](const Frame& piece) { cubes_.emit(code, cut, piece, true); });
    }
    program_.interior->cubes > 1 ? emit_groups(code, frame, first, end) : emit_row(code, frame, first, end);
  }

  /// Leaves out the units that do nothing. A long row gains more from aligned stores than from having no masks.
  void emit_trimmed(Code& code, const Frame& frame, const passes::Trim& trim, Ref first, Ref end) {
    constexpr std::int64_t long_row = 512;
    Ref low = cubes_.emit_formula(code, frame, trim.formulas, trim.first),
        high = cubes_.emit_formula(code, frame, trim.formulas, trim.end);
    // Only an edge can keep a gang that has moved from running past the grid.
    const bool may_move = trim.is_free && program_.interior;
    Ref longest = code.intrinsic("llvm.smin", {row_end(code, frame), code.integer(64, may_move ? long_row : 0)});
    Ref is_short = code.compare(LLVMIntSLE, high, longest), shift = code.select(is_short, low, code.integer(64, 0));
    if (program_.main().spans.overlaps) {
      // Where gangs overlap, a short row is all one thread's, so that its versions do not depend on the shares.
      Ref is_first = code.compare(LLVMIntEQ, first, Code::zero_like(first));
      end = code.select(is_short, code.select(is_first, high, first), end);
      overlaps_ = is_short;
    }
    first = code.binary(LLVMAdd, first, shift);
    end = code.intrinsic("llvm.smin", {code.binary(LLVMAdd, end, shift), high});
    code.if_else(code.compare(LLVMIntSLT, first, end), [&] { emit_positions(code, frame, first, end); }, [] {});
  }

  /// Runs the first round of these units, then the next. If rounds are free, it takes as many that lie side by side.
  void emit_strides(Code& code, const Frame& frame, const passes::Strides& strides, Ref first, Ref end) {
    const auto times = [&](Ref a, Ref b) { return code.binary(LLVMMul, a, b); };
    const auto plus = [&](Ref a, Ref b) { return code.binary(LLVMAdd, a, b); };
    Ref length = code.binary(LLVMSub, end, first);
    Ref stride = times(cube_count(code, frame, 0), code.integer(64, program_.cube_width));
    if (strides.has_all_axes) {
      Ref rows = cube_count(code, frame, 1);
      Ref row = plus(times(code.resize(frame.cube_pos[2], 64, true), rows), code.resize(frame.cube_pos[1], 64, true));
      first = plus(first, times(row, stride));
      stride = times(stride, times(rows, cube_count(code, frame, 2)));
    }
    Ref last = code.resize(cubes_.emit_formula(code, frame, strides.units.formula, strides.units.value), 64, true);
    const auto run_rounds = [&] {
      if (strides.are_free) {
        Ref rounds = plus(code.binary(LLVMUDiv, plus(last, code.integer(64, -1)), stride), code.integer(64, 1));
        for (Ref* distance : {&first, &length, &stride}) *distance = times(*distance, rounds);
      }
      Ref next = code.variable(first);
      const auto is_left = [&] { return code.compare(LLVMIntULT, code.get(next), last); };
      const auto run_next = [&] {
        Ref start = code.get(next);
        emit_positions(code, frame, start, code.intrinsic("llvm.umin", {plus(start, length), last}));
        code.set(next, plus(start, stride));
        return is_left();
      };
      code.if_else(is_left(), [&] { code.repeat(run_next); }, [] {});
    };
    code.if_else(code.compare(LLVMIntSLT, first, last), run_rounds, [] {});
  }

  /// Runs each row of this cube, and then those of its next round.
  void emit_strided_rows(Code& code, const Frame& frame, const passes::Strides& strides,
                         const passes::Strides::End& rows, Ref first, Ref end) {
    Ref height = code.integer(64, strides.cube_height), one = code.integer(64, 1);
    Ref last = code.resize(cubes_.emit_formula(code, frame, rows.formula, rows.value), 64, true);
    Ref jump = code.binary(LLVMMul, code.binary(LLVMSub, cube_count(code, frame, 1), one), height);
    Ref next = code.variable(code.binary(LLVMMul, code.resize(frame.cube_pos[1], 64, true), height));
    const auto is_left = [&] { return code.compare(LLVMIntSLT, code.get(next), last); };
    const auto run_next = [&] {
      Frame row = frame;
      row.cube_pos[1] = code.cast(LLVMTrunc, code.get(next), index_);
      emit_strides(code, row, strides, first, end);
      Ref after = code.binary(LLVMAdd, code.get(next), one), place = code.binary(LLVMURem, after, height);
      Ref ends_cube = code.compare(LLVMIntEQ, place, Code::zero_like(place));
      code.set(next, code.select(ends_cube, code.intrinsic("llvm.sadd.sat", {after, jump}), after));
      return is_left();
    };
    code.if_else(is_left(), [&] { code.repeat(run_next); }, [] {});
  }

  /// Runs positions, of which there are some, in pieces as long as `cut` takes.
  template <class Run>
  void emit_pieces(Code& code, const Frame& frame, const Cut& cut, Ref first, Ref end, Run run) {
    Ref next = code.variable(first);
    code.repeat([&] {
      Ref start = code.get(next),
          stop = code.binary(LLVMAdd, start, code.integer(64, std::max<std::int64_t>(cut.spans.longest, 1)));
      if (program_.is_fused()) stop = code.intrinsic("llvm.smin", {stop, end});
      run(frame_for(code, frame, start, stop));
      code.set(next, stop);
      return code.compare(LLVMIntSLT, stop, end);
    });
  }

  /// The fewest positions that either version may be given.
  std::int64_t whole_step() const {
    return program_.is_fused() ? std::max(program_.general.lanes, program_.interior->lanes) : 1;
  }

  /// Where gangs overlap, the interior may start and end at any gang of the edge.
  Ref emit_step(Code& code) const {
    Ref whole = code.integer(64, whole_step());
    return overlaps_ == nullptr ? whole : code.select(overlaps_, code.integer(64, program_.general.lanes), whole);
  }

  /// How far from `first` the test holds, in steps. It tries a whole step, then all, and then backs off from the end,
  /// near which the data usually ends.
  Ref emit_search(Code& code, const Frame& frame, Ref first, Ref end, Ref step) {
    const auto plus = [&](Ref a, std::int64_t b) { return code.binary(LLVMAdd, a, code.integer(64, b)); };
    if (program_.extent == passes::Extent::cube)
      return code.select(emit_test(code, frame_for(code, frame, first, end)), plus(first, 1), first);
    const auto in_steps = [&](Ref length) {
      return code.binary(LLVMAnd, length, code.binary(LLVMSub, Code::zero_like(step), step));
    };
    const auto cut_off = [&](Ref position) {
      return overlaps_ == nullptr ? position
                                  : code.select(overlaps_, code.intrinsic("llvm.smin", {position, end}), position);
    };
    const bool is_ragged = program_.trim || program_.general.kernel.settings.cube_dim.x % whole_step() != 0;
    Ref length = code.binary(LLVMSub, end, first), shortest = plus(first, whole_step());
    if (overlaps_ != nullptr) length = code.select(overlaps_, plus(code.binary(LLVMAdd, length, step), -1), length);
    Ref last = is_ragged ? code.binary(LLVMAdd, first, in_steps(length)) : end;
    Ref good = code.variable(first), bad = code.variable(code.binary(LLVMAdd, last, step));
    Ref probe = code.variable(shortest), retreat = code.variable(step);
    const auto try_next = [&] {
      Ref tried = code.get(probe), holds = emit_test(code, frame_for(code, frame, first, cut_off(tried)));
      Ref low = code.select(holds, tried, code.get(good)), high = code.select(holds, code.get(bad), tried);
      Ref gap = code.binary(LLVMSub, high, low), half = in_steps(code.binary(LLVMLShr, gap, code.integer(64, 1)));
      Ref back = code.intrinsic("llvm.smin", {code.get(retreat), half});
      code.set(good, low);
      code.set(bad, high);
      code.set(probe, code.binary(LLVMSub, high, back));
      code.set(retreat, code.binary(LLVMAdd, back, back));
      return code.binary(LLVMAnd, code.compare(LLVMIntSGT, gap, step), code.compare(LLVMIntSGT, low, first));
    };
    Ref has_room = is_ragged ? code.compare(LLVMIntSLE, shortest, end) : code.integer(1, 1);
    code.if_else(has_room, [&] { code.repeat(try_next); }, [] {});
    return cut_off(code.get(good));
  }

  /// Runs the interior as far as the test holds, and the edge for each run of steps for which it fails. The two may
  /// round differently, so which a unit gets must not depend on where a thread's share begins.
  void emit_row(Code& code, const Frame& frame, Ref first, Ref end) {
    Ref step = emit_step(code), next = code.variable(first), done = code.variable(first);
    code.repeat([&] {
      Ref start = code.get(next), reach = emit_search(code, frame, start, end, step);
      Ref holds = code.compare(LLVMIntSGT, reach, start);
      Ref after = code.intrinsic("llvm.smin", {code.binary(LLVMAdd, start, step), end});
      Ref edge_first = code.get(done), edge_end = code.select(holds, start, after);
      const auto run_edge = [&] {
        emit_pieces(code, frame, program_.general, edge_first, edge_end,
                    [&](const Frame& piece) { call_edge(code, piece); });
      };
      const auto run_interior = [&] {
        const Cut& cut = *program_.interior;
        emit_pieces(code, frame, cut, start, reach, [&](const Frame& piece) { cubes_.emit(code, cut, piece, true); });
        code.set(done, reach);
      };
      code.set(next, code.select(holds, reach, after));
      Ref ends_run = code.binary(LLVMOr, holds, code.compare(LLVMIntEQ, after, end));
      // The border of an image is quicker once the rows beside it are in a cache.
      const bool edge_follows = program_.is_fused() && program_.general.kernel.settings.cube_dim.y > 1;
      if (edge_follows) code.if_else(code.likely(holds), run_interior, [] {});
      code.if_else(code.binary(LLVMAnd, ends_run, code.compare(LLVMIntSLT, edge_first, edge_end)), run_edge, [] {});
      if (!edge_follows) code.if_else(code.likely(holds), run_interior, [] {});
      return code.compare(LLVMIntSLT, code.get(next), end);
    });
  }

  /// For an interior whose lanes are cubes. A group of them goes to the thread whose share has its first, so which
  /// version a cube gets does not depend on the shares. A small grid has too few groups for the threads.
  void emit_groups(Code& code, const Frame& frame, Ref first, Ref end) {
    const Cut& cut = *program_.interior;
    const auto number = [&](std::int64_t value) { return code.integer(64, value); };
    const auto count = [&](int axis) { return cube_count(code, frame, axis); };
    Ref width = count(0), groups = code.binary(LLVMUDiv, width, number(cut.cubes));
    Ref all_groups = code.binary(LLVMMul, groups, code.binary(LLVMMul, count(1), count(2)));
    Ref is_large = code.compare(LLVMIntSGE, all_groups, number(program_.fewest_groups));
    Ref grouped = code.select(is_large, code.binary(LLVMMul, groups, number(cut.cubes)), number(0));
    const auto to_group = [&](Ref x) {
      Ref next = code.binary(LLVMAnd, code.binary(LLVMAdd, x, number(cut.cubes - 1)), number(-cut.cubes));
      return code.select(code.compare(LLVMIntSLT, x, grouped), next, x);
    };
    Ref next = code.variable(to_group(first)), stop = to_group(end);
    const auto run_next = [&] {
      Ref start = code.get(next), is_group = code.compare(LLVMIntSLT, start, grouped);
      Ref after = code.select(is_group, code.binary(LLVMAdd, start, number(cut.cubes)), stop);
      const Frame group = frame_for(code, frame, start, after);
      const auto run_edge = [&] {
        emit_pieces(code, frame, program_.general, start, after, [&](const Frame& piece) { call_edge(code, piece); });
      };
      Ref holds = code.binary(LLVMAnd, is_group, emit_test(code, group));
      code.if_else(code.likely(holds), [&] { cubes_.emit(code, cut, group, true); }, run_edge);
      code.set(next, after);
      return code.compare(LLVMIntSLT, after, stop);
    };
    code.if_else(code.compare(LLVMIntSLT, code.get(next), stop), [&] { code.repeat(run_next); }, [] {});
  }

  LLVMModuleRef module_;
  const Target& target_;
  const Program& program_;
  const std::string& symbol_;
  Lines lines_;
  CubeEmitter cubes_{program_, lines_};
  LLVMTypeRef pointer_, word_, index_, nothing_;
  Ref overlaps_ = nullptr;  ///< If given, an i1: whether the last gang of an interior may move back in this row.
};

}  // namespace

std::int64_t emit_entry(LLVMModuleRef module, const Target& target, const Program& program, const std::string& symbol) {
  return ProgramEmitter(module, target, program, symbol).emit_entry();
}

std::int64_t emit_edge(LLVMModuleRef module, const Target& target, const Program& program, const std::string& symbol) {
  return ProgramEmitter(module, target, program, symbol).emit_edge();
}

}  // namespace cubelet::cpu
