/* Attention's result for too few queries to fill the lanes, as when a model writes one token. Here a key has a lane
 * instead, and a task takes the queries of a whole group as rows, so that the group reads its cache once. The softmax
 * is online, as in forward.inc. */

#define MAX_ROWS (2 * GEMM_TILE_ROWS)
#define ROW_KEYS 128

typedef struct query_row {
  int64_t keys;     /* that it sees */
  const void *mask; /* its row of that, or NULL */
  reals top, totals;
} query_row;

/* The microkernels must also be able to read the keys and values in place. */
static bool has_few_queries(const attention *a) {
  if (a->queries > REALS / 2 || a->value_width % REALS != 0) return false;
  const head_operands head = operands_of_head(a, 0);
  return head.k.column == 1 && head.v.column == 1;
}

static int64_t tasks_in_a_group(const attention *a) { return pieces_of(a->group * a->queries, MAX_ROWS); }

/* `index` counts the queries of all heads. */
static query_row open_row(const attention *a, int64_t index, real *scaled_q) {
  const int64_t query = index % a->queries;
  const head_operands head = operands_of_head(a, index / a->queries);
  const real *q = (const real *)head.q.data + query * head.q.row;
  for (int64_t i = 0; i < a->width; i++) scaled_q[i] = q[i * head.q.column] * (real)a->scale;
  query_row row = {.keys = keys_seen_by(a, query), .top = all_lanes(-INFINITY)};
  if (a->mask != NULL) {
    row.mask = (const char *)head.mask.data + query * head.mask.row * (int64_t)mt_dtype_size(head.mask.dtype);
  }
  return row;
}

static void mask_row(const query_row *row, const gemm_matrix *mask, int64_t first, int64_t keys, real *scores) {
  const int64_t seen = least_of(greatest_of(row->keys - first, 0), keys), step = mask->column;
  if (row->mask != NULL && mask->dtype == MT_BOOL) {
    const uint8_t *flags = (const uint8_t *)row->mask + first * step;
    for (int64_t j = 0; j < seen; j++) scores[j] = flags[j * step] ? scores[j] : -INFINITY;
  } else if (row->mask != NULL) {
    const real *terms = (const real *)row->mask + first * step;
    for (int64_t j = 0; j < seen; j++) scores[j] += terms[j * step];
  }
  for (int64_t j = seen; j < whole_vectors(keys); j++) scores[j] = -INFINITY;
}

/* Turns a row's scores into weights, and returns the factor for its earlier sums. */
static real weigh_row(query_row *row, int64_t keys, real *scores) {
  reals tops = row->top;
  for (int64_t j = 0; j < keys; j += REALS) tops = raised_to(tops, AT(scores + j));
  real top = tops[0];
  UNROLLED for (int i = 1; i < REALS; i++) top = tops[i] > top ? tops[i] : top;
  const reals shift = shift_for(all_lanes(top)), fading = decay(row->top - shift);
  reals totals = {0};
  for (int64_t j = 0; j < keys; j += REALS) totals += AT(scores + j) = decay(AT(scores + j) - shift);
  row->top = all_lanes(top), row->totals = row->totals * fading + totals;
  return fading[0];
}

static void normalise_row(const query_row *row, real *sums, int64_t count) {
  real total = 0;
  UNROLLED for (int i = 0; i < REALS; i++) total += row->totals[i];
  const reals divisor = divisor_for(all_lanes(total));
  for (int64_t i = 0; i < count; i += REALS) AT(sums + i) /= divisor;
}

static void attend_rows(const void *work, int64_t task, void *scratch) {
  const attention *a = work;
  const int64_t group = task / tasks_in_a_group(a), start = task % tasks_in_a_group(a) * MAX_ROWS;
  const int64_t count = least_of(a->group * a->queries - start, MAX_ROWS), width = a->value_width;
  const int64_t first_row = group * a->group * a->queries + start;
  const head_operands head = operands_of_head(a, group * a->group);
  real *scores = scratch, *scaled_q = scores + count * ROW_KEYS;
  real *sums = (real *)a->launch->outputs->data + first_row * width;
  query_row rows[MAX_ROWS];
  for (int64_t r = 0; r < count; r++) rows[r] = open_row(a, first_row + r, scaled_q + r * a->width);

  for (int64_t first = 0; first < a->keys; first += ROW_KEYS) {
    if (stops_before(a, first)) return;
    const int64_t keys = least_of(a->keys - first, ROW_KEYS);
    gemm scoring = product_of(count, keys, a->width, rows_at(scaled_q, a->width),
                              gemm_transposed(gemm_from(head.k, first, 0)), scores, ROW_KEYS, GEMM_SET);
    gemm_dots(&scoring);
    for (int64_t r = 0; r < count; r++) {
      mask_row(&rows[r], &head.mask, first, keys, scores + r * ROW_KEYS);
      const real fading = weigh_row(&rows[r], keys, scores + r * ROW_KEYS);
      if (first > 0) scale_reals(sums + r * width, width, fading);
    }
    gemm mixing = product_of(count, width, keys, rows_at(scores, ROW_KEYS), gemm_from(head.v, first, 0), sums, width,
                             first == 0 ? GEMM_SET : GEMM_ADD);
    gemm_tiles(&mixing);
  }
  for (int64_t r = 0; r < count; r++) normalise_row(&rows[r], sums + r * width, width);
}

static mt_status attend_few_queries(const attention *a) {
  const int64_t rows = least_of(a->group * a->queries, MAX_ROWS);
  return share_tasks(a, a->heads / a->group * tasks_in_a_group(a), rows, rows * (ROW_KEYS + a->width) * REAL_BYTES,
                     attend_rows, a);
}
