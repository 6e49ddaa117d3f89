/* The matmul kernel. Real products are the business of simd/gemm, but for tiny ones and single dot products. For those
 * and the other dtypes it chooses a method by the shapes and strides, and shares the work out. */
#include "cpu/linalg/product.h"
#include "cpu/pieces.h"
#include "cpu/simd/gemm/gemm.h"
#include "cpu/simd/linalg/linalg.h"

#define MAX_TINY 8
#define QUAD 4
/* The terms that are summed in registers before they join the total, which also keeps rounding errors small. */
#define DEPTH 128
#define DOT_RUN 2048
/* A longer dot product is summed in stretches of this many terms, which threads share unless there are enough others.
 */
#define DOT_STRETCH (16 * DOT_RUN)
#define FEW_DOTS 256
/* Shorter rows are not worth a loop of vectors. */
#define SHORTEST_RUN 16
/* In multiplications, as cost_of counts them: one or two hundred microseconds. */
#define COST_OF_A_PIECE 0x1p22

/* By the numbers in a column of `b` and in a row, less one. Rows of more than a QUAD share the last place. */
typedef product_fn *tiny_methods[MAX_TINY][QUAD + 1];

typedef void stretch_fn(const product *p, int64_t matrix, int64_t i, int64_t first, bool conjugates, double sum[2]);

typedef struct float_methods {
  stretch_fn *sum_stretch;
  product_fn *by_dots;
  product_fn *by_tiles, *by_rows; /* for complex numbers */
  const tiny_methods *tiny;
} float_methods;

#define REAL float
#define VECTOR floats
#define ADD_PRODUCT add_float_product
#define TURN turn_floats
#define PARTS 1
#define NAME(x) x##_float32
#include "cpu/simd/linalg/matmul.inc"
#define PARTS 2
#define NAME(x) x##_complex64
#include "cpu/simd/linalg/matmul.inc"
#undef REAL
#undef VECTOR
#undef ADD_PRODUCT
#undef TURN

#define REAL double
#define VECTOR doubles
#define ADD_PRODUCT add_product
#define TURN turn_doubles
#define PARTS 1
#define NAME(x) x##_float64
#include "cpu/simd/linalg/matmul.inc"
#define PARTS 2
#define NAME(x) x##_complex128
#include "cpu/simd/linalg/matmul.inc"
#undef REAL
#undef VECTOR
#undef ADD_PRODUCT
#undef TURN

/* 1U keeps the narrow types from being multiplied as signed integers. */
#define ADD_PRODUCT(sum, x, y) ((sum) + 1U * (x) * (y))
#define ELEMENT uint8_t
#define NAME multiply_8_bits
#include "cpu/simd/linalg/matmul_integer.inc"
#define ELEMENT uint16_t
#define NAME multiply_16_bits
#include "cpu/simd/linalg/matmul_integer.inc"
#define ELEMENT uint32_t
#define NAME multiply_32_bits
#include "cpu/simd/linalg/matmul_integer.inc"
#define ELEMENT uint64_t
#define NAME multiply_64_bits
#include "cpu/simd/linalg/matmul_integer.inc"
#undef ADD_PRODUCT

#define ADD_PRODUCT(sum, x, y) ((sum) | ((x) & (y)))
#define ELEMENT uint8_t
#define NAME multiply_booleans
#include "cpu/simd/linalg/matmul_integer.inc"

static product_fn *integer_method(mt_dtype dtype) {
  switch (mt_dtype_size(dtype)) {
  case 1: return dtype == MT_BOOL ? multiply_booleans : multiply_8_bits;
  case 2: return multiply_16_bits;
  case 4: return multiply_32_bits;
  default: return multiply_64_bits;
  }
}

static product_operand transposed(product_operand x) { return (product_operand){x.data, x.batch, x.column, x.row}; }

static product transposed_product(const product *p) {
  return (product){p->count, p->n, p->m, p->k, transposed(p->b), transposed(p->a), transposed(p->c), p->launch};
}

