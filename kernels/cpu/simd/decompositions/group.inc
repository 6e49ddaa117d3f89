/* A group of matrices, one to each lane of several vectors, and its way to and from memory. */

/* A square root and a division take so long that one vector would leave the processor waiting. */
enum { VECTORS = 4, GROUP_SIZE = VECTORS * LANES };

/* The same element of each matrix in a group, and a choice among the matrices. */
typedef doubles cell[VECTORS];
typedef lane_mask selection[VECTORS];

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name to declare
#define FOR_VECTORS(g) UNROLLED for (int g = 0; g < VECTORS; g++)

typedef struct group {
  const problem *p;   /* its buffers hold cells, and its index is that of the first matrix */
  int count;          /* the lanes beyond so many matrices repeat the last */
  selection deferred; /* the matrices that are left to the code for one matrix. Their lanes may hold anything */
} group;

INLINE doubles zero_unless(lane_mask mask, doubles x) { return (doubles)((lane_mask)x & mask); }

INLINE doubles larger(doubles a, doubles b) {
  UNROLLED for (int lane = 0; lane < LANES; lane++) a[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
  return a;
}

INLINE doubles with_sign_of(doubles positive, doubles x) {
  return (doubles)((lane_mask)positive | ((lane_mask)x & INT64_MIN));
}

INLINE bool any_selected(const selection chosen) {
  lane_mask any = {0};
  FOR_VECTORS(g) any |= chosen[g];
  return lane_bits(any) != 0;
}

static uint64_t deferred_matrices(const group *all) {
  uint64_t bits = 0;
  FOR_VECTORS(g) bits |= (uint64_t)lane_bits(all->deferred[g]) << g * LANES;
  return bits & ~(UINT64_MAX << all->count);
}

/* A matrix of cells. Its steps are counted in cells. */
typedef struct cell_matrix {
  cell *data;
  int64_t row_step, column_step;
} cell_matrix;

INLINE cell_matrix by_columns(cell *data, int64_t rows) { return (cell_matrix){data, 1, rows}; }
INLINE cell_matrix transposed(cell_matrix x) { return (cell_matrix){x.data, x.column_step, x.row_step}; }

/* Moves two neighbouring numbers of each matrix. As in write_result, adding zero drops the sign of a zero. */
INLINE void move_two(char *memory, const int64_t *offsets, bool single, bool storing, doubles *first, doubles *second) {
  doubles two[2];
  if (storing) {
    two[0] = *first + 0.0, two[1] = *second + 0.0;
    store_two(memory, offsets, single, 0, two);
  } else {
    load_two(memory, offsets, single, 0, two);
    *first = two[0], *second = two[1];
  }
}

INLINE void move_one(char *memory, const int64_t *offsets, bool single, bool storing, doubles *only) {
  doubles x = storing ? *only + 0.0 : splat(0);
  UNROLLED for (int lane = 0; lane < LANES; lane++) {
    if (storing) {
      write_part(memory + offsets[lane], single, 0, x[lane]);
    } else {
      x[lane] = read_part(memory + offsets[lane], single, 0);
    }
  }
  if (!storing) *only = x;
}

INLINE void prefetch_range(const char *from, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += 64) __builtin_prefetch(from + at);
}

/* Copies between the cells and the group's matrices in `array`, which hold floats if `single`. It takes one vector at a
 * time, since only that many offsets fit in registers, and prefetches the same part of the next group. */
INLINE void move_cells(const group *all, const mt_array *array, cell_matrix cells, bool single, bool storing) {
  /* The lines are the rows, unless only the columns have their elements side by side. */
  int along = array->shape[2] > 1 && array->strides[2] == 1 ? 2 : 1, across = 3 - along;
  if (along == 1) cells = transposed(cells);
  int64_t lines = array->shape[across], length = array->shape[along], stride = array->strides[along];
  int64_t size = single ? 4 : 8, line_stride = array->strides[across], step = cells.column_step;
  int64_t matrix_bytes = array->strides[0] * size, count = all->count;
  char *data = (char *)array->data + all->p->index * matrix_bytes;
  bool prefetches = array->strides[0] == lines * length && all->p->index + 2 * (int64_t)GROUP_SIZE <= array->shape[0];
  for (int64_t g = 0; g < VECTORS; g++) {
    int64_t first = least_of(g * LANES, count - 1), offsets[LANES];
    set_offsets(offsets, count - first, matrix_bytes);
    if (prefetches) prefetch_range(data + (first + GROUP_SIZE) * matrix_bytes, LANES * matrix_bytes);
    for (int64_t i = 0; i < lines; i++) {
      char *line = data + first * matrix_bytes + i * line_stride * size;
      cell *x = cells.data + i * cells.row_step;
      if (length > 1 && stride == 1) {
        for (int64_t j = 0; j < length; j += 2) {
          int64_t at = least_of(j, length - 2);
          move_two(line + at * size, offsets, single, storing, &x[at * step][g], &x[(at + 1) * step][g]);
        }
      } else {
        for (int64_t j = 0; j < length; j++)
          move_one(line + j * stride * size, offsets, single, storing, &x[j * step][g]);
      }
    }
  }
}

static void write_cells(const group *all, int output, cell_matrix from) {
  const mt_array *out = &all->p->launch->outputs[output];
  if (is_single(out->dtype)) {
    move_cells(all, out, from, true, true);
  } else {
    move_cells(all, out, from, false, true);
  }
}

/* Makes the copies, and defers those that are not finite or might need scaling. Returns whether any remains. */
static bool read_group(group *all, bool reads_lower) {
  const problem *p = all->p;
  const mt_array *in = &p->launch->inputs[0];
  int64_t n = p->n, count = p->m * n;
  cell *a = p->a;
  cell_matrix to = p->transposed ? transposed(by_columns(a, p->m)) : by_columns(a, p->m);
  if (is_single(in->dtype)) {
    move_cells(all, in, to, true, false);
  } else {
    move_cells(all, in, to, false, false);
  }
  for (int64_t j = 0; reads_lower && j < n; j++) {
    for (int64_t i = j + 1; i < n; i++) FOR_VECTORS(g) a[i * n + j][g] = a[j * n + i][g];
  }
  cell sum;
  FOR_VECTORS(g) sum[g] = splat(0);
  for (int64_t i = 0; i < count; i++) FOR_VECTORS(g) sum[g] += magnitudes(a[i][g]);
  double limit = ldexp(1, SAFE_EXPONENT - 1);
  selection usual;
  FOR_VECTORS(g) {
    usual[g] = (sum[g] < limit) & ((sum[g] > (double)count / limit) | (sum[g] == 0));
    all->deferred[g] = ~usual[g];
  }
  return any_selected(usual);
}
