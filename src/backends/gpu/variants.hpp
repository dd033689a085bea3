// The forms of one kernel on a GPU. Each is compiled when a launch first needs it.
#pragma once

#include "backends/gpu/binary.hpp"
#include "runtime/backend.hpp"
#include "support/on_demand.hpp"

namespace cubelet::gpu {

enum class Variant : std::uint8_t {
  assumed,    ///< Without the bounds checks that its launch test makes needless.
  general,    ///< For any grid that the hardware takes.
  in_pieces,  ///< For a grid that takes several launches.
};

/// `Loaded` is what the driver makes of a binary.
template <class Loaded>
class Variants {
 public:
  using Compile = std::function<Binary(Variant)>;
  using Load = std::function<std::unique_ptr<Loaded>(const Binary&)>;

  /// `first` was compiled as the assumed variant, and is the general one if it has no test.
  Variants(const Binary& first, Compile compile, Load load)
      : test_(first.test), compile_(std::move(compile)), load_(std::move(load)) {
    add(test_ ? Variant::assumed : Variant::general, first);
  }

  /// The cheapest that is right for this launch of `module`, on hardware whose largest grid is `most`.
  const Loaded& for_launch(const backend::Module& module, const backend::Launch& launch, Dim3 most) const {
    const Variant variant = passes::portable::needs_pieces(launch.cube_count, most) ? Variant::in_pieces
                            : test_ && test_->holds(launch.info, launch.cube_count) ? Variant::assumed
                                                                                    : Variant::general;
    return loaded_.get(static_cast<std::size_t>(variant), [&] {
      module.obtain_variant(
          variant == Variant::general ? "general" : "in pieces", [&] { return compile_(variant).store(); },
          [&](const std::string& stored) { add(variant, Binary::restore(stored, 0)); });
    });
  }

 private:
  void add(Variant variant, const Binary& binary) const {
    loaded_.put(static_cast<std::size_t>(variant), load_(binary));
  }

  std::optional<passes::LaunchTest> test_;
  Compile compile_;
  Load load_;
  OnDemand<Loaded, 3> loaded_;
};

}  // namespace cubelet::gpu
