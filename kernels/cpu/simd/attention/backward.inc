/* Attention's gradients. A strip computes its weights again and keeps them for all keys, so it needs nothing from the
 * forward pass. With p for the weights and g for the result's gradient:
 *
 *   dp = g v^T    ds = p (dp - sum(p dp))    dq = scale ds k    dk = ds^T scale q    dv = p^T g
 *
 * All strips of a group add to one dk and one dv, so they are one task. Where that gives few tasks, a group is dealt
 * into parts with sums of their own. The shapes alone decide this, so the bits are the same on any number of threads.
 */

#define MIN_TASKS 16
/* A part must repay the clearing and adding of its sums. */
#define MIN_STRIPS_IN_A_PART 4

typedef struct backward {
  const attention *whole;
  int64_t parts;
  real *later_sums[2]; /* dk and dv of each part but the first, which writes the outputs */
} backward;

/* What a strip keeps between its steps. */
typedef struct strip_gradients {
  real *weights, *slopes;    /* {keys, lanes}: p; and dp, which becomes ds */
  real *grad_lanes, *q_sums; /* {value_width, lanes} and {width, lanes} */
  real *grad_rows, *q_rows;  /* g and scale q, in whole vectors for each query */
  reals totals[STRIP_VECTORS], averages[STRIP_VECTORS];
} strip_gradients;

static int64_t backward_rows(const attention *a) {
  return strip_rows(a) + 2 * a->keys + 2 * (whole_vectors(a->width) + whole_vectors(a->value_width));
}

static real *read_rows(const strip *s, gemm_matrix x, int64_t columns, real **scratch) {
  const int64_t row = whole_vectors(columns);
  real *rows = take_reals(scratch, s->queries * row);
  for (int64_t i = 0; columns < row && i < s->queries; i++) AT(rows + (i + 1) * row - REALS) = (reals){0};
  gemm_read(DTYPE, &x, s->queries, columns, rows, row);
  return rows;
}

static void open_gradients(const strip *s, strip_gradients *g, real *scratch) {
  const attention *a = s->whole;
  const gemm_matrix grad = gemm_from(s->head.grad, s->first, 0);
  g->grad_lanes = take_reals(&scratch, a->value_width * s->lanes);
  read_into_lanes(s, grad, a->value_width, g->grad_lanes);
  g->grad_rows = read_rows(s, grad, a->value_width, &scratch);
  g->q_rows = read_rows(s, gemm_from(s->head.q, s->first, 0), a->width, &scratch);
  scale_reals(g->q_rows, s->queries * whole_vectors(a->width), (real)a->scale);
  g->q_sums = take_reals(&scratch, a->width * s->lanes);
  g->weights = take_reals(&scratch, s->keys * s->lanes);
  g->slopes = scratch;
}

/* Finds p before it is normalised and dp, with the sums of p and of p dp. False after an interrupt. */
static bool weigh_strip(const strip *s, strip_gradients *g) {
  reals tops[STRIP_VECTORS];
  for (int v = 0; v < STRIP_VECTORS; v++) tops[v] = all_lanes(-INFINITY), g->totals[v] = g->averages[v] = (reals){0};
  for (int64_t first = 0; first < s->keys; first += BLOCK_KEYS) {
    if (stops_before(s->whole, first)) return false;
    score_block(s, first, least_of(s->keys - first, BLOCK_KEYS), g->weights + first * s->lanes, tops);
  }
  for (int64_t first = 0; first < s->keys; first += BLOCK_KEYS) {
    if (stops_before(s->whole, first)) return false;
    const int64_t keys = least_of(s->keys - first, BLOCK_KEYS);
    real *weights = g->weights + first * s->lanes, *slopes = g->slopes + first * s->lanes;
    multiply_lanes(s, keys, s->whole->value_width, gemm_from(s->head.v, first, 0), g->grad_lanes, slopes, GEMM_SET);
    for (int64_t v = 0; v < s->lanes / REALS; v++) {
      g->totals[v] += weigh_lanes(weights + v * REALS, keys, s->lanes, shift_for(tops[v]));
      reals sum = {0};
      for (int64_t at = v * REALS; at < keys * s->lanes; at += s->lanes) sum += AT(weights + at) * AT(slopes + at);
      g->averages[v] += sum;
    }
  }
  return true;
}

/* Adds a block's {keys, queries} times the strip's `rows` to those keys' rows of `sums`. */
INLINE void add_to_keys(const strip *s, int64_t keys, const real *block, const real *rows, int64_t columns,
                        real *sums) {
  gemm g = product_of(keys, columns, s->queries, rows_at(block, s->lanes), rows_at(rows, whole_vectors(columns)), sums,
                      columns, GEMM_ADD);
  gemm_tiles(&g);
}

