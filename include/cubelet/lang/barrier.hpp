// Barriers that count, and the copies that run while a kernel goes on.
#pragma once

#include <cubelet/lang/memory.hpp>

namespace cubelet {
namespace detail {

CUBELET_API View make_barriers(int count, int arrivals, Location where);
CUBELET_API View pick_barrier(const View& barriers, Value index, Location where);
CUBELET_API void use_barrier(Op op, const View& barrier, Value operand, Location where);
/// A load if there is a `barrier`, and otherwise a store.
CUBELET_API void copy_bulk(const View& from, const View& to, const View* barrier, Location where);
CUBELET_API void record_wait_stores(int pending, Location where);

}  // namespace detail

/// Goes through phases. One ends when it has had its arrivals and all the bytes that it expects; the next then starts.
/// What a unit wrote before it arrived, and what a copy brought, is visible to those that have waited for the phase.
class Barrier {
  using Location = detail::Location;
  using Op = detail::Op;

 public:
  /// One for the cube, ready when the kernel starts. Make it outside any traced branch or loop.
  explicit Barrier(int arrivals, Location where = detail::here()) : view_(detail::make_barriers(1, arrivals, where)) {}
  explicit Barrier(const detail::View& view) : view_(view) {}

  /// Counts once for each unit that calls it.
  void arrive(Location where = detail::here()) const { arrive_and_expect({0, where}); }
  /// Makes the current phase wait for so many more bytes from copies.
  void expect(detail::Operand<index_t> bytes) const { use(Op::barrier_expect, bytes); }
  void arrive_and_expect(detail::Operand<index_t> bytes) const { use(Op::barrier_arrive, bytes); }
  /// Waits while the current phase's number, from 0, has the parity of `phase`. A plane's units wait together.
  void wait(detail::Operand<index_t> phase) const { use(Op::barrier_wait, phase); }

  const detail::View& view() const { return view_; }

 private:
  void use(Op op, const detail::Operand<index_t>& operand) const {
    detail::use_barrier(op, view_, operand.value, operand.where);
  }

  detail::View view_;
};

/// Several barriers, of which a traced subscript picks one: one for each stage of a pipeline.
class Barriers {
 public:
  Barriers(int count, int arrivals, detail::Location where = detail::here())
      : view_(detail::make_barriers(count, arrivals, where)) {}
  explicit Barriers(const detail::View& view) : view_(view) {}

  /// Out of range, it gives a barrier on which nothing happens.
  Barrier operator[](detail::Subscript index) const {
    return Barrier(detail::pick_barrier(view_, index.value, index.where));
  }
  const detail::View& view() const { return view_; }

 private:
  detail::View view_;
};

/// Starts to copy all of `from`, in a buffer, to the start of `to`, in shared memory. Its bytes count on `barrier`.
template <class T>
void load_async(const Array<T>& to, const std::type_identity_t<Array<const T>>& from, const Barrier& barrier,
                detail::Location where = detail::here()) {
  detail::copy_bulk(from.view(), to.view(), &barrier.view(), where);
}

/// Starts to copy all of `from`, in shared memory, to the start of `to`, in a buffer.
template <class T>
void store_async(const Array<T>& to, const std::type_identity_t<Array<const T>>& from,
                 detail::Location where = detail::here()) {
  detail::copy_bulk(from.view(), to.view(), nullptr, where);
}

/// Lets asynchronous copies see what this unit has written. Call it before the barrier that precedes a store.
inline void fence_async(detail::Location where = detail::here()) {
  detail::statement(detail::Op::fence_async, 0, where);
}

/// Makes a group of the stores that this unit has started since its last group.
inline void commit_stores(detail::Location where = detail::here()) {
  detail::statement(detail::Op::commit_stores, 0, where);
}

/// Waits until all of this unit's groups but the last `pending`, at most 63, are complete.
inline void wait_stores(int pending = 0, detail::Location where = detail::here()) {
  detail::record_wait_stores(pending, where);
}

}  // namespace cubelet
