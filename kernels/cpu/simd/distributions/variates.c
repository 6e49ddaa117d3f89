/* The samplers. Their parameters have been checked, which is what makes each loop of rejections end. */
#include "cpu/simd/distributions/variates.h"

#include "cpu/simd/distributions/draws.h"

#include <math.h>

/* From this mean on, rejection is quicker than a search from 0, and Hörmann's bounds hold. */
#define MIN_MEAN_TO_REJECT 10
/* Below that mean, greater counts than this have a probability under 1e-29. It is one less than a power of two. */
#define LONGEST_SEARCH 63
#define MIN_FOR_TABLE 32
#define HALF_LOG_TWO_PI 0.9189385332046727

/* Strictly between 0 and 1. */
INLINE double open_uniform(uint64_t word) {
  return (random_double_of_bits(UINT64_C(0x3ff0000000000000) | (word >> 12)) - 1) + 0x1p-53;
}

/* Each of these turns words into as many numbers, and takes a multiple of 16. */
typedef void conversion(const uint64_t *words, double *values, int count);

static void to_uniforms(const uint64_t *words, double *values, int count) {
#pragma omp simd
  for (int i = 0; i < count; i++) values[i] = random_uniform(words[i], 53);
}

static void to_open_uniforms(const uint64_t *words, double *values, int count) {
#pragma omp simd
  for (int i = 0; i < count; i++) values[i] = open_uniform(words[i]);
}

static void to_normals(const uint64_t *words, double *values, int count) {
#pragma omp simd
  for (int i = 0; i < count / 2; i++)
    random_normals(words[2 * i], words[2 * i + 1], &values[2 * i], &values[2 * i + 1]);
}

static void to_exponentials(const uint64_t *words, double *values, int count) {
#pragma omp simd
  for (int i = 0; i < count; i++) values[i] = -random_log(open_uniform(words[i]));
}

static void restock(variate_source *source, variate_stock *stock, conversion *convert) {
  uint64_t words[VARIATES_AT_ONCE];
  make_words(source->draw, source->run, source->blocks, true, words, source->batch);
  source->blocks += (uint64_t)source->batch / RANDOM_BLOCK;
  convert(words, stock->values, source->batch);
  stock->left = source->batch;
}

INLINE double next_from(variate_source *source, variate_stock *stock, conversion *convert) {
  if (stock->left == 0) restock(source, stock, convert);
  return stock->values[--stock->left];
}

INLINE double next_uniform(variate_source *s) { return next_from(s, &s->uniforms, to_open_uniforms); }
INLINE double next_normal(variate_source *s) { return next_from(s, &s->normals, to_normals); }
/* It is minus the logarithm of a uniform. */
INLINE double next_exponential(variate_source *s) { return next_from(s, &s->exponentials, to_exponentials); }

INLINE double real_at(variate_parameter parameter, int64_t i) {
  return ((const double *)parameter.data)[i * parameter.step];
}

/* Continuous distributions */

static void convert_own_words(random_draw draw, conversion *convert, double *out, int64_t begin, int64_t end) {
  uint64_t words[VARIATE_RUN];
  const int count = (int)(end - begin), whole = count / 16 * 16;
  make_words(draw, (uint64_t)begin / RANDOM_BLOCK, 0, false, words, (count + 15) / 16 * 16);
  convert(words, out + begin, whole);
  if (whole == count) return;
  double last[16];
  convert(words + whole, last, 16);
  for (int i = whole; i < count; i++) out[begin + i] = last[i - whole];
}

#define WORD_FOR_EACH(name, convert) \
  void name(variate_source *source, const variate_parameter *parameters, void *out, int64_t begin, int64_t end) { \
    (void)parameters; \
    convert_own_words(source->draw, convert, out, begin, end); \
  }
WORD_FOR_EACH(sample_uniform, to_uniforms)
WORD_FOR_EACH(sample_normal, to_normals)
WORD_FOR_EACH(sample_exponential, to_exponentials)

/* Marsaglia and Tsang's method. Below 1 it draws for alpha + 1, which the caller multiplies by uniform^(1 / alpha). */
typedef struct gamma_method {
  double alpha, d, c;
} gamma_method;

INLINE void prepare_gamma(gamma_method *method, double alpha) {
  if (alpha == method->alpha) return;
  double d = (alpha < 1 ? alpha + 1 : alpha) - 1.0 / 3;
  *method = (gamma_method){alpha, d, 1 / (3 * sqrt(d))};
}

INLINE double next_gamma(variate_source *source, const gamma_method *method) {
  for (;;) {
    double x = next_normal(source), t = method->c * x, square = x * x;
    if (t <= -1) continue;
    double u = next_uniform(source);
    /* With v = (1 + t)^3, this is 1 - v + log v, in a form that lasts when t is tiny. */
    if (u < 1 - 0.0331 * square * square || log(u) < square / 2 + method->d * (3 * (log1p(t) - t) - t * t * (3 + t)))
      return method->d * ((1 + t) * (1 + t) * (1 + t));
  }
}

