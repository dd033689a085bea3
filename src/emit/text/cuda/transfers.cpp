#include "emit/text/cuda/transfers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/fail.hpp"

namespace cubelet::text {
namespace {

using detail::TileKind;
using ir::field;
using ir::Op;

/// One `asm` statement. Its operands are numbered as they are added.
class Assembly {
 public:
  std::string operand(char constraint, std::string_view expression) {
    operands_.push_back(fmt::format("\"{}\"({})", constraint, expression));
    return fmt::format("%{}", operands_.size() - 1);
  }
  std::string shared(std::string_view pointer) {
    return '[' + operand('r', fmt::format("shared_address({})", pointer)) + ']';
  }
  std::string global(std::string_view pointer) {
    return '[' + operand('l', fmt::format("__cvta_generic_to_global({})", pointer)) + ']';
  }
  std::string statement(std::string_view opcode, const std::vector<std::string>& arguments = {}) const {
    return fmt::format("asm volatile(\"{}{}{};\" : : {} : \"memory\");", opcode, arguments.empty() ? "" : " ",
                       fmt::join(arguments, ", "), fmt::join(operands_, ", "));
  }

 private:
  std::vector<std::string> operands_;
};

std::string braced(const std::vector<std::string>& parts) { return fmt::format("{{{}}}", fmt::join(parts, ", ")); }

constexpr std::string_view completion = ".mbarrier::complete_tx::bytes";

constexpr std::pair<std::string_view, std::string_view> fixed[] = {
    {"TensorMap", "struct alignas(64) TensorMap { u64 opaque[16]; };"},
    {"shared_address",
     "static __device__ u32 shared_address(const void* own) { return u32(__cvta_generic_to_shared(own)); }"},
    {"cluster_address", R"(static __device__ u32 cluster_address(const void* own, u32 cube) {
  u32 there;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(there) : "r"(shared_address(own)), "r"(cube));
  return there;
})"},
    {"in_cluster", R"(template <class T>
static __device__ T* in_cluster(T* own, u32 index, u32 each) {
  u64 there;
  asm("mapa.u64 %0, %1, %2;" : "=l"(there) : "l"(u64(own + index % each)), "r"(index / each));
  return (T*)there;
})"},
};

/// Only such an operation, and a wait for it, need the cluster's scope, which costs a fence of the whole device.
bool publishes_to_cluster(const ir::Kernel& kernel, const ir::Inst& inst) {
  return ir::is_barrier_operation(inst.op) && kernel.memories[field(inst, 0)].window_on != ir::none &&
         (inst.op != Op::barrier_arrive || field(inst, 1) == 0);
}

/// A `barrier_complete` has something to publish only where loops have copied a tile into another cube.
bool hears_from_cluster(const ir::Kernel& kernel, std::uint32_t barriers) {
  const bool writes_to_others = contains(kernel, [&](const ir::Inst& inst) {
    return inst.op == Op::store && kernel.memories[inst.immediate].window_on != ir::none;
  });
  return contains(kernel, [&](const ir::Inst& inst) {
    return publishes_to_cluster(kernel, inst) && kernel.memories[field(inst, 0)].window_on == barriers &&
           (inst.op == Op::barrier_arrive || writes_to_others);
  });
}

}  // namespace

passes::TransferSupport transfer_support(int architecture) {
  return {.engine = architecture >= 90,
          .wide_im2col = architecture >= 100 && architecture < 120,
          .chunks = architecture >= 80};
}

std::vector<std::uint32_t> described_maps(const ir::Kernel& kernel, int architecture) {
  const passes::TransferSupport support = transfer_support(architecture);
  std::vector<std::uint32_t> maps = kernel.memories_in(ir::Space::global);
  std::erase_if(maps, [&](std::uint32_t memory) {
    const std::optional<detail::TileFormat>& map = kernel.memories[memory].map;
    return !map || !support.copies(map->kind);
  });
  return maps;
}

