// Usage: on_cpu FOLDER FIRST_COLUMN
// Launches an exported kernel without Cubelet. Link it with the kernel's object files.
#include <cstdlib>

#include "problem.hpp"

struct Launch {
  void* const* buffers;
  const void* info;
  std::int64_t cube_count[3];
  void (*report)(void* context, std::uint32_t message, const std::uint64_t* arguments);
  void* context;
};

extern "C" void cubelet_row_sums(const Launch* launch, std::int64_t x_begin, std::int64_t x_end, std::int64_t y,
                                 std::int64_t z, void* scratch);

int main(int count, char** words) {
  if (count != 3) return 2;
  nlohmann::json layout = read_layout(words[1]);
  const int first_column = std::atoi(words[2]);

  alignas(16) float x[rows * pitch], sums[rows] = {};
  fill(x);
  void* const buffers[] = {x, sums};
  const std::vector<std::uint64_t> info = pack_info(layout, first_column);
  const auto report = [](void* context, std::uint32_t message, const std::uint64_t* arguments) {
    show_failure(*static_cast<const nlohmann::json*>(context), message, arguments);
  };
  const Launch launch{buffers, info.data(), {rows, 1, 1}, report, &layout};

  // Threads could each take some of the cubes, with a scratch of their own.
  struct alignas(64) Line {
    char bytes[64];
  };
  std::vector<Line> scratch(layout.at("scratchBytes").get<std::size_t>() / sizeof(Line) + 1);
  cubelet_row_sums(&launch, 0, rows, 0, 0, scratch.data());
  return is_right(sums, first_column) ? 0 : 1;
}
