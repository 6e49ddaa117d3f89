#ifndef MT_CUDA_SCAN_CUH
#define MT_CUDA_SCAN_CUH

#include "cuda/walk.cuh"

/* Running sums or products along the middle dimension, of elements that count as `dtype`. */
struct Scan {
  Cube in, out;
  mt_dtype dtype;
  int64_t outer, n, inner;
  bool product;
  bool initial; /* whether `out` is one longer, and starts with the total of nothing */
};

void run_scan(Job &job, const Scan &scan);

#endif
