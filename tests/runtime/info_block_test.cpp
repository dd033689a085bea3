// The block of scalars, sizes and strides that a launch hands to its kernel.
#include <cstring>
#include <random>

#include "common.hpp"
#include "ir/info_layout.hpp"

namespace cubelet::test {
namespace {

TEST(InfoBlocks, EveryValueLiesWhereACompiledKernelLooksForIt) {
  std::mt19937_64 random(5);
  for (int round = 0; round < 300; ++round) {
    ir::Kernel kernel;
    kernel.settings.address_type = round % 2 == 0 ? AddressType::u32 : AddressType::u64;
    InfoBuilder info;
    std::vector<std::pair<ir::Inst, std::uint64_t>> wanted;
    const auto want = [&](ir::Op op, Elem elem, std::uint64_t immediate) {
      const Elem resolved = elem == Elem::index ? kernel.index() : elem;
      wanted.push_back({{.op = op, .type = resolved, .immediate = immediate}, random() & ir::all_ones(resolved) >> 1});
      return static_cast<std::int64_t>(wanted.back().second);
    };
    for (std::size_t count = random() % 40; kernel.scalars.size() < count;) {
      const auto elem = static_cast<Elem>(random() % detail::elem_count);
      info.scalars.push_bits(elem, want(ir::Op::scalar, elem, kernel.scalars.size()));
      kernel.scalars.push_back({elem});
    }
    for (std::size_t count = random() % 20; kernel.memories.size() < count;) {
      const std::size_t memory = kernel.memories.size();
      const int rank = static_cast<int>(random() % 10) - 1;
      kernel.memories.push_back({.rank = rank});
      const std::int64_t length = want(ir::Op::length, Elem::index, memory);
      Shape shape, strides;
      for (int axis = 0; axis < rank; ++axis) {
        shape.push_back(want(ir::Op::shape, Elem::index, memory * 8 + axis));
        strides.push_back(want(ir::Op::stride, Elem::index, memory * 8 + axis));
      }
      rank < 0 ? info.metadata.register_array(length) : info.metadata.register_tensor(length, shape, strides);
    }

    const MetadataBindingInfo packed = info.finish(kernel.settings.address_type);
    const ir::InfoLayout layout(kernel);
    ASSERT_EQ(packed.data.size() * 8, layout.size());
    for (const auto& [inst, bits] : wanted) {
      std::uint64_t found = 0;
      std::memcpy(&found, reinterpret_cast<const char*>(packed.data.data()) + layout.offset_of(inst),
                  size_of(inst.type));
      ASSERT_EQ(found, bits) << "round " << round;
    }
  }
}

TEST(InfoBlocks, ASizeThatDoesNotFitTheAddressTypeIsRefused) {
  InfoBuilder info;
  info.metadata.register_array(1LL << 31);
  EXPECT_ERROR(info.finish(AddressType::u32), argument, "2147483648");
  EXPECT_EQ(info.finish(AddressType::u64).data, std::vector<std::uint64_t>{1ULL << 31});
}

}  // namespace
}  // namespace cubelet::test
