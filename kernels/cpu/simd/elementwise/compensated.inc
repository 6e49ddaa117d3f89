/* Functions that SLEEF is slow at, for transcendental.inc, on processors with fused multiply-add. They carry each
 * number with its rounding error, and so are little more than half an ulp out. Arguments near the ends of the range, or
 * outside the domain, are left to SLEEF.
 *
 * The steps for one vector wait for each other, and are too many for the processor to look past. So they are cut into
 * passes, each of which goes over a run of vectors. */
#define PAIR FN(pair)
#define STAGE FN(stage)
#define BITS FN(bit_lanes)
#define FMA(a, b, c) FN(FUSED)((c) - (V){0}, (a) - (V){0}, (b) - (V){0})
#define BY_WIDTH(single, wide) (sizeof(T) == sizeof(float) ? (single) : (wide))
#define FRACTION_BITS BY_WIDTH(23, 52)
#define EXPONENT_BIAS BY_WIDTH(127, 1023)
#define LOG_TWO ((T)0.6931471805599453)
#define REST_OF_LOG_TWO ((T)((0.6931471805599453 - LOG_TWO) + 2.3190468138462996e-17))
/* Adding this rounds a number to a whole one, which it leaves in the lowest bits. */
#define ROUNDER ((T)BY_WIDTH(0x1.8p23, 0x1.8p52))
/* Up to this size, e^x is a normal number. Between FAR and its inverse, so is the square of a number. */
#define LARGEST_EXPONENT ((T)BY_WIDTH(85, 700))
#define FAR ((T)BY_WIDTH(0x1p60, 0x1p300))
/* Below this size x^2 is lost beside 1. */
#define NEAR_ZERO ((T)BY_WIDTH(0x1p-13, 0x1p-27))
#define RUN 16
#define EACH_VECTOR for (int i = 0; i < count; i++)

typedef FN(UNSIGNED) BITS __attribute__((vector_size(SLEEF_BYTES)));

/* Arithmetic on the sums of two floats, of which the second is far smaller */

typedef struct PAIR {
  V high, low;
} PAIR;

INLINE PAIR FN(exactly)(V x) { return (PAIR){x, (V){0}}; }

/* `a` is 0, or its exponent is no less than that of `b`. */
INLINE PAIR FN(ordered_sum)(V a, V b) {
  const V sum = a + b;
  return (PAIR){sum, b - (sum - a)};
}

INLINE PAIR FN(exact_sum)(V a, T b) {
  const V sum = a + b, taken = sum - a;
  return (PAIR){sum, (a - (sum - taken)) + (b - taken)};
}

INLINE PAIR FN(exact_product)(V a, V b) {
  const V product = a * b;
  return (PAIR){product, FMA(a, b, -product)};
}

INLINE PAIR FN(plus)(PAIR x, V small) { return (PAIR){x.high, x.low + small}; }
/* For a low part that has grown. */
INLINE PAIR FN(normalized)(PAIR x) { return FN(ordered_sum)(x.high, x.low); }
INLINE PAIR FN(shifted)(PAIR x, T by) { return FN(plus)(FN(exact_sum)(x.high, by), x.low); }
INLINE V FN(rounded)(PAIR x) { return x.high + x.low; }
INLINE V FN(rounded_sum)(PAIR larger, PAIR smaller) {
  return FN(rounded)(FN(plus)(FN(ordered_sum)(larger.high, smaller.high), larger.low + smaller.low));
}

INLINE PAIR FN(quotient)(PAIR a, PAIR b) {
  const V inverse = 1 / b.high, high = a.high * inverse;
  return (PAIR){high, FMA(-high, b.low, FMA(-high, b.high, a.high) + a.low) * inverse};
}

/* With its coefficients from the lowest, of which there is an even number. */
INLINE V FN(series)(const double *coefficients, int count, V x) {
  const V square = x * x;
  V sum = FMA(x, (T)coefficients[count - 1], (T)coefficients[count - 2]);
  UNROLLED for (int i = count - 4; i >= 0; i -= 2) {
    sum = FMA(sum, square, FMA(x, (T)coefficients[i + 1], (T)coefficients[i]));
  }
  return sum;
}

INLINE V FN(with_sign_of)(V size, V x) { return (V)((MASK)FN(magnitudes)(size) | ((MASK)x ^ (MASK)FN(magnitudes)(x))); }

