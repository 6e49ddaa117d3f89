/* Maps over one contiguous dimension, where an input may also be a single element. */
#include "cpu/simd/elementwise/convert.h"
#include "cpu/simd/elementwise/map.h"

#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

/* A single element reaches the loop as a buffer of copies, so that no loop needs a variant for it. */
#define BUFFER_BYTES 2048
/* An output of this size would only push the inputs out of the cache, and is written around it. */
#define STREAMED_BYTES (INT64_C(24) << 20)
/* It is written this much at a time. With longer turns of reading and writing, the same work may take twice as long. */
#define STREAMED_RUN_BYTES 512

typedef uint64_t words __attribute__((vector_size(VECTOR_BYTES), may_alias));

typedef struct line {
  const mt_launch *launch;
  const map_step *step;
  int64_t run; /* the most elements that the loop may be given */
  bool streams;
  atomic_bool stopped;
} line;

static void fill_with_copies(words *buffer, int64_t count, const mt_array *x, mt_dtype dtype) {
  _Alignas(16) unsigned char converted[16];
  const void *element = x->data;
  if (x->dtype != dtype) {
    ISA_NAME(convert_elements)(converted, dtype, x->data, x->dtype, 1, 1);
    element = converted;
  }
  size_t size = mt_dtype_size(dtype);
  uint64_t low = 0, high = 0;
  switch (size) {
  case 1: memcpy(&low, element, 1), high = low *= UINT64_C(0x0101010101010101); break;
  case 2: memcpy(&low, element, 2), high = low *= UINT64_C(0x0001000100010001); break;
  case 4: memcpy(&low, element, 4), high = low *= UINT64_C(0x0000000100000001); break;
  case 8: memcpy(&low, element, 8), high = low; break;
  default: memcpy(&low, element, 8), memcpy(&high, (const char *)element + 8, 8); break;
  }
#if VECTOR_BYTES == 16
  words copies = {low, high};
#elif VECTOR_BYTES == 32
  words copies = {low, high, low, high};
#else
  words copies = {low, high, low, high, low, high, low, high};
#endif
  for (size_t i = 0; i * sizeof copies < (size_t)count * size; i++) buffer[i] = copies;
}

#ifdef __SSE2__
#define CAN_STREAM true
static void stream(char *to, const words *from, int64_t bytes) {
#ifdef __AVX__
  for (int64_t i = 0; i < bytes / 32; i++) _mm256_stream_si256((__m256i *)to + i, ((const __m256i *)from)[i]);
#else
  for (int64_t i = 0; i < bytes / 16; i++) _mm_stream_si128((__m128i *)to + i, ((const __m128i *)from)[i]);
#endif
}
static void end_streaming(void) { _mm_sfence(); }
#else
#define CAN_STREAM false
static void stream(char *to, const words *from, int64_t bytes) { memcpy(to, from, (size_t)bytes); }
static void end_streaming(void) {}
#endif

static void map_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  line *work = argument;
  if (atomic_load_explicit(&work->stopped, memory_order_relaxed)) return;
  const mt_launch *launch = work->launch;
  const map_step *step = work->step;
  words buffers[MAP_INPUTS + 1][BUFFER_BYTES / VECTOR_BYTES];
  const char *inputs[MAP_INPUTS];
  int64_t pitches[MAP_INPUTS] = {0};
  for (int i = 0; i < MAP_INPUTS; i++) {
    inputs[i] = (const char *)buffers[i];
    if (i >= launch->input_count) continue;
    const mt_array *x = &launch->inputs[i];
    if (is_ready_line(x, step->inputs[i])) {
      inputs[i] = x->data;
      pitches[i] = (int64_t)mt_dtype_size(x->dtype);
    } else {
      fill_with_copies(buffers[i], least_of(work->run, end - begin), x, step->inputs[i]);
    }
  }
  int64_t out_pitch = step->flags & MAP_NO_OUTPUT ? 0 : (int64_t)mt_dtype_size(step->result);
  for (int64_t at = begin; at < end; at += work->run) {
    int64_t count = least_of(work->run, end - at);
    char *out = (char *)launch->outputs->data + at * out_pitch;
    bool streams = work->streams && count == work->run;
    if (!step->loop(count, streams ? (void *)buffers[MAP_INPUTS] : out, inputs[0] + at * pitches[0],
                    inputs[1] + at * pitches[1], inputs[2] + at * pitches[2], launch->attributes)) {
      atomic_store_explicit(&work->stopped, true, memory_order_relaxed);
      break;
    }
    if (streams) stream(out, buffers[MAP_INPUTS], count * out_pitch);
  }
  if (work->streams) end_streaming();
}

static int64_t buffer_capacity(mt_dtype dtype) { return BUFFER_BYTES >> __builtin_ctzll(mt_dtype_size(dtype)); }

mt_status ISA_NAME(map_line)(const mt_launch *launch, const map_step *step) {
  const mt_array *out = launch->outputs;
  int64_t count = launch->inputs->shape[0];
  bool writes = !(step->flags & MAP_NO_OUTPUT);
  if (launch->inputs->ndim > 1 || (writes && (out->dtype != step->result || (out->strides[0] != 1 && count > 1)))) {
    return ISA_NAME(map_tiles)(launch, step);
  }
  line work = {.launch = launch, .step = step, .run = map_grain(step)};
  work.streams = CAN_STREAM && writes && count * (int64_t)mt_dtype_size(out->dtype) >= STREAMED_BYTES &&
                 (uintptr_t)out->data % 64 == 0;
  for (int i = 0; i < launch->input_count; i++) {
    const mt_array *x = &launch->inputs[i];
    if (x->data == out->data) work.streams = false;
    if (is_ready_line(x, step->inputs[i])) continue;
    if (x->strides[0] != 0 && count > 1) return ISA_NAME(map_tiles)(launch, step);
    work.run = least_of(work.run, buffer_capacity(step->inputs[i]));
  }
  if (work.streams) work.run = least_of(work.run, STREAMED_RUN_BYTES / (int64_t)mt_dtype_size(out->dtype));
  mt_status status = kernel_parallel_for(launch, count, map_grain(step), map_range, &work);
  return status == MT_OK && atomic_load_explicit(&work.stopped, memory_order_relaxed) ? MT_ERROR_DATA : status;
}
