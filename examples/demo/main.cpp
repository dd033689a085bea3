// Usage: demo OUTPUT.png [INPUT]
// Outlines the edges of a picture, or of a fractal that it paints first. Each kernel is checked against a plain loop,
// and timed beside it.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "kernels.hpp"
#include "plain.hpp"

using namespace cubelet;
using namespace demo;

namespace {

/// The best of a few runs.
template <class Work>
double milliseconds_of(Work work) {
  double best = 1e300, total = 0;
  for (int runs = 0; runs < 5 && total < 500; ++runs) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count());
    total += taken.count();
  }
  return best;
}

/// Runs one step both ways: `loop` fills the vector that it is given, and the kernel's last argument is `output`.
template <auto Kernel, class T, class Loop, class... Inputs>
std::vector<T> step(const char* name, Loop loop, const Buffer<T>& output, const Inputs&... inputs) {
  const Device device = output.device();
  const auto launch = [&] {
    // Rounding after every operation makes the result equal to the plain loop's, bit for bit.
    const LaunchOptions options{.fuse_multiply_add = false};
    device.launch<Kernel>(cover(output.shape(1), output.shape(0)), options, inputs..., output);
    device.sync();
  };
  launch();  // Traces and compiles.
  std::vector<T> expected(output.size());
  const double ours = milliseconds_of(launch), theirs = milliseconds_of([&] { loop(expected); });
  if (output.download() != expected) throw std::runtime_error(std::string(name) + " differs from the plain loop");
  std::printf("%-12s %9.2f ms %9.2f ms %8.1fx   equal\n", name, ours, theirs, theirs / ours);
  return expected;
}

void run(const std::string& output_path, const char* input_path) {
  example::Picture input = input_path ? example::read_picture(input_path) : example::Picture{1920, 1080};
  const plain::Size size{input.width, input.height};
  std::vector<Pixel>& pixels = input.pixels;

  const Device device = Device::best();
  std::printf("%d x %d pixels on %s (%s)\n\n", size.width, size.height, device.name().c_str(),
              device.description().c_str());
  std::printf("%-12s %12s %12s %9s   %s\n", "kernel", "Cubelet", "plain loop", "speed-up", "results");

  const Shape shape{size.height, size.width};
  const Buffer<Pixel> picture = device.empty<Pixel>(shape), drawing = device.empty<Pixel>(shape);
  const Buffer<float> grey = device.empty<float>(shape), soft = device.empty<float>(shape);
  if (input_path) {
    picture.write(pixels);
  } else {
    pixels = step<kernels::paint>("paint", [&](auto& out) { plain::paint(size, out); }, picture);
  }
  const auto greys =
      step<kernels::brightness>("brightness", [&](auto& out) { plain::brightness(pixels, out); }, grey, picture);
  const auto softs = step<kernels::blur>("blur", [&](auto& out) { plain::blur(size, greys, out); }, soft, grey);
  step<kernels::ink>("ink", [&](auto& out) { plain::ink(size, pixels, softs, out); }, drawing, picture, soft);

  example::write_picture(output_path, {size.width, size.height, drawing.download()});
  std::printf("\nThe picture is in %s\n", output_path.c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3) throw std::runtime_error("the arguments are OUTPUT.png [INPUT]");
  run(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "demo: %s\n", error.what());
  return 1;
}
