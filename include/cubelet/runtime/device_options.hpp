#pragma once

namespace cubelet {

/// How to open a device. Each combination of a name and options is a device of its own, with its own buffers.
struct DeviceOptions {
  /// The units of a plane: a power of 2 up to 64 on the host, or a width that a GPU offers. 0 takes the
  /// configuration's, or the device's.
  int plane_dim = 0;

  bool operator==(const DeviceOptions&) const = default;
};

}  // namespace cubelet