static void differentiate_strip(const attention *a, int64_t head, int64_t index, real *k_sums, real *v_sums,
                                real *scratch) {
  const strip s = open_strip(a, head, index, &scratch);
  strip_gradients g;
  open_gradients(&s, &g, scratch);
  if (!weigh_strip(&s, &g)) return;
  if (s.keys == 0) memset(g.q_sums, 0, (size_t)(a->width * s.lanes * REAL_BYTES));

  for (int64_t first = 0; first < s.keys; first += BLOCK_KEYS) {
    if (stops_before(a, first)) return;
    const int64_t keys = least_of(s.keys - first, BLOCK_KEYS);
    real *weights = g.weights + first * s.lanes, *slopes = g.slopes + first * s.lanes;
    for (int64_t v = 0; v < s.lanes / REALS; v++) {
      const reals share = 1 / divisor_for(g.totals[v]), average = g.averages[v] * share;
      for (int64_t at = v * REALS; at < keys * s.lanes; at += s.lanes) {
        AT(weights + at) *= share;
        AT(slopes + at) = AT(weights + at) * (AT(slopes + at) - average);
      }
    }
    add_to_keys(&s, keys, weights, g.grad_rows, a->value_width, v_sums + first * a->value_width);
    add_to_keys(&s, keys, slopes, g.q_rows, a->width, k_sums + first * a->width);
    mix_block(&s, s.head.k, a->width, first, keys, slopes, g.q_sums);
  }
  scale_reals(g.q_sums, a->width * s.lanes, (real)a->scale);
  write_from_lanes(&s, head, g.q_sums, a->width, a->launch->outputs[0].data);
}

/* Here and below, `which` is 0 for dk and 1 for dv. */
static int64_t group_size(const attention *a, int which) { return a->keys * (which == 0 ? a->width : a->value_width); }
static int64_t output_size(const attention *a, int which) { return a->heads / a->group * group_size(a, which); }

static real *cleared_sums(const backward *b, int which, int64_t group, int64_t part) {
  enum { RUN = 1 << 20 };
  const attention *a = b->whole;
  const int64_t size = group_size(a, which);
  real *all =
      part == 0 ? a->launch->outputs[1 + which].data : b->later_sums[which] + (part - 1) * output_size(a, which);
  real *sums = all + group * size;
  for (int64_t at = 0; at < size && !stops_before(a, at); at += RUN) {
    memset(sums + at, 0, (size_t)(least_of(size - at, RUN) * REAL_BYTES));
  }
  return sums;
}

static void differentiate_part(const void *work, int64_t task, void *scratch) {
  const backward *b = work;
  const attention *a = b->whole;
  const int64_t group = task / b->parts, part = task % b->parts, strips = strips_in_a_head(a);
  real *k_sums = cleared_sums(b, 0, group, part), *v_sums = cleared_sums(b, 1, group, part);
  for (int64_t i = part; i < a->group * strips && !stops_before(a, i); i += b->parts) {
    differentiate_strip(a, group * a->group + i / strips, i % strips, k_sums, v_sums, scratch);
  }
}

typedef struct part_sums {
  real *total;
  const real *later;
  int64_t size, later_count;
} part_sums;

static void add_parts(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const part_sums *sums = argument;
  for (int64_t part = 0; part < sums->later_count; part++) {
    const real *later = sums->later + part * sums->size;
#pragma omp simd
    for (int64_t i = begin; i < end; i++) sums->total[i] += later[i];
  }
}

mt_status ATTEND_BACKWARD(const attention *a) {
  const int64_t groups = a->heads / a->group, strips = a->group * strips_in_a_head(a), lanes = most_lanes(a);
  backward b = {a, least_of(pieces_of(MIN_TASKS, groups), greatest_of(strips / MIN_STRIPS_IN_A_PART, 1)), {0}};
  for (int which = 0; which < 2 && b.parts > 1; which++) {
    b.later_sums[which] = kernel_scratch(a->launch, (uint64_t)((b.parts - 1) * output_size(a, which) * REAL_BYTES));
    if (b.later_sums[which] == NULL) return MT_ERROR_MEMORY;
  }
  /* A strip makes five products here, against two on the way forward. */
  mt_status status = share_tasks(a, groups * b.parts, 5 * lanes / 2 * pieces_of(strips, b.parts),
                                 backward_rows(a) * lanes * REAL_BYTES, differentiate_part, &b);
  for (int which = 0; which < 2 && b.parts > 1 && status == MT_OK; which++) {
    part_sums sums = {a->launch->outputs[1 + which].data, b.later_sums[which], output_size(a, which), b.parts - 1};
    status = kernel_parallel_for(a->launch, sums.size, 1 << 14, add_parts, &sums);
  }
  return status;
}
