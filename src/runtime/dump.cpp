#include "runtime/dump.hpp"

#include <fmt/core.h>

#include <cctype>
#include <filesystem>
#include <fstream>

#include "ir/print.hpp"

namespace cubelet::detail {

void dump_kernel(const std::string& folder, const ir::Kernel& kernel, ir::Hash hash, backend::Backend& backend) {
  std::string name = kernel.settings.name.substr(0, 100);
  for (char& c : name) c = std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const auto save = [&](const backend::Listing& listing) {
    const std::string path = fmt::format("{}/{}-{}.{}", folder, name, hash.text().substr(0, 12), listing.extension);
    std::ofstream file(path);
    if (!(file << listing.text).flush()) fmt::print(stderr, "cubelet: the dump {} cannot be written.\n", path);
  };
  save({"ir", ir::print(kernel)});  // First, so that it is there if the compiler fails.
  for (const backend::Listing& listing : backend.listings(kernel)) save(listing);
}

}  // namespace cubelet::detail
