/* Rotations as unit quaternions, in x, y, z, w order. The formulas work on one component of a whole batch at a time. */
#include "scalar/rotations.h"
#include "composite/rearrange.h"

enum { X, Y, Z, W };

/* A batch of vectors, or of quaternions, by component. */
typedef struct components {
  mt_tensor *at[4];
} components;

#define PLUS(a, b) CALL(cx, add, a, b)
#define MINUS(a, b) CALL(cx, subtract, a, b)
#define TIMES(a, b) CALL(cx, multiply, a, b)
#define OVER(a, b) CALL(cx, divide, a, b)
#define WHERE(condition, a, b) CALL(cx, where, condition, a, b)

static mt_tensor *operand(mt_context *cx, const mt_call *call, mt_tensor *x) {
  return operand_as(cx, call, x, dtype_widened(call->dtype));
}

static components split_last_axis(mt_context *cx, mt_tensor *x, int count) {
  components parts = {{cx->error_tensor, cx->error_tensor, cx->error_tensor, cx->error_tensor}};
  for (int i = 0; i < count && !failed(cx); i++) parts.at[i] = slice_at(cx, x, x->ndim - 1, i);
  return parts;
}

static mt_tensor *vectors_of(mt_context *cx, const mt_call *call, const char *name, mt_tensor *x, int count) {
  if (x->ndim == 0 || !dims_match(cx, tensor_dim(x, -1), count, NULL)) {
    fail(cx, "%s must have %d elements along its last axis, but has shape %s", name, count, SHAPE_TEXT(cx, x));
  }
  return operand(cx, call, x);
}

static components components_of(mt_context *cx, const mt_call *call, const char *name, mt_tensor *x, int count) {
  return split_last_axis(cx, vectors_of(cx, call, name, x, count), count);
}

static void require_common_batch(mt_context *cx, const char *names, const mt_tensor *a, const mt_tensor *b) {
  mt_meta batch = a->meta;
  if (failed(cx) || shape_broadcast(cx, &batch, b->ndim, b->shape)) return;
  fail(cx, "the batches of %s, of shapes %s and %s, do not broadcast", names, SHAPE_TEXT(cx, a), SHAPE_TEXT(cx, b));
}

static mt_tensor *joined(mt_context *cx, const mt_call *call, int count, mt_tensor *const *parts) {
  return as_dtype(cx, CALL(cx, stack, value_tensors(count, parts), -1), call->dtype);
}

static components cross_product(mt_context *cx, components a, components b) {
  components c = a;
  for (int i = 0; i < 3; i++) {
    int j = (i + 1) % 3, k = (i + 2) % 3;
    c.at[i] = MINUS(TIMES(a.at[j], b.at[k]), TIMES(a.at[k], b.at[j]));
  }
  return c;
}

static mt_tensor *dot_product(mt_context *cx, components a, components b, int count) {
  mt_tensor *sum = TIMES(a.at[0], b.at[0]);
  for (int i = 1; i < count; i++) sum = PLUS(sum, TIMES(a.at[i], b.at[i]));
  return sum;
}

static components scaled_by(mt_context *cx, components a, int count, mt_tensor *factor) {
  for (int i = 0; i < count; i++) a.at[i] = TIMES(a.at[i], factor);
  return a;
}

static components hamilton_product(mt_context *cx, components p, components q) {
  components r = cross_product(cx, p, q);
  for (int i = 0; i < 3; i++) r.at[i] = PLUS(r.at[i], PLUS(TIMES(p.at[W], q.at[i]), TIMES(q.at[W], p.at[i])));
  r.at[W] = MINUS(TIMES(p.at[W], q.at[W]), dot_product(cx, p, q, 3));
  return r;
}

static components conjugate(mt_context *cx, components q) {
  for (int i = 0; i < 3; i++) q.at[i] = CALL(cx, negative, q.at[i]);
  return q;
}

/* Its coefficients start with the constant. */
static mt_tensor *power_series(mt_context *cx, mt_tensor *x, int count, const double *coefficients) {
  mt_tensor *sum = TIMES(x, coefficients[count - 1]);
  for (int i = count - 2; i > 0; i--) sum = TIMES(PLUS(sum, coefficients[i]), x);
  return PLUS(sum, coefficients[0]);
}

