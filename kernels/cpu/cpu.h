/* What all of the CPU's kernels share. They know the engine only through the plug-in header. */
#ifndef MT_CPU_CPU_H
#define MT_CPU_CPU_H

#include <moontensor/plugin.h>

/* In simd/, the build sets ISA to the instruction set's name and VECTOR_BYTES to its width. Every name there that is
 * not static goes through ISA_NAME, as do the names of headers' functions that those files define. */
#define ISA_NAME(name) ISA_JOIN(name, ISA)
#define ISA_JOIN(name, isa) ISA_PASTE(name, isa)
#define ISA_PASTE(name, isa) name##_##isa

static inline void *kernel_scratch(const mt_launch *launch, size_t bytes) {
  return launch->services->scratch(launch, bytes);
}
static inline int kernel_threads(const mt_launch *launch) { return launch->services->thread_count(launch); }

/* mt_services.parallel_for, with no detour for work that is one range. A range should take 20 to 200 microseconds. */
static inline mt_status kernel_parallel_for(const mt_launch *launch, int64_t count, int64_t grain, mt_range_fn *fn,
                                            void *argument) {
  if (count > grain) return launch->services->parallel_for(launch, count, grain, fn, argument);
  fn(argument, 0, count, 0);
  return MT_OK;
}

#define kernel_fail(launch, status, ...) ((launch)->services->fail(launch, status, __VA_ARGS__))

#endif
