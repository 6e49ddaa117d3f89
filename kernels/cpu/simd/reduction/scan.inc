/* A scan_loop called NAME, for elements of type ELEMENT and the step COMBINE(a, b). */
static void NAME(const block *x, void *carries, bool resumes) {
  ELEMENT *restrict data = (void *)x->data, *restrict carry = carries;
  const int64_t n = x->n, lanes = x->lanes, first = resumes ? 0 : 1;
  if (x->along) {
    for (int64_t j = 0; j < lanes; j++) {
      ELEMENT *line = data + j * n, total = resumes ? carry[j] : line[0];
      for (int64_t i = first; i < n; i++) line[i] = total = COMBINE(total, line[i]);
      carry[j] = total;
    }
    return;
  }
  if (!resumes) memcpy(carry, data, (size_t)lanes * sizeof *carry);
  for (int64_t i = first; i < n; i++) {
    ELEMENT *row = data + i * lanes;
#pragma omp simd
    for (int64_t j = 0; j < lanes; j++) row[j] = carry[j] = COMBINE(carry[j], row[j]);
  }
}

#undef NAME
#undef ELEMENT
