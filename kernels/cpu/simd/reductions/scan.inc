/* A scan_loop called NAME, for elements of type ELEMENT and the step COMBINE(a, b). */
static void NAME(const block *to, const block *from, void *carries, bool resumes) {
  const ELEMENT *x = (const void *)from->data;
  ELEMENT *out = (void *)to->data, *restrict carry = carries;
  const int64_t n = from->n, lanes = from->lanes, first = resumes ? 0 : 1;
  const int64_t apart = from->along ? from->lane_step : from->step, out_apart = from->along ? to->lane_step : to->step;
  if (from->along) {
    for (int64_t j = 0; j < lanes; j++) {
      const ELEMENT *line = x + j * apart;
      ELEMENT *results = out + j * out_apart, total = resumes ? carry[j] : (results[0] = line[0]);
      for (int64_t i = first; i < n; i++) results[i] = total = COMBINE(total, line[i]);
      carry[j] = total;
    }
    return;
  }
  if (!resumes) memcpy(out, memcpy(carry, x, (size_t)lanes * sizeof *x), (size_t)lanes * sizeof *x);
  for (int64_t i = first; i < n; i++) {
    const ELEMENT *row = x + i * apart;
    ELEMENT *results = out + i * out_apart;
#pragma omp simd
    for (int64_t j = 0; j < lanes; j++) results[j] = carry[j] = COMBINE(carry[j], row[j]);
  }
}

#undef NAME
#undef ELEMENT
