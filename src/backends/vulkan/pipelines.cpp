// A binary's image is the SPIR-V and then the cache. Its notes are the bytes of SPIR-V, and the use of each binding.
#include "backends/vulkan/pipelines.hpp"

#include <cstring>

#include "ir/info_layout.hpp"
#include "passes/memory_limit.hpp"
#include "support/fail.hpp"

namespace cubelet::vulkan {

gpu::Binary Pipelines::generate(const ir::Kernel& traced, Variant variant) const {
  ir::Kernel kernel = spirv::optimise(traced, context_.physical.features);
  gpu::Binary binary;
  if (!variant.keeps_checks) binary.test = passes::drop_checks(kernel);
  spirv::Options options{{variant.in_pieces}, variant.reads_grid, context_.push_bytes()};
  // A buffer may start where no descriptor can.
  const std::size_t buffers = context_.has(Feature::addresses) ? 0 : traced.memories_in(ir::Space::global).size();
  for (std::uint32_t i = 0; i < buffers; ++i) options.variant.placements.push_back({i, true});

  const spirv::Generated generated = spirv::generate(kernel, context_.physical.features, options);
  // lavapipe silently ignores what is nested more than 80 deep, and adds some levels itself.
  constexpr int deepest = 72;
  if (context_.physical.is_lavapipe && generated.nesting > deepest) {
    fail(ErrorKind::limit, {}, "kernel \"{}\" nests its loops {} deep, but {} allows {}.", traced.settings.name,
         generated.nesting, context_.name, deepest);
  }
  binary.image.assign(reinterpret_cast<const char*>(generated.words.data()), 4 * generated.words.size());
  binary.interface = generated.interface;
  binary.notes = {static_cast<std::uint32_t>(binary.image.size())};
  for (const spirv::Use use : generated.uses) binary.notes.push_back(static_cast<std::uint32_t>(use));
  return binary;
}

spirv::Layout Pipelines::layout_of(const gpu::Binary& binary) const {
  return {static_cast<std::uint32_t>(binary.notes.size() - 1), binary.interface.parameter_words,
          context_.has(Feature::addresses), context_.push_bytes()};
}

void Pipelines::check_limits(const gpu::Binary& binary, const ir::Kernel& traced) const {
  const auto require = [&](std::int64_t needed, std::int64_t most, const char* what, const char* advice) {
    if (needed <= most) return;
    fail(ErrorKind::limit, {}, "kernel \"{}\" needs {} {}, but {} allows {}.\n{}", traced.settings.name, needed, what,
         context_.name, most, advice);
  };
  const VkPhysicalDeviceLimits& limits = context_.limits();
  passes::check_shared_bytes(traced, binary.interface.shared_bytes, limits.maxComputeSharedMemorySize, context_.name);
  require(binary.interface.workgroup.x, limits.maxComputeWorkGroupSize[0],
          "units along x, where a cube that uses planes has them all", "Use smaller cubes.");
  require(layout_of(binary).descriptors(),
          std::min({limits.maxPerStageDescriptorStorageBuffers, limits.maxDescriptorSetStorageBuffers,
                    limits.maxPerStageResources}),
          "storage buffers", "Pass fewer and larger buffers, and slice them in the kernel.");
}

PipelineLayout Pipelines::vulkan_layout(std::uint32_t descriptors) {
  const std::lock_guard lock(mutex_);
  PipelineLayout& layout = layouts_[descriptors];
  const char* const doing = "compiling a kernel";
  if (layout.set == VK_NULL_HANDLE && descriptors > 0) {
    std::vector<VkDescriptorSetLayoutBinding> bindings(descriptors);
    for (std::uint32_t i = 0; i < descriptors; ++i) {
      bindings[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
    }
    const VkDescriptorSetLayoutCreateInfo request{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                                                  descriptors, bindings.data()};
    context_.check(context_.vkCreateDescriptorSetLayout(context_.device, &request, nullptr, &layout.set), doing);
  }
  if (layout.handle == VK_NULL_HANDLE) {
    const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, context_.push_bytes()};
    const VkPipelineLayoutCreateInfo request{
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, std::min(descriptors, 1U), &layout.set, 1, &pushed};
    context_.check(context_.vkCreatePipelineLayout(context_.device, &request, nullptr, &layout.handle), doing);
  }
  return layout;
}

OwnedPipeline Pipelines::create(gpu::Binary& binary) {
  context_.check_alive();
  const char* const doing = "compiling a kernel";
  VkDevice device = context_.device;
  const std::size_t code_bytes = binary.notes[0];
  std::vector<std::uint32_t> code(code_bytes / 4);
  std::memcpy(code.data(), binary.image.data(), code_bytes);
  const VkShaderModuleCreateInfo source{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, code_bytes,
                                        code.data()};
  Owned<VkShaderModule, &DeviceApi::vkDestroyShaderModule> shader(context_);
  context_.check(context_.vkCreateShaderModule(device, &source, nullptr, &shader.handle), doing);

  std::string cached = binary.image.substr(code_bytes);
  const VkPipelineCacheCreateInfo start{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO, nullptr, 0, cached.size(),
                                        cached.data()};
  Owned<VkPipelineCache, &DeviceApi::vkDestroyPipelineCache> cache(context_);
  context_.check(context_.vkCreatePipelineCache(device, &start, nullptr, &cache.handle), doing);

  auto request = blank<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
  request.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                   nullptr,
                   0,
                   VK_SHADER_STAGE_COMPUTE_BIT,
                   shader.handle,
                   "main",
                   nullptr};
  request.layout = vulkan_layout(layout_of(binary).descriptors()).handle;
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo width{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr,
      static_cast<std::uint32_t>(context_.plane_dim)};
  if (binary.interface.uses_planes != 0) {
    request.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    if (context_.pins_subgroups()) request.stage.pNext = &width;
  }
  OwnedPipeline pipeline(context_);
  context_.check(context_.vkCreateComputePipelines(device, cache.handle, 1, &request, nullptr, &pipeline.handle),
                 doing);

