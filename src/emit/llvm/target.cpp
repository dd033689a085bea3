#include "emit/llvm/target.hpp"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "support/fail.hpp"

namespace cubelet::cpu {
namespace {

constexpr std::string_view names[] = {"sse4", "avx2", "avx512", "neon"};

std::string take(char* message) {
  std::string text = message;
  LLVMDisposeMessage(message);
  return text;
}

bool lists(const std::string& features, std::string_view feature) {
  return (features + ",").find(fmt::format("+{},", feature)) != std::string::npos;
}

Target detect() {
  Target host{Isa::neon, take(LLVMGetDefaultTargetTriple()), take(LLVMGetHostCPUName()),
              take(LLVMGetHostCPUFeatures())};
  if (host.triple.starts_with("aarch64") || host.triple.starts_with("arm64")) return host;
  const auto has = [&](std::initializer_list<std::string_view> features) {
    return std::ranges::all_of(features, [&](std::string_view feature) { return lists(host.features, feature); });
  };
  if (!host.triple.starts_with("x86_64") || !has({"sse4.2", "popcnt"})) {
    fail(ErrorKind::device, {}, "the CPU back end needs x86-64 with SSE4.2, or AArch64, and this is {} ({}).",
         host.processor, host.triple);
  }
  const bool has_avx2 = has({"avx2", "fma", "f16c", "bmi2"});
  host.isa = !has_avx2 ? Isa::sse4 : has({"avx512f", "avx512bw", "avx512dq", "avx512vl"}) ? Isa::avx512 : Isa::avx2;
  return host;
}

}  // namespace

std::string_view Target::name() const { return names[static_cast<int>(isa)]; }

bool Target::has(std::string_view avx512_feature) const {
  return isa == Isa::avx512 && lists(features, avx512_feature);
}

bool Target::has_byte_dots() const { return has("avx512vnni") || (isa == Isa::avx2 && lists(features, "avxvnni")); }

// AMD's are slow. So are those of Skylake to Rocket Lake, since the microcode against Gather Data Sampling. Intel's
// later cores are the ones that have `serialize`.
bool Target::has_quick_gathers() const { return register_bytes() >= 32 && !is_amd() && lists(features, "serialize"); }

bool Target::has_slow_insertions() const { return register_bytes() >= 32 && !is_amd(); }

Target Target::with_short_masks() const {
  Target other = *this;
  for (const std::string_view feature : {"+avx512bw", "+avx512vbmi"}) {
    for (std::size_t at = 0; (at = other.features.find(feature)) != std::string::npos;) other.features[at] = '-';
  }
  other.features += ",-avx512bw";  // Last, since other features imply it.
  return other;
}

Target named_target(std::string_view name) {
  std::string lower(name);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  const auto* const found = std::ranges::find(names, lower);
  if (found == std::end(names)) {
    fail(ErrorKind::argument, {}, "there is no CPU target \"{}\". The targets are avx512, avx2, sse4 and neon.", name);
  }
  const auto isa = static_cast<Isa>(found - std::begin(names));
  const std::string triple = take(LLVMGetDefaultTargetTriple());
  const std::string system = triple.substr(triple.find('-'));
  if (isa == Isa::neon) return {isa, "aarch64" + system, "generic", "+neon"};
  return {isa, "x86_64" + system, fmt::format("x86-64-v{}", 2 + static_cast<int>(isa)),
          isa == Isa::avx512 ? "+avx512f,+avx512bw" : ""};
}

Target host_target() {
  static const Target host = detect();
  // For tests: the LLVM IR that is meant for another instruction set, which LLVM then lowers for this processor.
  if (const char* const other = std::getenv("CUBELET_TEST_CPU_AS"); other != nullptr && *other != '\0') {
    return {named_target(other).isa, host.triple, host.processor, host.features};
  }
  const char* const wanted = std::getenv("CUBELET_CPU_TARGET");
  if (wanted == nullptr || *wanted == '\0') return host;
  Target target = named_target(wanted);
  if (target.isa == host.isa) return host;
  if (target.isa > host.isa || host.isa == Isa::neon) {
    fail(ErrorKind::argument, {}, "CUBELET_CPU_TARGET is {}, which this processor cannot run. Its best is {}.",
         target.name(), host.name());
  }
  // The last of AMD's without AVX-512, so that the code still avoids what is slow on this maker's.
  if (target.isa == Isa::avx2 && host.is_amd()) target.processor = "znver3";
  return target;
}

}  // namespace cubelet::cpu
