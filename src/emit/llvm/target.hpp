// The processors that the CPU back end compiles for.
#pragma once

#include <string>
#include <string_view>

namespace cubelet::cpu {

/// Of the caches.
inline constexpr int line_bytes = 64;

enum class Isa : std::uint8_t { sse4, avx2, avx512, neon };

struct Target {
  Isa isa = Isa::sse4;
  std::string triple, processor, features;  ///< As LLVM spells them. Together they identify the code.

  /// "sse4", "avx2", "avx512" or "neon".
  std::string_view name() const;
  bool is_amd() const { return processor.starts_with("znver"); }
  /// Whether its instruction set is AVX-512, and has this part of it. Code that only stands in for that has none.
  bool has(std::string_view avx512_feature) const;
  /// Whether it has VNNI's dot products of bytes.
  bool has_byte_dots() const;
  /// Whether its gather instruction beats scalar loads.
  bool has_quick_gathers() const;
  bool has_slow_insertions() const;
  /// The same without AVX-512's instructions for bytes and halves. LLVM then keeps a mask for each register of words,
  /// where it would otherwise join them, and part them again for each use.
  Target with_short_masks() const;
  int register_bytes() const { return isa == Isa::avx512 ? 64 : isa == Isa::avx2 ? 32 : 16; }
  int register_count() const { return isa == Isa::avx512 || isa == Isa::neon ? 32 : 16; }
  /// Unless the user asks for another. Any power of 2 up to 64 works.
  int plane_dim() const { return register_bytes() >= 32 ? 16 : 8; }
};

/// This processor, or the lower one that CUBELET_CPU_TARGET names. Throws if it cannot run that.
Target host_target();

/// Any processor with this instruction set, whether or not this one can run the code. Throws on an unknown name.
Target named_target(std::string_view name);

}  // namespace cubelet::cpu
