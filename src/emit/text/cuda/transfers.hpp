// How CUDA spells barriers that count, asynchronous copies and clusters: each as a helper around one line of PTX.
#pragma once

#include <map>

#include "emit/text/names.hpp"
#include "passes/transfers/transfers.hpp"

namespace cubelet::text {

/// What an architecture has, such as 90 for sm_90.
passes::TransferSupport transfer_support(int architecture);

/// The maps that also get a descriptor. Those follow the pointers among the kernel's parameters.
std::vector<std::uint32_t> described_maps(const ir::Kernel& kernel, int architecture);

/// Throws an error of kind `unsupported` if the kernel has clusters, and the architecture or the launch cannot.
void check_clusters(const ir::Kernel& kernel, int architecture, bool in_pieces);

class CudaTransfers {
 public:
  /// `memory_names` is read only later.
  CudaTransfers(const ir::Kernel& kernel, int architecture, const std::vector<std::string>& memory_names, Names& names);

  static bool spells(const ir::Inst& inst) {
    return (inst.op >= ir::Op::barrier_init && inst.op <= ir::Op::wait_stores) || ir::is_sync_cluster(inst);
  }
  std::string spell(const ir::Inst& inst) const;
  /// The pattern for the scalar that an access reaches through a window, given that of its own cube's first.
  std::string through_window(const ir::Inst& access, const std::string& base) const;
  std::optional<std::string> definition_of(std::string_view identifier) const;

  std::vector<std::string> parameters() const;
  /// Nothing, or the kernel's attribute and a space.
  std::string cluster_attribute() const;
  /// In bytes, of the start of shared memory.
  int shared_alignment() const;

 private:
  std::string spell_barrier(const ir::Inst& inst) const;
  std::string spell_bulk(const ir::Inst& inst) const;
  std::string spell_tile(const ir::Inst& inst) const;
  /// Defines a helper, and gives the pattern that calls it.
  std::string call(const std::string& name, std::string_view parameters, std::string_view body,
                   std::string_view arguments = "") const;

  const ir::Kernel& kernel_;
  bool has_engine_;
  const std::vector<std::string>& memory_names_;
  std::map<std::uint32_t, std::string> descriptors_;
  mutable std::map<std::string, std::string, std::less<>> helpers_;
};

}  // namespace cubelet::text
