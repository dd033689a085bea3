#include "backends/vulkan/physical.hpp"

#include <algorithm>
#include <optional>
#include <sstream>

#include "runtime/config.hpp"
#include "support/fail.hpp"
#include "support/forever.hpp"
#include "support/spelling.hpp"

namespace cubelet::vulkan {
namespace {

/// Streams take turns at so many of the driver's queues.
constexpr std::uint32_t most_queues = 4;
constexpr const char* mask_variable = "CUBELET_VULKAN_WITHOUT";

/// The structures through which a device's features are read, and asked for.
class FeatureChain {
 public:
  /// What one of our features takes. `structure` is null if it is in the chain anyway.
  struct Needs {
    std::vector<VkBool32*> flags = {};
    const char* extension = nullptr;
    void* structure = nullptr;
  };

  FeatureChain() {
    link(&v11_);
    link(&v12_);
    v12_.timelineSemaphore = VK_TRUE;
  }
  FeatureChain(const FeatureChain&) = delete;
  FeatureChain& operator=(const FeatureChain&) = delete;
  ~FeatureChain() = default;

  VkPhysicalDeviceFeatures2* head() { return &core_; }

  void link(void* structure) {
    if (structure == nullptr || std::ranges::count(linked_, structure) > 0) return;
    linked_.push_back(structure);
    static_cast<VkBaseOutStructure*>(structure)->pNext = static_cast<VkBaseOutStructure*>(core_.pNext);
    core_.pNext = structure;
  }

  Needs needs(Feature feature, const Physical& device) {
    const bool is_1_3 = device.properties.apiVersion >= VK_API_VERSION_1_3;
    switch (feature) {
      case Feature::int64:
        return {{&core_.features.shaderInt64}};
      case Feature::narrow_integers:
        return {{&core_.features.shaderInt16, &v12_.shaderInt8, &v11_.storageBuffer16BitAccess,
                 &v12_.storageBuffer8BitAccess}};
      case Feature::float64:
        return {{&core_.features.shaderFloat64}};
      case Feature::float16:
        return {{&v12_.shaderFloat16}};
      case Feature::fma: {
        Needs needs{{&fma_.float32}, fma_.extension, &fma_};
        if (device.features.has(Feature::float16)) needs.flags.push_back(&fma_.float16);
        if (device.features.has(Feature::float64)) needs.flags.push_back(&fma_.float64);
        return needs;
      }
      case Feature::int64_atomics:
        return {{&v12_.shaderBufferInt64Atomics, &v12_.shaderSharedInt64Atomics}};
      case Feature::float_atomics:
        return {{&atomics_.shaderBufferFloat32AtomicAdd, &atomics_.shaderSharedFloat32AtomicAdd},
                VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME,
                &atomics_};
      case Feature::double_atomics:
        return {{&atomics_.shaderBufferFloat64AtomicAdd, &atomics_.shaderSharedFloat64AtomicAdd},
                VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME,
                &atomics_};
      case Feature::addresses:
        return {{&v12_.bufferDeviceAddress}};
      case Feature::memory_model:
        return {{&v12_.vulkanMemoryModel}};
      case Feature::subgroups:
        return {{&sizes_.subgroupSizeControl, &sizes_.computeFullSubgroups},
                is_1_3 ? nullptr : VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME,
                &sizes_};
      case Feature::reconvergence:
        return {{&reconvergence_.reconverges}, reconvergence_.extension, &reconvergence_};
      case Feature::matrices:
        return {{&matrices_.matrices}, matrices_.extension, &matrices_};
      case Feature::tensor_addressing:
        return {{&matrices2_.tensor_addressing}, matrices2_.extension, &matrices2_};
      default:
        return {};
    }
  }

 private:
  VkPhysicalDeviceFeatures2 core_ = blank<decltype(core_)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  VkPhysicalDeviceVulkan11Features v11_ = blank<decltype(v11_)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  VkPhysicalDeviceVulkan12Features v12_ = blank<decltype(v12_)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  VkPhysicalDeviceSubgroupSizeControlFeatures sizes_ =
      blank<decltype(sizes_)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES);
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics_ =
      blank<decltype(atomics_)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT);
  newer::ReconvergenceFeatures reconvergence_;
  newer::FmaFeatures fma_;
  newer::MatrixFeatures matrices_;
  newer::Matrix2Features matrices2_;
  std::vector<void*> linked_;
};

template <class Visit>
void for_each_feature(Visit visit) {
  for (std::size_t feature = 0; feature < spirv::feature_count; ++feature) visit(static_cast<Feature>(feature));
}

struct Mask {
  spirv::Features hidden;
  bool is_bare = false;  ///< Whether the version and the limits on arguments are the least that 1.2 allows, too.
};

