/* The shapes of attention. */
#include "infermeta/nn_attention.h"

#include <math.h>

#include "infermeta/plan.h"

static mt_meta with_matrix(mt_context *cx, mt_meta batch, int64_t rows, int64_t columns) {
  meta_append(cx, &batch, rows);
  meta_append(cx, &batch, columns);
  return batch;
}

mt_meta matrices_by_head(mt_context *cx, const attention_shapes *shapes, int64_t rows, int64_t columns) {
  return with_matrix(cx, shapes->batch, rows, columns);
}

static mt_meta matrices_by_key_head(mt_context *cx, const attention_shapes *shapes, int64_t rows, int64_t columns) {
  mt_meta batch = shapes->batch;
  if (batch.ndim > 0) batch.shape[batch.ndim - 1] = shapes->key_heads;
  return with_matrix(cx, batch, rows, columns);
}

double attention_scale(mt_value scale, int64_t width) {
  if (given(scale)) return scale.real;
  return dim_known(width) && width > 0 ? 1 / sqrt((double)width) : 1;
}

static bool divides(mt_context *cx, int64_t part, int64_t whole) {
  if (part == whole || part == 1) return true;
  if (part == 0) return dims_match(cx, whole, 0, NULL);
  return dims_match(cx, dim_multiply(cx, dim_divide(cx, whole, part), part), whole, NULL);
}

/* Finds the batch and the key heads, and returns what is wrong with them, or NULL. */
static const char *join_batches(mt_context *cx, const mt_meta *q, const mt_meta *k, const mt_meta *v,
                                attention_shapes *shapes) {
  static const char no_broadcast[] = "the dimensions before the tokens must broadcast together";
  mt_meta *batch = &shapes->batch;
  shape_broadcast(cx, batch, k->ndim - 2, k->shape);
  if (!shape_broadcast(cx, batch, v->ndim - 2, v->shape)) return no_broadcast;
  shapes->key_heads = meta_dim(batch, -1);
  int64_t heads = meta_dim(q, -3);
  if (heads != 1 && batch->ndim > 0) {
    if (!divides(cx, shapes->key_heads, heads)) return "the number of heads in k and v must divide that in q";
    batch->shape[batch->ndim - 1] = heads;
  }
  return shape_broadcast(cx, batch, q->ndim - 2, q->shape) ? NULL : no_broadcast;
}

/* The same for all of the sizes. */
static const char *join_operands(mt_context *cx, const mt_meta *q, const mt_meta *k, const mt_meta *v,
                                 attention_shapes *shapes) {
  if (q->ndim < 2 || k->ndim < 2 || v->ndim < 2) return "q, k and v must each be {..., tokens, width}";
  shapes->queries = meta_dim(q, -2), shapes->value_width = meta_dim(v, -1);
  if (!dims_match(cx, meta_dim(q, -1), meta_dim(k, -1), &shapes->width)) return "q and k must have the same width";
  if (!dims_match(cx, meta_dim(k, -2), meta_dim(v, -2), &shapes->keys)) return "k and v must have as many tokens";
  return join_batches(cx, q, k, v, shapes);
}

static void check_mask(mt_context *cx, const mt_meta *mask, const attention_shapes *shapes) {
  /* Integers could be meant either way. A Lua table counts as floats, since some Luas have no other numbers. */
  if (!dtype_in(mask->dtype, MT_BOOLS | MT_FLOATS | (mask->weak ? MT_INTEGERS : 0))) {
    fail(cx, "attn_mask must hold booleans, or floats to add to the scores, not %s", dtype_name(mask->dtype));
    return;
  }
  mt_meta scores = matrices_by_head(cx, shapes, shapes->queries, shapes->keys);
  if (!shape_stretches(cx, mask, &scores)) {
    fail(cx, "attn_mask must broadcast to the scores, which are %s, but it is %s", SHAPE_TEXT(cx, &scores),
         SHAPE_TEXT(cx, mask));
  }
}

attention_shapes check_attention(mt_context *cx, const mt_meta *q, const mt_meta *k, const mt_meta *v,
                                 const mt_meta *mask) {
  attention_shapes shapes = {.key_heads = 1};
  const char *fault = join_operands(cx, q, k, v, &shapes);
  if (fault != NULL) {
    fail(cx, "%s, but q is %s, k is %s and v is %s", fault, SHAPE_TEXT(cx, q), SHAPE_TEXT(cx, k), SHAPE_TEXT(cx, v));
  } else if (mask != NULL) {
    check_mask(cx, mask, &shapes);
  }
  return shapes;
}

static attention_shapes plan_inputs(mt_context *cx, mt_plan *plan) {
  const mt_meta *mask = given(ARG(plan, attn_mask)) ? plan->inputs[3] : NULL;
  attention_shapes shapes = check_attention(cx, plan->inputs[0], plan->inputs[1], plan->inputs[2], mask);
  if (mask != NULL && mask->dtype != MT_BOOL) plan->input_dtypes[3] = dtype_widened(plan->dtype);
  plan->attributes[0].integer = ARG(plan, is_causal).boolean;
  plan->attributes[1].real = attention_scale(ARG(plan, scale), shapes.width);
  return shapes;
}

static void plan_shape(mt_plan *plan, mt_meta shape) { plan_output(plan, plan->dtype, shape.ndim, shape.shape); }

mt_status infer_attention(mt_context *cx, mt_plan *plan) {
  attention_shapes shapes = plan_inputs(cx, plan);
  plan_shape(plan, matrices_by_head(cx, &shapes, shapes.queries, shapes.value_width));
  return cx->status;
}

mt_status infer_attention_backward(mt_context *cx, mt_plan *plan) {
  attention_shapes shapes = plan_inputs(cx, plan);
  mt_meta result = matrices_by_head(cx, &shapes, shapes.queries, shapes.value_width);
  if (!meta_same_shape(plan->inputs[plan->input_count - 1], &result)) return cx->status;
  plan_shape(plan, matrices_by_head(cx, &shapes, shapes.queries, shapes.width));
  plan_shape(plan, matrices_by_key_head(cx, &shapes, shapes.keys, shapes.width));
  plan_shape(plan, matrices_by_key_head(cx, &shapes, shapes.keys, shapes.value_width));
  return cx->status;
}
