/* What the batch's driver and the methods for one matrix know of each other.
 *
 * Every method works on a finite, column-major copy in float64 or complex128. Each has code of our own, and
 * calls LAPACK for a large matrix if it is present. They are written once, in the .inc files, for a type `scalar`.
 * Their long loops end early on an interrupt, after which a method may return anything.
 *
 * simd/decompositions repeats the arithmetic of the real qr, eigh and svd for many small matrices at once, and must
 * give the same bits. */
#ifndef MT_CPU_DECOMPOSITIONS_METHOD_H
#define MT_CPU_DECOMPOSITIONS_METHOD_H

#include "cpu/blas.h"
#include "cpu/pieces.h"

#include <math.h>

typedef enum method_index {
  METHOD_QR,
  METHOD_LU,
  METHOD_SVD,
  METHOD_LSTSQ,
  METHOD_PINV,
  METHOD_EIGH,
  METHOD_EIG,
  METHOD_EXP
} method_index;

/* How many elements each of a problem's buffers needs. */
typedef struct room {
  int64_t left, right, sides, work, extra; /* scalars */
  int64_t reals, integers;
} room;

typedef struct problem {
  const mt_launch *launch;
  const blas_table *blas; /* NULL where our own code does the work */
  int64_t index;          /* in the batch */
  int64_t m, n, k;        /* the copy's rows, its columns, and the lesser of the two */
  int64_t side_count;     /* the right sides of a least-squares problem */
  bool transposed;        /* whether the copy is of the input's transpose */
  bool vectors;           /* whether there are several outputs */
  double unit;            /* what the copy has been divided by */
  room room;
  void *a, *left, *right, *sides, *work, *extra;
  double *reals;
  lapack_int *integers;
} problem;

static inline int64_t columns_of_q(const problem *p) { return p->launch->outputs[0].shape[2]; }

static inline int64_t columns_of_u(const problem *p) {
  if (!p->vectors) return 0;
  if (p->launch->input_count > 1) return p->k; /* for least squares and the pseudo-inverse */
  return p->transposed ? p->launch->outputs[2].shape[1] : p->launch->outputs[0].shape[2];
}

enum { SMALL_ELEMENTS = 1 << 13 };

/* To ask between steps that each pass over the matrix. A small one is finished before an interrupt could matter. */
static inline bool is_stopped(const problem *p) {
  return (p->m * p->n > SMALL_ELEMENTS || p->blas != NULL) && kernel_should_stop(p->launch);
}

enum {
  READS_LOWER = 1 << 0, /* the upper triangle is taken to mirror the lower */
  WANTS_TALL = 1 << 1,  /* a wide matrix is transposed */
  SCALES_UP = 1 << 2,   /* a tiny matrix is scaled, which loses nothing */
  SCALES_DOWN = 1 << 3  /* a huge one too, so that squares of its elements are finite */
};

enum { SAFE_EXPONENT = 400 };

/* The power of two to divide numbers by, given the largest of them, so that their squares and those of their rounding
 * errors are normal. It is 0 for all but the huge and the tiny. */
static inline int excess_exponent(double largest) {
  if (largest > ldexp(1, SAFE_EXPONENT)) return ilogb(largest) - SAFE_EXPONENT;
  return largest > 0 && largest < ldexp(1, -SAFE_EXPONENT) ? ilogb(largest) + SAFE_EXPONENT / 2 : 0;
}

/* A sum of squares that is no larger may have lost digits to underflow. */
#define MIN_SAFE_SQUARES 0x1p-900

/* An iteration drops an element that is negligible beside its neighbours, which keeps small eigenvalues accurate. If
 * that takes it more than PATIENT_STEPS for each row, negligible beside the whole matrix will do. */
enum { PATIENT_STEPS = 15, MAX_STEPS = 150 };

/* A column that is so many times as large as an earlier one makes a matrix graded: see grading.inc. */
enum { GRADED_RATIO = 1 << 10 };

typedef struct method {
  room (*measure)(const problem *p); /* each buffer has only one element */
  bool (*solve)(const problem *p);   /* false if an iteration did not converge */
  uint32_t flags;
  int small_limit; /* the largest k at which our own code is the faster */
} method;

extern const method real_methods[], complex_methods[];

enum { MAX_ORDER_IN_LANES = 32 };

/* The `data` of a kernel. */
typedef struct decomposition {
  method_index method;
  /* NULL, or the method for up to `group_size` real matrices from p->index on, whose buffers are so many times as
   * large. It returns a bit for each matrix that it has left to `solve`. */
  uint64_t (*solve_in_lanes)(const problem *p, int count);
  int group_size;
} decomposition;

mt_status run_decomposition(const mt_launch *launch);

/* A matrix of doubles, or of pairs of them if the output that it goes to is complex. Steps count elements. */
typedef struct source {
  const void *data;
  int64_t row_step, column_step;
  bool conjugated;
  bool scaled; /* by problem.unit */
} source;

void write_result(const problem *p, int output, source from);
void write_count(const problem *p, int output, int64_t count);
/* Restores the copy, for a second attempt by a method that reads the whole matrix. */
void read_again(const problem *p);
/* Copies the second input to `sides`, with its columns `step` elements apart. */
void read_sides(const problem *p, int64_t step);

#endif
