/* The part of CUDA's cooperative groups that kernels/cuda uses. See ../simulation.h. */
#ifndef MT_SIMULATED_COOPERATIVE_GROUPS_H
#define MT_SIMULATED_COOPERATIVE_GROUPS_H

#include <cuda_runtime.h>

namespace cooperative_groups {

struct grid_group {
  void sync() const { simulation::wait_for_grid(); }
};

inline grid_group this_grid() { return {}; }

} // namespace cooperative_groups

#endif
