#pragma once

#include <atomic>
#include <memory>
#include <mutex>

namespace cubelet {

/// Slots for the loaded variants of a kernel. Any thread may ask for one, and takes a lock only while it is empty.
template <class Loaded, std::size_t Count>
class OnDemand {
 public:
  /// `fill()` must `put` that slot's variant, or throw.
  template <class Fill>
  const Loaded& get(std::size_t slot, Fill fill) const {
    if (const Loaded* loaded = ready_[slot].load(std::memory_order_acquire)) return *loaded;
    const std::lock_guard lock(filling_);
    if (!owned_[slot]) fill();
    return *owned_[slot];
  }

  /// Only inside `fill`, or before another thread can ask.
  const Loaded& put(std::size_t slot, std::unique_ptr<Loaded> loaded) const {
    owned_[slot] = std::move(loaded);
    ready_[slot].store(owned_[slot].get(), std::memory_order_release);
    return *owned_[slot];
  }

 private:
  mutable std::mutex filling_;
  mutable std::unique_ptr<Loaded> owned_[Count];
  mutable std::atomic<const Loaded*> ready_[Count] = {};
};

}  // namespace cubelet
