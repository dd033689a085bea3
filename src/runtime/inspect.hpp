// What the `cubelet` program needs beyond the public interface. It is exported for that program alone, and may change.
#pragma once

#include <cubelet/runtime/device.hpp>

namespace cubelet::detail {

struct AbsentBackend {
  std::string name, reason;
};
CUBELET_API std::vector<AbsentBackend> absent_backends();

CUBELET_API std::int64_t memory_bytes_of(const Device& device);

/// A kernel in the IR's text format, as source or assembly for `target`. It needs no such device.
/// It is defined in src/backends/compile_text.cpp.
CUBELET_API std::string compile_text(std::string_view text, std::string_view file, std::string_view target);

struct ExportedFile {
  std::string name, content;
};
/// The code and the layout of such a kernel, for a program that does not link Cubelet. `name`, unless it is empty,
/// replaces the kernel's. It is defined in src/backends/export_kernel.cpp.
CUBELET_API std::vector<ExportedFile> export_kernel(std::string_view text, std::string_view file,
                                                    std::string_view target, std::string_view name);

}  // namespace cubelet::detail
