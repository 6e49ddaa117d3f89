/* The list of random kernels, and the kernel of random_variates and keyed_variates. */
#include "cpu/simd/distributions/draws.h"
#include "cpu/simd/distributions/variates.h"
#include "scalar/distributions.h"

#include <string.h>

#define GRAIN (4 * VARIATE_RUN)
/* To choose fewer than one in this many, a table of the places that were touched is quicker than a whole shuffle. */
#define SPARSE_CHOICE 8
#define STEPS_BETWEEN_POLLS 16384

static bool has_key(const mt_launch *launch) { return launch->kernel_data != NULL; }

static random_draw draw_of(const mt_launch *launch) {
  const void *key = has_key(launch) ? launch->inputs[launch->input_count - 1].data : launch->attributes;
  random_draw draw;
  memcpy(&draw, key, sizeof draw);
  return draw;
}

/* Runs a kernel of draws.c, whose attributes are the draw and the range of its integers. */
static mt_status run_with_attributes(const mt_launch *launch, mt_status (*run)(const mt_launch *),
                                     const mt_array *out) {
  const random_draw draw = draw_of(launch);
  const mt_attribute attributes[] = {
      {(int64_t)draw.seed}, {(int64_t)draw.number}, {1}, {launch->attributes[VARIATES_COUNT].integer - 1}};
  mt_launch plain = *launch;
  plain.attributes = attributes;
  plain.outputs = out;
  return run(&plain);
}

typedef struct moved_number {
  int64_t place, number; /* both from 1; a place of 0 is a free slot */
} moved_number;

/* The slot for a place, in a table of 2^bits slots. A place that is new there holds its own number. */
static moved_number *number_at(moved_number *table, int bits, int64_t place) {
  uint64_t slot = (uint64_t)place * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
  while (table[slot].place != 0 && table[slot].place != place) slot = (slot + 1) & ((UINT64_C(1) << bits) - 1);
  if (table[slot].place == 0) table[slot] = (moved_number){place, place};
  return &table[slot];
}

/* The first steps of Fisher and Yates's shuffle, on a list that is never written out. */
static mt_status choose_few(const mt_launch *launch, int64_t wanted, int64_t count) {
  int bits = 2;
  while (INT64_C(1) << bits < 3 * wanted) bits++;
  const int64_t slots = INT64_C(1) << bits;
  moved_number *table = kernel_scratch(launch, (uint64_t)slots * sizeof *table);
  if (table == NULL) return MT_ERROR_MEMORY;
  for (int64_t i = 0; i < slots; i += STEPS_BETWEEN_POLLS) {
    if (i > 0 && kernel_poll(launch) != MT_OK) return MT_ERROR_INTERRUPTED;
    memset(table + i, 0, (size_t)least_of(slots - i, STEPS_BETWEEN_POLLS) * sizeof *table);
  }
  random_draw draw = draw_of(launch);
  random_words words = {{0}};
  int64_t *out = launch->outputs->data;
  for (int64_t i = 0; i < wanted; i++) {
    if (i > 0 && i % STEPS_BETWEEN_POLLS == 0 && kernel_poll(launch) != MT_OK) return MT_ERROR_INTERRUPTED;
    if (i % RANDOM_BLOCK == 0) words = random_block(draw, (uint64_t)i / RANDOM_BLOCK, 0);
    uint64_t ahead = random_up_to(draw, (uint64_t)i, words.v[i % RANDOM_BLOCK], (uint64_t)(count - 1 - i));
    moved_number *chosen = number_at(table, bits, i + 1 + (int64_t)ahead);
    out[i] = chosen->number;
    chosen->number = number_at(table, bits, i + 1)->number;
  }
  return MT_OK;
}

