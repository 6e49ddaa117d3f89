/* Copies of elements of one size. Define SIZE, and ITEM as a type of that many bytes. */
#define COPY_PLANE SCALAR_JOIN(copy_plane, SIZE)

#if SIZE == 4 || SIZE == 8 && VECTOR_BYTES >= 32
#define QUAD SCALAR_JOIN(quad, SIZE)
#define STORED_QUAD SCALAR_JOIN(stored_quad, SIZE)
#define TRANSPOSE SCALAR_JOIN(transpose, SIZE)
/* Variables keep the natural alignment. gcc for Windows crashes on a shuffle of less aligned ones. */
typedef ITEM QUAD __attribute__((vector_size(4 * SIZE)));
typedef ITEM STORED_QUAD __attribute__((vector_size(4 * SIZE), may_alias, aligned(4)));

/* to[j][i] = from[i][j], in squares of four by four. */
static void TRANSPOSE(ITEM *to, int64_t to_pitch, const ITEM *from, int64_t from_pitch, int64_t rows, int64_t columns) {
  for (int64_t i = 0; i < rows; i += 4) {
    for (int64_t k = i; k < i + 4; k++) fetch_run(from, (k + rows) * from_pitch * SIZE, columns * SIZE);
    for (int64_t j = 0; j < columns; j += 4) {
      const ITEM *source = from + i * from_pitch + j;
      ITEM *target = to + j * to_pitch + i;
      QUAD a = *(const STORED_QUAD *)source, b = *(const STORED_QUAD *)(source + from_pitch);
      QUAD c = *(const STORED_QUAD *)(source + 2 * from_pitch), d = *(const STORED_QUAD *)(source + 3 * from_pitch);
      QUAD even_ab = __builtin_shufflevector(a, b, 0, 4, 2, 6), odd_ab = __builtin_shufflevector(a, b, 1, 5, 3, 7);
      QUAD even_cd = __builtin_shufflevector(c, d, 0, 4, 2, 6), odd_cd = __builtin_shufflevector(c, d, 1, 5, 3, 7);
      *(STORED_QUAD *)target = __builtin_shufflevector(even_ab, even_cd, 0, 1, 4, 5);
      *(STORED_QUAD *)(target + to_pitch) = __builtin_shufflevector(odd_ab, odd_cd, 0, 1, 4, 5);
      *(STORED_QUAD *)(target + 2 * to_pitch) = __builtin_shufflevector(even_ab, even_cd, 2, 3, 6, 7);
      *(STORED_QUAD *)(target + 3 * to_pitch) = __builtin_shufflevector(odd_ab, odd_cd, 2, 3, 6, 7);
    }
  }
}
#endif

static void COPY_PLANE(ITEM *to, const ITEM *from, copy_axis inner, copy_axis outer) {
  bool transposes = inner.from_stride == 1 && outer.to_stride == 1;
#ifdef TRANSPOSE
  if (transposes && (inner.length | outer.length) % 4 == 0) {
    TRANSPOSE(to, inner.to_stride, from, outer.from_stride, outer.length, inner.length);
    return;
  }
#endif
  /* Beside a transposed operand, the others are also cut into short rows that lie far apart. */
  const bool gathers = outer.from_stride > outer.to_stride;
  const bool is_narrow_tile =
      inner.length * SIZE <= 256 && (gathers ? outer.from_stride : outer.to_stride) >= 1024 / SIZE;
  for (int64_t row = 0; row < outer.length; row++) {
    ITEM *target = to + row * outer.to_stride;
    const ITEM *source = from + row * outer.from_stride;
    if (inner.to_stride == 1 && inner.from_stride == 1) {
      if (is_narrow_tile) fetch_run(gathers ? source : target, inner.length * SIZE, inner.length * SIZE);
      copy_bytes(target, source, (size_t)inner.length * SIZE);
    } else if (inner.to_stride == 1 && inner.from_stride == 0) {
      ITEM item = *source;
#pragma omp simd
      for (int64_t i = 0; i < inner.length; i++) target[i] = item;
    } else if (inner.to_stride == 1 && inner.from_stride == -1) {
#pragma omp simd
      for (int64_t i = 0; i < inner.length; i++) target[i] = source[-i];
    } else if (inner.to_stride == 1 && inner.from_stride == 2) {
#pragma omp simd
      for (int64_t i = 0; i < inner.length; i++) target[i] = source[2 * i];
    } else {
      if (transposes) fetch_run(source, outer.length * outer.from_stride * SIZE, inner.length * SIZE);
#pragma GCC unroll 4
      for (int64_t i = 0; i < inner.length; i++) target[i * inner.to_stride] = source[i * inner.from_stride];
    }
  }
}

MAP_LOOP(SCALAR_JOIN(copy, SIZE)) {
  copy_bytes(out, a, (size_t)count * SIZE);
  return true;
}

#undef COPY_PLANE
#undef QUAD
#undef STORED_QUAD
#undef TRANSPOSE
#undef SIZE
#undef ITEM
