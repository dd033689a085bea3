// Usage: path_tracer [-w WIDTH] [-p PATHS] OUTPUT
// Renders spheres into a PNG or JPEG file, with that many paths for each pixel. First it renders three scenes whose
// brightness optics gives exactly.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "../common/options.hpp"
#include "../common/picture.hpp"
#include "trace.hpp"

using namespace cubelet;
using namespace tracer;

namespace {

Buffer<Triple> render(const std::vector<Sphere>& scene, const View& view, int width, int height, int paths) {
  constexpr int paths_at_once = 16;  // A desktop's driver ends a launch that takes seconds.
  const Device device = Device::best();
  const Buffer<Sphere> spheres = device.upload(scene);
  const Buffer<Triple> sums = device.zeros<Triple>({height, width});
  for (int first = 0; first < paths; first += paths_at_once)
    device.launch<trace>(cover(width, height), spheres, view, first, std::min(first + paths_at_once, paths), sums);
  return sums;
}

/// Looks at the origin from `eye`, through a narrow lens. A path finds a lamp of brightness 1, or nothing.
void check(const char* name, const std::vector<Sphere>& scene, Triple eye, double expected) {
  constexpr int side = 16, paths = 32, count = side * side * paths;
  double mean = 0;
  for (const Triple& sum : render(scene, {eye, {}, 1e-4f}, side, side, paths).download()) mean += sum.y / count;
  const double deviation = std::sqrt(expected * (1 - expected) / count);
  std::printf("%-8s %.4f, where optics gives %.4f +- %.4f\n", name, mean, expected, deviation);
  if (!(std::abs(mean - expected) <= 4 * deviation + 1e-6)) throw std::runtime_error(std::string(name) + " is wrong");
}

void check_against_optics() {
  constexpr Triple white = {1, 1, 1};
  const auto ball = [&](Surface surface) { return Sphere{{0, 0, -1}, 1, surface, white}; };
  const auto lamp = [&](Triple centre, float radius) { return Sphere{centre, radius, matte, {}, white}; };
  // A matte point gets (radius / distance)^2 of a round lamp's brightness, times the cosine of the lamp's angle.
  check("matte", {ball(matte), lamp({3, 0, 4}, 3)}, {-1, 0, 1}, 0.6 * 0.6 * 0.8);
  check("mirror", {ball(mirror), lamp({5, 0, 5}, 0.1f)}, {-1, 0, 1}, 1);
  // Head on, each face reflects r, and the light that goes to and fro inside makes that 2r / (1 + r) in all.
  const double r = std::pow((refractive_index - 1) / (refractive_index + 1), 2);
  check("glass", {ball(glass), lamp({0, 0, 9}, 5)}, {0, 0, 1}, 2 * r / (1 + r));
}

std::vector<Sphere> still_life() {
  std::vector<Sphere> scene = {{{0, -200, 0}, 200, matte, {0.42f, 0.4f, 0.37f}},
                               {{-14, 17, 8}, 8, matte, {}, {7, 6.2f, 5}},
                               {{-2.3f, 0.99f, -0.5f}, 1, matte, {0.8f, 0.2f, 0.12f}},
                               {{0, 1, 0}, 1, glass, {1, 1, 1}},
                               {{2.3f, 0.99f, -0.5f}, 1, mirror, {0.9f, 0.75f, 0.45f}}};
  for (int i = 0; i < 18; ++i) {
    const float angle = static_cast<float>(i) * 0.349f;
    const auto wave = [&](float phase) { return 0.45f + 0.4f * std::cos(2 * angle + phase); };
    scene.push_back({{4.2f * std::sin(angle), 0.25f, 3 * std::cos(angle)},
                     0.28f,
                     i % 3 == 1 ? mirror : matte,
                     {wave(4), wave(2), wave(0)}});
  }
  return scene;
}

example::Pixel pixel_of(const Triple& sum, int paths) {
  const auto level = [&](float light) {
    if (!std::isfinite(light)) throw std::runtime_error("a pixel is not finite");
    return static_cast<example::Pixel>(std::lround(255 * std::pow(std::min(double{light} / paths, 1.0), 1 / 2.2)));
  };
  return level(sum.x) | level(sum.y) << 8 | level(sum.z) << 16 | 0xff000000;
}

}  // namespace

int main(int argc, char** argv) try {
  const example::Options options(argc, argv, "w:p:", 1, 1, "[-w WIDTH] [-p PATHS] OUTPUT");
  const int width = options.number('w', 720, 3, 16384), paths = options.number('p', 128, 1, 1 << 20);
  check_against_optics();
  example::Picture picture{width, width * 2 / 5};
  const View view = {.eye = {0, 2.8f, 10}, .target = {0, 0.45f, 0}, .height = 0.39f, .sky = {0.3f, 0.4f, 0.58f}};
  for (const Triple& sum : render(still_life(), view, width, picture.height, paths).download())
    picture.pixels.push_back(pixel_of(sum, paths));
  example::write_picture(options.words[0], picture);
} catch (const std::exception& error) {
  std::fprintf(stderr, "path_tracer: %s\n", error.what());
  return 1;
}
