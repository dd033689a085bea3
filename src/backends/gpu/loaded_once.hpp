#pragma once

#include <memory>

namespace cubelet::gpu {

/// A driver's functions, which `load(api)` finds at the first call. It gives why it cannot, or an empty string.
/// They are never destroyed, since queues are waited for while the process exits.
template <class Api, class Load>
const Api& loaded_once(Load load) {
  static const Api* const loaded = [&] {
    auto api = std::make_unique<Api>();
    api->why_absent = load(*api);
    return api.release();
  }();
  return *loaded;
}

}  // namespace cubelet::gpu
