/* A shape with a dtype, which is all that infermeta sees of a tensor, and the rules that most ops share.
 * Arguments count axes from 1, or from -1 at the end. The engine's own `int` axes count from 0. */
#ifndef MT_CORE_SHAPE_H
#define MT_CORE_SHAPE_H

#include "core/dims.h"
#include "core/dtype.h"

/* `weak` marks a number or a plain table that stands for a tensor: it takes the other operands' dtype and device. */
#define META_FIELDS \
  mt_dtype dtype; \
  bool weak; \
  int ndim; \
  int64_t shape[MT_MAX_DIMS];

typedef struct mt_meta {
  META_FIELDS
} mt_meta;

#define SHAPE_TEXT(cx, x) (dims_text(cx, (x)->ndim, (x)->shape).text)

/* The size along an axis from 0, or from the end if negative. It is 1 where there is no such axis, so that code
 * that runs on after an error reads nothing out of bounds. */
static inline int64_t meta_dim(const mt_meta *x, int axis) {
  if (axis < 0) axis += x->ndim;
  return axis >= 0 && axis < x->ndim ? x->shape[axis] : 1;
}
static inline int64_t meta_size(mt_context *cx, const mt_meta *x) { return dims_product(cx, x->ndim, x->shape); }
static inline bool meta_known(const mt_meta *x) {
  for (int d = 0; d < x->ndim; d++) {
    if (!dim_known(x->shape[d])) return false;
  }
  return true;
}
/* Whether a dimension is known to be 0. */
static inline bool meta_empty(const mt_meta *x) {
  for (int d = 0; d < x->ndim; d++) {
    if (x->shape[d] == 0) return true;
  }
  return false;
}
/* Whether the shapes are the same, symbol for symbol. */
bool meta_same_shape(const mt_meta *a, const mt_meta *b);
/* Like dims_match, for whole shapes. */
bool shapes_match(mt_context *cx, const mt_meta *a, const mt_meta *b);

/* These fail the context where they must, and leave `x` valid. */
void meta_append(mt_context *cx, mt_meta *x, int64_t dim);
void meta_insert(mt_context *cx, mt_meta *x, int axis, int64_t dim);
void meta_remove(mt_meta *x, int axis);

/* Broadcasts `dims` into the shape of `into`. False, with no error set, if they do not fit. */
bool shape_broadcast(mt_context *cx, mt_meta *into, int count, const int64_t *dims);
/* Whether `from` broadcasts to exactly the shape of `to`. */
bool shape_stretches(mt_context *cx, const mt_meta *from, const mt_meta *to);

/* An argument's axis, from 0. If there is none such, it fails in the name of the parameter and gives 0. */
int resolve_axis(mt_context *cx, const char *parameter, int64_t axis, int ndim);
/* Reductions, scans and sorts see a 0-D tensor as a line of one element, which axis 1 or -1 names. */
static inline bool is_axis_of_scalar(int64_t axis, int ndim) { return ndim == 0 && (axis == 1 || axis == -1); }
/* A bit for each of the axes, which must differ. */
uint32_t resolve_axes(mt_context *cx, const char *parameter, int count, const int64_t *axes, int ndim);
static inline bool has_axis(uint32_t axes, int axis) { return (axes >> axis & 1) != 0; }
/* How many elements go into each result of a reduction over such axes. */
int64_t reduced_count(mt_context *cx, const mt_meta *x, uint32_t axes);
/* `x` with those axes dropped, or of length 1. */
mt_meta reduced_meta(const mt_meta *x, uint32_t axes, bool keepdims);

/* The dtype that operands promote to, the weak ones counting only by their kind. */
typedef struct mt_promotion {
  bool has_strong, has_weak;
  mt_dtype strong, weak;
} mt_promotion;
void promotion_add(mt_promotion *promotion, const mt_meta *operand);
mt_dtype promotion_result(const mt_promotion *promotion);

#endif
