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
 * identity and `x` zero. After those `x` has two more, to work in. */
struct dense {
  const dense_methods *methods;
  int parts; /* the doubles in an element */
  int64_t n, rows;
  double *lu, *x;
  int64_t lu_stride, x_stride; /* in doubles */
  int32_t *pivots;             /* step i swaps row i with this one */
  int64_t *order;              /* the row that ends as row i */
  double *norms, *reciprocals; /* a row's worth each */
  int64_t shift;               /* the matrix in `lu` is the given one times 2 to this power */
  bool shuffled;               /* and dense_shuffle_columns has moved its columns */
  bool balanced;               /* or else simd/linalg/balance.h has scaled its rows and columns */
  double *row_scales;          /* by these, */
  double *column_scales;       /* and by these, of which a complex column has two */
  double *panel;               /* MAX_BLOCK columns, lu_stride apart, for a large matrix */
  /* A large matrix is spread over the launch's threads, unless it is inside a BLAS task already. */
  const mt_launch *launch;
  bool in_task;
  const struct blas_table *blas; /* that task's */
  mt_status status;
  /* NULL, or what takes the place of OpenBLAS's products and substitutions, with its scratch for each thread. */
  const own_blocks *own;
  char *packed;
  lookahead next_matrix, result; /* for the tiles to prefetch */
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
void dense_make_x_identity(const dense *w);
/* Factors `lu`, sets `order`, and returns whether that permutation is odd. */
bool dense_factor(dense *w);
/* Solves L U x = x. */
void dense_solve(dense *w, int64_t columns);
/* Makes `x` the inverse of L U. */
void dense_invert(dense *w);

/* Partial pivoting makes elements grow only if the columns come in a very special order, so a shuffle is the cure. This
 * moves the columns of `lu`, the `norms`, and `column_order` if there is one, in the same way for all matrices of an
 * order. It returns whether the permutation is odd. */
bool dense_shuffle_columns(dense *w, int64_t *column_order);
/* Puts the rows of a solution in `x` back in the order that the columns had before any shuffle. */
void dense_unshuffle_x(const dense *w);

/* For each turn of a loop over rows of that many numbers. Short rows make too short a loop to need interrupting.
 * Even a loop that writes one number in each row needs it, if the system may have to find a page for that. */
static inline bool dense_should_stop(const dense *w, int64_t numbers) {
  return numbers >= 1024 && kernel_should_stop(w->launch);
}

/* What a fast path made of a matrix. The last three say that it knows the result without the fallback. */
typedef enum verdict { TRUSTED, DOUBTED, NOT_POSITIVE, NOT_FINITE, ZERO_PIVOT, SINGULAR } verdict;

/* The fast test of growth, on the factors in `lu` and the `norms` of the matrix that they came from. */
typedef bool growth_test(const dense *w);

/* Takes the matrices that are not TRUSTED through the fallback, one after another, with the methods of `fast`. */
mt_status fall_back_dense(matrix_job *job, const dense *fast, growth_test *has_grown, const unsigned char *verdicts);

#endif