Mask read_mask() {
  Mask mask;
  std::istringstream names(runtime::environment(mask_variable));
  for (std::string name; std::getline(names, name, ',');) {
    if (normalised(name) == "all") {
      mask.is_bare = true;
      for_each_feature([&](Feature feature) { mask.hidden.set(feature); });
    } else if (!normalised(name).empty()) {
      mask.hidden.set(spirv::parse_feature(name, mask_variable));
    }
  }
  return mask;
}

void read_features(Physical& device, const Mask& mask) {
  FeatureChain chain;
  for_each_feature([&](Feature feature) {
    const FeatureChain::Needs needs = chain.needs(feature, device);
    if (needs.extension == nullptr || lists(device.extensions, needs.extension)) chain.link(needs.structure);
  });
  device.instance->vkGetPhysicalDeviceFeatures2(device.handle, chain.head());
  for_each_feature([&](Feature feature) {
    const auto is_set = [](const VkBool32* flag) { return *flag == VK_TRUE; };
    device.features.set(feature,
                        !mask.hidden.has(feature) && std::ranges::all_of(chain.needs(feature, device).flags, is_set));
  });
}

void keep_if(Physical& device, Feature feature, bool holds) {
  device.features.set(feature, device.features.has(feature) && holds);
}

std::optional<Elem> elem_of(newer::Component component) {
  using enum newer::Component;
  constexpr std::pair<newer::Component, Elem> known[] = {{f16, Elem::f16}, {f32, Elem::f32}, {i8, Elem::i8},
                                                         {i32, Elem::i32}, {u8, Elem::u8},   {u32, Elem::u32}};
  const auto* const found = std::ranges::find(known, component, &std::pair<newer::Component, Elem>::first);
  return found == std::end(known) ? std::nullopt : std::optional(found->second);
}

void read_products(Physical& device) {
  if (!device.features.has(Feature::matrices) || device.instance->get_matrix_properties == nullptr) return;
  for (const newer::MatrixProperties& one : enumerate<newer::MatrixProperties>(
           [&](auto... list) { device.instance->get_matrix_properties(device.handle, list...); })) {
    const std::optional<Elem> left = elem_of(one.left), right = elem_of(one.right), sum = elem_of(one.sum);
    if (!left || !right || !sum || one.result != one.sum || one.saturates == VK_TRUE) continue;
    if (one.scope != newer::MatrixProperties::subgroup_scope) continue;
    device.features.products.push_back(
        {static_cast<int>(one.rows), static_cast<int>(one.columns), static_cast<int>(one.depth), *left, *right, *sum});
  }
}

