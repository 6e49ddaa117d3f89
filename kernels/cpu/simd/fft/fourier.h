/* The forward complex transform of lengths whose prime factors are small, in float64.
 *
 * All butterflies work on bundles: several independent lines, one to a SIMD lane. A long line is split into such
 * lines. Plans live in a kernel's scratch memory, and cost about the root of a long line's length to make, so none is
 * kept. The functions that make them return false when memory runs out. */
#ifndef MT_CPU_SIMD_FFT_FOURIER_H
#define MT_CPU_SIMD_FFT_FOURIER_H

#include "cpu/cpu.h"

#define fft_roots_init ISA_NAME(fft_roots_init)
#define fft_smooth ISA_NAME(fft_smooth)
#define fft_short_init ISA_NAME(fft_short_init)
#define fft_short_run ISA_NAME(fft_short_run)
#define fft_long_init ISA_NAME(fft_long_init)
#define fft_long_run ISA_NAME(fft_long_run)

enum {
  FFT_LANES = VECTOR_BYTES / 8,
  FFT_MAX_RADIX = 61, /* beyond it, a convolution costs less than the butterfly */
  FFT_GRAIN = 1 << 15 /* elements in a thread's range */
};

typedef double fft_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef struct fft_number {
  double re, im;
} fft_number;
typedef struct fft_bundle {
  fft_vector re, im;
} fft_bundle;

/* a b, where a is a `type` and b is the same or a number. */
#define FFT_PRODUCT(type, a, b) ((type){(a).re * (b).re - (a).im * (b).im, (a).re * (b).im + (a).im * (b).re})

static inline int64_t fft_bundle_count(int64_t lines) { return (lines + FFT_LANES - 1) / FFT_LANES; }

/* The n-th roots of unity, from two short tables that cover an eighth of the circle. */
typedef struct fft_roots {
  int64_t n;
  int unit_bits, fine_bits;
  fft_number *coarse;
  fft_number *fine; /* less one, which keeps their precision */
} fft_roots;

bool fft_roots_init(const mt_launch *launch, fft_roots *roots, int64_t n);
/* exp(-2 pi i k / n) for k below n, to about one ulp, and exact on the axes. */
INLINE fft_number fft_root(const fft_roots *roots, int64_t k) {
  int64_t n = roots->n, angle = 8 * k;
  bool lower = angle > 4 * n;
  if (lower) angle = 8 * n - angle;
  bool left = angle > 2 * n;
  if (left) angle = 4 * n - angle;
  bool steep = angle > n;
  if (steep) angle = 2 * n - angle;

  angle >>= roots->unit_bits;
  fft_number coarse = roots->coarse[angle >> roots->fine_bits];
  fft_number fine = roots->fine[angle & ((INT64_C(1) << roots->fine_bits) - 1)];
  fft_number step = FFT_PRODUCT(fft_number, coarse, fine);
  double near = coarse.re + step.re, far = coarse.im + step.im;
  double cosine = steep ? far : near, sine = steep ? near : far;
  return (fft_number){left ? -cosine : cosine, lower ? sine : -sine};
}

/* Whether no prime factor exceeds FFT_MAX_RADIX, as the plans below need. */
bool fft_smooth(int64_t n);

typedef struct fft_short {
  int64_t n;
  int pass_count;
  unsigned char radices[64];
  fft_number *roots;
} fft_short;

bool fft_short_init(const mt_launch *launch, fft_short *plan, int64_t n);
/* Transforms `lines`, overwrites `spare`, and returns the one of the two that holds the result. */
fft_bundle *fft_short_run(const fft_short *plan, fft_bundle *lines, fft_bundle *spare);

/* One line as a matrix: transforms down its columns, twiddles, and transforms along its rows. */
typedef struct fft_long {
  fft_short columns, rows;
  fft_roots roots;
  fft_bundle *lane_twiddles;
  int64_t middle_size, worker_size; /* in bundles */
} fft_long;

/* With `launch` set, the run uses its threads, and `workers` has room for each of them; without, for one. */
typedef struct fft_space {
  const mt_launch *launch;
  fft_bundle *middle, *workers;
} fft_space;

bool fft_long_init(const mt_launch *launch, fft_long *plan, int64_t n);
/* `to` may be `from`. */
mt_status fft_long_run(const fft_long *plan, const fft_space *space, const fft_number *from, fft_number *to);

#endif
