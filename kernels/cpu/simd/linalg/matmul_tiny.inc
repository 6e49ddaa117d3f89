/* Products in which `b` is at most 4 by 4, and stays in registers. It is included with REAL and NAME(x). */

typedef REAL NAME(quad) __attribute__((vector_size(4 * sizeof(REAL))));

INLINE void NAME(multiply)(int k, int n, const product *p) {
  const product_operand a = p->a, b = p->b, c = p->c;
  for (int64_t matrix = 0, count = p->count, m = p->m; matrix < count; matrix++) {
    NAME(quad) rows[MAX_TINY];
    UNROLLED for (int q = 0; q < k; q++) {
      const REAL *from = (const REAL *)b.data + matrix * b.batch + q * b.row;
      if (n == 4 && b.column == 1) {
        memcpy(&rows[q], from, sizeof rows[q]);
      } else {
        rows[q] = (NAME(quad)){from[0], from[n > 1 ? b.column : 0], from[n > 2 ? 2 * b.column : 0],
                               from[n > 3 ? 3 * b.column : 0]};
      }
    }
    for (int64_t i = 0; i < m; i++) {
      const REAL *from = (const REAL *)a.data + matrix * a.batch + i * a.row;
      REAL *to = (REAL *)c.data + matrix * c.batch + i * c.row;
      NAME(quad) sum = {0};
      UNROLLED for (int q = 0; q < k; q++) sum += from[q * a.column] * rows[q];
      if (n == 4 && c.column == 1) {
        memcpy(to, &sum, sizeof sum);
      } else {
        UNROLLED for (int j = 0; j < n; j++) to[j * c.column] = sum[j];
      }
    }
  }
}

#define EACH_WIDTH(X, k) X(k, 1) X(k, 2) X(k, 3) X(k, 4)
#define EACH_SHAPE(X) EACH_WIDTH(X, 1) EACH_WIDTH(X, 2) EACH_WIDTH(X, 3) EACH_WIDTH(X, 4)
#define DEFINE(k, n) \
  static void NAME(by_##k##_##n)(const product *p) { NAME(multiply)(k, n, p); }
#define ENTRY(k, n) NAME(by_##k##_##n),
EACH_SHAPE(DEFINE)
/* By the shape of `b`, row-major. */
static product_fn *const NAME(tiny)[MAX_TINY * MAX_TINY] = {EACH_SHAPE(ENTRY)};

#undef EACH_WIDTH
#undef EACH_SHAPE
#undef DEFINE
#undef ENTRY
#undef REAL
#undef NAME
