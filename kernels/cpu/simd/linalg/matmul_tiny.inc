/* Products in which `b` has at most MAX_TINY numbers each way, and stays in registers. A complex product is a real one
 * of twice the depth, in which each row of `b` is followed by itself times i. It is included with REAL, PARTS and
 * NAME(x). */

typedef REAL NAME(quad) __attribute__((vector_size(QUAD * sizeof(REAL))));

/* Where a row's number at `index` lies, if its elements are `stride` apart. */
INLINE int64_t NAME(place)(int index, int64_t stride) { return index / PARTS * stride * PARTS + index % PARTS; }

/* Quads go by address, since they may be wider than the instruction set's vectors. */
INLINE void NAME(load_quad)(int numbers, const REAL *from, int64_t stride, NAME(quad) * v) {
  NAME(quad) loaded;
  if (numbers == QUAD && stride == 1) {
    memcpy(&loaded, from, sizeof loaded);
  } else {
#define NUMBER(i) from[NAME(place)((i) < numbers ? (i) : 0, stride)]
    loaded = (NAME(quad)){NUMBER(0), NUMBER(1), NUMBER(2), NUMBER(3)};
#undef NUMBER
  }
  *v = loaded;
}

INLINE void NAME(store_quad)(int numbers, REAL *to, int64_t stride, const NAME(quad) * v) {
  NAME(quad) stored = *v;
  if (numbers == QUAD && stride == 1) {
    memcpy(to, &stored, sizeof stored);
  } else {
    UNROLLED for (int i = 0; i < numbers; i++) to[NAME(place)(i, stride)] = stored[i];
  }
}

/* Rows of more than QUAD numbers take two quads, of which the second overlaps the first so as to end with the row. */
INLINE void NAME(multiply)(int depth, int length, const product *p) {
  const product_operand a = p->a, b = p->b, c = p->c;
  const int quads = length > QUAD ? 2 : 1, numbers = length > QUAD ? QUAD : length;
  const int64_t second = p->n - QUAD / PARTS;
  for (int64_t matrix = 0, count = p->count, m = p->m; matrix < count; matrix++) {
    NAME(quad) rows[MAX_TINY][2];
    UNROLLED for (int q = 0; q < depth; q += PARTS) {
      UNROLLED for (int v = 0; v < quads; v++) {
        NAME(load_quad)(numbers, NAME(at)(b, matrix, q / PARTS, v * second), b.column, &rows[q][v]);
        if (PARTS == 2) rows[q + 1][v] = __builtin_shufflevector(rows[q][v], -rows[q][v], 5, 0, 7, 2);
      }
    }
    for (int64_t i = 0; i < m; i++) {
      const REAL *from = NAME(at)(a, matrix, i, 0);
      NAME(quad) sums[2] = {{0}};
      UNROLLED for (int q = 0; q < depth; q++) {
        UNROLLED for (int v = 0; v < quads; v++) sums[v] += from[NAME(place)(q, a.column)] * rows[q][v];
      }
      UNROLLED for (int v = 0; v < quads; v++) {
        NAME(store_quad)(numbers, NAME(at)(c, matrix, i, v * second), c.column, &sums[v]);
      }
    }
  }
}

#if PARTS == 1
#define EACH_LENGTH(X, depth) X(depth, 1) X(depth, 2) X(depth, 3) X(depth, 4) X(depth, 5)
#define EACH_PAIR(X, odd, even) EACH_LENGTH(X, odd) EACH_LENGTH(X, even)
#else
#define EACH_PAIR(X, odd, even) X(even, 2) X(even, 4) X(even, 5)
#endif
#define EACH_SHAPE(X) EACH_PAIR(X, 1, 2) EACH_PAIR(X, 3, 4) EACH_PAIR(X, 5, 6) EACH_PAIR(X, 7, 8)
#define DEFINE(depth, length) \
  static void NAME(by_##depth##_##length)(const product *p) { NAME(multiply)(depth, length, p); }
#define ENTRY(depth, length) [(depth)-1][(length)-1] = NAME(by_##depth##_##length),
EACH_SHAPE(DEFINE)
static const tiny_methods NAME(tiny) = {EACH_SHAPE(ENTRY)};

#undef EACH_LENGTH
#undef EACH_PAIR
#undef EACH_SHAPE
#undef DEFINE
#undef ENTRY