void check_clusters(const ir::Kernel& kernel, int architecture, bool in_pieces) {
  if (!passes::uses_clusters(kernel)) return;
  if (architecture < 90) {
    fail(ErrorKind::unsupported, {}, "kernel \"{}\" has clusters, which need sm_90, and this GPU is an sm_{}.",
         kernel.settings.name, architecture);
  }
  if (in_pieces) {
    fail(ErrorKind::unsupported, {}, "kernel \"{}\" has clusters, and so at most 2^31 - 1 x 65535 x 65535 cubes.",
         kernel.settings.name);
  }
}

CudaTransfers::CudaTransfers(const ir::Kernel& kernel, int architecture, const std::vector<std::string>& memory_names,
                             Names& names)
    : kernel_(kernel), has_engine_(transfer_support(architecture).engine), memory_names_(memory_names) {
  for (const std::uint32_t map : described_maps(kernel, architecture)) {
    descriptors_[map] = names.add(kernel.memories[map].name + "_descriptor");
  }
}

std::string CudaTransfers::call(const std::string& name, std::string_view parameters, std::string_view body,
                                std::string_view arguments) const {
  helpers_.try_emplace(name, fmt::format("static __device__ void {}({}) {{\n  {}\n}}", name, parameters, body));
  return fmt::format("{}({})", name, arguments);
}

std::string CudaTransfers::spell(const ir::Inst& inst) const {
  if (ir::is_barrier_operation(inst.op)) return spell_barrier(inst);
  if (ir::is_tile_copy(inst.op)) return spell_tile(inst);
  if (ir::is_transfer(inst.op)) return spell_bulk(inst);
  const auto bare = [&](const std::string& name, std::string_view opcode) {
    return call(name, "", Assembly().statement(opcode));
  };
  switch (inst.op) {
    case Op::wait_chunks:
      if (inst.immediate == 0) return bare("wait_chunks", "cp.async.wait_all");
      return call(fmt::format("wait_chunks_{}", inst.immediate), "",
                  Assembly().statement("cp.async.commit_group") + "\n  " +
                      Assembly().statement(fmt::format("cp.async.wait_group {}", inst.immediate)));
    case Op::fence_async:
      if (inst.immediate != 0) return bare("fence_async_shared", "fence.proxy.async.shared::cta");
      return bare("fence_async", "fence.proxy.async");
    case Op::commit_stores:
      return bare("commit_stores", "cp.async.bulk.commit_group");
    case Op::wait_stores:
      return bare(fmt::format("wait_stores_{}", inst.immediate),
                  fmt::format("cp.async.bulk.wait_group {}", inst.immediate));
    default:
      return call(
          "sync_cluster", "",
          Assembly().statement("barrier.cluster.arrive") + "\n  " + Assembly().statement("barrier.cluster.wait"));
  }
}