/// Strikes out the features that the device's properties rule out.
void read_properties(Physical& device) {
  auto sizes = blank<VkPhysicalDeviceSubgroupSizeControlProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
  auto v12 = blank<VkPhysicalDeviceVulkan12Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  auto v11 = blank<VkPhysicalDeviceVulkan11Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  auto all = blank<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  all.pNext = &v11;
  v11.pNext = &v12;
  if (device.features.has(Feature::subgroups)) v12.pNext = &sizes;
  device.instance->vkGetPhysicalDeviceProperties2(device.handle, &all);
  device.driver = fmt::format("{} {}", v12.driverName, v12.driverInfo);
  device.is_lavapipe = v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
  device.features.loads_for_nobody = device.features.widens_barriers = device.features.misdivides_zeros =
      device.is_lavapipe;
  device.largest_allocation = v11.maxMemoryAllocationSize;

  const auto for_each_width = [&](VkBool32 half, VkBool32 single, VkBool32 twice) {
    return single == VK_TRUE && (half == VK_TRUE || !device.features.has(Feature::float16)) &&
           (twice == VK_TRUE || !device.features.has(Feature::float64));
  };
  keep_if(device, Feature::ieee,
          for_each_width(v12.shaderSignedZeroInfNanPreserveFloat16, v12.shaderSignedZeroInfNanPreserveFloat32,
                         v12.shaderSignedZeroInfNanPreserveFloat64));
  keep_if(device, Feature::subnormals,
          for_each_width(v12.shaderDenormPreserveFloat16, v12.shaderDenormPreserveFloat32,
                         v12.shaderDenormPreserveFloat64));
  keep_if(device, Feature::rounding,
          for_each_width(v12.shaderRoundingModeRTEFloat16, v12.shaderRoundingModeRTEFloat32,
                         v12.shaderRoundingModeRTEFloat64));

  constexpr VkSubgroupFeatureFlags operations =
      VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT;
  keep_if(device, Feature::subgroups, (v11.subgroupSupportedOperations & operations) == operations);
  if (device.features.has(Feature::subgroups)) {
    const bool can_ask = (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
    device.subgroup_size = v11.subgroupSize;
    device.least_subgroup_size = can_ask ? sizes.minSubgroupSize : v11.subgroupSize;
    device.most_subgroup_size = can_ask ? sizes.maxSubgroupSize : v11.subgroupSize;
    device.most_subgroups = sizes.maxComputeWorkgroupSubgroups;
    // Matrices take SPIR-V 1.6, whose subgroups have any size unless one is asked for.
    keep_if(device, Feature::matrices, can_ask || sizes.minSubgroupSize == sizes.maxSubgroupSize);
  }
  keep_if(device, Feature::matrices, device.properties.apiVersion >= VK_API_VERSION_1_3);
  // lavapipe offers them at every width, and crashes at all but this one.
  keep_if(device, Feature::matrices, !device.is_lavapipe || v11.subgroupSize == 8);
  read_products(device);
  keep_if(device, Feature::matrices, !device.features.products.empty());
  keep_if(device, Feature::timestamps, device.timestamp_bits > 0);
  keep_if(device, Feature::unified_memory,
          device.is_software() || device.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU);
  device.features.drop_unfounded();
}

/// Takes the first family that computes, which on GPUs is the one for all work.
bool choose_queues(Physical& device) {
  const auto families = enumerate<VkQueueFamilyProperties>(
      [&](auto... list) { device.instance->vkGetPhysicalDeviceQueueFamilyProperties(device.handle, list...); });
  const auto found = std::ranges::find_if(
      families, [](const VkQueueFamilyProperties& family) { return (family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
  if (found == families.end()) return false;
  device.queue_family = static_cast<std::uint32_t>(found - families.begin());
  device.queue_count = std::min(found->queueCount, most_queues);
  device.timestamp_bits = found->timestampValidBits;
  return true;
}

Survey look() {
  const Mask mask = read_mask();
  const Instance& loader = instance(mask.is_bare);
  if (!loader.why_absent.empty()) return {{}, loader.why_absent};
  Survey found{{}, "the Vulkan drivers find no device."};
  for (VkPhysicalDevice handle :
       enumerate<VkPhysicalDevice>([&](auto... list) { loader.vkEnumeratePhysicalDevices(loader.handle, list...); })) {
    Physical device{&loader, handle};
    loader.vkGetPhysicalDeviceProperties(handle, &device.properties);
    device.properties.apiVersion = std::min(device.properties.apiVersion, loader.version);
    if (device.properties.apiVersion < VK_API_VERSION_1_2 || !choose_queues(device)) {
      found.why_absent =
          fmt::format("{} cannot compute with Vulkan 1.2. Update its driver.", device.properties.deviceName);
      continue;
    }
    if (mask.is_bare) {
      device.properties.limits.maxPushConstantsSize = 128;
      device.properties.limits.minStorageBufferOffsetAlignment = 256;
    }
    loader.vkGetPhysicalDeviceMemoryProperties(handle, &device.memory);
    device.extensions = enumerate<VkExtensionProperties>(
        [&](auto... list) { loader.vkEnumerateDeviceExtensionProperties(handle, nullptr, list...); });
    read_features(device, mask);
    read_properties(device);
    const auto rank = [](const Physical& one) {
      return std::pair(one.is_software(), one.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU);
    };
    const auto place = std::ranges::upper_bound(found.devices, rank(device), {}, rank);
    found.devices.insert(place, std::move(device));
  }
  return found;
}

}  // namespace

VkResult Physical::create_device(VkDevice& device) const {
  FeatureChain chain;
  std::vector<const char*> wanted;
  for_each_feature([&](Feature feature) {
    if (!features.has(feature)) return;
    const FeatureChain::Needs needs = chain.needs(feature, *this);
    for (VkBool32* flag : needs.flags) *flag = VK_TRUE;
    chain.link(needs.structure);
    if (needs.extension != nullptr) wanted.push_back(needs.extension);
  });
  const auto same = [](std::string_view a, std::string_view b) { return a == b; };
  wanted.erase(std::unique(wanted.begin(), wanted.end(), same), wanted.end());
  // A driver that has this one insists on it.
  const char* const subset = "VK_KHR_portability_subset";
  if (lists(extensions, subset)) wanted.push_back(subset);

  const std::vector<float> priorities(queue_count, 0.5F);
  const VkDeviceQueueCreateInfo queues{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, queue_family, queue_count, priorities.data()};
  auto request = blank<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  request.pNext = chain.head();
  request.queueCreateInfoCount = 1;
  request.pQueueCreateInfos = &queues;
  request.enabledExtensionCount = static_cast<std::uint32_t>(wanted.size());
  request.ppEnabledExtensionNames = wanted.data();
  return instance->vkCreateDevice(handle, &request, nullptr, &device);
}

const Survey& survey() {
  static const Survey& found = forever<Survey>() = [] {
    try {
      return look();
    } catch (const Error& error) {
      return Survey{{}, error.what()};
    }
  }();
  return found;
}

}  // namespace cubelet::vulkan
