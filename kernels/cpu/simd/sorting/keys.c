#include "cpu/simd/sorting/keys.h"

#include "cpu/simd/elementwise/convert.h"
#include "scalar/order.h"

/* How a dtype's bits become its key. */
typedef struct sort_key_format {
  uint64_t sign;     /* the top bit, for signed integers and floats */
  uint64_t infinity; /* for floats */
} sort_key_format;

static sort_key_format format_of(mt_dtype dtype) {
  uint64_t sign = highest_key(dtype) / 2 + 1;
  switch (dtype) {
  case MT_FLOAT16: return (sort_key_format){sign, 0x7c00};
  case MT_BFLOAT16: return (sort_key_format){sign, 0x7f80};
  case MT_FLOAT32: return (sort_key_format){sign, 0x7f800000};
  case MT_FLOAT64: return (sort_key_format){sign, UINT64_C(0x7ff) << 52};
  default: return (sort_key_format){dtype_in(dtype, MT_SIGNED_INTEGERS) ? sign : 0, 0};
  }
}

/* `lanes` elements lie `lane_step` apart in the sequence `x`, and side by side in `bits`. */
#define EACH_ELEMENT(size, statement) \
  for (int64_t i = 0; i < count; i++, bits += lanes) { \
    typedef uint##size##_t word __attribute__((may_alias)); \
    word *row = (word *)x.data + i * x.step; \
    if (lane_step == 1) { \
      _Pragma("omp simd") for (int64_t j = 0; j < lanes; j++) statement(row[j]); \
    } else { \
      for (int64_t j = 0; j < lanes; j++) statement(row[j * lane_step]); \
    } \
  } \
  break
#define LOAD(element) bits[j] = (element)
#define STORE(element) (element) = (word)bits[j]

/* Whether moving the lines is a plain transpose, which copy_plane does in vectors. */
static bool is_transpose(sequence x, int64_t count) { return x.step == 1 && count > 1 && mt_dtype_size(x.dtype) == 8; }

static void load_lines(uint64_t *bits, sequence x, int64_t count, int64_t lane_step, int64_t lanes) {
  if (is_transpose(x, count)) {
    ISA_NAME(copy_plane)(bits, x.data, 8, &(copy_axis){count, lanes, 1}, &(copy_axis){lanes, 1, lane_step});
    return;
  }
  switch (mt_dtype_size(x.dtype)) {
  case 1: EACH_ELEMENT(8, LOAD);
  case 2: EACH_ELEMENT(16, LOAD);
  case 4: EACH_ELEMENT(32, LOAD);
  default: EACH_ELEMENT(64, LOAD);
  }
}

static void store_lines(sequence x, const uint64_t *bits, int64_t count, int64_t lane_step, int64_t lanes) {
  if (is_transpose(x, count)) {
    ISA_NAME(copy_plane)(x.data, bits, 8, &(copy_axis){lanes, lane_step, 1}, &(copy_axis){count, 1, lanes});
    return;
  }
  switch (mt_dtype_size(x.dtype)) {
  case 1: EACH_ELEMENT(8, STORE);
  case 2: EACH_ELEMENT(16, STORE);
  case 4: EACH_ELEMENT(32, STORE);
  default: EACH_ELEMENT(64, STORE);
  }
}

static void load_bits(uint64_t *bits, sequence from, int64_t count) { load_lines(bits, from, 1, from.step, count); }
static void store_bits(sequence to, const uint64_t *bits, int64_t count) { store_lines(to, bits, 1, to.step, count); }

/* Its own inverse. Mirroring about one less than the highest key leaves that one, NaN's, where it is. */
static void apply_order(uint64_t *keys, int64_t count, mt_dtype dtype, sort_key_order order) {
  if (order == ASCENDING) return;
  uint64_t highest = highest_key(dtype), mirror = highest - (order == DESCENDING && dtype_in(dtype, MT_FLOATS));
#pragma omp simd
  for (int64_t i = 0; i < count; i++) keys[i] = (mirror - keys[i]) & highest;
}

bool encode_lines(uint64_t *keys, sequence from, int64_t length, int64_t lane_step, int64_t lanes,
                  sort_key_order order) {
  const sort_key_format format = format_of(from.dtype);
  uint64_t negative_zeros = 0;
  int64_t count = length * lanes;
  load_lines(keys, from, length, lane_step, lanes);
  if (format.infinity != 0) {
#pragma omp simd reduction(| : negative_zeros)
    for (int64_t i = 0; i < count; i++) {
      negative_zeros |= keys[i] == format.sign;
      keys[i] = order_of_bits(keys[i], format.sign, format.infinity);
    }
  } else if (format.sign != 0) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) keys[i] ^= format.sign;
  }
  apply_order(keys, count, from.dtype, order);
  return negative_zeros != 0;
}

void decode_lines(sequence to, uint64_t *keys, int64_t length, int64_t lane_step, int64_t lanes, sort_key_order order) {
  int64_t count = length * lanes;
  const sort_key_format format = format_of(to.dtype);
  apply_order(keys, count, to.dtype, order);
  if (format.infinity != 0) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) keys[i] = bits_of_order(keys[i], format.sign);
  } else if (format.sign != 0) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) keys[i] ^= format.sign;
  }
  store_lines(to, keys, length, lane_step, lanes);
}

void restore_zero_signs(const mt_launch *launch, sequence sorted, sequence original, int64_t count) {
  uint64_t magnitude = highest_key(sorted.dtype) / 2, bits[SORT_KEY_BLOCK];
  int64_t next = -1;
  for (int64_t done = 0; next < 0 && done < count; done += SORT_KEY_BLOCK) {
    if (stops_at(launch, done + SORT_KEY_BLOCK - 1)) return;
    int64_t length = least_of(SORT_KEY_BLOCK, count - done);
    load_bits(bits, sequence_from(sorted, done), length);
    for (int64_t i = 0; next < 0 && i < length; i++) next = bits[i] == 0 ? done + i : -1;
  }
  for (int64_t done = 0; next >= 0 && done < count; done += SORT_KEY_BLOCK) {
    if (stops_at(launch, done + SORT_KEY_BLOCK - 1)) return;
    int64_t length = least_of(SORT_KEY_BLOCK, count - done), zeros = 0;
    load_bits(bits, sequence_from(original, done), length);
    for (int64_t i = 0; i < length; i++) {
      uint64_t element = bits[zeros] = bits[i];
      zeros += (element & magnitude) == 0;
    }
    zeros = least_of(zeros, count - next);
    if (zeros > 0) store_bits(sequence_from(sorted, next), bits, zeros);
    next += zeros;
  }
}