/* The passes that the functions share */

typedef struct STAGE {
  PAIR value;
  V power;
} STAGE;

/* Replaces each x by a value and a power of two, so that e^x is power * (1 + value). The value is not normalized. */
static void FN(take_exponentials)(STAGE *stages, int count) {
  /* 2 / n!, from n = 3. */
  static const double taylor[] = {2.0 / 6,        2.0 / 24,        2.0 / 120,        2.0 / 720,
                                  2.0 / 5040,     2.0 / 40320,     2.0 / 362880,     2.0 / 3628800,
                                  2.0 / 39916800, 2.0 / 479001600, 2.0 / 6227020800, 2.0 / 87178291200};
  EACH_VECTOR {
    const PAIR x = stages[i].value;
    const V biased = FMA(x.high, (T)1.4426950408889634, ROUNDER + EXPONENT_BIAS),
            n = biased - (ROUNDER + EXPONENT_BIAS);
    stages[i] =
        (STAGE){{FMA(n, -LOG_TWO, x.high), FMA(n, -REST_OF_LOG_TWO, x.low)}, (V)((BITS)biased << FRACTION_BITS)};
  }
  EACH_VECTOR {
    const V r = stages[i].value.high, rest = stages[i].value.low;
    const PAIR second = FN(exact_product)(r, r / 2), start = FN(ordered_sum)(r, second.high);
    const V tail = second.high * r * FN(series)(taylor, BY_WIDTH(6, 12), r);
    stages[i].value = (PAIR){start.high, FMA(rest, tail, tail) + FMA(rest, 1 + start.high, start.low + second.low)};
  }
}

/* The logarithm of 2^e m is e log 2 + 2 atanh(s), for s = (m - 1) / (m + 1). This replaces each value by its s, and
 * gives e as its power. */
static void FN(reduce_for_logarithms)(STAGE *stages, int count) {
  const V one = (V){0} + 1;
  EACH_VECTOR {
    const PAIR x = stages[i].value;
    const BITS biased = ((BITS)x.high + ((BITS)one - (BITS)(one * (T)0.7071067811865476))) >> FRACTION_BITS;
    const V scale = (V)((2 * EXPONENT_BIAS - biased) << FRACTION_BITS), m = x.high * scale, low = x.low * scale;
    stages[i].power = (V)(biased + (BITS)(one * ROUNDER)) - (ROUNDER + EXPONENT_BIAS);
    stages[i].value = FN(quotient)(FN(ordered_sum)(m - 1, low), FN(plus)(FN(ordered_sum)(one, m), low));
  }
}

/* The series of 2 atanh(s) from its fifth power on, over that power. */
INLINE V FN(late_terms)(V square, int count) {
  static const double coefficients[] = {2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11, 2.0 / 13, 2.0 / 15,
                                        2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23, 2.0 / 25, 2.0 / 27};
  return FN(series)(coefficients, count, square);
}

/* The logarithm but for the series from its third power on. An error in s counts 2 / (1 - s^2) times. */
INLINE PAIR FN(start_of_logarithm)(const STAGE *reduced, V square) {
  const PAIR s = reduced->value, whole = FN(exact_product)(reduced->power, (V){0} + LOG_TWO);
  const V rest = FMA(s.low, FMA(2 * square, 1 + square, 2), FMA(reduced->power, REST_OF_LOG_TWO, whole.low));
  return FN(plus)(FN(ordered_sum)(whole.high, 2 * s.high), rest);
}

/* Replaces each value by its logarithm, which is not normalized. */
static void FN(take_logarithms)(STAGE *stages, int count) {
  FN(reduce_for_logarithms)(stages, count);
  EACH_VECTOR {
    const V s = stages[i].value.high, square = s * s;
    const V factor = FMA(square, FN(late_terms)(square, BY_WIDTH(4, 10)), (T)(2.0 / 3));
    stages[i].value = FN(plus)(FN(start_of_logarithm)(&stages[i], square), square * s * factor);
  }
}

