/* The astype kernel: a loop for each pair of dtypes, and copies by element size. */
#include "cpu/simd/elementwise/convert.h"

#include "cpu/simd/elementwise/map.h"
#include "scalar/convert.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

/* Up to this many elements, planning tiles would take longer than the copy. */
#define SMALL_MATRIX 256

/* A complex number is aligned only as its parts are. */
typedef uint16_t item_2 __attribute__((may_alias));
typedef uint32_t item_4 __attribute__((may_alias));
typedef uint64_t item_8 __attribute__((may_alias, aligned(4)));
typedef uint64_t item_16 __attribute__((vector_size(16), may_alias, aligned(8)));

/* The two are the same or apart. For runs of some kilobytes the C library's copy is `rep movsb`, which some
 * processors take four times as long over if the target is a few bytes further into its page than the source. */
static inline void copy_bytes(void *to, const void *from, size_t bytes) {
  typedef char run __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(1)));
  if (bytes < sizeof(run)) {
    memmove(to, from, bytes);
    return;
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < bytes - sizeof(run); i += sizeof(run))
    *(run *)((char *)to + i) = *(const run *)((const char *)from + i);
  *(run *)((char *)to + bytes - sizeof(run)) = *(const run *)((const char *)from + bytes - sizeof(run));
}

/* A transposed tile's rows lie too far apart for the processor to foresee, so those of the next tile are fetched while
 * this one is copied. There may be none, hence the arithmetic on integers. */
static inline void fetch_run(const void *base, int64_t offset, int64_t bytes) {
  for (int64_t i = 0; i < bytes; i += 64) __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)(offset + i)));
}

#define SIZE 1
#define ITEM unsigned char
#include "cpu/simd/elementwise/copy.inc"
#define SIZE 2
#define ITEM item_2
#include "cpu/simd/elementwise/copy.inc"
#define SIZE 4
#define ITEM item_4
#include "cpu/simd/elementwise/copy.inc"
#define SIZE 8
#define ITEM item_8
#include "cpu/simd/elementwise/copy.inc"
#define SIZE 16
#define ITEM item_16
#include "cpu/simd/elementwise/copy.inc"

void ISA_NAME(copy_plane)(void *to, const void *from, size_t size, const copy_axis *inner, const copy_axis *outer) {
  switch (size) {
  case 1: copy_plane_1(to, from, *inner, *outer); break;
  case 2: copy_plane_2(to, from, *inner, *outer); break;
  case 4: copy_plane_4(to, from, *inner, *outer); break;
  case 8: copy_plane_8(to, from, *inner, *outer); break;
  default: copy_plane_16(to, from, *inner, *outer); break;
  }
}

/* A macro cannot expand within itself, so the sources are listed here and the targets come from FOR_EACH. */
// clang-format off
#define EACH_PAIR(X) \
  TO_ALL(X, boolean) TO_ALL(X, int8) TO_ALL(X, int16) TO_ALL(X, int32) TO_ALL(X, int64) TO_ALL(X, uint8) \
  TO_ALL(X, uint16) TO_ALL(X, uint32) TO_ALL(X, uint64) TO_ALL(X, float16) TO_ALL(X, bfloat16) TO_ALL(X, float32) \
  TO_ALL(X, float64) TO_ALL(X, complex64) TO_ALL(X, complex128)
// clang-format on
#define TO_ALL(X, from) FOR_EACH(ALL_AND_HALVES, X, from)

#define PLACE(name, dtype, unused) PLACE_OF_##name = (dtype),
enum { FOR_EACH(ALL_AND_HALVES, PLACE, _) };

static map_loop int32_to_uint8, int32_to_uint16;

/* Floats reach integers of 8 and 16 bits by way of int32. With bounds that it cannot see, a compiler clamps before it
 * converts, which is quicker than what it makes of CONVERT. */
#define CLAMP(from) \
  __attribute__((noinline)) static bool clamp_##from(int64_t count, char *out, const element_##from *x, mt_dtype to) { \
    enum { RUN = 512 }; \
    const int size = (int)mt_dtype_size(to), choices = 1 << 8 * size; \
    const int least = dtype_in(to, MT_SIGNED_INTEGERS) ? -choices / 2 : 0; \
    const element_##from lowest = (element_##from)least, highest = (element_##from)(least + choices - 1); \
    _Alignas(64) int32_t run[RUN]; \
    for (int64_t first = 0; first < count; first += RUN) { \
      const int64_t length = least_of(RUN, count - first); \
      _Pragma("omp simd") for (int64_t i = 0; i < length; i++) { \
        const element_##from number = x[first + i] == x[first + i] ? x[first + i] : 0; \
        const element_##from raised = number > lowest ? number : lowest; \
        run[i] = (int32_t)(raised < highest ? raised : highest); \
      } \
      (size == 1 ? int32_to_uint8 : int32_to_uint16)(length, out + first * size, run, NULL, NULL, NULL); \
    } \
    return true; \
  }
