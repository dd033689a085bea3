#pragma once

#include <memory>

namespace cubelet {

/// The one `T` of this process. It is never destroyed, so that static objects and other threads can use it during exit.
template <class T>
T& forever() {
  static T* const object = std::make_unique<T>().release();
  return *object;
}

}  // namespace cubelet