static product_fn *vector_method(const float_methods *methods, const product *p) {
  if (p->n == 1 && p->k >= SHORTEST_RUN && p->a.column == 1 && p->b.row == 1) return methods->by_dots;
  if (p->m == 1 && p->n >= SHORTEST_RUN && p->b.column == 1 && p->c.column == 1) return methods->by_rows;
  return NULL;
}

INLINE const float_methods *methods_of(mt_dtype dtype) {
  static const float_methods *const all[] = {[MT_FLOAT32] = &methods_float32,
                                             [MT_FLOAT64] = &methods_float64,
                                             [MT_COMPLEX64] = &methods_complex64,
                                             [MT_COMPLEX128] = &methods_complex128};
  return all[dtype];
}

/* It may turn `p` into its transpose. */
static product_fn *complex_method(mt_dtype dtype, product *p) {
  const float_methods *methods = methods_of(dtype);
  if (p->m > 1 && p->n > 1) return methods->by_tiles;
  product_fn *method = vector_method(methods, p);
  if (method != NULL) return method;
  product turned = transposed_product(p);
  method = vector_method(methods, &turned);
  if (method == NULL) return methods->by_tiles;
  *p = turned;
  return method;
}

/* Moving an element costs as much as several multiplications. */
static double cost_of(int64_t m, int64_t n, int64_t k) {
  return (double)m * (double)n * ((double)k + 8) + 8 * (double)k * ((double)m + (double)n) + 64;
}

typedef struct shared_product {
  product_pieces pieces;
  product_fn *method;
} shared_product;

static void multiply_piece(void *argument, int64_t begin, int64_t end, int worker) {
  (void)end, (void)worker;
  const shared_product *shared = argument;
  product piece = piece_at(&shared->pieces, begin);
  shared->method(&piece);
}

static gemm gemm_of(const product *p, mt_dtype dtype, mt_dtype a_dtype, mt_dtype b_dtype) {
  return (gemm){.dtype = dtype,
                .m = p->m,
                .n = p->n,
                .k = p->k,
                .a = gemm_strided(p->a.data, a_dtype, p->a.row, p->a.column),
                .b = gemm_strided(p->b.data, b_dtype, p->b.row, p->b.column),
                .c = p->c.data,
                .c_row = p->c.row,
                .c_column = p->c.column,
                .launch = p->launch};
}

// NOLINTNEXTLINE(misc-redundant-expression): two headers must agree.
_Static_assert(PACKED_BLOCK_BYTES == GEMM_SCRATCH_BYTES, "subtract_product's callers give it the scratch of a gemm");

void ISA_NAME(subtract_product)(const product *p, void *scratch) {
  gemm g = gemm_of(p, MT_FLOAT64, MT_FLOAT64, MT_FLOAT64);
  g.store = GEMM_SUBTRACT, g.method = GEMM_BLOCKS;
  gemm_serial(&g, scratch);
}

/* A few dot products, or long ones, whose totals by_dots keeps in float64. */
static bool suits_plain_dots(const mt_launch *launch, const product *p) {
  if (launch->inputs[0].dtype != launch->dtype || launch->inputs[1].dtype != launch->dtype) return false;
  if (least_of(p->m, p->n) > 1 || p->a.column != 1 || p->b.row != 1 || p->k < SHORTEST_RUN) return false;
  return p->m * p->n < 4 || p->k > 4 * DOT_RUN;
}

typedef struct long_dots {
  const product *p;
  stretch_fn *sum_stretch;
  bool conjugates;
  int64_t stretches; /* in each dot product */
  double (*sums)[2];
} long_dots;

static void sum_stretches(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const long_dots *job = argument;
  const product *p = job->p;
  for (int64_t index = begin; index < end; index++) {
    const int64_t element = index / job->stretches, first = index % job->stretches * DOT_STRETCH;
    job->sum_stretch(p, element / p->m, element % p->m, first, job->conjugates, job->sums[index]);
  }
}

