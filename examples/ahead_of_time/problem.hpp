// What both launchers do alike: they pack the arguments of row_sums as its layout says, and check its result.
#pragma once

#include <cstdint>
#include <cstring>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <vector>

/// The rows are padded, so that the strides matter.
constexpr int rows = 5, columns = 150, pitch = 160;
constexpr float factor = 0.5f;

inline nlohmann::json read_layout(const std::string& folder) {
  nlohmann::json layout = nlohmann::json::parse(std::ifstream(folder + "/row_sums.json"));
  if (layout.at("format") != 1 || layout.at("indexType") != "i32") throw std::runtime_error("an unknown layout");
  return layout;
}

inline std::vector<std::uint64_t> pack_info(const nlohmann::json& layout, std::int32_t first_column) {
  std::vector<std::uint64_t> info(layout.at("infoSize").get<std::size_t>() / 8);
  const auto put = [&]<class T>(std::size_t at, std::initializer_list<T> values) {
    std::memcpy(reinterpret_cast<char*>(info.data()) + at, values.begin(), values.size() * sizeof(T));
  };
  const nlohmann::json &buffers = layout.at("buffers"), &scalars = layout.at("scalars");
  put(buffers.at(0).at("lengthAt"), {(rows - 1) * pitch + columns});
  put(buffers.at(0).at("shapeAt"), {rows, columns});
  put(buffers.at(0).at("stridesAt"), {pitch, 1});
  put(buffers.at(1).at("lengthAt"), {rows});
  put(scalars.at(0).at("at"), {factor});
  put(scalars.at(1).at("at"), {first_column});
  return info;
}

inline void fill(float* x) {
  for (int i = 0; i < rows * pitch; ++i) x[i] = static_cast<float>(i);
}

/// Prints the one message that this kernel has, whose argument is an `Index`.
inline void show_failure(const nlohmann::json& layout, std::uint64_t number, const std::uint64_t* arguments) {
  const nlohmann::json& pieces = layout.at("messages").at(number).at("pieces");
  std::cout << pieces.at(0).get<std::string>() << static_cast<std::int32_t>(arguments[0]) << "\n";
}

inline bool is_right(const float* sums, int first_column) {
  for (int row = 0; row < rows; ++row) {
    const int first = row * pitch + first_column, last = row * pitch + columns - 1;
    if (sums[row] != factor * static_cast<float>((first + last) * (last - first + 1)) / 2) return false;
  }
  std::cout << "the sums are right\n";
  return true;
}
