#include "cpu/simd/elementwise/close.h"

#include "cpu/simd/elementwise/map.h"
#include "scalar/close.h"

/* allclose looks at this many pairs before it decides whether to go on. */
#define BLOCK 2048

#define ISCLOSE_LOOP(name, dtype, unused) \
  MAP_LOOP(isclose_##name##_loop) { \
    const mt_closeness closeness = closeness_of(attributes); \
    _Pragma("omp simd") for (int64_t i = 0; i < count; i++) { \
      ((element_boolean *)out)[i] = isclose_##name(ELEMENT(name, a), ELEMENT(name, b), closeness); \
    } \
    return true; \
  }
FOR_EACH(CLOSE, ISCLOSE_LOOP, _)

/* A quick test that is enough to pass a block. Its count is as wide as the floats, so that it stays in their lanes. */
#define PLAINLY_CLOSE_LOOP(name, Count) \
  MAP_LOOP(plainly_close_##name##_loop) { \
    const mt_closeness closeness = closeness_of(attributes); \
    const element_##name rtol = (element_##name)closeness.rtol, atol = (element_##name)closeness.atol; \
    Count passed = 0; \
    _Pragma("omp simd reduction(+:passed)") for (int64_t i = 0; i < count; i++) { \
      passed += plainly_close_##name(ELEMENT(name, a), ELEMENT(name, b), rtol, atol) ? 1 : 0; \
    } \
    return passed == count; \
  }
PLAINLY_CLOSE_LOOP(float32, int32_t)
PLAINLY_CLOSE_LOOP(float64, int64_t)

MAP_LOOP(same_64_bit_integers) { return attributes[0].integer == 0 && memcmp(a, b, (size_t)count * 8) == 0; }

static bool all_close(int64_t count, const char *a, const char *b, const mt_attribute *attributes, int64_t size,
                      map_loop *quick, map_loop *isclose) {
  element_boolean close[BLOCK];
  for (int64_t done = 0; done < count; done += BLOCK) {
    int64_t length = least_of(count - done, BLOCK);
    if (quick != NULL && quick(length, NULL, a + done * size, b + done * size, NULL, attributes)) continue;
    isclose(length, close, a + done * size, b + done * size, NULL, attributes);
    if (memchr(close, 0, (size_t)length) != NULL) return false;
  }
  return true;
}

#define ALLCLOSE_LOOP(name, quick) \
  MAP_LOOP(allclose_##name##_loop) { \
    return all_close(count, a, b, attributes, sizeof(element_##name), quick, isclose_##name##_loop); \
  }
ALLCLOSE_LOOP(int64, same_64_bit_integers)
ALLCLOSE_LOOP(uint64, same_64_bit_integers)
ALLCLOSE_LOOP(float32, plainly_close_float32_loop)
ALLCLOSE_LOOP(float64, plainly_close_float64_loop)
ALLCLOSE_LOOP(complex64, NULL)
ALLCLOSE_LOOP(complex128, NULL)

#define STEP(name, dtype, op, flags) [dtype] = {op##_##name##_loop, {dtype, dtype}, MT_BOOL, flags},

mt_status ISA_NAME(run_isclose)(const mt_launch *launch) {
  static const map_step steps[] = {FOR_EACH(CLOSE, STEP, isclose, 0)};
  return map_elements(launch, &steps[launch->dtype]);
}

mt_status ISA_NAME(run_allclose)(const mt_launch *launch) {
  static const map_step steps[] = {FOR_EACH(CLOSE, STEP, allclose, MAP_NO_OUTPUT)};
  mt_status status = map_elements(launch, &steps[launch->dtype]);
  if (status != MT_OK && status != MT_ERROR_DATA) return status;
  *(element_boolean *)launch->outputs->data = status == MT_OK;
  return MT_OK;
}
