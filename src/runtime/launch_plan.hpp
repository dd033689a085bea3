// What every launch works out from its grid and its arguments, and how it is then queued. Nothing here allocates.
#pragma once

#include "codegen/info_packer.hpp"
#include "runtime/device_state.hpp"

namespace cubelet::detail {

/// A kernel's name, which is put into words only for an error or a trace.
struct KernelName {
  std::string_view given;
  const char* signature = nullptr;

  std::string text() const {
    return given.empty() && signature != nullptr ? function_name(signature) : std::string(given);
  }
};

/// What a kernel is specialised on for one buffer, beyond what its trace saw.
struct Placement {
  int alignment, overlap_group;
  bool operator==(const Placement&) const = default;
};

class LaunchPlan {
 public:
  /// Throws if the device cannot take the grid or the buffers. If `covering_cube` is given, `cover` uses that.
  LaunchPlan(StreamState& stream, const LaunchSite& site, const KernelLauncher& launcher, KernelName name,
             std::optional<AddressType> asked, const Dim3* covering_cube = nullptr);

  /// Specialises the definition on this launch's buffers, and checks it against the device.
  const PreparedKernel& prepare(KernelDefinition definition) const;
  /// Throws unless the launcher holds just the arguments that the definition lists.
  void check_arguments(const KernelDefinition& definition) const;
  /// Queues the launch, or adds it to the stream's recording.
  void submit(const PreparedKernel& kernel) const;

  Dim3 cube_dim, cube_count, cluster_dim;
  AddressType address_type = AddressType::u32;
  SmallVector<Placement, 12> placements;

 private:
  void resolve_grid(const Dim3* covering_cube);
  void check_clusters() const;
  void check_grid_source() const;
  void choose_address_type(std::optional<AddressType> asked);
  void place_buffers();

  StreamState& stream_;
  const LaunchSite& site_;
  const KernelLauncher& launcher_;
  KernelName name_;
  std::int64_t units_ = 0;  ///< In the whole grid.
};

/// Hands one launch to the submission's queue.
void enqueue(const Submission& submission, const backend::Launch& launch);

/// The grid that a buffer holds, once the work that writes it is done.
Dim3 download_grid(const RawBuffer& source, std::string_view kernel, Location where);

}  // namespace cubelet::detail
