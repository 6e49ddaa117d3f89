/* The transform of one long line in two sweeps, each of which works on pieces that stay in the cache. */
#include "cpu/simd/fft/fourier.h"

/* A divisor of n near its root. */
static int64_t column_length(int64_t n) {
  int primes[64], count = 0;
  for (int prime = 2; n > 1; prime++) {
    for (; n % prime == 0; n /= prime) primes[count++] = prime;
  }
  int64_t sides[2] = {1, 1};
  while (count > 0) sides[sides[1] < sides[0]] *= primes[--count];
  return sides[sides[1] < sides[0]];
}

bool fft_long_init(const mt_launch *launch, fft_long *plan, int64_t n) {
  int64_t height = column_length(n), width = n / height;
  if (!fft_short_init(launch, &plan->columns, height) || !fft_roots_init(launch, &plan->roots, n)) return false;
  plan->rows = plan->columns;
  if (width != height && !fft_short_init(launch, &plan->rows, width)) return false;
  plan->lane_twiddles = kernel_scratch(launch, (size_t)height * sizeof(fft_bundle));
  if (plan->lane_twiddles == NULL) return false;
  for (int64_t row = 0; row < height; row++) {
    for (int lane = 0; lane < FFT_LANES; lane++) {
      fft_number root = fft_root(&plan->roots, lane < width ? row * lane : 0);
      plan->lane_twiddles[row].re[lane] = root.re;
      plan->lane_twiddles[row].im[lane] = root.im;
    }
  }
  plan->middle_size = fft_bundle_count(height) * width;
  plan->worker_size = 2 * width;
  return true;
}

typedef struct sweep {
  const fft_long *plan;
  const fft_space *space;
  const fft_number *from;
  fft_number *to;
} sweep;

ALWAYS_INLINE void read_across(fft_bundle *lines, const fft_number *from, int64_t count, int64_t step, int lanes) {
  for (int64_t i = 0; i < count; i++) {
    const fft_number *row = from + i * step;
    fft_bundle value = {{0}, {0}};
#pragma GCC unroll 8
    for (int lane = 0; lane < lanes; lane++) {
      value.re[lane] = row[lane].re;
      value.im[lane] = row[lane].im;
    }
    __builtin_prefetch(row + lanes, 0, 2);
    lines[i] = value;
  }
}

ALWAYS_INLINE void write_across(fft_number *to, const fft_bundle *lines, int64_t count, int64_t step, int lanes) {
  for (int64_t i = 0; i < count; i++) {
#pragma GCC unroll 8
    for (int lane = 0; lane < lanes; lane++) to[i * step + lane] = (fft_number){lines[i].re[lane], lines[i].im[lane]};
  }
}

/* Turns a square of FFT_LANES rows, which has a column in each lane, into one that has a row in each lane. */
ALWAYS_INLINE void transpose(fft_bundle *restrict to, const fft_bundle *restrict from, int columns) {
#pragma GCC unroll 8
  for (int column = 0; column < columns; column++) {
    fft_bundle value = {{0}, {0}};
#pragma GCC unroll 8
    for (int row = 0; row < FFT_LANES; row++) {
      value.re[row] = from[row].re[column];
      value.im[row] = from[row].im[column];
    }
    to[column] = value;
  }
}

ALWAYS_INLINE void transform_columns(const sweep *s, int64_t first, int lanes, fft_bundle *work) {
  const fft_long *plan = s->plan;
  int64_t height = plan->columns.n, width = plan->rows.n;
  read_across(work, s->from + first, height, width, lanes);
  const fft_bundle *columns = fft_short_run(&plan->columns, work, work + height);
  for (int64_t top = 0; top < height; top += FFT_LANES) {
    fft_bundle square[FFT_LANES];
    for (int i = 0; i < FFT_LANES; i++) {
      int64_t row = top + i < height ? top + i : top;
      fft_number shared = fft_root(&plan->roots, row * first);
      fft_bundle twiddle = FFT_PRODUCT(fft_bundle, plan->lane_twiddles[row], shared);
      square[i] = FFT_PRODUCT(fft_bundle, columns[row], twiddle);
    }
    transpose(s->space->middle + top / FFT_LANES * width + first, square, lanes);
  }
}

static void sweep_columns(void *argument, int64_t begin, int64_t end, int worker) {
  const sweep *s = argument;
  fft_bundle *work = s->space->workers + worker * s->plan->worker_size;
  for (int64_t first = begin * FFT_LANES; first < end * FFT_LANES; first += FFT_LANES) {
    int64_t left = s->plan->rows.n - first;
    if (left >= FFT_LANES) {
      transform_columns(s, first, FFT_LANES, work);
    } else {
      transform_columns(s, first, (int)left, work);
    }
  }
}

static void sweep_rows(void *argument, int64_t begin, int64_t end, int worker) {
  const sweep *s = argument;
  int64_t height = s->plan->columns.n, width = s->plan->rows.n;
  fft_bundle *spare = s->space->workers + worker * s->plan->worker_size;
  for (int64_t band = begin; band < end; band++) {
    const fft_bundle *rows = fft_short_run(&s->plan->rows, s->space->middle + band * width, spare);
    int64_t first = band * FFT_LANES;
    if (height - first >= FFT_LANES) {
      write_across(s->to + first, rows, width, height, FFT_LANES);
    } else {
      write_across(s->to + first, rows, width, height, (int)(height - first));
    }
  }
}

static mt_status run_sweep(sweep *s, mt_range_fn *fn, int64_t lines, int64_t length) {
  if (s->space->launch == NULL) {
    fn(s, 0, fft_bundle_count(lines), 0);
    return MT_OK;
  }
  return kernel_parallel_for(s->space->launch, fft_bundle_count(lines), FFT_GRAIN / (length * FFT_LANES) + 1, fn, s);
}

mt_status fft_long_run(const fft_long *plan, const fft_space *space, const fft_number *from, fft_number *to) {
  sweep s = {plan, space, from, to};
  mt_status status = run_sweep(&s, sweep_columns, plan->rows.n, plan->columns.n);
  return status != MT_OK ? status : run_sweep(&s, sweep_rows, plan->columns.n, plan->rows.n);
}
