/* Integer division by one divisor, which is done by multiplying. */
#ifndef MT_CPU_SIMD_ELEMENTWISE_DIVISOR_H
#define MT_CPU_SIMD_ELEMENTWISE_DIVISOR_H

#include "cpu/cpu.h"

#define has_one_divisor ISA_NAME(has_one_divisor)
#define divide_by_one_divisor ISA_NAME(divide_by_one_divisor)

/* Whether a launch of floor_divide or remainder divides many integers by the same one, which is not zero. */
bool has_one_divisor(const mt_launch *launch);
mt_status divide_by_one_divisor(const mt_launch *launch, bool gives_remainders);

#endif
