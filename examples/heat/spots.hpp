// Hot spots in a unit cube whose opposite faces are joined, and what the heat equation makes of them.
#pragma once

#include <cmath>
#include <vector>

namespace heat {

struct Spot {
  double centre[3], height;
};

/// Each is a Gaussian. Diffusion keeps it one, and adds twice the time to its variance.
inline constexpr Spot spots[] = {{{0.3, 0.5, 0.3}, 1}, {{0.45, 0.5, 0.68}, 0.8}, {{0.76, 0.45, 0.42}, 0.9}};
inline constexpr double first_variance = 0.08 * 0.08;

/// The exact temperature of the cells in the layers from `first` up to `end`, of `side` in all.
inline std::vector<double> exact(int side, int first, int end, double time) {
  const double variance = first_variance + 2 * time;
  const int images = 1 + static_cast<int>(8 * std::sqrt(variance));
  std::vector<double> cells(std::size_t(end - first) * side * side);
  for (const Spot& spot : spots) {
    std::vector<double> along[3];
    for (int axis = 0; axis < 3; ++axis) {
      for (int i = 0; i < side; ++i) {
        double sum = 0;
        for (int image = -images; image <= images; ++image)
          sum += std::exp(-std::pow((i + 0.5) / side - spot.centre[axis] + image, 2) / (2 * variance));
        along[axis].push_back(sum * std::sqrt(first_variance / variance));
      }
    }
    double* cell = cells.data();
    for (int z = first; z < end; ++z) {
      for (const double y : along[1]) {
        for (const double x : along[2]) *cell++ += spot.height * along[0][z] * y * x;
      }
    }
  }
  return cells;
}

}  // namespace heat
