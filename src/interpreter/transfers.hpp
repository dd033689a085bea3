// A cluster's `Barrier`s and asynchronous copies. A copy happens as late as it may, so that a missing wait shows.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "ir/kernel.hpp"

namespace cubelet::interpreter {

struct Launch;

inline bool counts_on_barrier(ir::Op op) { return op == ir::Op::tile_load || op == ir::Op::bulk_load; }
inline bool is_load(ir::Op op) { return counts_on_barrier(op) || op == ir::Op::chunk_load; }
/// A unit has groups of these, and other groups of its stores.
inline bool is_of_chunks(ir::Op op) { return op == ir::Op::chunk_load || op == ir::Op::wait_chunks; }

class Transfers {
 public:
  /// One `Barrier` of one cube.
  struct Counter {
    int cube;
    std::uint32_t memory;
    std::int64_t position;
    int arrivals, missing;
    std::int64_t bytes = 0, phase = 0;

    bool has_passed(ir::Bits parity) const { return static_cast<ir::Bits>(phase % 2) != parity; }
  };
  /// An operation as one unit of `cube` has issued it.
  struct Copy {
    const ir::Inst* inst;
    int cube;
    std::vector<std::int64_t> operands;
  };
  /// Told of some bytes of a copy. `in_buffer` is null where a tile lies outside its tensor.
  using VisitPiece = std::function<void(std::byte* in_tile, std::byte* in_buffer, std::int64_t bytes)>;

  explicit Transfers(Launch& launch) : launch_(launch) {}

  /// Carries out or starts an operation other than a wait.
  void issue(Copy copy, std::int64_t unit);
  /// Completes the oldest load, if there is one.
  bool complete_a_load();
  /// Completes every store, and forgets the cluster.
  void finish();

  /// The barrier that `cube` means by this position. It keeps its address until `finish`.
  Counter& counter(int cube, std::uint32_t memory, std::int64_t position);
  /// Whether the copy reads or writes the shared memory of `cube`.
  static bool reaches(const Copy& copy, int cube);
  /// What a load counts on each barrier that it reaches.
  std::int64_t bytes_of(const Copy& load) const;
  void for_each_piece(const Copy& copy, int cube, const VisitPiece& visit);

 private:
  struct Groups {
    std::deque<std::vector<Copy>> groups;
    std::vector<Copy> open;
  };

  void count(Counter& counter, int arrivals, std::int64_t bytes);
  void complete_groups(Groups& own, std::size_t left);
  void complete(const Copy& copy);
  void for_each_element(const Copy& copy, std::byte* tile, const VisitPiece& visit);

  Launch& launch_;
  std::map<std::tuple<int, std::uint32_t, std::int64_t>, Counter> counters_;
  std::deque<Copy> loads_;
  std::map<std::tuple<int, std::int64_t, bool>, Groups> groups_;  ///< By cube, unit and `is_of_chunks`.
};

}  // namespace cubelet::interpreter