void sample_gamma(variate_source *source, const variate_parameter *parameters, void *out, int64_t begin, int64_t end) {
  gamma_method method = {.alpha = -1};
  for (int64_t i = begin; i < end; i++) {
    prepare_gamma(&method, real_at(parameters[0], i));
    double x = next_gamma(source, &method);
    if (method.alpha < 1) x = method.alpha > 0 ? x * exp(-next_exponential(source) / method.alpha) : 0;
    ((double *)out)[i] = x;
  }
}

/* x / (x + y), for two gammas. Either may be too small for a double, so the factors that make them so are divided as
 * logarithms, which are scaled by the lesser parameter lest both be infinite. */
void sample_beta(variate_source *source, const variate_parameter *parameters, void *out, int64_t begin, int64_t end) {
  gamma_method a = {.alpha = -1}, b = {.alpha = -1};
  for (int64_t i = begin; i < end; i++) {
    prepare_gamma(&a, real_at(parameters[0], i));
    prepare_gamma(&b, real_at(parameters[1], i));
    double x = next_gamma(source, &a), y = next_gamma(source, &b), least = a.alpha < b.alpha ? a.alpha : b.alpha;
    if (least < 1) {
      double lead = a.alpha < 1 ? -next_exponential(source) * (least / a.alpha) : 0;
      if (b.alpha < 1) lead += next_exponential(source) * (least / b.alpha);
      double factor = exp(-fabs(lead) / least);
      x *= lead < 0 ? factor : 1;
      y *= lead < 0 ? 1 : factor;
    }
    ((double *)out)[i] = x + y < (double)INFINITY ? x / (x + y) : 1 / (1 + y / x);
  }
}

/* Discrete distributions */

/* The logarithm of Poisson's probability of k, where k - mean is `excess`. Stirling's series leaves only terms of the
 * size of the excess, so it is accurate for huge means too (Loader, 2000). */
static double log_poisson(double k, double mean, double excess) {
  static const double factorials[] = {1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880, 3628800, 39916800};
  if (k < 12) return k * log(mean) - mean - log(factorials[(int)k]);
  double r = 1 / k, r2 = r * r, stirling = r * (1.0 / 12 - r2 * (1.0 / 360 - r2 * (1.0 / 1260 - r2 / 1680)));
  return excess - k * log1p(excess / mean) - 0.5 * log(k) - HALF_LOG_TWO_PI - stirling;
}

/* Hörmann's transformed rejection (1993), which Poisson's and the binomial distribution share. A candidate is an
 * offset from the whole part of the mean, so that it keeps its last digits beyond 2^53. */
typedef struct hat {
  double a, b, fraction, shift;
  double sure_below; /* the heights that need no test */
  double scale;      /* of the hat, against the probabilities that it is compared with */
  int64_t whole;
} hat;

typedef struct candidate {
  double offset, height;
  bool is_sure;
} candidate;

INLINE candidate next_candidate(variate_source *source, const hat *h) {
  double u = next_uniform(source) - 0.5, v = next_uniform(source), edge = 0.5 - fabs(u), inverse = 1 / edge;
  return (candidate){.offset = floor((2 * h->a * inverse + h->b) * u + h->fraction + h->shift),
                     .height = v * h->scale / (h->a * inverse * inverse + h->b),
                     .is_sure = edge >= 0.07 && v <= h->sure_below};
}

static hat hat_around(double mean) { return (hat){.fraction = mean - floor(mean), .whole = (int64_t)mean}; }

/* Inversion, for a small mean. The probability of k is that of k - 1 times (rise / k - fall). */
typedef struct recurrence {
  double at_zero, rise, fall;
  int64_t greatest;
} recurrence;

static int64_t search_from_zero(variate_source *source, const recurrence *r) {
  for (;;) {
    double u = next_uniform(source), probability = r->at_zero;
    for (int64_t k = 0; k <= r->greatest; k++) {
      if (u < probability) return k;
      u -= probability;
      probability *= r->rise / (double)(k + 1) - r->fall;
    }
  }
}

/* For many draws alike, bisecting a table of the distribution function spares the branches that cannot be predicted. */
static void look_up_all(variate_source *source, const recurrence *r, int64_t *out, int64_t count) {
  double sums[LONGEST_SEARCH + 1], probability = r->at_zero, total = 0;
  for (int k = 0; k <= LONGEST_SEARCH; k++) {
    sums[k] = total += probability;
    probability = k < r->greatest && probability > 0x1p-70 ? probability * (r->rise / (k + 1) - r->fall) : 0;
  }
  for (int64_t i = 0; i < count; i++) {
    const double u = next_uniform(source) * total;
    int64_t k = 0;
#pragma GCC unroll 6
    for (int64_t step = (LONGEST_SEARCH + 1) / 2; step > 0; step /= 2) k += step & -(int64_t)(sums[k + step - 1] <= u);
    out[i] = k;
  }
}

