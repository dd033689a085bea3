// Compiles kernels into pipelines. What is stored is the SPIR-V and the driver's pipeline cache for it.
#pragma once

#include <map>

#include "backends/gpu/binary.hpp"
#include "backends/vulkan/context.hpp"
#include "emit/spirv/generate.hpp"
#include "runtime/backend.hpp"

namespace cubelet::vulkan {

/// What a launch may need other code for.
struct Variant {
  static constexpr std::size_t count = 8;

  bool keeps_checks = false;  ///< Those that a test of the launch could make needless.
  bool in_pieces = false;
  bool reads_grid = false;

  std::size_t number() const { return (keeps_checks ? 1 : 0) + (in_pieces ? 2 : 0) + (reads_grid ? 4 : 0); }
};

struct PipelineLayout {
  VkPipelineLayout handle = VK_NULL_HANDLE;
  VkDescriptorSetLayout set = VK_NULL_HANDLE;
};

using OwnedPipeline = Owned<VkPipeline, &DeviceApi::vkDestroyPipeline>;

/// A loaded variant.
struct Pipeline {
  OwnedPipeline object;
  PipelineLayout vulkan_layout;
  spirv::Layout layout;
  passes::portable::Interface interface;
  std::vector<spirv::Use> uses;
  std::optional<passes::LaunchTest> test;
};

/// One per device. Any thread may use it.
class Pipelines {
 public:
  explicit Pipelines(const Context& context) : context_(context) {}

  std::string compile(const ir::Kernel& traced, Variant variant);
  Pipeline load(const std::string& stored, const ir::Kernel& traced);
  std::vector<backend::Listing> listings(const ir::Kernel& traced) const;
  /// For so many storage buffers.
  PipelineLayout vulkan_layout(std::uint32_t descriptors);

 private:
  gpu::Binary generate(const ir::Kernel& traced, Variant variant) const;
  spirv::Layout layout_of(const gpu::Binary& binary) const;
  void check_limits(const gpu::Binary& binary, const ir::Kernel& traced) const;
  /// If the binary has no cache yet, it gets one.
  OwnedPipeline create(gpu::Binary& binary);

  const Context& context_;
  std::mutex mutex_;
  std::map<std::uint32_t, PipelineLayout> layouts_;     ///< By their number of descriptors.
  std::map<std::string, OwnedPipeline> just_compiled_;  ///< By their stored bytes, until `load` takes them.
};

}  // namespace cubelet::vulkan
