/* Copies of elements of one size. Define SIZE, and ITEM as a type of that many bytes. */
#define COPY_PLANE SCALAR_JOIN(copy_plane, SIZE)

static void COPY_PLANE(ITEM *to, const ITEM *from, copy_axis inner, copy_axis outer) {
  for (int64_t row = 0; row < outer.length; row++) {
    ITEM *target = to + row * outer.to_stride;
    const ITEM *source = from + row * outer.from_stride;
    if (inner.to_stride == 1 && inner.from_stride == 1) {
      memmove(target, source, (size_t)inner.length * SIZE);
    } else if (inner.to_stride == 1 && inner.from_stride == 0) {
      ITEM item = *source;
#pragma omp simd
      for (int64_t i = 0; i < inner.length; i++) target[i] = item;
    } else if (inner.to_stride == 1 && inner.from_stride == -1) {
#pragma omp simd
      for (int64_t i = 0; i < inner.length; i++) target[i] = source[-i];
    } else {
#pragma GCC unroll 4
      for (int64_t i = 0; i < inner.length; i++) target[i * inner.to_stride] = source[i * inner.from_stride];
    }
  }
}

MAP_LOOP(SCALAR_JOIN(copy, SIZE)) {
  memmove(out, a, (size_t)count * SIZE);
  return true;
}

#undef COPY_PLANE
#undef SIZE
#undef ITEM
