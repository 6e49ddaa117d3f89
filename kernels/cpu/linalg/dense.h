/* The workspace for one matrix that is too large for lanes, and the ways to factor it there. */
#ifndef MT_CPU_LINALG_DENSE_H
#define MT_CPU_LINALG_DENSE_H

#include "cpu/linalg/job.h"
#include "cpu/linalg/product.h"

#define MAX_TILED_ORDER 256
#define TILE_ROWS 4
/* The widest vector, in doubles. Rows end with at least this many zeros. */
#define ROW_PADDING 8
/* The most columns in a block of a large matrix. */
#define MAX_BLOCK 256

typedef struct dense dense;

typedef struct triangle {
  bool lower, unit_diagonal;
  bool of_identity; /* the right side is the identity, whose zeros need no work */
} triangle;

typedef struct dense_methods {
  /* Turns `lu` into its factors, and sets `pivots`. After a zero pivot the rest may be anything, and so may L
   * if `x` has no columns. */
  void (*factor)(dense *w);
  /* Solves for the first columns of `x` in place, with a triangle of `lu`. */
  void (*substitute)(dense *w, triangle t, int64_t columns);
  /* Turns the lower triangle of `lu` into its Cholesky factor. False if it has met a pivot that is not positive. */
  bool (*cholesky)(dense *w);
} dense_methods;

typedef struct own_blocks {
  subtract_product_fn *subtract_product;
  const dense_methods *tiles;
} own_blocks;

/* Both matrices are row-major, of float64 or complex128. Their rows go on to a multiple of TILE_ROWS, where `lu` is the
 * identity and `x` zero. After those `x` has one more, to work in. */
struct dense {
  const dense_methods *methods;
  int parts; /* the doubles in an element */
  int64_t n, rows;
  double *lu, *x;
  int64_t lu_stride, x_stride; /* in doubles */
  int32_t *pivots;             /* step i swaps row i with this one */
  int64_t *order;              /* the row that ends as row i */
  double *norms, *reciprocals; /* a row's worth each */
  double *panel;               /* MAX_BLOCK columns, lu_stride apart, for a large matrix */
  /* A large matrix is spread over the launch's threads, unless it is inside a BLAS task already. */
  const mt_launch *launch;
  const struct blas_table *blas;
  mt_status status;
  /* NULL, or what takes the place of OpenBLAS's products and substitutions, with its scratch for each thread. */
  const own_blocks *own;
  char *packed;
};

extern const dense_methods large_methods;

/* Gives `w` memory for `copies` workspaces, in which `x` has `columns`. dense_copy then makes each of them. */
mt_status dense_allocate(dense *w, const matrix_job *job, const dense_methods *methods, int64_t columns, int copies);
dense dense_copy(const dense *first, int index);

static inline matrix_view dense_view(const dense *w, double *data, int64_t stride) {
  return view_make(data, w->parts == 1 ? MT_FLOAT64 : MT_COMPLEX128, stride / w->parts, 1);
}

/* These set all that lies outside the first n rows and columns of `lu`, and all of `x`. */
void dense_pad(const dense *w);
void dense_clear_x(const dense *w);
/* Factors `lu`, sets `order`, and returns whether that permutation is odd. */
bool dense_factor(dense *w);
/* Solves L U x = x. */
void dense_solve(dense *w, int64_t columns);
/* Makes `x` the inverse of L U. */
void dense_invert(dense *w);

/* What a fast path made of a matrix. */
typedef enum verdict { TRUSTED, DOUBTED, NOT_POSITIVE } verdict;

/* Does the matrices that are not TRUSTED the careful way, one after another. */
mt_status settle_dense(matrix_job *job, const dense_methods *methods, const unsigned char *verdicts);

#endif