std::string CudaTransfers::spell_barrier(const ir::Inst& inst) const {
  const ir::Memory& memory = kernel_.memories[field(inst, 0)];
  const std::string& barriers = memory_names_[field(inst, 0)];
  const std::string name(ir::info(inst.op).name);
  const bool publishes = publishes_to_cluster(kernel_, inst);
  Assembly line;
  if (inst.op == Op::barrier_init) {
    return call(
        name, "u64* barrier, u32 arrivals",
        line.statement("mbarrier.init.shared::cta.b64", {line.shared("barrier"), line.operand('r', "arrivals")}),
        fmt::format("{} + $0, {}", barriers, memory.arrivals));
  }
  if (inst.op == Op::barrier_wait) {
    const bool acquires = hears_from_cluster(kernel_, field(inst, 0));
    const std::string natively = fmt::format(
        "u32 over = 0;\n  while (!over) asm volatile(\"{{ .reg .pred p; mbarrier.try_wait.parity{}.shared::cta.b64 p, "
        "[%1], %2; selp.u32 %0, 1, 0, p; }}\" : \"=r\"(over) : \"r\"(shared_address(barrier)), \"r\"(parity) : "
        "\"memory\");",
        acquires ? ".acquire.cluster" : "");
    const std::string on_a_word =
        "while (*(volatile u64*)barrier >> 63 == parity) __nanosleep(20);\n  __threadfence_block();";
    return call(name + (acquires ? "_for_cluster" : ""), "u64* barrier, u32 parity", has_engine_ ? natively : on_a_word,
                barriers + " + $0, $1");
  }

  const bool is_remote = memory.window_on != ir::none, arrives = inst.op == Op::barrier_arrive;
  const bool has_bytes = !arrives || kernel_.constant(inst.operands[1]) != 0;
  const std::string_view action = arrives                         ? (has_bytes ? "arrive.expect_tx" : "arrive")
                                  : inst.op == Op::barrier_expect ? "expect_tx"
                                                                  : "complete_tx";
  std::vector<std::string> arguments(arrives ? 1 : 0, "_");
  arguments.push_back(is_remote
                          ? '[' + line.operand('r', "cluster_address(barriers + index % each, index / each)") + ']'
                          : line.shared("barriers + index"));
  if (has_bytes) arguments.push_back(line.operand('r', "bytes"));
  const std::string opcode = fmt::format("mbarrier.{}.{}.{}.shared::{}.b64", action, arrives ? "release" : "relaxed",
                                         publishes ? "cluster" : "cta", is_remote ? "cluster" : "cta");
  return call(
      name + (arrives && has_bytes ? "_and_expect" : "") +
          (publishes   ? "_in_cube"
           : is_remote ? "_after_reading"
                       : ""),
      fmt::format("u64* barriers, u32 index{}{}", has_bytes ? ", u32 bytes" : "", is_remote ? ", u32 each" : ""),
      line.statement(opcode, arguments),
      fmt::format("{}, $0{}{}", barriers, has_bytes ? ", $1" : "",
                  is_remote ? fmt::format(", {}", kernel_.memories[memory.window_on].count) : ""));
}

std::string CudaTransfers::spell_bulk(const ir::Inst& inst) const {
  const std::string &buffer = memory_names_[field(inst, 0)], &array = memory_names_[field(inst, 1)];
  Assembly line;
  if (inst.op == Op::bulk_store) {
    return call("bulk_store", "u8* to, u8* from, u32 bytes",
                line.statement("cp.async.bulk.global.shared::cta.bulk_group",
                               {line.global("to"), line.shared("from"), line.operand('r', "bytes")}),
                fmt::format("(u8*){} + $1, (u8*){} + $0, $2", buffer, array));
  }
  if (inst.op == Op::chunk_load) {
    return call("chunk_load", "u8* to, const u8* from, u32 bytes",
                line.statement("cp.async.cg.shared.global",
                               {line.shared("to"), line.global("from"), "16", line.operand('r', "bytes")}),
                fmt::format("(u8*){} + $0, (const u8*){} + $1, $2", array, buffer));
  }
  return call(
      "bulk_load", "u8* to, const u8* from, u32 bytes, u64* barrier",
      line.statement(fmt::format("cp.async.bulk.shared::cluster.global{}", completion),
                     {line.shared("to"), line.global("from"), line.operand('r', "bytes"), line.shared("barrier")}),
      fmt::format("(u8*){} + $0, (const u8*){} + $2, $3, {} + $1", array, buffer, memory_names_[field(inst, 2)]));
}

