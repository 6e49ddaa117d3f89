/* The one driver of the elementwise kernels. It takes operands of any strides and dtypes, and feeds a typed loop with
 * contiguous runs of the dtypes that the loop wants, on as many threads as the work is worth. */
#ifndef MT_CPU_SIMD_ELEMENTWISE_MAP_H
#define MT_CPU_SIMD_ELEMENTWISE_MAP_H

#include "cpu/cpu.h"

#define MAP_INPUTS 3
#define MAP_KERNEL_FLAGS (MT_KERNEL_STRIDED | MT_KERNEL_CONVERTS | MT_KERNEL_IN_PLACE)

/* Computes `count` contiguous elements, and returns false to stop the whole map. `out` may be one of the inputs. */
typedef bool map_loop(int64_t count, void *out, const void *a, const void *b, const void *c,
                      const mt_attribute *attributes);
#define UNUSED_PARAMETER __attribute__((unused))
#define MAP_LOOP(name) \
  static bool name(int64_t count, UNUSED_PARAMETER void *out, const void *a, UNUSED_PARAMETER const void *b, \
                   UNUSED_PARAMETER const void *c, UNUSED_PARAMETER const mt_attribute *attributes)

/* Defines a loop that sets each element to an expression of `i`. */
#define MAP_EACH(name, Result, expression) \
  MAP_LOOP(name) { \
    _Pragma("omp simd") for (int64_t i = 0; i < count; i++)((Result *)out)[i] = expression; \
    return true; \
  }
#define ELEMENT(name, input) (((const element_##name *)(input))[i])

enum {
  MAP_COSTLY = 1,    /* an element takes nanoseconds, so threads pay on fewer of them */
  MAP_NO_OUTPUT = 2, /* the loop only looks at its inputs */
  MAP_COPIES = 4     /* the loop is a plain copy, which the driver may skip */
};

typedef struct map_step {
  map_loop *loop;
  uint8_t inputs[MAP_INPUTS], result; /* the loop's dtypes */
  uint8_t flags;
} map_step;

/* The elements for one thread at a time. Up to this many, a map uses no service. */
static inline int64_t map_grain(const map_step *step) { return step->flags & MAP_COSTLY ? 8192 : 65536; }

/* Each of these gives MT_ERROR_DATA, and no message, if the loop stopped it. */

/* For one dimension, with a contiguous output and inputs that are contiguous or one element, if they need no
 * conversion; and for any other launch, by way of map_tiles. */
mt_status ISA_NAME(map_line)(const mt_launch *launch, const map_step *step);
mt_status ISA_NAME(map_tiles)(const mt_launch *launch, const map_step *step);

static inline bool is_ready_line(const mt_array *x, mt_dtype dtype) { return x->strides[0] == 1 && x->dtype == dtype; }

static inline mt_status map_elements(const mt_launch *launch, const map_step *step) {
  const mt_array *inputs = launch->inputs;
  int64_t count = inputs->shape[0];
  bool ready = inputs->ndim == 1 && count <= map_grain(step) && is_ready_line(inputs, step->inputs[0]) &&
               (launch->input_count < 2 || is_ready_line(&inputs[1], step->inputs[1])) &&
               (launch->input_count < 3 || is_ready_line(&inputs[2], step->inputs[2])) &&
               (step->flags & MAP_NO_OUTPUT || is_ready_line(launch->outputs, step->result));
  if (!ready) return ISA_NAME(map_line)(launch, step);
  const void *b = launch->input_count > 1 ? inputs[1].data : NULL, *c = launch->input_count > 2 ? inputs[2].data : NULL;
  return step->loop(count, launch->outputs->data, inputs->data, b, c, launch->attributes) ? MT_OK : MT_ERROR_DATA;
}

#endif