  std::size_t size = 0;
  if (cached.empty() && context_.vkGetPipelineCacheData(device, cache.handle, &size, nullptr) == VK_SUCCESS) {
    cached.resize(size);
    if (context_.vkGetPipelineCacheData(device, cache.handle, &size, cached.data()) == VK_SUCCESS) {
      binary.image.append(cached, 0, size);
    }
  }
  return pipeline;
}

std::string Pipelines::compile(const ir::Kernel& traced, Variant variant) {
  gpu::Binary binary = generate(traced, variant);
  check_limits(binary, traced);
  OwnedPipeline pipeline = create(binary);
  std::string stored = binary.store();
  const std::lock_guard lock(mutex_);
  just_compiled_.emplace(stored, std::move(pipeline));
  return stored;
}

Pipeline Pipelines::load(const std::string& stored, const ir::Kernel& traced) {
  gpu::Binary binary = gpu::Binary::restore(stored, ir::InfoLayout(traced).size());
  if (binary.notes.empty() || binary.notes[0] > binary.image.size() || binary.notes[0] % 4 != 0) {
    fail(ErrorKind::device, {}, "a stored kernel is not one for Vulkan.");
  }
  std::unique_lock lock(mutex_);
  const auto made = just_compiled_.extract(stored);
  lock.unlock();
  const spirv::Layout layout = layout_of(binary);
  std::vector<spirv::Use> uses(layout.bindings);
  for (std::size_t i = 0; i < uses.size(); ++i) uses[i] = static_cast<spirv::Use>(binary.notes[i + 1]);
  return {made ? std::move(made.mapped()) : create(binary),
          vulkan_layout(layout.descriptors()),
          layout,
          binary.interface,
          std::move(uses),
          std::move(binary.test)};
}

std::vector<backend::Listing> Pipelines::listings(const ir::Kernel& traced) const {
  const gpu::Binary binary = generate(traced, {});
  std::vector<backend::Listing> found = {{"spv", binary.image}};
  if (binary.test) found.push_back({"checked.spv", generate(traced, {.keeps_checks = true}).image});
  return found;
}

}  // namespace cubelet::vulkan
