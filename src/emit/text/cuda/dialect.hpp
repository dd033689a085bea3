// CUDA C++ that needs no header.
//
// An f16 or a bf16 is its 16 bits, and PTX does its arithmetic. A vector is an aligned struct. If its components are
// narrow and fill whole words it holds the words, so that it moves in one access and pairs of halves are one register.
#pragma once

#include <map>

#include "emit/text/cuda/transfers.hpp"
#include "emit/text/dialect.hpp"
#include "ir/info_layout.hpp"
#include "passes/layout_shared_memory.hpp"

namespace cubelet::text {

struct CudaOptions {
  int architecture = 75;  ///< 90 for sm_90 and sm_90a.
  /// Whether the grid is launched in pieces. The last parameter is then six i64: the piece's first cube, and the grid.
  bool in_pieces = false;
};

/// The parameters are a pointer per global memory, the `described_maps`, then the info block unless it is empty.
class CudaDialect final : public Dialect {
 public:
  CudaDialect(const ir::Kernel& kernel, const ir::InfoLayout& info, const passes::SharedLayout& shared,
              CudaOptions options, Names& names);

  std::string type(ir::Type type) const override;
  std::string literal(ir::Type type, ir::Bits bits) const override;
  int part_width(const ir::Inst& inst) const override;
  std::string part(ir::Type vector, const std::string& whole, int first, int width) const override;
  std::string compose(ir::Type vector, std::span<const std::string> parts) const override;
  std::string spell(const ir::Inst& inst, int width) const override;
  std::string guarded(const std::string& guard, const std::string& value, const std::string& zero) const override;
  std::string declare(ir::Type type, const std::string& name, bool is_mutable) const override;
  std::string unroll_hint(std::uint64_t unroll) const override;
  std::string line_marker(const ir::SourceLine& line) const override;
  std::optional<std::string> own_body(const ir::Function& function,
                                      std::span<const std::string> parameters) const override;
  std::string function_head(const ir::Function& function, const std::string& name,
                            std::span<const std::string> parameters) const override;
  std::string globals() const override;
  std::string kernel_head(const std::string& name) const override;
  std::vector<std::string> kernel_prologue() const override;
  const std::string& memory_name(std::uint32_t memory) const override { return memory_names_[memory]; }
  std::optional<std::string> definition_of(std::string_view identifier) const override;
  bool is_reserved(std::string_view name, bool is_global) const override;

  static bool is_packed(ir::Type type) {
    return type.elem != Elem::boolean && ir::size_of(type.elem) < 4 && ir::size_of(type) % 4 == 0;
  }
  static int alignment_of(ir::Type type) { return std::min(ir::size_of(type) & -ir::size_of(type), 16); }

 private:
  struct Field {
    Elem elem;
    std::string name;
  };

  std::string spell_position(const ir::Inst& inst) const;
  std::string spell_access(const ir::Inst& inst, int width) const;
  std::string spell_float(const ir::Inst& inst, int width) const;
  std::string spell_integer(const ir::Inst& inst) const;
  std::string spell_conversion(Elem from, Elem to) const;
  std::string spell_plane(const ir::Inst& inst) const;
  std::string info_struct() const;
  std::string memory_parameter(std::uint32_t memory) const;
  bool is_restricted(std::uint32_t memory) const;

  const ir::Kernel& kernel_;
  const ir::InfoLayout& info_;
  const passes::SharedLayout& shared_;
  CudaOptions options_;
  std::vector<std::string> memory_names_;
  CudaTransfers transfers_;
  std::vector<std::uint32_t> used_memories_;
  std::map<std::size_t, Field> fields_;  ///< What is read of the info block, by offset.
  std::vector<bool> is_atomic_;          ///< By memory.
  bool units_communicate_ = false;
};

}  // namespace cubelet::text