static components from_rotation_vector(mt_context *cx, components v) {
  mt_tensor *square = dot_product(cx, v, v, 3), *is_small = CALL(cx, less, square, SMALL_SQUARE);
  double shortening = square->dtype == MT_FLOAT32 ? SHORTENING_OF_FLOAT32 : SHORTENING_OF_FLOAT64;
  mt_tensor *scale = WHERE(CALL(cx, isinf, square), new_scalar(cx, square->dtype, scalar_real(shortening)), 1);
  v = scaled_by(cx, v, 3, scale);
  mt_tensor *small = WHERE(is_small, square, 0), *length = CALL(cx, sqrt, WHERE(is_small, 1, dot_product(cx, v, v, 3)));
  mt_tensor *half = TIMES(length, OVER(0.5, scale)), *factor = OVER(CALL(cx, sin, half), length);

  components q =
      scaled_by(cx, v, 3, WHERE(is_small, power_series(cx, small, HALF_ANGLE_TERMS, half_angle_sines), factor));
  q.at[W] = WHERE(is_small, power_series(cx, small, HALF_ANGLE_TERMS, half_angle_cosines), CALL(cx, cos, half));
  return q;
}

/* The angle is at most pi. */
static components to_rotation_vector(mt_context *cx, components q) {
  /* atan(r) / r, in powers of r's square. */
  static const double arctangents[] = {1, -1.0 / 3, 1.0 / 5, -1.0 / 7, 1.0 / 9, -1.0 / 11, 1.0 / 13, -1.0 / 15};
  mt_tensor *square = dot_product(cx, q, q, 3), *w = q.at[W];
  mt_tensor *is_small = CALL(cx, less, square, TIMES(TIMES(w, w), SMALL_SQUARE));
  mt_tensor *large_w = WHERE(is_small, w, 1), *ratio = OVER(WHERE(is_small, square, 0), TIMES(large_w, large_w));
  mt_tensor *near = OVER(power_series(cx, ratio, COUNT_OF(arctangents), arctangents), large_w);
  mt_tensor *length = CALL(cx, sqrt, WHERE(is_small, 1, square)), *is_negative = CALL(cx, less, w, 0);
  mt_tensor *far = OVER(CALL(cx, atan2, length, WHERE(is_negative, CALL(cx, negative, w), w)), length);
  far = WHERE(is_negative, CALL(cx, negative, far), far);
  return scaled_by(cx, q, 3, TIMES(WHERE(is_small, near, far), 2));
}

mt_tensor *compose_quat_multiply(mt_context *cx, mt_call *call) {
  components p = components_of(cx, call, "p", ARG(call, p).tensor, 4);
  components q = components_of(cx, call, "q", ARG(call, q).tensor, 4);
  require_common_batch(cx, "p and q", p.at[X], q.at[X]);
  return joined(cx, call, 4, hamilton_product(cx, p, q).at);
}

mt_tensor *compose_quat_inverse(mt_context *cx, mt_call *call) {
  return joined(cx, call, 4, conjugate(cx, components_of(cx, call, "q", ARG(call, q).tensor, 4)).at);
}

/* v + w t + u x t, where u is q's vector part and t = 2 u x v. */
mt_tensor *compose_quat_rotate(mt_context *cx, mt_call *call) {
  components q = components_of(cx, call, "q", ARG(call, q).tensor, 4);
  components v = components_of(cx, call, "v", ARG(call, v).tensor, 3), doubled = q;
  require_common_batch(cx, "q and v", q.at[X], v.at[X]);
  for (int i = 0; i < 3; i++) doubled.at[i] = TIMES(q.at[i], 2);
  components t = cross_product(cx, doubled, v), turned = cross_product(cx, q, t);
  for (int i = 0; i < 3; i++) turned.at[i] = PLUS(v.at[i], PLUS(TIMES(q.at[W], t.at[i]), turned.at[i]));
  return joined(cx, call, 3, turned.at);
}

mt_tensor *compose_quat_to_matrix(mt_context *cx, mt_call *call) {
  return as_dtype(cx, CALL(cx, rotation_matrices, vectors_of(cx, call, "q", ARG(call, q).tensor, 4)), call->dtype);
}

