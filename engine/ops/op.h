/* The op table: what a row says, and the functions that it names. The rows are in rows/, by family:
 *
 *   PRIMITIVE(id, signature, infermeta, gradient, fields...)  has a kernel on each device, found by its id
 *   COMPOSITE(id, signature, function, gradient, fields...)   is made of other ops, and so runs wherever they do
 *   VIEW(id, signature, function, gradient, fields...)        gives another tensor on the same elements
 *   FUSED(id, signature, function, infermeta, gradient, fields...)
 *                                                             is a composite for which a device may have one kernel
 *
 * A composite's gradient is usually `inherited`, from the ops that it calls. With a rule of its own it runs off
 * the tape, and may write in place. `constant` says that no gradient flows, as for a comparison. */
#ifndef MT_OPS_OP_H
#define MT_OPS_OP_H

#include "core/scope.h"
#include "ops/signature.h"

typedef struct mt_plan mt_plan;
typedef struct mt_call mt_call;
typedef struct mt_backward mt_backward;

typedef mt_status mt_infer_fn(mt_context *cx, mt_plan *plan);                /* see infermeta/plan.h */
typedef mt_tensor *mt_compose_fn(mt_context *cx, mt_call *call);             /* see composite/compose.h */
typedef mt_tensor *mt_grad_fn(mt_context *cx, mt_backward *step, int input); /* see grad/rule.h */

#define MAX_INPUTS 8 /* of a kernel */
#define MAX_OUTPUTS 4

/* How a primitive's operands reach its kernel: see mt_array. */
typedef enum mt_layout {
  LAYOUT_PLAIN,
  LAYOUT_ELEMENTWISE, /* inputs are broadcast to the output's shape */
  LAYOUT_PAIRS,       /* inputs as for elementwise, broadcast together; the output is one element */
  LAYOUT_REDUCTION,   /* over plan->axes; all inputs have one shape */
  LAYOUT_AXIS,        /* along plan->axis; inputs' other dimensions are broadcast to the first output's */
  LAYOUT_MATRICES     /* by plan->input_cores and output_cores; batches are broadcast to the first output's */
} mt_layout;

/* The empty rule: what an output with elements holds when an input has none. */
typedef enum mt_fill { FILL_ZERO, FILL_ONE, FILL_NAN, FILL_MINUS_INFINITY, FILL_IDENTITY, FILL_NUMBER } mt_fill;

/* How a reduction of several copies of some elements follows from that of one copy. */
typedef enum mt_copies {
  COPIES_ALL_NEEDED,
  COPIES_IGNORED,
  COPIES_ADDED,
  COPIES_ADDED_AS_SQUARES,
  COPIES_MULTIPLIED,       /* in order, so each is needed, but only a block of them at a time */
  COPIES_SHARE_CORRECTION, /* which is attribute 0 */
  COPIES_SHIFT_PLACE       /* the result is the row-major place of an element's first copy */
} mt_copies;

enum {
  /* Without one of these two, an integer argument below DIM_LOWEST_KNOWN is refused. */
  OP_ANY_INTEGERS = 1 << 24, /* its int, ints and number parameters may arrive as `literal` */
  OP_DIAGONAL = 1 << 25,     /* its int parameter chooses a diagonal, and all that miss the matrix are alike */

  OP_ON_TAPE = 1 << 28, /* it works on the tape or runs a program, and its results are given as they are */
  OP_KEYED = 1 << 23,   /* its list of tensors, or its tensor_or_int, holds indices or masks */

  OP_INTERNAL = 1 << 0,     /* not a function that users see */
  OP_OUT = 1 << 1,          /* takes {out =} */
  OP_IN_PLACE = 1 << 2,     /* has the form x:op_() */
  OP_MUTATES = 1 << 3,      /* always writes its result to its first argument */
  OP_UPDATES = 1 << 4,      /* the output starts as a copy of the first input, which the kernel does not get */
  OP_FLOATS = 1 << 5,       /* takes integers and booleans as float64 */
  OP_BY_VALUE = 1 << 6,     /* a Lua number beyond the dtype's range widens the dtype, as in comparisons */
  OP_KEEPS_HALVES = 1 << 7, /* the kernel gets 16-bit floats as they are, not as float32 */
  OP_ORDERED = 1 << 8,      /* a reduction that must meet the elements in row-major order */
  OP_TRUTH = 1 << 9,        /* Lua gets a boolean, unless given axis, keepdims or as_tensor */
  OP_LIST = 1 << 10,        /* Lua gets its results as one list */
  OP_SEVERAL = 1 << 11,     /* it has, or may have, several results */
  OP_CREATES = 1 << 12,     /* takes {requires_grad =} */
  OP_RANDOM = 1 << 13,      /* equal arguments give different results */
  OP_ANY_DEVICES = 1 << 14, /* its operands may be on different devices */
  OP_STORES = 1 << 15       /* its result holds its one tensor's values, in the dtype that the next parameter names */
};