/* The same with some seven bits more, which an exponent of pow magnifies. */
INLINE void FN(take_long_logarithms)(STAGE *stages, int count) {
  const T two_thirds = (T)(2.0 / 3), rest_of_two_thirds = (T)((2.0 / 3 - two_thirds) + 3.700743415417188e-17);
  FN(reduce_for_logarithms)(stages, count);
  PAIR tails[RUN];
  EACH_VECTOR {
    const V s = stages[i].value.high;
    const PAIR square = FN(exact_product)(s, s), cube = FN(plus)(FN(exact_product)(square.high, s), square.low * s);
    const V late = square.high * FN(late_terms)(square.high, BY_WIDTH(6, 12));
    const PAIR factor =
        FN(plus)(FN(ordered_sum)((V){0} + two_thirds, late), FMA(square.low, (T)0.4, rest_of_two_thirds));
    tails[i] = FN(plus)(FN(exact_product)(cube.high, factor.high), FMA(cube.low, factor.high, cube.high * factor.low));
  }
  EACH_VECTOR {
    const PAIR start = FN(start_of_logarithm)(&stages[i], stages[i].value.high * stages[i].value.high);
    stages[i].value = FN(plus)(FN(ordered_sum)(start.high, tails[i].high), start.low + tails[i].low);
  }
}

/* From what take_exponentials leaves: e^x, and e^x - 1. */
INLINE PAIR FN(exponential)(const STAGE *e) {
  const PAIR sum = FN(normalized)(FN(plus)(FN(ordered_sum)((V){0} + 1, e->value.high), e->value.low));
  return (PAIR){sum.high * e->power, sum.low * e->power};
}

INLINE PAIR FN(exponential_less_one)(const STAGE *e, PAIR power_less_one) {
  const PAIR sum = FN(ordered_sum)(power_less_one.high, e->power * e->value.high);
  return FN(normalized)(FN(plus)(sum, FMA(e->power, e->value.low, power_less_one.low)));
}

/* The functions */

/* Each makes up to RUN vectors. It reads those of the inputs before it writes that of `out`. */
typedef void FN(run_function)(int count, T *out, const T *a, const T *b);

static bool FN(apply_in_runs)(FN(run_function) * function, int64_t count, T *out, const T *a, const T *b) {
  const int64_t whole = count / LANES * LANES;
  for (int64_t done = 0; done < whole; done += RUN * LANES) {
    function((int)least_of(RUN, (whole - done) / LANES), out + done, a + done, b + done);
  }
  if (whole == count) return true;
  V x1, x2, y;
  for (int i = 0; i < LANES; i++) {
    x1[i] = a[least_of(whole + i, count - 1)];
    x2[i] = b[least_of(whole + i, count - 1)];
  }
  function(1, (T *)&y, (const T *)&x1, (const T *)&x2);
  for (int i = 0; i < count - whole; i++) out[whole + i] = y[i];
  return true;
}

