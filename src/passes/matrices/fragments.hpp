// Matrix products for targets that say which unit holds which element of a fragment.
//
// A product's factors lie in shared memory, and its sum in a local array whose addresses are all constant.
//
//   each sum { f(row, column, sum[row, column]) }    =>    f(row of register 0, its column, sums[0]); f(..., sums[1])
//   sum += left * right                              =>    for each 32 bytes of depth { fetch...; multiply... }
//
// A matrix that has to live elsewhere is copied to such a place for the time of a product.
#pragma once

#include <set>

#include "ir/rewriter.hpp"
#include "passes/matrices/plan.hpp"

namespace cubelet::passes {

/// One step multiplies fragments of this many rows, to a depth of this many bytes.
inline constexpr int fragment_rows = 16, step_bytes = 32;
/// A left factor lies in blocks of 8 rows by 16 bytes, and a right one as its transpose would.
inline constexpr int block_rows = 8, block_row_bytes = 16;

/// A place in a memory, counted in its elements.
struct Pointer {
  std::uint32_t memory;
  ir::Value offset;
};

/// How a sum is spread over the planes of its scope. The planes form a grid, in which consecutive ones lie below each
/// other, and any others are idle. A plane has every `planes_down`-th band of 16 rows, and in each of those a run of
/// fragments side by side.
struct FragmentLayout {
  int columns, slots;  ///< Of one fragment: its width, and the elements that each unit holds.
  int planes_down, planes_across;
  int bands, run;

  int planes() const { return planes_down * planes_across; }
  int registers() const { return bands * run * slots; }
};

/// A target derives from this, and supplies its instructions. Sums are f32 for floats, and i32 for bytes.
class FragmentLowering : public ir::Rewriter {
 public:
  /// Rewrites the products that the target can do, and the matrices that only those use. Runs before `lower_matrices`,
  /// which takes what is left.
  ir::Kernel lower();

 protected:
  /// `columns` is the width of the target's fragments.
  FragmentLowering(const ir::Kernel& from, int columns) : Rewriter(from), columns_(columns) {}

  struct Stored {
    Home home;
    ir::MatrixShape shape;
    Elem elem;
    std::uint32_t memory = ir::none;
    ir::Value start = ir::none;      ///< Of this plane's copy in shared memory. For a portable matrix, the matrix.
    std::uint32_t words = ir::none;  ///< Of a held factor in registers: its elements again, in pairs.

    int depth() const { return home == Home::left ? shape.columns : shape.rows; }
    Elem wide() const { return ir::is_integer(elem) ? Elem::i32 : Elem::f32; }
    bool is_in_place() const { return home == Home::registers && elem == wide(); }
  };
  struct Corner {
    ir::Value row, column;
  };

  /// A factor of `mma_async`, of which a plane takes `side` rows or columns.
  struct Tile {
    ir::TileFactor form;
    Elem elem;
    int side, depth;
    ir::Value start = ir::none;
    std::uint32_t words = ir::none;  ///< If it is held.

    int lines() const { return form.along_depth ? side * form.planes : depth; }
    int width() const { return form.span() / ir::size_of(elem); }  ///< Of a panel.
  };
  /// `outer` is a row of a left factor or a column of a right one.
  struct Place {
    ir::Value outer, depth;
  };

  virtual bool multiplies(Elem left, Elem right) const = 0;
  /// Of two layouts, the one whose merit is greater, from the first number on, is taken.
  virtual std::array<int, 3> merit(const FragmentLayout& layout) const = 0;
  /// Where a unit's first element lies in a fragment, and how many rows and columns further its others do.
  virtual Corner first_element() = 0;
  virtual std::pair<int, int> distance_of(int slot) const = 0;
  /// The offset that a unit gives `fetch`, for the first step of the fragment at this row or column.
  virtual ir::Value first_fetch(const Stored& factor, ir::Value outer) = 0;
  /// A unit's part of one step of a factor, as an operand for each instruction that the step takes.
  virtual std::vector<ir::Value> fetch(const Stored& factor, ir::Value offset) = 0;
  /// `sums`, a vector of a unit's elements, plus the product of two such operands.
  virtual ir::Value multiply(Elem left, Elem right, ir::Value rows, ir::Value columns, ir::Value sums) = 0;
  /// Adds the whole product to the fragments of a plane, the first of which is at `corner`.
  virtual void accumulate(const Stored& sums, const Stored& left, const Stored& right, const FragmentLayout& layout,
                          Corner corner);
  /// Follows a write to a factor, before its units meet.
  virtual void publish(const Stored& /*factor*/) {}

  /// Whether neighbouring units share each row of a fragment, a unit's slots hold two elements of one of the upper
  /// `units_down` rows and then two of a lower one, and fragments side by side make a left factor of 16 bits.
  virtual bool keeps_rows() const { return false; }
  static constexpr int units_down = 8;