/* What a gradient rule reads beyond shapes and dtypes. */
enum {
  SAVES_FIRST = 1 << 0, /* input */
  SAVES_SECOND = 1 << 1,
  SAVES_THIRD = 1 << 2,
  SAVES_INPUTS = 1 << 3,
  SAVES_OUTPUTS = 1 << 4,
  SAVES_OTHER = 1 << 5, /* each of the first two inputs, if the other needs a gradient, as in a product */
  /* For a rule that can do without it: if the input has been changed in place, the rule gets a meta tensor. */
  SAVES_FIRST_IF_UNCHANGED = 1 << 6
};

typedef struct mt_op {
  const char *id;
  int index;
  const char *signature;
  mt_infer_fn *infer;
  mt_compose_fn *compose;
  mt_infer_fn *infer_fused; /* plans a composite's fused kernel, or declines the call by planning no output */
  mt_grad_fn *gradient;
  bool is_view;
  const char *names; /* its functions, as in "inverse linalg.inv", if not just its id */
  uint32_t flags;
  uint32_t dtypes; /* what the promoted operands may be; 0 for any */
  mt_layout layout;
  mt_fill empty[MAX_OUTPUTS];
  mt_copies copies;
  uint32_t saves;
  const char *second_out; /* the option that takes the second result, as `out` takes the first */

  /* A host's op brings these with it. */
  double empty_number; /* for FILL_NUMBER */
  mt_signature *parsed;
  const mt_kernel *cpu_kernel;
} mt_op;

/* Such an op may do anything, so its calls are neither folded, fused, dropped nor made twice. */
static inline bool is_host_op(const mt_op *op) { return op->cpu_kernel != NULL; }

/* The start of an allocation that the context frees, with the op's parsed signature. */
typedef struct mt_added_op {
  mt_op op;
  struct mt_added_op *next;
  size_t bytes;
} mt_added_op;

#define PRIMITIVE(id, ...) OP_##id,
#define COMPOSITE(id, ...) OP_##id,
#define VIEW(id, ...) OP_##id,
#define FUSED(id, ...) OP_##id,
typedef enum mt_op_index {
#include "ops/rows/all.def"
  OP_COUNT
} mt_op_index;
#undef PRIMITIVE
#undef COMPOSITE
#undef VIEW
#undef FUSED

/* The rows declare their own functions. */
#define PRIMITIVE(id, signature, infer, gradient, ...) \
  mt_infer_fn infer; \
  mt_grad_fn gradient;
#define COMPOSITE(id, signature, compose, gradient, ...) \
  mt_compose_fn compose; \
  mt_grad_fn gradient;
#define VIEW COMPOSITE
#define FUSED(id, signature, compose, infer, gradient, ...) \
  mt_compose_fn compose; \
  mt_infer_fn infer; \
  mt_grad_fn gradient;
#include "ops/rows/all.def"
#undef PRIMITIVE
#undef COMPOSITE
#undef VIEW
#undef FUSED
mt_grad_fn inherited, constant;

extern const mt_op op_table[OP_COUNT];

/* Names may be separated by spaces. This gives the first of them, or the next, and its length; NULL after the last. */
const char *op_next_name(const mt_op *op, const char *previous, size_t *length);
/* An internal op has no name. */
bool op_has_name(const mt_op *op, const char *name, size_t length);
/* By name, a host's before ours, or else by id; NULL if there is none. */
const mt_op *op_find(mt_context *cx, const char *name);
/* On NULL the context has failed. */
const mt_signature *op_parse_signature(mt_context *cx, const mt_op *op);
struct mt_op_state {
  const mt_signature *signature;
};
/* The same, but quick once it has been parsed. */
static inline const mt_signature *op_signature(mt_context *cx, const mt_op *op) {
  const mt_signature *known = op->index < OP_COUNT && cx->ops != NULL ? cx->ops[op->index].signature : NULL;
  return known != NULL ? known : op_parse_signature(cx, op);
}

typedef struct mt_kernel_entry {
  const mt_kernel *kernel; /* NULL if the device has none */
  bool looked_up;
  bool warned; /* that the CPU does its work */
} mt_kernel_entry;
/* On NULL the context has failed. */
mt_kernel_entry *op_kernel(mt_context *cx, const mt_op *op, mt_device *device);
void ops_free(mt_context *cx);

#endif