CLAMP(float32)
CLAMP(float64)

#define CONVERTER(to, dtype, from) \
  MAP_LOOP(from##_to_##to) { \
    const mt_dtype source = (mt_dtype)PLACE_OF_##from; \
    const bool narrows = dtype_in(dtype, MT_INTEGERS) && sizeof(element_##to) <= 2; \
    if (narrows && source == MT_FLOAT32) return clamp_float32(count, out, a, dtype); \
    if (narrows && source == MT_FLOAT64) return clamp_float64(count, out, a, dtype); \
    _Pragma("omp simd") for (int64_t i = 0; i < count; i++)((element_##to *)out)[i] = \
        CONVERT(to, from, ELEMENT(from, a)); \
    return true; \
  }
EACH_PAIR(CONVERTER)

#ifdef __F16C__
MAP_LOOP(widen_float16) {
  const uint16_t *from = a;
  float *to = out;
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from + i))));
  for (; i < count; i++) to[i] = _cvtsh_ss(from[i]);
  return true;
}

MAP_LOOP(narrow_to_float16) {
  const float *from = a;
  uint16_t *to = out;
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    _mm_storeu_si128((void *)(to + i), _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
  }
  for (; i < count; i++) to[i] = (uint16_t)_cvtss_sh(from[i], _MM_FROUND_TO_NEAREST_INT);
  return true;
}
#endif

static map_loop *converter(mt_dtype to, mt_dtype from) {
#define ENTRY(name, dtype, source) [PLACE_OF_##source][dtype] = source##_to_##name,
  static map_loop *const converters[DTYPE_COUNT][DTYPE_COUNT] = {EACH_PAIR(ENTRY)};
  static map_loop *const copies[] = {[1] = copy_1, [2] = copy_2, [4] = copy_4, [8] = copy_8, [16] = copy_16};
  if (to == from) return copies[mt_dtype_size(to)];
#ifdef __F16C__
  if (from == MT_FLOAT16 && to == MT_FLOAT32) return widen_float16;
  if (from == MT_FLOAT32 && to == MT_FLOAT16) return narrow_to_float16;
#endif
  return converters[from][to];
}

void ISA_NAME(convert_elements)(void *to, mt_dtype to_dtype, const void *from, mt_dtype from_dtype, int64_t stride,
                                int64_t count) {
  map_loop *convert = converter(to_dtype, from_dtype);
  if (stride == 1 || count == 1) {
    convert(count, to, from, NULL, NULL, NULL);
    return;
  }
  const copy_axis once = {1, 0, 0};
  int64_t from_size = (int64_t)mt_dtype_size(from_dtype), to_size = (int64_t)mt_dtype_size(to_dtype);
  if (to_dtype == from_dtype) {
    ISA_NAME(copy_plane)(to, from, (size_t)from_size, &(copy_axis){count, 1, stride}, &once);
    return;
  }
  enum { BLOCK = 256 };
  _Alignas(64) unsigned char gathered[BLOCK * sizeof(element_complex128)];
  for (int64_t done = 0; done < count; done += BLOCK) {
    copy_axis run = {count - done < BLOCK ? count - done : BLOCK, 1, stride};
    ISA_NAME(copy_plane)(gathered, (const char *)from + done * stride * from_size, (size_t)from_size, &run, &once);
    convert(run.length, (char *)to + done * to_size, gathered, NULL, NULL, NULL);
  }
}

mt_status ISA_NAME(run_astype)(const mt_launch *launch) {
  mt_dtype from = launch->inputs->dtype, to = launch->outputs->dtype;
  const mt_array *x = launch->inputs, *y = launch->outputs;
  if (to == from && x->ndim == 2 && x->shape[0] * x->shape[1] <= SMALL_MATRIX) {
    copy_axis rows = {x->shape[0], y->strides[0], x->strides[0]}, columns = {x->shape[1], y->strides[1], x->strides[1]};
    ISA_NAME(copy_plane)(y->data, x->data, mt_dtype_size(to), &columns, &rows);
    return MT_OK;
  }
  map_step step = {converter(to, from), {(uint8_t)from}, (uint8_t)to, to == from ? MAP_COPIES : 0};
  return map_elements(launch, &step);
}
