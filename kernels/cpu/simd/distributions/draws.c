#include "cpu/simd/distributions/draws.h"

#include "cpu/creation.h"

/* A multiple of RANDOM_BLOCK, as CREATION_RUN is, so that no block is cut. */
#define GRAIN 16384

static random_draw draw_of(const mt_launch *launch) {
  return (random_draw){(uint64_t)launch->attributes[0].integer, (uint64_t)launch->attributes[1].integer};
}

/* The words for the elements from `first`, in whole blocks. Returns how many of them lie before `end`. */
static int next_words(const mt_launch *launch, int64_t first, int64_t end, uint64_t words[CREATION_RUN]) {
  int count = (int)least_of(end - first, CREATION_RUN);
  make_words(draw_of(launch), (uint64_t)first / RANDOM_BLOCK, 0, false, words, count);
  return count;
}

static void uniform_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const mt_launch *launch = argument;
  int precision = random_precision(launch->outputs->dtype);
  uint64_t words[CREATION_RUN];
  double values[CREATION_RUN];
  for (int64_t first = begin; first < end; first += CREATION_RUN) {
    int count = next_words(launch, first, end, words);
#pragma omp simd
    for (int i = 0; i < count; i++) values[i] = random_uniform(words[i], precision);
    store_reals(launch->outputs, first, values, count);
  }
}

static void normal_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const mt_launch *launch = argument;
  uint64_t words[CREATION_RUN];
  double values[CREATION_RUN];
  for (int64_t first = begin; first < end; first += CREATION_RUN) {
    int count = next_words(launch, first, end, words), pairs = (count + 1) / 2;
#pragma omp simd
    for (int i = 0; i < pairs; i++) random_normals(words[2 * i], words[2 * i + 1], &values[2 * i], &values[2 * i + 1]);
    store_reals(launch->outputs, first, values, count);
  }
}

/* What random_up_to gives for fewer than 2^32 choices, in products that vectors have. It is false in the rare case that
 * some word may have to be rejected. */
static bool scale_words(const uint64_t *words, uint64_t *values, int count, uint64_t low, uint32_t choices) {
  uint64_t doubts = 0;
#pragma omp simd reduction(| : doubts)
  for (int i = 0; i < count; i++) {
    uint64_t upper = (words[i] >> 32) * choices + ((words[i] & UINT32_MAX) * choices >> 32);
    values[i] = low + (upper >> 32);
    doubts |= (upper & UINT32_MAX) - 1;
  }
  return doubts >> 63 == 0;
}

static void integer_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const mt_launch *launch = argument;
  random_draw draw = draw_of(launch);
  uint64_t low = (uint64_t)launch->attributes[2].integer, span = (uint64_t)launch->attributes[3].integer;
  uint64_t words[CREATION_RUN], values[CREATION_RUN];
  for (int64_t first = begin; first < end; first += CREATION_RUN) {
    int count = next_words(launch, first, end, words);
    if (span >= UINT32_MAX || !scale_words(words, values, count, low, (uint32_t)span + 1)) {
      for (int i = 0; i < count; i++) values[i] = low + random_up_to(draw, (uint64_t)(first + i), words[i], span);
    }
    store_integers(launch->outputs, first, values, count);
  }
}

static mt_status fill(const mt_launch *launch, mt_range_fn *range) {
  return kernel_parallel_for(launch, element_count(launch->outputs), GRAIN, range, (void *)launch);
}

mt_status run_random_uniform(const mt_launch *launch) { return fill(launch, uniform_range); }
mt_status run_random_normal(const mt_launch *launch) { return fill(launch, normal_range); }
mt_status run_random_integers(const mt_launch *launch) { return fill(launch, integer_range); }

/* Fisher and Yates's shuffle, from the inside out: each new number trades places with one of those so far. */
mt_status run_random_permutation(const mt_launch *launch) {
  int64_t *out = launch->outputs->data, n = launch->outputs->shape[0];
  random_draw draw = draw_of(launch);
  uint64_t places[CREATION_RUN];
  for (int64_t first = 0; first < n; first += CREATION_RUN) {
    if (first > 0 && first % GRAIN == 0 && kernel_poll(launch) != MT_OK) return MT_ERROR_INTERRUPTED;
    int count = next_words(launch, first, n, places);
    for (int i = 0; i < count; i++) {
      places[i] = random_up_to(draw, (uint64_t)(first + i), places[i], (uint64_t)(first + i));
      __builtin_prefetch(out + places[i], 1);
      out[first + i] = first + i + 1;
    }
    for (int i = 0; i < count; i++) {
      out[first + i] = out[places[i]];
      out[places[i]] = first + i + 1;
    }
  }
  return MT_OK;
}
