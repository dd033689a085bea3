#include "suite.hpp"

namespace cubelet::suite {
namespace {

struct Colour {
  std::uint8_t red, green, blue;
  bool operator==(const Colour&) const = default;
};

struct Body {
  std::int64_t mass;
  float position[3];
  std::int16_t charge;
  bool alive;
  Colour colour;
  bool operator==(const Body&) const = default;
};

Body body_number(int i) {
  const auto x = static_cast<float>(i);
  return {
      0x123456789 * i, {x, -x, x / 4}, static_cast<std::int16_t>(-i), i % 2 == 0, {1, static_cast<std::uint8_t>(i), 3}};
}

void age(Var<Body>& body) {
  body.field(&Body::mass) += I64(body.field<2>(&Body::position));
  body.field(&Body::charge) *= 3;
  body.field(&Body::alive) = !body.field(&Body::alive);
  body.field(&Body::colour).field(&Colour::blue) += body.field(&Body::colour).field(&Colour::green);
}

Body aged(Body body) {
  body.mass += static_cast<std::int64_t>(body.position[2]);
  body.charge = static_cast<std::int16_t>(body.charge * 3);
  body.alive = !body.alive;
  body.colour.blue += body.colour.green;
  return body;
}

Var<Body> aged_copy(Var<Body> body) {
  age(body);
  return Var<Body>(body);
}

TEST(Structs, FieldsChangeInMemoryInAVariableAndInACalledHelper) {
  const auto kernel = [](Array<Body> bodies) {
    if_ (absolute_pos() >= bodies.size()) return_();
    Var<Body>& in_memory = bodies[absolute_pos()];
    age(in_memory);
    Var<Body> copy = in_memory;
    if_ (absolute_pos() % 3 == 0) age(copy);
    in_memory = call<aged_copy>(copy);
  };
  const Buffer<Body> bodies = device().upload(table<Body>(70, body_number));
  device().launch(kernel, cover(70), bodies);
  EXPECT_TRUE(bodies.download() == table<Body>(70, [](int i) {
                const Body twice = aged(aged(body_number(i)));
                return i % 3 == 0 ? aged(twice) : twice;
              }));
}

TEST(Structs, TheyPassAsScalarsAndThroughSharedLocalAndConstantMemory) {
  const auto kernel = [](Array<Colour> pixels, Var<Colour> given, Var<Body> body) {
    const Array<Colour> tile = shared<Colour>(cube_dim()), own = local<Colour>(4);
    tile[unit_pos()] = pixels[unit_pos()];
    sync_cube();
    own[0] = tile[cube_dim() - 1 - unit_pos()];
    own[1] = given;
    own[2] = constants({Colour{4, 5, 6}, Colour{7, 8, 9}})[unit_pos() / 4 % 2];
    own[3] = body.field(&Body::colour);
    pixels[unit_pos()] = own[unit_pos() % 5];
  };
  const auto pixel = [](int i) { return Colour{static_cast<std::uint8_t>(i), 200, static_cast<std::uint8_t>(2 * i)}; };
  const Buffer<Colour> pixels = device().upload(table<Colour>(37, pixel));
  device().launch(kernel, Grid{.units = {37}}, pixels, Colour{11, 12, 13}, body_number(9));
  EXPECT_TRUE(pixels.download() == table<Colour>(37, [&](int i) {
                const Colour all[] = {
                    pixel(36 - i), {11, 12, 13}, i / 4 % 2 == 0 ? Colour{4, 5, 6} : Colour{7, 8, 9}, {1, 9, 3}, {}};
                return all[i % 5];
              }));
}

struct Tally {
  std::int32_t count;
  float sum;
};

TEST(Structs, AFieldTakesAtomics) {
  const auto kernel = [](Array<Tally> tallies) {
    atomic::add(tallies[absolute_pos() % 2].field(&Tally::count), 1);
    atomic::add(tallies[absolute_pos() % 2].field(&Tally::sum), F32(absolute_pos()));
  };
  const Buffer<Tally> tallies = device().zeros<Tally>(2);
  device().launch(kernel, Grid{.cubes = {4}, .units = {25}}, tallies);
  const std::vector<Tally> got = tallies.download();
  EXPECT_EQ(got[0].count, 50);
  EXPECT_EQ(got[0].sum, 2450);
  EXPECT_EQ(got[1].count, 50);
  EXPECT_EQ(got[1].sum, 2500);
}

struct Triple {
  std::uint32_t first, second, third;
};

void read_triples(Array<const Triple> triples, Array<const int> keys, Array<std::uint32_t> out, Index chosen) {
  const Index i = absolute_pos();
  const I32 key = keys[i];
  U32 common = 7;
  if_ (key > 0) common = triples[chosen].field(&Triple::third);
  write_row<std::uint32_t>(out, i, {common, triples[key & 3].field(&Triple::third)});
}

TEST(Structs, TheLastFieldOfAShortBufferIsReadUnderABranchAndAsATable) {
  const std::vector<Triple> triples = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}, {10, 11, 12}};
  const std::vector<int> keys = scattered(64);
  const auto want = [&](int k) { return k % 2 == 1 ? 3 * (keys[k / 2] & 3) + 3 : keys[k / 2] > 0 ? 12 : 7; };
  for (const LaunchOptions& options : {LaunchOptions(), unchecked}) {
    const Buffer<std::uint32_t> out = filled<std::uint32_t>({64, 2});
    device().launch<read_triples>(Grid{.units = {64}}, options, device().upload(triples), device().upload(keys), out,
                                  3);
    EXPECT_TRUE(holds(out, table(128, want), 2));
  }
}

}  // namespace
}  // namespace cubelet::suite
