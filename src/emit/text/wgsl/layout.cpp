// What a web page must know to run a shader.
#include "codegen/argument_layout.hpp"
#include "emit/text/wgsl/generate.hpp"

namespace cubelet::text {
namespace {

using codegen::Json;
using passes::portable::Placement;

constexpr int compute_stage = 4;  ///< GPUShaderStage.COMPUTE

/// As `createBindGroupLayout` takes them.
Json entries_of(const Shader& shader) {
  Json entries = Json::array();
  const auto add = [&](const char* type) {
    entries.push_back({{"binding", entries.size()}, {"visibility", compute_stage}, {"buffer", {{"type", type}}}});
  };
  add("uniform");
  for (const std::uint32_t is_written : shader.writes) add(is_written != 0 ? "storage" : "read-only-storage");
  return entries;
}

Json buffers_of(const ir::Kernel& kernel, const Shader& shader, std::span<const Placement> placements) {
  Json buffers = codegen::describe_buffers(kernel);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    buffers[i]["binding"] = placements[i].binding + 1;
    if (placements[i].has_offset) buffers[i]["offsetAt"] = 4 * (shader.interface.offsets_word + i);
  }
  return buffers;
}

Json reports_of(const ir::Kernel& kernel, const Shader& shader) {
  return {{"binding", shader.writes.size()},
          {"size", passes::portable::Interface::report_bytes},
          {"recordSize", 8 * shader.interface.reports.record_words},
          {"messages", codegen::describe_messages(kernel)}};
}

}  // namespace

std::string describe_layout(const ir::Kernel& optimised, const Shader& shader, std::span<const Placement> placements) {
  const Dim3 cube = shader.interface.workgroup;
  Json layout = {{"format", 1},
                 {"entryPoint", shader.source.entry_point},
                 {"workgroupSize", {cube.x, cube.y, cube.z}},
                 {"workgroupStorageSize", shader.interface.shared_bytes},
                 {"entries", entries_of(shader)},
                 {"parametersSize", parameter_bytes(shader.interface)},
                 {"indexType", ir::name_of(optimised.index())},
                 {"buffers", buffers_of(optimised, shader, placements)},
                 {"scalars", codegen::describe_scalars(optimised)}};
  if (shader.interface.reports.record_words > 0) layout["reports"] = reports_of(optimised, shader);
  return layout.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace cubelet::text
