// Runs a grid on the calling thread, each unit as a fiber that goes on until it must wait. So units drift as far apart
// as a GPU may let them, and a mask or a barrier that is wrong shows as a fault.
#pragma once

#include <string>

#include "abi.hpp"

namespace shim {

struct Grid {
  Xyz cube_count, cube_dim;
  unsigned shared_bytes, plane_dim;
};

struct Outcome {
  Fault fault = Fault::none;
  std::string what = {};
};

/// One at a time in a process.
Outcome run_grid(const Kernel& kernel, const Grid& grid, void** arguments);

// For the twin of an instruction, about the unit that runs it. Units and cubes are numbered within the cluster.
unsigned running_unit();
unsigned running_cube();
unsigned cluster_cubes();
unsigned char* shared_memory_of(unsigned cube);
/// Lets all other units go on as far as they can.
void doze();
/// Waits for every unit of the cluster that has not ended.
void meet_cluster();
void stop(Fault kind, const char* what);

// A driver defines these. The first is `Host::instruction`. A load is completed only when no unit can go on without.
unsigned long long run_instruction(const char* opcode, const unsigned long long* operands, unsigned count);
bool complete_a_load();
void forget_copies();

}  // namespace shim
