#include "cpu/simd/reductions/block.h"

#include "cpu/simd/elementwise/convert.h"

enum { PIECE = 256, LARGEST_ELEMENT = 16, SHORT_RUN = 32 };

/* A block in the order of its packed form: `count` runs of `length`. */
typedef struct runs {
  int64_t length, stride, count, apart;
} runs;

static runs runs_of(const block *x) {
  runs r = x->along ? (runs){x->n, x->step, x->lanes, x->lane_step} : (runs){x->lanes, x->lane_step, x->n, x->step};
  if (r.length == 1) return (runs){r.count, r.apart, 1, 0};
  if (r.apart == r.length * r.stride) return (runs){r.length * r.count, r.stride, 1, 0};
  return r;
}

static void convert_via(char *to, mt_dtype dtype, mt_dtype via, const char *from, mt_dtype from_dtype, int64_t stride,
                        int64_t count) {
  if (via == dtype || via == from_dtype) {
    ISA_NAME(convert_elements)(to, dtype, from, from_dtype, stride, count);
    return;
  }
  _Alignas(64) char between[PIECE * LARGEST_ELEMENT];
  int64_t to_size = (int64_t)mt_dtype_size(dtype), from_size = (int64_t)mt_dtype_size(from_dtype);
  for (int64_t i = 0; i < count; i += PIECE) {
    int64_t length = least_of(PIECE, count - i);
    ISA_NAME(convert_elements)(between, via, from + i * stride * from_size, from_dtype, stride, length);
    ISA_NAME(convert_elements)(to + i * to_size, dtype, between, via, 1, length);
  }
}

block ISA_NAME(pack_block)(void *buffer, mt_dtype dtype, mt_dtype via, const block *from) {
  runs r = runs_of(from);
  int64_t to_size = (int64_t)mt_dtype_size(dtype), from_size = (int64_t)mt_dtype_size(from->dtype);
  /* Short runs are gathered several at a time. */
  int64_t together = r.length < SHORT_RUN && r.count > 1 ? PIECE / r.length : 1;
  for (int64_t i = 0; i < r.count; i += together) {
    char *to = (char *)buffer + i * r.length * to_size;
    const char *source = from->data + i * r.apart * from_size;
    if (together == 1) {
      convert_via(to, dtype, via, source, from->dtype, r.stride, r.length);
    } else {
      _Alignas(64) char gathered[PIECE * LARGEST_ELEMENT];
      copy_axis many = {least_of(together, r.count - i), r.length, r.apart}, few = {r.length, 1, r.stride};
      ISA_NAME(copy_plane)(gathered, source, (size_t)from_size, &many, &few);
      convert_via(to, dtype, via, gathered, from->dtype, 1, many.length * r.length);
    }
  }
  return packed_like(from, buffer, dtype);
}

void ISA_NAME(unpack_block)(const block *to, const void *buffer, mt_dtype dtype) {
  runs r = runs_of(to);
  int64_t to_size = (int64_t)mt_dtype_size(to->dtype), from_size = (int64_t)mt_dtype_size(dtype);
  bool direct = r.stride == 1 && (r.length >= SHORT_RUN || r.count == 1);
  int64_t piece = direct ? r.length : least_of(PIECE, r.length), together = direct ? 1 : PIECE / piece;
  for (int64_t i = 0; i < r.count; i += together) {
    for (int64_t j = 0; j < r.length; j += piece) {
      char *target = to->data + (i * r.apart + j * r.stride) * to_size;
      const char *from = (const char *)buffer + (i * r.length + j) * from_size;
      if (direct) {
        ISA_NAME(convert_elements)(target, to->dtype, from, dtype, 1, piece);
        continue;
      }
      _Alignas(64) char converted[PIECE * LARGEST_ELEMENT];
      copy_axis run = {least_of(piece, r.length - j), r.stride, 1};
      copy_axis others = {least_of(together, r.count - i), r.apart, run.length};
      bool long_run = run.length >= others.length;
      ISA_NAME(convert_elements)(converted, to->dtype, from, dtype, 1, run.length * others.length);
      ISA_NAME(copy_plane)(target, converted, (size_t)to_size, long_run ? &run : &others, long_run ? &others : &run);
    }
  }
}