#define X FN(load)(a + i * LANES)
#define SIZE FN(magnitudes)(X)
#define IN_RUNS(op) \
  static void FN(op##_run)(int count, T *out, const T *a, UNUSED_PARAMETER const T *b); \
  MAP_LOOP(FN(op##_vectors)) { return FN(apply_in_runs)(FN(op##_run), count, out, a, a); } \
  static void FN(op##_run)(int count, T *out, const T *a, UNUSED_PARAMETER const T *b)

/* Stores `y` where `holds`, and elsewhere what `general` gives. */
INLINE void FN(store_where)(MASK holds, T *out, V y, V (*general)(V, V), V x1, V x2) {
  if (__builtin_expect(FN(any)(~holds), false)) y = FN(blend)(holds, y, general(x1, x2));
  memcpy(out, &y, sizeof y);
}
#define STORE_WHERE(holds, y, op) FN(store_where)(holds, out + i * LANES, y, FN(op##_lanes), X, X)

IN_RUNS(expm1) {
  STAGE e[RUN];
  EACH_VECTOR e[i].value = FN(exactly)(X);
  FN(take_exponentials)(e, count);
  EACH_VECTOR {
    const V y = FN(exponential_less_one)(&e[i], FN(exact_sum)(e[i].power, -1)).high;
    STORE_WHERE(SIZE < LARGEST_EXPONENT, FN(with_sign_of)(y, X), expm1);
  }
}

IN_RUNS(cosh) {
  STAGE e[RUN];
  EACH_VECTOR e[i].value = FN(exactly)(SIZE);
  FN(take_exponentials)(e, count);
  EACH_VECTOR e[i].value = FN(exponential)(&e[i]);
  EACH_VECTOR {
    const V twice = FN(rounded_sum)(e[i].value, FN(quotient)(FN(exactly)((V){0} + 1), e[i].value));
    STORE_WHERE(SIZE < LARGEST_EXPONENT, twice / 2, cosh);
  }
}

/* With m = e^x - 1, it is (m + m / (m + 1)) / 2, in which nothing cancels. */
IN_RUNS(sinh) {
  STAGE e[RUN];
  EACH_VECTOR e[i].value = FN(exactly)(SIZE);
  FN(take_exponentials)(e, count);
  EACH_VECTOR e[i].value = FN(exponential_less_one)(&e[i], FN(ordered_sum)(e[i].power, (V){0} - 1));
  EACH_VECTOR {
    const V twice = FN(rounded_sum)(e[i].value, FN(quotient)(e[i].value, FN(shifted)(e[i].value, 1)));
    STORE_WHERE(SIZE < LARGEST_EXPONENT, FN(with_sign_of)(twice / 2, X), sinh);
  }
}

/* With m = e^2x - 1, it is m / (m + 2). That has rounded to 1 by x = 20, and a large m need not be exact. */
IN_RUNS(tanh) {
  STAGE e[RUN];
  EACH_VECTOR e[i].value = FN(exactly)(2 * FN(blend)(SIZE > 20, (V){0} + 20, SIZE));
  FN(take_exponentials)(e, count);
  EACH_VECTOR e[i].value = FN(exponential_less_one)(&e[i], FN(exactly)(e[i].power - 1));
  EACH_VECTOR {
    const V y = FN(with_sign_of)(FN(rounded)(FN(quotient)(e[i].value, FN(shifted)(e[i].value, 2))), X);
    memcpy(out + i * LANES, &y, sizeof y);
  }
}

IN_RUNS(log1p) {
  STAGE e[RUN];
  EACH_VECTOR e[i].value = FN(exact_sum)(X, 1);
  FN(take_logarithms)(e, count);
  EACH_VECTOR {
    STORE_WHERE((X > -1) & (X < FAR), FN(blend)(SIZE < NEAR_ZERO * NEAR_ZERO, X, FN(rounded)(e[i].value)), log1p);
  }
}

/* x + sqrt(x^2 + shift), where x is not negative. */
INLINE PAIR FN(with_root)(V x, T shift) {
  const PAIR radicand = FN(normalized)(FN(shifted)(FN(exact_product)(x, x), shift));
  V root;
  UNROLLED for (int i = 0; i < LANES; i++) root[i] = FN(sqrt)(radicand.high[i]);
  const PAIR sum = shift > 0 ? FN(ordered_sum)(root, x) : FN(ordered_sum)(x, root);
  return FN(plus)(sum, (FMA(-root, root, radicand.high) + radicand.low) / (2 * root));
}

IN_RUNS(asinh) {
  STAGE e[RUN];
  EACH_VECTOR e[i].value = FN(with_root)(SIZE, 1);
  FN(take_logarithms)(e, count);
  EACH_VECTOR {
    STORE_WHERE(SIZE < FAR, FN(blend)(SIZE < NEAR_ZERO, X, FN(with_sign_of)(FN(rounded)(e[i].value), X)), asinh);
  }
}

IN_RUNS(acosh) {
  STAGE e[RUN];
  EACH_VECTOR e[i].value = FN(with_root)(X, -1);
  FN(take_logarithms)(e, count);
  EACH_VECTOR STORE_WHERE((X > 1) & (X < FAR), FN(rounded)(e[i].value), acosh);
}

IN_RUNS(atanh) {
  const V one = (V){0} + 1;
  STAGE e[RUN];
  EACH_VECTOR e[i].value = FN(quotient)(FN(ordered_sum)(one, SIZE), FN(ordered_sum)(one, -SIZE));
  FN(take_logarithms)(e, count);
  EACH_VECTOR {
    STORE_WHERE(SIZE < 1, FN(blend)(SIZE < NEAR_ZERO, X, FN(with_sign_of)(FN(rounded)(e[i].value) / 2, X)), atanh);
  }
}

static void FN(pow_run)(int count, T *out, const T *a, const T *b) {
  STAGE e[RUN];
  MASK in_range[RUN];
  EACH_VECTOR e[i].value = FN(exactly)(SIZE);
  FN(take_long_logarithms)(e, count);
  EACH_VECTOR {
    const V y = FN(load)(b + i * LANES);
    e[i].value = FN(plus)(FN(exact_product)(y, e[i].value.high), y * e[i].value.low);
    in_range[i] = (FN(magnitudes)(e[i].value.high) < LARGEST_EXPONENT) & (SIZE > 1 / FAR) & (SIZE < FAR);
  }
  FN(take_exponentials)(e, count);
  EACH_VECTOR {
    /* A negative base needs a whole exponent, and keeps its sign if that is odd. */
    const V y = FN(load)(b + i * LANES), whole = y + ROUNDER;
    const MASK has_sign = (X > 0) | ((whole - ROUNDER == y) & (FN(magnitudes)(y) < ROUNDER / 4));
    const BITS sign = (BITS)X & (BITS)whole << (8 * sizeof(T) - 1);
    const V power = (V)((BITS)FN(exponential)(&e[i]).high | sign);
    FN(store_where)(in_range[i] & has_sign & ~FN(are_plain_exponents)(y), out + i * LANES, power, FN(pow_lanes), X, y);
  }
}

/* This refines a guess at x^(-1/3), which needs no division, and then corrects the
 * root by the exact amount that its cube misses. So it is within a hair of half an ulp. */
OF_ONE(cbrt) {
  typedef int32_t words __attribute__((vector_size(SLEEF_BYTES)));
  typedef float singles __attribute__((vector_size(SLEEF_BYTES)));
  const bool is_single = sizeof(T) == sizeof(float);
  const V one = (V){0} + 1, size = FN(magnitudes)(x);
  /* Numbers far from 1 are brought nearer, so that no step overflows or loses digits. */
  const T far = (T)(is_single ? 0x1p60 : 0x1p300), root_of_far = (T)(is_single ? 0x1p20 : 0x1p100);
  V a = size, scale = one;
  const MASK is_extreme = (size < 1 / far) | (size > far);
  const bool has_extremes = FN(any)(is_extreme);
  if (has_extremes) {
    a *= FN(blend)(is_extreme, FN(blend)(size < 1, one * far, one / far), one);
    scale = FN(blend)(is_extreme, FN(blend)(size < 1, one / root_of_far, one * root_of_far), one);
  }
  /* A float's leading bits are nearly its logarithm, so a third of them gives a guess within 4%. */
  const words leading = is_single ? (words)a : (words)((MASK)a >> (sizeof(T) * 4));
  const words guess = __builtin_convertvector((is_single ? (float)0x54a21d2a : (float)0x553ef0fe) -
                                                  __builtin_convertvector(leading, singles) * (1.0F / 3),
                                              words);
  V r = is_single ? (V)guess : (V)((MASK)guess << (sizeof(T) * 4));
  /* Each step takes the series of (1 - miss)^(-1/3) to the third power, and so quadruples the correct digits. */
  UNROLLED for (int step = 0; step < (is_single ? 1 : 2); step++) {
    const V miss = FN(FUSED)(one, -(a * r), r * r);
    const V series = FN(FUSED)(one / 3, miss, FN(FUSED)(one * 2 / 9, miss, one * 14 / 81));
    r = FN(FUSED)(r, r * miss, series);
  }
  const V slope = r * r * (one / 3);
  V y = a * r * r;
  if (is_single) y = FN(FUSED)(y, FN(FUSED)(a, -y, y * y), slope);
  const V square = y * y, lost = FN(FUSED)(-square, y, y);
  y = FN(FUSED)(y, FN(FUSED)(FN(FUSED)(a, -y, square), -y, lost), slope);
  if (has_extremes) y = FN(blend)((size == 0) | (size == (T)INFINITY), size, y * scale);
  return (V)((MASK)y | ((MASK)x ^ (MASK)size));
}

#undef PAIR
#undef STAGE
#undef BITS
#undef FMA
#undef BY_WIDTH
#undef FRACTION_BITS
#undef EXPONENT_BIAS
#undef LOG_TWO
#undef REST_OF_LOG_TWO
#undef ROUNDER
#undef LARGEST_EXPONENT
#undef FAR
#undef NEAR_ZERO
#undef RUN
#undef EACH_VECTOR
#undef X
#undef SIZE
#undef IN_RUNS
#undef STORE_WHERE