static hat poisson_hat(double lam) {
  hat h = hat_around(lam);
  h.b = 0.931 + 2.53 * sqrt(lam);
  h.a = -0.059 + 0.02483 * h.b;
  h.shift = 0.43;
  h.sure_below = 0.9277 - 3.6224 / (h.b - 2);
  h.scale = 1.1239 + 1.1328 / (h.b - 3.4);
  return h;
}

static int64_t next_poisson(variate_source *source, const hat *h, double lam) {
  for (;;) {
    candidate c = next_candidate(source, h);
    double k = (double)h->whole + c.offset;
    if (c.is_sure || (k >= 0 && log(c.height) <= log_poisson(k, lam, c.offset - h->fraction)))
      return h->whole + (int64_t)c.offset;
  }
}

void sample_poisson(variate_source *source, const variate_parameter *parameters, void *out, int64_t begin,
                    int64_t end) {
  double lam = -1;
  recurrence r = {0};
  hat h = {0};
  for (int64_t i = begin; i < end; i++) {
    if (real_at(parameters[0], i) != lam) {
      lam = real_at(parameters[0], i);
      if (lam >= MIN_MEAN_TO_REJECT) h = poisson_hat(lam);
      if (lam < MIN_MEAN_TO_REJECT) r = (recurrence){exp(-lam), lam, 0, LONGEST_SEARCH};
    }
    if (lam < MIN_MEAN_TO_REJECT && parameters[0].step == 0 && end - i >= MIN_FOR_TABLE) {
      look_up_all(source, &r, (int64_t *)out + i, end - i);
      return;
    }
    ((int64_t *)out)[i] = lam < MIN_MEAN_TO_REJECT ? search_from_zero(source, &r) : next_poisson(source, &h, lam);
  }
}

/* For a p of at most a half. */
typedef struct binomial_method {
  int64_t n;
  double p, mean, log_at_mode;
  recurrence recurrence;
  hat hat;
} binomial_method;

/* Up to a constant, it is the product of Poisson's probabilities of the successes and of the failures. */
static double log_binomial(const binomial_method *m, double offset) {
  double excess = offset - m->hat.fraction, failures = (double)(m->n - m->hat.whole) - offset;
  return log_poisson((double)m->hat.whole + offset, m->mean, excess) +
         log_poisson(failures, (double)m->n - m->mean, -excess);
}

static binomial_method prepare_binomial(int64_t n, double p) {
  binomial_method m = {.n = n, .p = p, .mean = (double)n * p};
  if (m.mean < MIN_MEAN_TO_REJECT) {
    double odds = p / (1 - p);
    m.recurrence = (recurrence){exp((double)n * log1p(-p)), ((double)n + 1) * odds, odds, least_of(n, LONGEST_SEARCH)};
    return m;
  }
  double deviation = sqrt(m.mean * (1 - p));
  m.hat = hat_around(m.mean);
  m.hat.b = 1.15 + 2.53 * deviation;
  m.hat.a = -0.0873 + 0.0248 * m.hat.b + 0.01 * p;
  m.hat.shift = 0.5;
  m.hat.sure_below = 0.92 - 4.2 / m.hat.b;
  m.hat.scale = (2.83 + 5.1 / m.hat.b) * deviation;
  m.log_at_mode = log_binomial(&m, floor(m.hat.fraction + p));
  return m;
}

static int64_t next_binomial(variate_source *source, const binomial_method *m) {
  if (m->mean < MIN_MEAN_TO_REJECT) return search_from_zero(source, &m->recurrence);
  for (;;) {
    candidate c = next_candidate(source, &m->hat);
    if (c.offset < -(double)m->hat.whole || c.offset > (double)(m->n - m->hat.whole)) continue;
    if (c.is_sure || log(c.height) <= log_binomial(m, c.offset) - m->log_at_mode)
      return m->hat.whole + (int64_t)c.offset;
  }
}

void sample_binomial(variate_source *source, const variate_parameter *parameters, void *out, int64_t begin,
                     int64_t end) {
  binomial_method method = {.n = -1};
  int64_t *counts = out;
  for (int64_t i = begin; i < end; i++) {
    int64_t n = ((const int64_t *)parameters[1].data)[i * parameters[1].step];
    double p = real_at(parameters[0], i), lesser = p > 0.5 ? 1 - p : p;
    if (n != method.n || lesser != method.p) method = prepare_binomial(n, lesser);
    if (method.mean < MIN_MEAN_TO_REJECT && parameters[0].step + parameters[1].step == 0 && end - i >= MIN_FOR_TABLE) {
      look_up_all(source, &method.recurrence, counts + i, end - i);
      for (; i < end && p > 0.5; i++) counts[i] = n - counts[i];
      return;
    }
    int64_t k = next_binomial(source, &method);
    counts[i] = p > 0.5 ? n - k : k;
  }
}
