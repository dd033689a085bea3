// What CUDA C++ and HIP spell alike.
//
// An f16 or a bf16 is its 16 bits, and helpers do its arithmetic. A vector is an aligned struct. If its components are
// narrow and fill whole words it holds the words, so that it moves in one access and pairs of halves are one register.
#pragma once

#include <map>

#include "emit/text/cpp/dialect.hpp"
#include "ir/info_layout.hpp"
#include "passes/layout_shared_memory.hpp"

namespace cubelet::text {

/// The parameters are a pointer per global memory, a vendor's own, then the info block unless it is empty. For a grid
/// that is launched in pieces, six i64 follow: the piece's first cube, and the grid.
class CudalikeDialect : public CppDialect {
 public:
  std::string type(ir::Type type) const override;
  std::string literal(ir::Type type, ir::Bits bits) const override;
  int part_width(const ir::Inst& inst) const override;
  std::string part(ir::Type vector, const std::string& whole, int first, int width) const override;
  std::string compose(ir::Type vector, std::span<const std::string> parts) const override;
  std::string spell(const ir::Inst& inst, int width) const override;
  std::string function_head(const ir::Function& function, const std::string& name,
                            std::span<const std::string> parameters) const override;
  std::string globals() const override;
  std::string kernel_head(const std::string& name) const override;
  std::vector<std::string> kernel_prologue() const override;
  std::optional<std::string> definition_of(std::string_view identifier) const override;
  bool is_reserved(std::string_view name, bool is_global) const override;

  static bool is_packed(ir::Type type) {
    return type.elem != Elem::boolean && ir::size_of(type.elem) < 4 && ir::size_of(type) % 4 == 0;
  }
  static int alignment_of(ir::Type type) { return std::min(ir::size_of(type) & -ir::size_of(type), 16); }

 protected:
  CudalikeDialect(const ir::Kernel& kernel, const ir::InfoLayout& info, const passes::SharedLayout& shared,
                  bool in_pieces, Names& names);

  /// Of the entry point.
  struct Signature {
    std::string attributes = {};  ///< With a space after them.
    std::vector<std::string> own_parameters = {};
    std::string by_value = "const";  ///< What stands before the type of a struct among the parameters.
    int shared_alignment = 16;
    bool takes_all_registers = false;  ///< Whether a cube starts with all those of its multiprocessor.
  };
  virtual Signature signature() const { return {}; }

  /// A plane operation that `track_active_units` leaves, or `sync_plane`.
  virtual std::string spell_plane(const ir::Inst& inst) const = 0;
  /// `element` is the pattern of the scalar in memory.
  virtual std::string spell_atomic(const ir::Inst& inst, const std::string& element) const = 0;
  virtual std::string element_of(const ir::Inst& /*access*/, const std::string& base) const { return base + "[$0]"; }
  /// The statements of the helper `stem` for one half or a pair, whose parameters are `a`, `b` and `c`.
  virtual std::string half_body(std::string_view stem, ir::Type type) const = 0;
  /// The float `a` as an integer.
  virtual std::string saturating(Elem from, Elem to) const = 0;

  /// The pattern `value` as another type of its size.
  std::string reinterpreted(Elem from, Elem to, const std::string& value) const;

 private:
  struct Field {
    Elem elem;
    std::string name;
  };

  std::string spell_position(const ir::Inst& inst) const;
  std::string spell_access(const ir::Inst& inst, int width) const;
  std::string spell_float(const ir::Inst& inst, int width) const;
  std::string spell_conversion(Elem from, Elem to) const;
  std::string info_struct() const;
  std::string memory_parameter(std::uint32_t memory) const;
  bool is_restricted(std::uint32_t memory) const;

  const ir::InfoLayout& info_;
  const passes::SharedLayout& shared_;
  bool in_pieces_;
  std::vector<std::uint32_t> used_memories_;
  std::map<std::size_t, Field> fields_;  ///< What is read of the info block, by offset.
  std::vector<bool> is_atomic_;          ///< By memory.
  bool units_communicate_ = false;
};

}  // namespace cubelet::text
