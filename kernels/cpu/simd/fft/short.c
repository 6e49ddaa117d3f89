/* Stockham's mixed-radix transform, which needs no pass to reorder its result. */
#include "cpu/simd/fft/fourier.h"

INLINE fft_bundle plus(fft_bundle a, fft_bundle b) { return (fft_bundle){a.re + b.re, a.im + b.im}; }
INLINE fft_bundle minus(fft_bundle a, fft_bundle b) { return (fft_bundle){a.re - b.re, a.im - b.im}; }
INLINE fft_bundle plus_i(fft_bundle a, fft_bundle b) { return (fft_bundle){a.re - b.im, a.im + b.re}; }
INLINE fft_bundle minus_i(fft_bundle a, fft_bundle b) { return (fft_bundle){a.re + b.im, a.im - b.re}; }
INLINE fft_bundle times(fft_bundle a, double b) { return (fft_bundle){a.re * b, a.im * b}; }

/* One butterfly: its inputs and outputs, and its twiddles, of which the first butterfly of a group has none. */
typedef struct butterfly_operands {
  const fft_bundle *in;
  fft_bundle *out;
  const fft_number *roots;
  int64_t in_step, out_step, twiddle_step;
} butterfly_operands;

INLINE fft_bundle take(const butterfly_operands *w, int j) { return w->in[j * w->in_step]; }
INLINE void give(const butterfly_operands *w, bool twiddled, int j, fft_bundle value) {
  if (twiddled && j > 0) value = FFT_PRODUCT(fft_bundle, value, w->roots[j * w->twiddle_step]);
  w->out[j * w->out_step] = value;
}

INLINE void butterfly_of_2(const butterfly_operands *w, bool twiddled) {
  fft_bundle a = take(w, 0), b = take(w, 1);
  give(w, twiddled, 0, plus(a, b));
  give(w, twiddled, 1, minus(a, b));
}

INLINE void butterfly_of_4(const butterfly_operands *w, bool twiddled) {
  fft_bundle even_sum = plus(take(w, 0), take(w, 2)), even_difference = minus(take(w, 0), take(w, 2));
  fft_bundle odd_sum = plus(take(w, 1), take(w, 3)), odd_difference = minus(take(w, 1), take(w, 3));
  give(w, twiddled, 0, plus(even_sum, odd_sum));
  give(w, twiddled, 1, minus_i(even_difference, odd_difference));
  give(w, twiddled, 2, minus(even_sum, odd_sum));
  give(w, twiddled, 3, plus_i(even_difference, odd_difference));
}

/* Inputs j and radix - j meet conjugate roots, which halves the work. `pairs` has room for `radix` bundles. */
INLINE void odd_butterfly(const butterfly_operands *w, bool twiddled, int radix, fft_bundle *pairs) {
  fft_bundle first = take(w, 0), total = first;
#pragma GCC unroll 2
  for (int j = 1; j <= radix / 2; j++) {
    pairs[j] = plus(take(w, j), take(w, radix - j));
    pairs[radix - j] = minus(take(w, j), take(w, radix - j));
    total = plus(total, pairs[j]);
  }
  give(w, twiddled, 0, total);
#pragma GCC unroll 2
  for (int k = 1; k <= radix / 2; k++) {
    fft_number root = w->roots[k * w->out_step];
    fft_bundle cosines = plus(first, times(pairs[1], root.re)), sines = times(pairs[radix - 1], root.im);
    for (int j = 2, turn = k; j <= radix / 2; j++) {
      turn = turn + k < radix ? turn + k : turn + k - radix;
      root = w->roots[turn * w->out_step];
      cosines = plus(cosines, times(pairs[j], root.re));
      sines = plus(sines, times(pairs[radix - j], root.im));
    }
    give(w, twiddled, k, plus_i(cosines, sines));
    give(w, twiddled, radix - k, minus_i(cosines, sines));
  }
}

INLINE void butterfly(const butterfly_operands *w, bool twiddled, int radix, fft_bundle *pairs) {
  if (radix == 2) {
    butterfly_of_2(w, twiddled);
  } else if (radix == 4) {
    butterfly_of_4(w, twiddled);
  } else {
    odd_butterfly(w, twiddled, radix, pairs);
  }
}

/* Turns `groups` transforms that remain to be done into `radix` times as many, each of length `span`. */
INLINE void pass(const fft_short *plan, int radix, int64_t groups, int64_t span, const fft_bundle *restrict in,
                 fft_bundle *restrict out, fft_bundle *pairs) {
  for (int64_t group = 0; group < groups; group++) {
    butterfly_operands w = {in + group * span * radix, out + group * span, plan->roots, span, groups * span, 0};
    butterfly(&w, false, radix, pairs);
    for (int64_t i = 1; i < span; i++) {
      w.in++;
      w.out++;
      w.twiddle_step += groups;
      butterfly(&w, true, radix, pairs);
    }
  }
}

fft_bundle *fft_short_run(const fft_short *plan, fft_bundle *lines, fft_bundle *spare) {
  int64_t groups = 1, span = plan->n;
  for (int p = 0; p < plan->pass_count; p++) {
    int radix = plan->radices[p];
    span /= radix;
    fft_bundle few[5], many[FFT_MAX_RADIX]; /* apart, so that the few can stay in registers */
    switch (radix) {
    case 2: pass(plan, 2, groups, span, lines, spare, NULL); break;
    case 3: pass(plan, 3, groups, span, lines, spare, few); break;
    case 4: pass(plan, 4, groups, span, lines, spare, NULL); break;
    case 5: pass(plan, 5, groups, span, lines, spare, few); break;
    /* All other radices are odd. Saying so keeps the even butterflies out of this copy of the pass. */
    default: pass(plan, radix | 1, groups, span, lines, spare, many);
    }
    groups *= radix;
    fft_bundle *result = spare;
    spare = lines;
    lines = result;
  }
  return lines;
}

/* Adds the radices of plan->n, and returns the part of it that they leave. */
static int64_t choose_radices(fft_short *plan) {
  int64_t rest = plan->n;
  for (; rest % 4 == 0; rest /= 4) plan->radices[plan->pass_count++] = 4;
  for (int radix = 2; radix <= FFT_MAX_RADIX && rest > 1; radix += radix == 2 ? 1 : 2) {
    for (; rest % radix == 0; rest /= radix) plan->radices[plan->pass_count++] = (unsigned char)radix;
  }
  return rest;
}

bool fft_smooth(int64_t n) { return n <= FFT_MAX_RADIX || choose_radices(&(fft_short){.n = n}) == 1; }

bool fft_short_init(const mt_launch *launch, fft_short *plan, int64_t n) {
  *plan = (fft_short){.n = n, .roots = kernel_scratch(launch, (uint64_t)n * sizeof(fft_number))};
  fft_roots roots;
  if (plan->roots == NULL || !fft_roots_init(launch, &roots, n)) return false;
  plan->roots[0] = (fft_number){1, 0};
  for (int64_t k = 1; k <= n / 2; k++) {
    fft_number root = fft_root(&roots, k);
    plan->roots[n - k] = (fft_number){root.re, -root.im};
    plan->roots[k] = root;
  }
  choose_radices(plan);
  return true;
}