static mt_status choose_distinct(const mt_launch *launch) {
  const int64_t wanted = element_count(launch->outputs), count = launch->attributes[VARIATES_COUNT].integer;
  if (wanted < count / SPARSE_CHOICE) return choose_few(launch, wanted, count);
  mt_array all = {.data = launch->outputs->data, .shape = &count, .ndim = 1, .dtype = MT_INT64};
  if (wanted < count) all.data = kernel_scratch(launch, (uint64_t)count * sizeof(int64_t));
  if (all.data == NULL) return MT_ERROR_MEMORY;
  mt_status status = run_with_attributes(launch, run_random_permutation, &all);
  if (status == MT_OK && wanted < count) memcpy(launch->outputs->data, all.data, (size_t)wanted * sizeof(int64_t));
  return status;
}

typedef struct sampling {
  const mt_launch *launch;
  sampler *sample;
  variate_parameter parameters[2];
} sampling;

static void sample_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const sampling *job = argument;
  const mt_launch *launch = job->launch;
  const double scale = launch->attributes[VARIATES_SCALE].real, shift = launch->attributes[VARIATES_SHIFT].real;
  for (int64_t first = begin; first < end; first += VARIATE_RUN) {
    const int64_t last = least_of(end, first + VARIATE_RUN);
    variate_source source;
    start_source(&source, draw_of(launch), first, last);
    job->sample(&source, job->parameters, launch->outputs->data, first, last);
    if (scale == 1 && shift == 0) continue;
    double *out = launch->outputs->data;
#pragma omp simd
    for (int64_t i = first; i < last; i++) out[i] = out[i] * scale + shift;
  }
}

static mt_status run_sampler(const mt_launch *launch, sampler *sample) {
  sampling job = {
      launch, sample, {{&launch->attributes[VARIATES_FIRST], 0}, {&launch->attributes[VARIATES_SECOND], 0}}};
  for (int i = 0; i < launch->input_count - has_key(launch); i++)
    job.parameters[i] = (variate_parameter){launch->inputs[i].data, element_count(&launch->inputs[i]) > 1};
  return kernel_parallel_for(launch, element_count(launch->outputs), GRAIN, sample_range, &job);
}

static mt_status run_variates(const mt_launch *launch) {
  const mt_array *out = launch->outputs;
  const bool is_narrow = out->dtype != MT_FLOAT64;
  switch ((distribution)launch->attributes[VARIATES_DISTRIBUTION].integer) {
  case DRAW_UNIFORM:
    return is_narrow ? run_with_attributes(launch, run_random_uniform, out) : run_sampler(launch, sample_uniform);
  case DRAW_NORMAL:
    return is_narrow ? run_with_attributes(launch, run_random_normal, out) : run_sampler(launch, sample_normal);
  case DRAW_INTEGERS: return run_with_attributes(launch, run_random_integers, out);
  case DRAW_DISTINCT_INTEGERS: return choose_distinct(launch);
  case DRAW_EXPONENTIAL: return run_sampler(launch, sample_exponential);
  case DRAW_GAMMA: return run_sampler(launch, sample_gamma);
  case DRAW_BETA: return run_sampler(launch, sample_beta);
  case DRAW_POISSON: return run_sampler(launch, sample_poisson);
  default: return run_sampler(launch, sample_binomial);
  }
}

const mt_kernel ISA_NAME(distributions_kernels)[] = {
    {"random_uniform", run_random_uniform, MT_FLOATS, 0, NULL},
    {"random_normal", run_random_normal, MT_FLOATS, 0, NULL},
    {"random_integers", run_random_integers, MT_INTEGERS | MT_BOOLS, 0, NULL},
    {"random_permutation", run_random_permutation, MT_DTYPE_BIT(MT_INT64), 0, NULL},
    {"random_variates", run_variates, MT_FLOATS | MT_DTYPE_BIT(MT_INT64), 0, NULL},
    {"keyed_variates", run_variates, MT_FLOATS | MT_DTYPE_BIT(MT_INT64), 0, "has a key"},
    {NULL, NULL, 0, 0, NULL},
};
