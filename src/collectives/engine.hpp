// What moves and combines the bytes: MPI between the hosts' memories, or NCCL between GPUs'.
#pragma once

#include <cubelet/collectives.hpp>
#include <functional>

namespace cubelet::collectives {

class Job;

struct Numbers {
  Elem elem;
  std::size_t count;
  Combine combine;
};

/// There is none if it has no bytes.
struct Message {
  void* data;
  std::size_t bytes;
  int rank;
};

/// `stream` is the native one that NCCL queues on. Memory that is read and memory that is written do not overlap.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual std::string name() const = 0;
  virtual void all_reduce(void* values, Numbers numbers, void* stream) = 0;
  virtual void all_gather(const void* part, void* whole, std::size_t part_bytes, void* stream) = 0;
  /// `numbers` are those of a part.
  virtual void reduce_scatter(const void* whole, void* part, Numbers numbers, void* stream) = 0;
  virtual void broadcast(void* values, std::size_t bytes, int root, void* stream) = 0;
  /// It calls `before_receiving`, which waits for the sender's host, as late as it can.
  virtual void exchange(Message sent, Message received, const std::function<void()>& before_receiving,
                        void* stream) = 0;
};

std::unique_ptr<Engine> make_mpi_engine(const Job& job);
/// Every rank calls it, and all or none get one. Where none does, `why_not` says so.
std::unique_ptr<Engine> make_nccl_engine(const Job& job, const Device& device, std::string& why_not);

}  // namespace cubelet::collectives