mt_tensor *compose_rotation_matrices(mt_context *cx, mt_call *call) {
  components q = split_last_axis(cx, ARG(call, q).tensor, 4);
  mt_tensor *doubled[3], *squares[3], *cells[9];
  for (int i = 0; i < 3; i++) {
    doubled[i] = TIMES(q.at[i], 2);
    squares[i] = TIMES(doubled[i], q.at[i]);
  }
  for (int i = 0; i < 3; i++) {
    int j = (i + 1) % 3, k = (i + 2) % 3;
    mt_tensor *symmetric = TIMES(doubled[j], q.at[k]), *skew = TIMES(doubled[i], q.at[W]);
    cells[3 * i + i] = MINUS(1, PLUS(squares[j], squares[k]));
    cells[3 * k + j] = PLUS(symmetric, skew);
    cells[3 * j + k] = MINUS(symmetric, skew);
  }
  mt_tensor *flat = joined(cx, call, 9, cells);
  return failed(cx) ? flat : reshape_axes(cx, flat, flat->ndim - 1, 1, 2, (const int64_t[]){3, 3});
}

/* Sums of the matrix's cells give 4 q q^T. Its row with the largest diagonal is the multiple of q that rounding has
 * harmed least (Shepperd's method). */
mt_tensor *compose_quat_from_matrix(mt_context *cx, mt_call *call) {
  mt_tensor *matrix = ARG(call, matrix).tensor;
  if (matrix->ndim < 2 || !dims_match(cx, tensor_dim(matrix, -2), 3, NULL) ||
      !dims_match(cx, tensor_dim(matrix, -1), 3, NULL)) {
    return refuse(cx, "matrix must be 3 by 3 in its last two dimensions, but has shape %s", SHAPE_TEXT(cx, matrix));
  }
  components columns = split_last_axis(cx, operand(cx, call, matrix), 3), column[3], rows[4];
  for (int i = 0; i < 3; i++) column[i] = split_last_axis(cx, columns.at[i], 3);
  mt_tensor *trace = PLUS(PLUS(column[X].at[X], column[Y].at[Y]), column[Z].at[Z]), *rest = MINUS(1, trace);
  rows[W].at[W] = PLUS(trace, 1);
  for (int i = 0; i < 3; i++) {
    int j = (i + 1) % 3, k = (i + 2) % 3;
    rows[i].at[i] = PLUS(rest, TIMES(column[i].at[i], 2));
    rows[j].at[k] = rows[k].at[j] = PLUS(column[j].at[k], column[k].at[j]);
    rows[i].at[W] = rows[W].at[i] = MINUS(column[j].at[k], column[k].at[j]);
  }
  components q = rows[W];
  mt_tensor *largest = rows[W].at[W];
  for (int i = 0; i < 3; i++) {
    mt_tensor *is_larger = CALL(cx, greater, rows[i].at[i], largest);
    largest = WHERE(is_larger, rows[i].at[i], largest);
    for (int j = 0; j < 4; j++) q.at[j] = WHERE(is_larger, rows[i].at[j], q.at[j]);
  }
  mt_tensor *length = CALL(cx, sqrt, dot_product(cx, q, q, 4));
  length = WHERE(CALL(cx, less, q.at[W], 0), CALL(cx, negative, length), length);
  for (int j = 0; j < 4; j++) q.at[j] = OVER(q.at[j], length);
  return joined(cx, call, 4, q.at);
}

mt_tensor *compose_quat_from_rotvec(mt_context *cx, mt_call *call) {
  mt_tensor *vectors = vectors_of(cx, call, "rotvec", ARG(call, rotvec).tensor, 3);
  return as_dtype(cx, CALL(cx, rotvec_quaternions, vectors), call->dtype);
}

mt_tensor *compose_rotvec_quaternions(mt_context *cx, mt_call *call) {
  return joined(cx, call, 4, from_rotation_vector(cx, split_last_axis(cx, ARG(call, rotvec).tensor, 3)).at);
}

mt_tensor *compose_quat_to_rotvec(mt_context *cx, mt_call *call) {
  return joined(cx, call, 3, to_rotation_vector(cx, components_of(cx, call, "q", ARG(call, q).tensor, 4)).at);
}

/* p, times the part t of the turn from p to q. */
mt_tensor *compose_slerp(mt_context *cx, mt_call *call) {
  components p = components_of(cx, call, "p", ARG(call, p).tensor, 4);
  components q = components_of(cx, call, "q", ARG(call, q).tensor, 4);
  require_common_batch(cx, "p and q", p.at[X], q.at[X]);
  components turn = to_rotation_vector(cx, hamilton_product(cx, conjugate(cx, p), q));
  mt_tensor *t = operand(cx, call, ARG(call, t).tensor);
  require_common_batch(cx, "the quaternions and t", turn.at[X], t);
  return joined(cx, call, 4, hamilton_product(cx, p, from_rotation_vector(cx, scaled_by(cx, turn, 3, t))).at);
}