/* It gives what by_dots does, since the stretches are added in order. */
static mt_status multiply_by_stretches(const mt_launch *launch, const product *p, bool conjugates) {
  const mt_dtype dtype = launch->dtype;
  long_dots job = {p, methods_of(dtype)->sum_stretch, conjugates, pieces_of(p->k, DOT_STRETCH), NULL};
  const int64_t elements = p->count * p->m, grain = 2 * DOT_STRETCH / least_of(p->k, DOT_STRETCH);
  job.sums = kernel_scratch(launch, (uint64_t)(elements * job.stretches) * sizeof *job.sums);
  if (job.sums == NULL) return MT_ERROR_MEMORY;
  const mt_status status = kernel_parallel_for(launch, elements * job.stretches, grain, sum_stretches, &job);
  if (status != MT_OK) return status;
  const int parts = parts_of(dtype);
  FOR_UNTIL_STOPPED(launch, element, 0, elements, job.stretches) {
    const int64_t place = element / p->m * p->c.batch + element % p->m * p->c.row;
    for (int part = 0; part < parts; part++) {
      double total = 0;
      for (int64_t s = 0; s < job.stretches; s++) total += job.sums[element * job.stretches + s][part];
      write_part(p->c.data, is_single(dtype), place * parts + part, total);
    }
  }
  return MT_OK;
}

__attribute__((noinline)) static mt_status multiply(const mt_launch *launch, product *p, product_fn *method) {
  const mt_dtype dtype = launch->dtype;
  if (method == NULL && dtype_in(dtype, MT_FLOATS)) {
    if (!suits_plain_dots(launch, p)) {
      gemm g = gemm_of(p, dtype, launch->inputs[0].dtype, launch->inputs[1].dtype);
      return gemm_parallel(&g, (gemm_batch){p->count, p->a.batch, p->b.batch, p->c.batch});
    }
    if (p->n > 1) *p = transposed_product(p);
    method = methods_of(dtype)->by_dots;
  }
  if (method == NULL && is_complex(dtype) && suits_blas(p)) return multiply_with_blas(launch, p);
  if (method == NULL) method = is_complex(dtype) ? complex_method(dtype, p) : integer_method(dtype);
  const bool are_few_and_long = p->k > DOT_STRETCH && p->count * p->m <= FEW_DOTS;
  if (are_few_and_long && is_inexact(dtype) && method == methods_of(dtype)->by_dots) {
    return multiply_by_stretches(launch, p, false);
  }
  double budget = dtype_in(launch->dtype, MT_FLOATS) ? COST_OF_A_PIECE : COST_OF_A_PIECE / 4;
  double cost = cost_of(p->m, p->n, p->k);
  if (cost * (double)p->count <= budget) {
    method(p);
    return MT_OK;
  }
  shared_product shared = {{*p, (int64_t)mt_dtype_size(launch->dtype), 1 + (int64_t)(budget / cost), p->m, p->n},
                           method};
  while (cost > budget && halve_pieces(&shared.pieces)) cost = cost_of(shared.pieces.rows, shared.pieces.columns, p->k);
  return kernel_parallel_for(launch, piece_count(&shared.pieces), 1, multiply_piece, &shared);
}

static product_operand operand_of(const mt_array *x) {
  return (product_operand){x->data, x->strides[0], x->strides[1], x->strides[2]};
}

INLINE product product_of(const mt_launch *launch) {
  const mt_array *a = &launch->inputs[0], *b = &launch->inputs[1], *c = &launch->outputs[0];
  return (product){c->shape[0],   c->shape[1],   c->shape[2],   a->shape[2],
                   operand_of(a), operand_of(b), operand_of(c), launch};
}

mt_status ISA_NAME(run_conjugate_dots)(const mt_launch *launch) {
  const product p = product_of(launch);
  return multiply_by_stretches(launch, &p, true);
}

mt_status ISA_NAME(run_matmul)(const mt_launch *launch) {
  product p = product_of(launch);
  int parts = parts_of(launch->dtype), longest = parts == 2 ? MAX_TINY / 2 : MAX_TINY;
  if (p.k > longest || p.n > longest || !is_inexact(launch->dtype)) {
    return multiply(launch, &p, NULL);
  }
  product_fn *tiny = (*methods_of(launch->dtype)->tiny)[p.k * parts - 1][p.n * parts > QUAD ? QUAD : p.n * parts - 1];
  if (p.count > 1 || p.m > SHORTEST_RUN) return multiply(launch, &p, tiny);
  tiny(&p);
  return MT_OK;
}