/// PTX lists coordinates and offsets innermost first.
std::string CudaTransfers::spell_tile(const ir::Inst& inst) const {
  const detail::TileFormat& format = *kernel_.memories[field(inst, 0)].map;
  const bool loads = inst.op == Op::tile_load, spreads = loads && kernel_.constant(inst.operands[2]) != 0;
  const bool is_tiled = format.kind == TileKind::tiled, is_wide = format.kind == TileKind::im2col_wide;
  const int offset_count = loads ? format.spatial_axes() : 0;
  std::string parameters = loads ? "const TensorMap& map, void* array, u64* barriers, u32 byte, u32 index, u16 cubes"
                                 : "const TensorMap& map, void* array, u32 byte";
  for (int axis = 0; axis < format.rank; ++axis) parameters += fmt::format(", int at{}", axis);
  for (int axis = 0; axis < offset_count; ++axis) parameters += fmt::format(", u16 offset{}", axis);

  Assembly line;
  const std::string tile = line.shared("(u8*)array + byte"), descriptor = line.operand('l', "u64(&map)");
  std::vector<std::string> coordinates, offsets;
  for (int axis = format.rank; axis-- > 0;) coordinates.push_back(line.operand('r', fmt::format("at{}", axis)));
  if (is_wide) offsets.push_back(line.operand('h', "u16(0)"));  // No halo.
  for (int axis = offset_count; axis-- > 0;) offsets.push_back(line.operand('h', fmt::format("offset{}", axis)));
  const std::string tensor = fmt::format("[{}, {}]", descriptor, braced(coordinates));

  const std::string_view op = ir::info(inst.op).name;
  const std::string name = fmt::format("{}_{}d{}{}", op, format.rank,
                                       is_tiled  ? ""
                                       : is_wide ? "_wide"
                                                 : "_im2col",
                                       spreads ? "_multicast" : "");
  const std::string memories = fmt::format("{}, {}", descriptors_.at(field(inst, 0)), memory_names_[field(inst, 1)]);
  if (!loads) {
    const bool reduces = inst.op != Op::tile_store;
    const std::string opcode =
        fmt::format("cp{}.async.bulk.tensor.{}d.global.shared::cta{}{}.{}.bulk_group", reduces ? ".reduce" : "",
                    format.rank, reduces ? "." : "", reduces ? op.substr(5) : "", is_tiled ? "tile" : "im2col_no_offs");
    return call(name, parameters, line.statement(opcode, {tensor, tile}), memories + ", $*");
  }
  std::vector<std::string> arguments = {tile, tensor, line.shared("barriers + index")};
  if (!is_tiled) arguments.push_back(braced(offsets));
  if (spreads) arguments.push_back(line.operand('h', "cubes"));
  const std::string opcode = fmt::format("cp.async.bulk.tensor.{}d.shared::cluster.global.{}{}{}", format.rank,
                                         is_tiled  ? "tile"
                                         : is_wide ? "im2col::w"
                                                   : "im2col",
                                         completion, spreads ? ".multicast::cluster" : "");
  return call(name, parameters, line.statement(opcode, arguments),
              fmt::format("{}, {}, $*", memories, memory_names_[field(inst, 2)]));
}

std::string CudaTransfers::through_window(const ir::Inst& access, const std::string& base) const {
  const ir::Memory& origin = kernel_.memories[kernel_.memories[access.immediate].window_on];
  const std::int64_t each = origin.bytes() / ir::size_of(kernel_.accessed_type(access).elem);
  return fmt::format("(*in_cluster({}, $0, {}))", base, each);
}

std::optional<std::string> CudaTransfers::definition_of(std::string_view identifier) const {
  for (const auto& [name, text] : fixed) {
    if (name == identifier) return std::string(text);
  }
  const auto found = helpers_.find(identifier);
  return found == helpers_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> CudaTransfers::parameters() const {
  std::vector<std::string> declared;
  declared.reserve(descriptors_.size());
  for (const auto& [memory, name] : descriptors_) declared.push_back("const __grid_constant__ TensorMap " + name);
  return declared;
}

std::string CudaTransfers::cluster_attribute() const {
  const Dim3 dim = kernel_.settings.cluster_dim;
  return dim.product() == 1 ? "" : fmt::format("__cluster_dims__({}, {}, {}) ", dim.x, dim.y, dim.z);
}

int CudaTransfers::shared_alignment() const {
  int alignment = 16;
  for (const std::uint32_t array : kernel_.memories_in(ir::Space::shared)) {
    alignment = std::max(alignment, kernel_.memories[array].alignment);
  }
  return alignment;
}

}  // namespace cubelet::text
