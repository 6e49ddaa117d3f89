/* The elementwise kernels: a plain loop for each op and dtype, stamped from the list in kernels/scalar. */
#include "cpu/simd/elementwise/close.h"
#include "cpu/simd/elementwise/convert.h"
#include "cpu/simd/elementwise/divisor.h"
#include "cpu/simd/elementwise/transcendental.h"
#include "scalar/close.h"

typedef struct elementwise_op {
  map_step steps[DTYPE_COUNT];
  const char *refusal; /* of a PARTIAL op */
  map_loop *mixed;     /* of a COMPARISON, for a signed integer with a uint64 */
} elementwise_op;

#define UNARY_LOOP(name, dtype, op, result) \
  MAP_EACH(op##_##name##_loop, RESULT_TYPE(result, name), op##_##name(ELEMENT(name, a)))
#define BINARY_LOOP(name, dtype, op, result) \
  MAP_EACH(op##_##name##_loop, RESULT_TYPE(result, name), op##_##name(ELEMENT(name, a), ELEMENT(name, b)))
#define TERNARY_LOOP(name, dtype, op, first) \
  MAP_EACH(op##_##name##_loop, element_##name, \
           op##_##name(((const RESULT_TYPE(first, name) *)a)[i], ELEMENT(name, b), ELEMENT(name, c)))
#define PARTIAL_LOOP(name, dtype, op) \
  BINARY_LOOP(name, dtype, op, SAME) \
  MAP_LOOP(op##_##name##_checked) { \
    int refused = 0; \
    _Pragma("omp simd reduction(|:refused)") for (int64_t i = 0; i < count; i++) { \
      refused |= op##_refuses_##name(ELEMENT(name, b)); \
    } \
    return !refused && op##_##name##_loop(count, out, a, b, c, attributes); \
  }

#define UNARY(op, dtypes, result) FOR_EACH(dtypes, UNARY_LOOP, op, result)
#define BINARY(op, dtypes, result) FOR_EACH(dtypes, BINARY_LOOP, op, result)
#define TERNARY(op, dtypes, first) FOR_EACH(dtypes, TERNARY_LOOP, op, first)
#define PARTIAL(op, dtypes, message) FOR_EACH(dtypes, PARTIAL_LOOP, op)
#define COMPARISON(op, dtypes) \
  BINARY(op, dtypes, BOOL) \
  MAP_EACH(op##_mixed, element_boolean, COMPARE_MIXED(op, attributes->integer, ELEMENT(uint64, a), ELEMENT(uint64, b)))
#define ALIAS(op, other)
#include "scalar/elementwise.def"
#undef UNARY
#undef BINARY
#undef TERNARY
#undef PARTIAL
#undef COMPARISON

/* Most functions of complex numbers are not vectorised. */
#define STEP(name, dtype, op, suffix, first, result) \
  [dtype] = {op##_##name##_##suffix, \
             {RESULT_DTYPE(first, dtype), dtype, dtype}, \
             RESULT_DTYPE(result, dtype), \
             MT_DTYPE_BIT(dtype) & MT_COMPLEXES ? MAP_COSTLY : 0},
#define STEPS(dtypes, ...) .steps = {FOR_EACH(dtypes, STEP, __VA_ARGS__)}
#define UNARY(op, dtypes, result) [PLACE_OF_##op] = {STEPS(dtypes, op, loop, SAME, result)},
#define BINARY(op, dtypes, result) [PLACE_OF_##op] = {STEPS(dtypes, op, loop, SAME, result)},
#define TERNARY(op, dtypes, first) [PLACE_OF_##op] = {STEPS(dtypes, op, loop, first, SAME)},
#define PARTIAL(op, dtypes, message) [PLACE_OF_##op] = {STEPS(dtypes, op, checked, SAME, SAME), .refusal = (message)},
#define COMPARISON(op, dtypes) [PLACE_OF_##op] = {STEPS(dtypes, op, loop, SAME, BOOL), .mixed = op##_mixed},
static const elementwise_op ops[ELEMENTWISE_OP_COUNT] = {
#include "scalar/elementwise.def"
};
#undef UNARY
#undef BINARY
#undef TERNARY
#undef PARTIAL
#undef COMPARISON
#undef ALIAS

static const map_step *step_for(const mt_launch *launch) {
  const elementwise_op *op = launch->kernel_data;
  if (launch->dtype == MT_FLOAT32 || launch->dtype == MT_FLOAT64) {
    const map_step *tuned = &ISA_NAME(transcendental_steps)[op - ops][launch->dtype == MT_FLOAT64];
    if (tuned->loop != NULL) return tuned;
  }
  return &op->steps[launch->dtype];
}

static mt_status run_total(const mt_launch *launch) { return map_elements(launch, step_for(launch)); }

static mt_status run_partial(const mt_launch *launch) {
  const elementwise_op *op = launch->kernel_data;
  const bool gives_remainders = op == &ops[PLACE_OF_remainder], divides = op == &ops[PLACE_OF_floor_divide];
  if ((divides || gives_remainders) && has_one_divisor(launch)) return divide_by_one_divisor(launch, gives_remainders);
  mt_status status = run_total(launch);
  return status == MT_ERROR_DATA ? kernel_fail(launch, status, "%s", op->refusal) : status;
}

static mt_status run_comparison(const mt_launch *launch) {
  if (launch->dtype != MT_UINT64 || launch->attributes[0].integer == 0) return run_total(launch);
  const elementwise_op *op = launch->kernel_data;
  map_step step = op->steps[MT_UINT64];
  step.loop = op->mixed;
  return map_elements(launch, &step);
}

#define UNARY(op, dtypes, unused) DTYPES_OF_##op = DTYPES_OF(dtypes),
#define BINARY UNARY
#define TERNARY UNARY
#define PARTIAL UNARY
#define COMPARISON(op, dtypes) UNARY(op, dtypes, _)
#define ALIAS(op, other)
enum {
#include "scalar/elementwise.def"
};
#undef UNARY
#undef PARTIAL
#undef COMPARISON
#undef ALIAS

#define KERNEL(name, op, run) {name, run, DTYPES_OF_##op, MAP_KERNEL_FLAGS, &ops[PLACE_OF_##op]},
#define UNARY(op, dtypes, unused) KERNEL(#op, op, run_total)
#define PARTIAL(op, dtypes, message) KERNEL(#op, op, run_partial)
#define COMPARISON(op, dtypes) KERNEL(#op, op, run_comparison)
#define ALIAS(op, other) KERNEL(#op, other, run_partial)
const mt_kernel ISA_NAME(elementwise_kernels)[] = {
    {"astype", ISA_NAME(run_astype), MT_ALL_DTYPES, MAP_KERNEL_FLAGS, NULL},
    {"isclose", ISA_NAME(run_isclose), DTYPES_OF(CLOSE), MAP_KERNEL_FLAGS, NULL},
    {"allclose", ISA_NAME(run_allclose), DTYPES_OF(CLOSE), MT_KERNEL_STRIDED | MT_KERNEL_CONVERTS, NULL},
#include "scalar/elementwise.def"
    {NULL, NULL, 0, 0, NULL},
};
