#include "cpu/nearest/search.h"

#include <float.h>

#define STEPS_BETWEEN_POLLS 65536

void clear_neighbours(const search *s, neighbour *heap) {
  for (int64_t i = 0; i < s->k; i++) heap[i] = (neighbour){INFINITY, INT64_MAX - 1};
}

void replace_farthest(neighbour *heap, int64_t count, neighbour nearer) {
  int64_t place = 0;
  for (int64_t child = 1; child < count; child = 2 * place + 1) {
    child += child + 1 < count && is_nearer(heap[child], heap[child + 1]);
    if (!is_nearer(nearer, heap[child])) break;
    heap[place] = heap[child];
    place = child;
  }
  heap[place] = nearer;
}

void write_neighbours(const search *s, neighbour *heap, int64_t query) {
  const mt_array *outputs = s->launch->outputs;
  for (int64_t last = s->k - 1; last >= 0; last--) {
    if ((last + 1) % STEPS_BETWEEN_POLLS == 0 && kernel_should_stop(s->launch)) return;
    write_part(outputs[0].data, s->single, query * s->k + last, sqrt(heap->square) / s->scale);
    ((int64_t *)outputs[1].data)[query * s->k + last] = heap->index + 1;
    replace_farthest(heap, last, heap[last]);
  }
}

/* NaN if one of them is not finite. */
INLINE double largest_among(const void *data, bool single, int64_t begin, int64_t end) {
  double largest = 0, zero = 0;
#pragma omp simd reduction(max : largest) reduction(+ : zero)
  for (int64_t i = begin; i < end; i++) {
    double size = fabs(read_part(data, single, i));
    largest = size > largest ? size : largest;
    zero += size * 0;
  }
  return largest + zero;
}

mt_status check_coordinates(search *s) {
  /* The largest coordinate goes near 2^480, which leaves room for sums above, and most of the range below. */
  enum { WANTED_EXPONENT = 480 };
  double largest = DBL_MIN;
  for (int input = 0; input < 2; input++) {
    const mt_array *x = &s->launch->inputs[input];
    for (int64_t i = 0, count = element_count(x); i < count; i += STEPS_BETWEEN_POLLS) {
      if (i > 0 && kernel_poll(s->launch) != MT_OK) return MT_ERROR_INTERRUPTED;
      int64_t end = least_of(count, i + STEPS_BETWEEN_POLLS);
      double size = s->single ? largest_among(x->data, true, i, end) : largest_among(x->data, false, i, end);
      if (isnan(size)) return kernel_fail(s->launch, MT_ERROR_DATA, "%s must be finite", input ? "queries" : "points");
      largest = fmax(largest, size);
    }
  }
  s->scale = s->single ? 1 : ldexp(1, (int)least_of(WANTED_EXPONENT - ilogb(largest), DBL_MAX_EXP - 1));
  return MT_OK;
}
