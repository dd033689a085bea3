// Usage: collectives_endings WHAT_RANK_1_DOES WHAT_THE_OTHERS_DO
#include <mpi.h>

#include <csignal>
#include <cstdio>
#include <cubelet/collectives.hpp>

int main(int /*argc*/, char** argv) try {
  const bool owns_mpi = std::string(argv[1]).starts_with("own_mpi");
  if (owns_mpi) MPI_Init(nullptr, nullptr);
  const auto group = cubelet::collectives::Group::world();
  const std::string action = argv[group.rank() == 1 ? 1 : 2];
  const cubelet::Buffer<float> x = group.device().zeros<float>(1 << 16);
  const int peer = group.rank() == 1 ? 0 : 1;
  if (action.ends_with("all_reduce")) group.all_reduce(x);
  if (action == "all_reduce_less") group.all_reduce(x.sliced(0, 0, 5));
  if (action == "send") group.send(x, peer);
  if (action == "receive") group.receive(x, peer);
  if (action == "receive_less") group.receive(x.sliced(0, 0, 5), peer);
  if (action == "throw") x.sliced(7, 0, 1);
  if (action == "die") std::raise(SIGKILL);
  if (owns_mpi) MPI_Finalize();
  if (action == "own_mpi_too_late") group.all_reduce(x);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
