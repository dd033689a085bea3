#include <algorithm>
#include <array>

#include "collectives/engine.hpp"
#include "collectives/job.hpp"

namespace cubelet::collectives {
namespace {

/// Calls `move(first, count)` for each piece. MPI counts in `int`, and pieces also bound the room that is needed.
template <class Move>
void in_pieces(std::size_t count, Move move) {
  constexpr std::size_t piece = std::size_t{1} << 20;
  for (std::size_t first = 0; first < count; first += piece)
    move(first, static_cast<int>(std::min(piece, count - first)));
}

MPI_Op operation_of(Combine combine) {
  return std::array{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}[static_cast<int>(combine)];
}

/// Calls `use(T(), Wide(), MPI's name of Wide)`. MPI has no 16-bit floats, so they are combined as `float`.
template <class Use>
void with_types(Elem elem, Use use) {
  if (elem == Elem::f16) use(f16(), float(), MPI_FLOAT);
  if (elem == Elem::bf16) use(bf16(), float(), MPI_FLOAT);
  if (elem == Elem::f32) use(float(), float(), MPI_FLOAT);
  if (elem == Elem::f64) use(double(), double(), MPI_DOUBLE);
  if (elem == Elem::i32) use(std::int32_t(), std::int32_t(), MPI_INT32_T);
  if (elem == Elem::u32) use(std::uint32_t(), std::uint32_t(), MPI_UINT32_T);
  if (elem == Elem::i64) use(std::int64_t(), std::int64_t(), MPI_INT64_T);
  if (elem == Elem::u64) use(std::uint64_t(), std::uint64_t(), MPI_UINT64_T);
}

char* at(const void* start, std::size_t offset) { return static_cast<char*>(const_cast<void*>(start)) + offset; }

class MpiEngine final : public Engine {
 public:
  explicit MpiEngine(const Job& job) : ranks_(job.data), size_(job.size) {}

  std::string name() const override { return "MPI"; }

  void all_reduce(void* values, Numbers numbers, void* /*stream*/) override {
    with_types(numbers.elem, [&]<class T, class Wide>(T, Wide, MPI_Datatype type) {
      in_pieces(numbers.count, [&](std::size_t first, int count) {
        const auto combine = [&](Wide* wide) {
          MPI_Allreduce(MPI_IN_PLACE, wide, count, type, operation_of(numbers.combine), ranks_);
        };
        T* const piece = static_cast<T*>(values) + first;
        if constexpr (std::is_same_v<T, Wide>) {
          combine(piece);
        } else {
          std::vector<Wide> wide(piece, piece + count);
          combine(wide.data());
          std::ranges::copy(wide, piece);
        }
      });
    });
  }

  void all_gather(const void* part, void* whole, std::size_t part_bytes, void* /*stream*/) override {
    in_pieces(part_bytes, [&](std::size_t first, int count) {
      MPI_Datatype piece = MPI_DATATYPE_NULL, spaced = MPI_DATATYPE_NULL;
      MPI_Type_contiguous(count, MPI_BYTE, &piece);
      MPI_Type_create_resized(piece, 0, static_cast<MPI_Aint>(part_bytes), &spaced);
      MPI_Type_commit(&spaced);
      MPI_Allgather(at(part, first), count, MPI_BYTE, at(whole, first), 1, spaced, ranks_);
      MPI_Type_free(&spaced);
      MPI_Type_free(&piece);
    });
  }

  void reduce_scatter(const void* whole, void* part, Numbers numbers, void* /*stream*/) override {
    with_types(numbers.elem, [&]<class T, class Wide>(T, Wide, MPI_Datatype type) {
      std::vector<Wide> wide;
      in_pieces(numbers.count, [&](std::size_t first, int count) {
        wide.resize(std::size_t(count) * size_);
        for (std::size_t rank = 0; rank < size_; ++rank)
          std::copy_n(static_cast<const T*>(whole) + rank * numbers.count + first, count, &wide[rank * count]);
        MPI_Reduce_scatter_block(MPI_IN_PLACE, wide.data(), count, type, operation_of(numbers.combine), ranks_);
        std::copy_n(wide.data(), count, static_cast<T*>(part) + first);
      });
    });
  }

  void broadcast(void* values, std::size_t bytes, int root, void* /*stream*/) override {
    in_pieces(bytes,
              [&](std::size_t first, int count) { MPI_Bcast(at(values, first), count, MPI_BYTE, root, ranks_); });
  }

  void exchange(Message sent, Message received, const std::function<void()>& before_receiving,
                void* /*stream*/) override {
    std::vector<MPI_Request> requests;
    in_pieces(sent.bytes, [&](std::size_t first, int count) {
      MPI_Isend(at(sent.data, first), count, MPI_BYTE, sent.rank, 0, ranks_, &requests.emplace_back());
    });
    before_receiving();
    in_pieces(received.bytes, [&](std::size_t first, int count) {
      MPI_Irecv(at(received.data, first), count, MPI_BYTE, received.rank, 0, ranks_, &requests.emplace_back());
    });
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  }

 private:
  MPI_Comm ranks_;
  std::size_t size_;
};

}  // namespace

std::unique_ptr<Engine> make_mpi_engine(const Job& job) { return std::make_unique<MpiEngine>(job); }

}  // namespace cubelet::collectives
