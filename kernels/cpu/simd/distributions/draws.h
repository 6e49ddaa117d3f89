/* The random stream on the CPU, and the kernels that turn each of its words into one element. See scalar/random.h. */
#ifndef MT_CPU_SIMD_DISTRIBUTIONS_DRAWS_H
#define MT_CPU_SIMD_DISTRIBUTIONS_DRAWS_H

#include "cpu/cpu.h"
#include "scalar/random.h"

#define make_words ISA_NAME(make_words)
#define run_random_uniform ISA_NAME(run_random_uniform)
#define run_random_normal ISA_NAME(run_random_normal)
#define run_random_integers ISA_NAME(run_random_integers)
#define run_random_permutation ISA_NAME(run_random_permutation)

/* At least `count` words, in whole blocks: from one block and attempt on, in steps of either. */
void make_words(random_draw draw, uint64_t block, uint64_t attempt, bool by_attempts, uint64_t *words, int count);

mt_status run_random_uniform(const mt_launch *launch);
mt_status run_random_normal(const mt_launch *launch);
mt_status run_random_integers(const mt_launch *launch);
mt_status run_random_permutation(const mt_launch *launch);

#endif
