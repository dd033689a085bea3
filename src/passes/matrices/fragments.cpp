#include "passes/matrices/fragments.hpp"

#include "passes/passes.hpp"

namespace cubelet::passes {

using ir::none;
using ir::Op;
using ir::Value;

ir::Kernel FragmentLowering::lower() {
  const MatrixPlan plan(source, [&](const ir::Inst& product) { return is_native(product); }, keeps_rows());
  if (plan.is_empty()) return source;
  plan_ = &plan;
  to_zero_ = find_matrices_to_zero(source);
  find_busy_matrices();
  ir::Kernel lowered = run();
  plan_ = nullptr;
  return checked(std::move(lowered), "lower_to_fragments");
}

/// Depends on nothing but the shape, so that two sums of one shape have each element in the same unit.
std::optional<FragmentLayout> FragmentLowering::choose_layout(ir::MatrixShape shape) const {
  constexpr int most_registers = 256;  // A unit has about that many, so a larger sum would only be spilled.
  if (shape.rows % fragment_rows != 0 || shape.columns % columns_ != 0) return std::nullopt;
  // A last plane that is not whole stays idle.
  const int planes = shape.of_cube ? static_cast<int>(cube_units()) / plane_units() : 1;
  const int all_bands = shape.rows / fragment_rows, all_across = shape.columns / columns_;
  const int slots = fragment_rows * columns_ / plane_units();
  std::optional<FragmentLayout> best;
  for (int down = 1; down <= planes; ++down) {
    for (int across = 1; down * across <= planes; ++across) {
      if (all_bands % down != 0 || all_across % across != 0) continue;
      const FragmentLayout layout{columns_, slots, down, across, all_bands / down, all_across / across};
      if (layout.registers() <= most_registers && (!best || merit(layout) > merit(*best))) best = layout;
    }
  }
  return best;
}

bool FragmentLowering::is_native(const ir::Inst& product) const {
  if (ir::TileProduct::is(product)) {
    const auto [left, right] = tiles_of(product);
    return multiplies(left.elem, right.elem) && reads(left, right) &&
           left.depth * ir::size_of(left.elem) % step_bytes == 0 &&
           choose_layout(shape_of(source, product.operands[0])) &&
           (!left.form.is_held() ||
            (keeps_rows() && ir::size_of(left.elem) == 2 && choose_layout({left.side, left.depth})));
  }
  const Elem left = source.type_of(product.operands[1]).elem, right = source.type_of(product.operands[2]).elem;
  return multiplies(left, right) &&
         shape_of(source, product.operands[1]).columns * ir::size_of(left) % step_bytes == 0 &&
         choose_layout(shape_of(source, product.operands[0]));
}

void FragmentLowering::meet(ir::MatrixShape shape) {
  const Op sync = shape.of_cube ? Op::sync_cube : Op::sync_plane;
  const std::vector<Value>& before = kernel.regions[region];
  if (before.empty() || kernel[before.back()].op != sync) append(sync, {});
}

/// Ends an operation that wrote to `matrix`.
void FragmentLowering::finish(const Stored& matrix) {
  if (matrix.home == Home::left || matrix.home == Home::right) publish(matrix);
  if (matrix.words != none) pack(matrix, matrix.words);
  meet(matrix.shape);
}

FragmentLowering::Stored FragmentLowering::allocate(Home home, ir::MatrixShape shape, Elem elem) {
  ir::Memory memory{.space = ir::Space::local, .type = elem, .name = "sums", .location = location};
  if (home == Home::registers) {
    memory.count = shape.columns == 1 ? shape.rows / units_down : layout_of(shape).registers();
    return {home, shape, elem, add_memory(std::move(memory))};
  }
  const std::int64_t size = std::int64_t{shape.rows} * shape.columns;
  memory.space = ir::Space::shared;
  memory.name = "matrix";
  memory.count = shape.of_cube ? size : size * (cube_units() / plane_units());
  return {home, shape, elem, add_memory(std::move(memory)),
          shape.of_cube ? number(0) : times(over(unit(), plane_units()), size)};
}

Pointer FragmentLowering::locate(const Stored& factor, Value outer, Value depth) {
  const int width = block_row_bytes / ir::size_of(factor.elem);
  const Value block = sum_of(times(over(outer, block_rows), factor.depth() / width), over(depth, width));
  const Value row = sum_of(times(block, block_rows), modulo(outer, block_rows));
  return {factor.memory, sum_of(factor.start, sum_of(times(row, width), modulo(depth, width)))};
}

Value FragmentLowering::address(const Stored& matrix, const Element& at) {
  if (matrix.home == Home::registers) return number(matrix.shape.columns == 1 ? at.row_slot : at.slot);
  return (matrix.home == Home::left ? locate(matrix, at.row, at.column) : locate(matrix, at.column, at.row)).offset;
}

Value FragmentLowering::read(const Stored& matrix, const Element& at) {
  if (matrix.home == Home::portable) return append(Op::matrix_get, matrix.elem, {matrix.start, at.row, at.column});
  return load(matrix.memory, matrix.elem, address(matrix, at));
}

void FragmentLowering::write(const Stored& matrix, const Element& at, Value value) {
  if (matrix.home == Home::portable) {
    append(Op::matrix_set, {}, {matrix.start, at.row, at.column, value});
  } else {
    store(matrix.memory, address(matrix, at), value);
  }
}

/// Runs `work` in the planes that hold a part of a sum.
void FragmentLowering::in_planes(ir::MatrixShape shape,
                                 const std::function<void(const FragmentLayout&, Corner)>& work) {
  const FragmentLayout layout = layout_of(shape);
  const Value plane = shape.of_cube ? over(unit(), plane_units()) : number(0);
  const Corner corner{times(modulo(plane, layout.planes_down), fragment_rows),
                      times(over(plane, layout.planes_down), std::int64_t{layout.run} * layout.columns)};
  if (!shape.of_cube || std::int64_t{layout.planes()} * plane_units() == cube_units()) return work(layout, corner);
  if_then(apply_integer(Op::lt, plane, layout.planes()), [&] { work(layout, corner); });
}

void FragmentLowering::for_each_register(ir::MatrixShape shape, const Visit& body) {
  if (shape.columns == 1) return for_each_own_row(shape, body);
  in_planes(shape, [&](const FragmentLayout& layout, Corner corner) {
    const Corner own = first_element();
    const Value row = sum_of(corner.row, own.row), column = sum_of(corner.column, own.column);
    for (int slot = 0; slot < layout.registers(); ++slot) {
      const int band = slot / layout.slots / layout.run, fragment = slot / layout.slots % layout.run;
      const auto [down, across] = distance_of(slot % layout.slots);
      body(Element{plus(row, band * layout.planes_down * fragment_rows + down),
                   plus(column, fragment * layout.columns + across), slot, (band * fragment_rows + down) / units_down});
    }
  });
}

/// Neighbouring units take neighbours in a row, as they most often lie in global memory.
void FragmentLowering::for_each_in_rows(ir::MatrixShape shape, const Visit& body) {
  const std::int64_t units = shape.of_cube ? cube_units() : plane_units(),
                     size = std::int64_t{shape.rows} * shape.columns;
  for_range(number(0), number(size), number(units), [&](Value first) {
    const Value position = sum_of(first, shape.of_cube ? unit() : lane());
    if_then(size % units == 0 ? boolean(true) : apply_integer(Op::lt, position, size),
            [&] { body(Element{over(position, shape.columns), modulo(position, shape.columns)}); });
  });
}

Value FragmentLowering::declare(Value old) {
  const Home home = plan_->home_of(old);
  const ir::MatrixShape shape = shape_of(source, old);
  const Elem elem = source.type_of(old).elem;
  if (home == Home::portable) return (stored_[old] = {home, shape, elem, none, copy(old)}).start;
  Stored& matrix = stored_[old] = allocate(home, shape, elem);
  if (home == Home::registers && plan_->is_held_factor(old)) matrix.words = allocate_words(shape);
  if (!to_zero_[old]) return none;
  if (home == Home::registers) {
    for (int slot = 0; slot < kernel.memories[matrix.memory].count; ++slot)
      store(matrix.memory, number(slot), constant(elem, 0));
    if (matrix.words == none) return none;
    settle(old);
    finish(matrix);
    return none;
  }
  meet(shape);
  for_each_in_rows(shape, [&](const Element& at) { write(matrix, at, constant(elem, 0)); });
  finish(matrix);
  return none;
}

Value FragmentLowering::rewrite_each(Value old) {
  if (ir::TileProduct::is(source[old]) && plan_->is_native(source[old])) {
    rewrite_tile_product(old);
    return none;
  }
  std::set<Value> used = {source[old].operands[0]};
  walk(source, source[old].regions[0], [&](Value value) {
    if (source[value].op == Op::matrix_get) used.insert(source[value].operands[0]);
  });
  for (const Value other : used) settle(other);

  const Stored& matrix = stored_.at(source[old].operands[0]);
  const bool follows_fragments = plan_->follows_fragments(old);
  if (matrix.home == Home::portable && !follows_fragments) return copy(old);
  const auto body = [&](const Element& at) {
    element_ = at;
    visit_region(source[old].regions[0]);
  };
  meet(matrix.shape);
  const std::optional<ir::RowReduction> reduction = ir::RowReduction::of(source, source[old]);
  if (reduction && plan_->home_of(reduction->whole) == Home::registers) {
    reduce_rows(matrix, stored_.at(reduction->whole), reduction->combine);
  } else {
    follows_fragments ? for_each_register(matrix.shape, body) : for_each_in_rows(matrix.shape, body);
  }
  finish(matrix);
  element_ = {};
  return none;
}

FragmentLowering::Stored FragmentLowering::as_factor(Value old, Home role) {
  const Stored& matrix = stored_.at(old);
  if (matrix.home == role) return matrix;
  const Stored staged = allocate(role, matrix.shape, matrix.elem);
  meet(matrix.shape);
  for_each_in_rows(matrix.shape, [&](const Element& at) { write(staged, at, read(matrix, at)); });
  finish(staged);
  return staged;
}

void FragmentLowering::add_fragment(const Stored& sums, int fragment, Elem left, Elem right,
                                    const std::vector<Value>& rows, const std::vector<Value>& columns) {
  const int slots = fragment_rows * columns_ / plane_units(), first = fragment * slots;
  std::vector<Value> before(slots);
  for (int k = 0; k < slots; ++k) before[k] = read(sums, {.slot = first + k});
  Value after = append(Op::compose, {sums.elem, slots}, std::move(before));
  for (std::size_t i = 0; i < rows.size(); ++i) after = multiply(left, right, rows[i], columns[i], after);
  for (int k = 0; k < slots; ++k) write(sums, {.slot = first + k}, append(Op::extract, sums.elem, {after}, k));
}

void FragmentLowering::accumulate(const Stored& sums, const Stored& left, const Stored& right,
                                  const FragmentLayout& layout, Corner corner) {
  const std::int64_t step = step_bytes / ir::size_of(left.elem);
  const Value rows = first_fetch(left, corner.row), columns = first_fetch(right, corner.column);
  for_range(number(0), number(std::int64_t{left.depth()} * block_rows), number(step * block_rows), [&](Value deeper) {
    const auto fetch_at = [&](const Stored& factor, Value first, std::int64_t outer) {
      return fetch(factor, plus(sum_of(first, deeper), outer * factor.depth()));
    };
    std::vector<std::vector<Value>> bands(layout.bands);
    for (int i = 0; i < layout.bands; ++i)
      bands[i] = fetch_at(left, rows, std::int64_t{i} * layout.planes_down * fragment_rows);
    for (int j = 0; j < layout.run; ++j) {
      const std::vector<Value> factor = fetch_at(right, columns, std::int64_t{j} * layout.columns);
      for (int i = 0; i < layout.bands; ++i)
        add_fragment(sums, i * layout.run + j, left.elem, right.elem, bands[i], factor);
    }
  });
}

/// Gives `work` the sum in registers, as wide as the instructions want it.
void FragmentLowering::add_to(const Stored& sum, const std::function<void(const Stored& sums)>& work) {
  const Stored sums = sum.is_in_place() ? sum : allocate(Home::registers, sum.shape, sum.wide());
  const auto move = [&](const Stored& from, const Stored& to) {
    if (sum.is_in_place()) return;
    for_each_register(sum.shape, [&](const Element& at) { write(to, at, convert(read(from, at), to.elem)); });
  };
  meet(sum.shape);
  move(sum, sums);
  work(sums);
  move(sums, sum);
  finish(sum);
}

void FragmentLowering::rewrite_product(const ir::Inst& product) {
  const Stored left = as_factor(product.operands[1], Home::left), right = as_factor(product.operands[2], Home::right);
  settle(product.operands[0]);
  add_to(stored_.at(product.operands[0]), [&](const Stored& sums) {
    in_planes(sums.shape,
              [&](const FragmentLayout& layout, Corner corner) { accumulate(sums, left, right, layout, corner); });
  });
}

void FragmentLowering::rewrite_body(ir::RegionId old) {
  visit_region(old);
  function_numbers_.push_back(kernel.functions.size());  // The intrinsics that it calls have gone before it.
}

Value FragmentLowering::rewrite(Value old) {
  const ir::Inst& inst = source[old];
  switch (inst.op) {
    case Op::matrix:
      return declare(old);
    case Op::each:
      return rewrite_each(old);
    case Op::each_row:
    case Op::each_column:
      return element_.row == none ? copy(old) : inst.op == Op::each_row ? element_.row : element_.column;
    case Op::matrix_get:
      return read(stored_.at(inst.operands[0]), {operand(old, 1), operand(old, 2), element_.slot, element_.row_slot});
    case Op::matrix_set:
      write(stored_.at(inst.operands[0]), {operand(old, 1), operand(old, 2), element_.slot, element_.row_slot},
            operand(old, 3));
      return none;
    case Op::matrix_mma:
      if (!plan_->is_native(inst)) return copy(old);
      rewrite_product(inst);
      return none;
    case Op::call: {
      if (starts_products(source, source.functions[inst.immediate].body)) known_in_ = none;
      ir::Inst call = translated(old);
      call.immediate = function_numbers_[inst.immediate];
      return append(std::move(call));
    }
    default:
      return ir::region_count(inst.op) > 0 ? copy_control(old) : copy(old);
  }
}

}  // namespace cubelet::passes
