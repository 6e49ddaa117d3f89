/* What the kernels that make tensors share. They compute a run of 64-bit values, and narrow it as they store it. */
#ifndef MT_CPU_CREATION_H
#define MT_CPU_CREATION_H

#include "cpu/cpu.h"

#define CREATION_RUN 256

/* Into a row-major float or complex array, from its element `first` on. */
void store_reals(const mt_array *out, int64_t first, const double *values, int64_t count);
/* Into a row-major integer or bool array. Each keeps its low bits. */
void store_integers(const mt_array *out, int64_t first, const uint64_t *values, int64_t count);

#endif