  /// Whether the target multiplies these where they lie, and whether it goes on meanwhile.
  virtual bool reads(const Tile& /*left*/, const Tile& /*right*/) const { return false; }
  virtual bool is_asynchronous(const Tile& /*left*/, const Tile& /*right*/) const { return false; }
  /// `corner` is where the plane's block lies in the whole product. Any earlier product is then complete.
  virtual void start_product(const Stored& /*sums*/, const Tile& /*left*/, const Tile& /*right*/, Corner /*corner*/) {}
  virtual void wait_for_products() {}
  /// Comes between the wait for a sum's products and its use.
  virtual void take_sums(const Stored& /*sums*/) {}

  /// Adds the product of each pair of operands to one fragment of a sum in registers.
  void add_fragment(const Stored& sums, int fragment, Elem left, Elem right, const std::vector<ir::Value>& rows,
                    const std::vector<ir::Value>& columns);
  /// So much further than `varying`. A further line is a multiple of 8.
  Pointer locate(const Tile& tile, Place varying, int outer, int depth);
  /// `outer` is a row of a left factor or a column of a right one. The blocks of 8 of them follow each other in depth.
  Pointer locate(const Stored& factor, ir::Value outer, ir::Value depth);

  ir::Value number(std::int64_t value) { return integer(source.index(), value); }
  ir::Value unit() { return append(ir::Op::unit_pos, source.index(), {}, ir::all_axes); }
  ir::Value plus(ir::Value a, std::int64_t b) { return natural(ir::Op::add, a, number(b)); }
  ir::Value sum_of(ir::Value a, ir::Value b) { return natural(ir::Op::add, a, b); }
  ir::Value times(ir::Value a, std::int64_t b) { return natural(ir::Op::mul, a, number(b)); }
  ir::Value over(ir::Value a, std::int64_t b) { return apply_integer(ir::Op::div, a, b); }
  ir::Value modulo(ir::Value a, std::int64_t b) { return apply_integer(ir::Op::rem, a, b); }
  ir::Value lane() { return modulo(unit(), plane_units()); }
  int plane_units() const { return source.settings.device.plane_dim; }

 private:
  struct Element {
    ir::Value row = ir::none, column = ir::none;
    int slot = 0;      ///< Among the unit's registers, if the elements are taken in the order of fragments.
    int row_slot = 0;  ///< The same among a column's.
  };
  using Visit = std::function<void(const Element&)>;

  std::int64_t cube_units() const { return source.settings.cube_dim.product(); }
  std::optional<FragmentLayout> choose_layout(ir::MatrixShape shape) const;
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the plan asks only for shapes that have one.
  FragmentLayout layout_of(ir::MatrixShape shape) const { return *choose_layout(shape); }
  bool is_native(const ir::Inst& product) const;

  void meet(ir::MatrixShape shape);
  void finish(const Stored& matrix);
  Stored allocate(Home home, ir::MatrixShape shape, Elem elem);
  ir::Value address(const Stored& matrix, const Element& at);
  ir::Value read(const Stored& matrix, const Element& at);
  void write(const Stored& matrix, const Element& at, ir::Value value);
  void in_planes(ir::MatrixShape shape, const std::function<void(const FragmentLayout&, Corner)>& work);
  void for_each_register(ir::MatrixShape shape, const Visit& body);
  void for_each_in_rows(ir::MatrixShape shape, const Visit& body);
  void for_each_own_row(ir::MatrixShape column, const Visit& body);
  void reduce_rows(const Stored& column, const Stored& whole, ir::Op combine);
  std::uint32_t allocate_words(ir::MatrixShape shape);
  void pack(const Stored& matrix, std::uint32_t words);
  ir::Value declare(ir::Value old);
  ir::Value rewrite_each(ir::Value old);
  Stored as_factor(ir::Value old, Home role);
  void add_to(const Stored& sum, const std::function<void(const Stored& sums)>& work);
  void rewrite_product(const ir::Inst& product);
  std::pair<Tile, Tile> tiles_of(const ir::Inst& each) const;
  void rewrite_tile_product(ir::Value old);
  std::uint32_t words_of(ir::Value left, bool goes_on);
  std::set<ir::Value> matrices_of(const ir::Inst& product) const;
  void find_busy_matrices();
  void settle(ir::Value matrix);
  ir::Value copy_control(ir::Value old);
  static bool starts_products(const ir::Kernel& kernel, ir::RegionId region);
  void rewrite_body(ir::RegionId old) override;
  ir::Value rewrite(ir::Value old) override;

  int columns_;
  const MatrixPlan* plan_ = nullptr;
  std::vector<bool> to_zero_;
  std::set<ir::Value> busy_;  ///< The matrices that a product may still be using, somewhere in the kernel.
  /// Those that one may be using at the end of the region that `known_in_` names.
  std::set<ir::Value> in_use_;
  ir::RegionId known_in_ = ir::none;
  std::unordered_map<ir::Value, Stored> stored_;
  std::vector<std::size_t> function_numbers_;
  Element element_;  ///< Of the `each` that is being rewritten, unless that is left to `lower_matrices`.
};

}  // namespace cubelet::passes
