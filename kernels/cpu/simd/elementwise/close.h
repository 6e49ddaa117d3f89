/* The kernels of isclose and allclose. */
#ifndef MT_CPU_SIMD_ELEMENTWISE_CLOSE_H
#define MT_CPU_SIMD_ELEMENTWISE_CLOSE_H

#include "cpu/cpu.h"

mt_status ISA_NAME(run_isclose)(const mt_launch *launch);
mt_status ISA_NAME(run_allclose)(const mt_launch *launch);

#endif
