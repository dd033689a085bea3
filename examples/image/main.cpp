// Usage: image INPUT OUTPUT [blur|edges|equalise]...
// Takes a PNG or JPEG file through the steps, by default all three. They round as integers do, so each must give
// exactly what plain loops give. Alpha stays as it is.
#include <cstdio>
#include <cubelet/cubelet.hpp>
#include <cubelet/ops.hpp>

#include "../common/options.hpp"
#include "plain.hpp"

using namespace cubelet;
using example::Picture, example::Pixel;

namespace {

I32 channel(U32 pixel, int which) { return I32(pixel >> 8 * which & 255); }
I32 brightness(U32 pixel) { return (77 * channel(pixel, 0) + 150 * channel(pixel, 1) + 29 * channel(pixel, 2)) >> 8; }

/// With `value(0)` as red, `value(1)` as green and `value(2)` as blue.
template <class Value>
U32 recoloured(U32 pixel, Value value) {
  pixel &= 0xff000000;
  for (int which = 0; which < 3; ++which) pixel |= U32(clamp(value(which), 0, 255)) << 8 * which;
  return pixel;
}

// A view drops a write beyond its edges, and `in` reads the nearest pixel there, so the kernels need no guards.
void blur_pixels(TensorView<const Pixel> in, TensorView<Pixel> out) {
  constexpr int weights[] = {1, 4, 6, 4, 1};
  Index y = absolute_pos_y(), x = absolute_pos_x();
  out(y, x) = recoloured(in(y, x), [&](int which) {
    I32 sum = 128;
    for (int i = 0; i < 25; ++i)
      sum += weights[i / 5] * weights[i % 5] * channel(in(y + (i / 5 - 2), x + (i % 5 - 2)), which);
    return sum >> 8;
  });
}

/// Sobel's operator.
void find_edges(TensorView<const Pixel> in, TensorView<Pixel> out) {
  Index y = absolute_pos_y(), x = absolute_pos_x();
  out(y, x) = recoloured(in(y, x), [&](int which) {
    const auto at = [&](int dy, int dx) { return channel(in(y + dy, x + dx), which); };
    I32 across = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
    I32 down = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
    // The half keeps a root that is a few ULP off from falling below a whole number.
    return I32(sqrt(F32(across * across + down * down) + 0.5));
  });
}

/// Spreads the pixels evenly over the levels of brightness. `at_most` counts the pixels up to each level.
void find_shifts(Array<const std::uint32_t> at_most, Array<int> shifts) {
  Index level = absolute_pos();
  if_ (level > 255) return_();
  U32 darkest = 0;
  for (Index i : range(256)) darkest = select(darkest == 0, at_most[i], darkest);
  U64 above = U64(at_most[level] - darkest), all = U64(at_most[255] - darkest);
  shifts[level] = select(all == 0, 0, I32(255 * above / all) - I32(level));
}

void shift_pixels(TensorView<const Pixel> in, Array<const int> shifts, TensorView<Pixel> out) {
  U32 pixel = in(absolute_pos_y(), absolute_pos_x());
  I32 shift = shifts[brightness(pixel)];
  out(absolute_pos_y(), absolute_pos_x()) = recoloured(pixel, [&](int which) { return channel(pixel, which) + shift; });
}

/// Launches a unit for each pixel.
template <auto Kernel, class... More>
Buffer<Pixel> filter(const Buffer<Pixel>& in, const More&... more) {
  const Buffer<Pixel> out = in.device().empty<Pixel>(in.shape());
  in.device().launch<Kernel>(cover(in.shape(1), in.shape(0)), ClampedBuffer(in, TensorClampMode::clamp_to_edge()),
                             more..., out);
  return out;
}

Buffer<Pixel> equalise(const Buffer<Pixel>& in) {
  const Buffer<std::uint32_t> counts = ops::histogram(ops::map<brightness>(in), {.count = 256, .low = 0, .high = 256});
  const Buffer<int> shifts = in.device().empty<int>(256);
  in.device().launch<find_shifts>(cover(256), ops::inclusive_sum(counts), shifts);
  return filter<shift_pixels>(in, shifts);
}

struct Step {
  Buffer<Pixel> (*on_device)(const Buffer<Pixel>&);
  Picture (*in_loops)(const Picture&);
};

void run(const std::vector<std::string>& words) {
  const std::map<std::string, Step> steps = {{"blur", {filter<blur_pixels>, plain::blur}},
                                             {"edges", {filter<find_edges>, plain::edges}},
                                             {"equalise", {equalise, plain::equalise}}};
  std::vector<std::string> names(words.begin() + 2, words.end());
  if (names.empty()) names = {"blur", "edges", "equalise"};

  Picture picture = example::read_picture(words[0]);
  const Device device = Device::best();
  Buffer<Pixel> pixels = device.upload(picture.pixels, {picture.height, picture.width});
  for (const std::string& name : names) {
    if (!steps.contains(name)) throw std::runtime_error("the steps are blur, edges and equalise, not \"" + name + "\"");
    pixels = steps.at(name).on_device(pixels);
    picture = steps.at(name).in_loops(picture);
    if (pixels.download() != picture.pixels) throw std::runtime_error(name + " differs from the plain loops");
    std::printf("%s: %d x %d pixels on %s equal those of plain loops.\n", name.c_str(), picture.width, picture.height,
                device.name().c_str());
  }
  example::write_picture(words[1], {picture.width, picture.height, pixels.download()});
}

}  // namespace

int main(int argc, char** argv) try {
  run(example::Options(argc, argv, "", 2, argc, "INPUT OUTPUT [blur|edges|equalise]...").words);
} catch (const std::exception& error) {
  std::fprintf(stderr, "image: %s\n", error.what());
  return 1;
}
