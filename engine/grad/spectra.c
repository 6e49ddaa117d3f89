/* Gradients of svd, eigh and eig. In the comments, gx is the gradient that arrives for x. ties.h says what happens
 * where values are equal. */
#include "grad/ties.h"

/* The imaginary part of the diagonal of v^H gv says how the result changes with the vectors' phases. */
static void require_any_phase(mt_context *cx, mt_tensor *v, mt_tensor *gv) {
  if (!is_complex(v->dtype)) return;
  require_negligible(cx, CALL(cx, imag, CALL(cx, vecdot, v, gv, -2)), gv,
                     "there is no gradient: the result depends on the phases of complex eigenvectors or singular "
                     "vectors, which are arbitrary");
}

/* u diag(weights) vh. */
static mt_tensor *weigh(mt_context *cx, mt_tensor *u, mt_tensor *weights, mt_tensor *vh) {
  return product(cx, CALL(cx, multiply, u, as_row(cx, weights)), vh);
}

static mt_tensor *plus_diagonal(mt_context *cx, mt_tensor *x, mt_tensor *diagonal) {
  return plus(cx, x, CALL(cx, embed_diagonal, diagonal, tensor_dim(x, -1), tensor_dim(x, -1)));
}

static mt_tensor *both(mt_context *cx, mt_tensor *a, mt_tensor *b) { return CALL(cx, logical_and, a, b); }
static mt_tensor *either(mt_context *cx, mt_tensor *a, mt_tensor *b) { return CALL(cx, logical_or, a, b); }
static mt_tensor *but_not(mt_context *cx, mt_tensor *a, mt_tensor *b) { return both(cx, a, CALL(cx, logical_not, b)); }
static mt_tensor *in_any_place(mt_context *cx, mt_tensor *row) { return CALL(cx, any, row, -1, true); }
static double root_epsilon(const mt_tensor *x) { return sqrt(dtype_float_info(x->dtype).eps); }

/* Whether this gradient may be differentiated again, and the matrix is at hand for that. */
static bool prepares_second_derivative(const mt_context *cx, const mt_backward *step) {
  return cx->grad_enabled && !is_meta(step->inputs[0]);
}

/* Singular values */

mt_tensor *through_singular_values(mt_context *cx, mt_tensor *x, mt_tensor *grad) {
  mt_results svd = CALL_ALL(cx, svd, x, false);
  return weigh(cx, result_at(cx, svd, 0), grad, result_at(cx, svd, 2));
}

mt_tensor *grad_svdvals(mt_context *cx, mt_backward *step, int input) {
  return through_singular_values(cx, step->inputs[input], step->grad);
}

/* Whether the result has a slope in each singular value. A value of zero is at a kink, unless the matrix is real and
 * square, so there a slope leaves the gradient undefined. */
static mt_tensor *has_slope(mt_context *cx, eigenpairs side, mt_tensor *uses) {
  mt_tensor *slopes = CALL(cx, abs, CALL(cx, detach, side.values_grad));
  mt_tensor *changes = CALL(cx, multiply, slopes, CALL(cx, largest_magnitude, CALL(cx, detach, side.values), -1, true));
  mt_tensor *beside_values = exceeds_fraction(cx, slopes, root_epsilon(slopes), slopes);
  mt_tensor *beside_vectors = exceeds_fraction(cx, changes, root_epsilon(slopes), uses);
  return both(cx, beside_values, either(cx, beside_vectors, CALL(cx, equal, changes, 0)));
}

/* The part of the gradient for the longer vectors that lies outside their span, over the singular values. The longer
 * vector of a zero value is arbitrary. */
static mt_tensor *outside_over_values(mt_context *cx, eigenpairs side, mt_tensor *all_uses) {
  mt_tensor *uses = column_lengths(cx, side.vectors_grad), *exactly_zero = CALL(cx, equal, side.values, 0);
  mt_tensor *used = either(cx, is_real_use(cx, uses, all_uses), both(cx, exactly_zero, CALL(cx, not_equal, uses, 0)));
  mt_tensor *undefined =
      either(cx, both(cx, is_zero_value(cx, side.values), used), both(cx, exactly_zero, has_slope(cx, side, all_uses)));
  mt_tensor *quotient = divide_unless(cx, as_row(cx, exactly_zero), outside(cx, side.vectors, side.vectors_grad),
                                      as_row(cx, side.values));
  return nan_where(cx, as_row(cx, undefined), quotient);
}

/* The gradient through the phase between each pair of complex vectors, which is arbitrary if their value is zero.
 * `turns` is the diagonal of u^H gu - v^H gv less its conjugate. */
static mt_tensor *through_relative_phases(mt_context *cx, mt_tensor *turns, eigenpairs side, mt_tensor *uses) {
  mt_tensor *zero = is_zero_value(cx, side.values), *exactly_zero = CALL(cx, equal, side.values, 0);
  mt_tensor *sizes = CALL(cx, abs, CALL(cx, detach, turns));
  mt_tensor *matters = CALL(cx, greater, sizes, CALL(cx, multiply, uses, root_epsilon(uses)));
  mt_tensor *undefined = both(cx, both(cx, zero, matters), either(cx, exactly_zero, is_real_use(cx, uses, uses)));
  mt_tensor *skipped = either(cx, exactly_zero, but_not(cx, zero, matters));
  mt_tensor *quotient = divide_unless(cx, skipped, turns, CALL(cx, multiply, side.values, 4));
  return nan_where(cx, either(cx, undefined, both(cx, skipped, has_slope(cx, side, uses))), quotient);
}

/* The two sides share the values and their gradient. */
static mt_tensor *through_all_triples(mt_context *cx, eigenpairs left, eigenpairs right) {
  mt_tensor *u = left.vectors, *v = right.vectors, *vh = adjoint_of(cx, v), *s = left.values, *gs = left.values_grad;
  mt_tensor *on_left = product(cx, adjoint_of(cx, u), left.vectors_grad),
            *on_right = product(cx, vh, right.vectors_grad);
  mt_tensor *uses = plus(cx, column_lengths(cx, left.vectors_grad), column_lengths(cx, right.vectors_grad));
  mt_tensor *together = skew(cx, plus(cx, on_left, on_right)), *opposed = skew(cx, minus(cx, on_left, on_right));

  /* A sum of two values vanishes only at a tie, which over_gaps deals with. */
  mt_tensor *sums = plus(cx, as_row(cx, s), as_column(cx, s));
  mt_tensor *diagonal = CALL(cx, eye, tensor_dim(s, -1), NONE, 0, MT_BOOL, tensor_device(s));
  mt_tensor *over_sums = divide_unless(cx, either(cx, diagonal, CALL(cx, equal, sums, 0)), opposed, sums);
  mt_tensor *middle = CALL(cx, multiply, plus(cx, over_gaps(cx, together, s, gs, uses), over_sums), 0.5);
  if (is_complex(u->dtype)) gs = plus(cx, gs, through_relative_phases(cx, CALL(cx, diagonal, opposed), left, uses));

  mt_tensor *grad = product(cx, u, plus_diagonal(cx, middle, gs));
  if (may_be_tall(u)) grad = plus(cx, grad, outside_over_values(cx, left, uses));
  grad = product(cx, grad, vh);
  return may_be_tall(v) ? plus(cx, grad, product(cx, u, adjoint_of(cx, outside_over_values(cx, right, uses)))) : grad;
}

/* For a matrix that is not wide. Each v is an eigenvector of a^H a with the eigenvalue s^2, and u is a v / s. All is
 * divided by `unit` first, so that the squares stay in range. */
static mt_tensor *through_simple_triples(mt_context *cx, mt_tensor *a, eigenpairs left, eigenpairs right,
                                         mt_tensor *unit, mt_tensor *chosen) {
  a = CALL(cx, divide, a, as_column(cx, unit));
  mt_tensor *s = CALL(cx, divide, left.values, unit), *zero = CALL(cx, equal, s, 0), *ah = adjoint_of(cx, a);
  mt_tensor *image_grad = divide_unless(cx, as_row(cx, zero), left.vectors_grad, as_row(cx, s));
  mt_tensor *stretch = CALL(cx, real, CALL(cx, vecdot, left.vectors, image_grad, -2));
  mt_tensor *gs = minus(cx, CALL(cx, multiply, left.values_grad, unit), stretch);
  eigenpairs squares = {CALL(cx, square, s), right.vectors, divide_unless(cx, zero, gs, CALL(cx, multiply, s, 2)),
                        plus(cx, right.vectors_grad, product(cx, ah, image_grad))};
  mt_tensor *gram_grad = through_simple_pairs(cx, product(cx, ah, a), squares, chosen);
  mt_tensor *grad = plus(cx, product(cx, a, plus(cx, gram_grad, adjoint_of(cx, gram_grad))),
                         product(cx, image_grad, adjoint_of(cx, right.vectors)));
  return CALL(cx, divide, grad, as_column(cx, unit));
}

static mt_tensor *is_small(mt_context *cx, mt_tensor *s) {
  return CALL(cx, logical_not, exceeds_fraction(cx, s, root_epsilon(s), s));
}

/* The gradient for a matrix that is not wide, in a form that can be differentiated again beside ties and zeros. */
static mt_tensor *through_triples_twice(mt_context *cx, mt_tensor *a, eigenpairs left, eigenpairs right) {
  mt_tensor *s = CALL(cx, detach, left.values);
  mt_tensor *left_used = used_pairs(cx, left.values_grad, column_lengths(cx, left.vectors_grad));
  mt_tensor *used = either(cx, left_used, CALL(cx, not_equal, column_lengths(cx, right.vectors_grad), 0));
  mt_tensor *small = is_small(cx, s);
  mt_tensor *in_the_way = either(cx, but_not(cx, has_near_value(cx, s), used), but_not(cx, small, left_used));
  if (!any_true(cx, in_the_way)) return through_all_triples(cx, left, right);

  mt_tensor *unit = CALL(cx, largest_magnitude, s, -1, true);
  unit = CALL(cx, where, CALL(cx, equal, unit, 0), 1, unit);
  mt_tensor *crowded = has_near_value(cx, CALL(cx, square, CALL(cx, divide, s, unit)));
  mt_tensor *chosen =
      but_not(cx, both(cx, used, in_any_place(cx, in_the_way)), either(cx, crowded, both(cx, small, left_used)));
  eigenpairs chosen_left = split_off(cx, &left, chosen), chosen_right = split_off(cx, &right, chosen);
  mt_tensor *simple = through_simple_triples(cx, a, chosen_left, chosen_right, unit, chosen);
  return plus(cx, simple, through_all_triples(cx, left, right));
}

static bool uses_vectors_of_small_values(mt_context *cx, eigenpairs side) {
  return any_true(cx,
                  both(cx, is_small(cx, side.values), CALL(cx, not_equal, column_lengths(cx, side.vectors_grad), 0)));
}

mt_tensor *grad_svd(mt_context *cx, mt_backward *step, int input) {
  mt_tensor *a = step->inputs[input], *s = step->outputs[1], *gs = grad_or_zeros(cx, step, 1);
  int64_t k = tensor_dim(s, -1);
  mt_tensor *u = some_columns(cx, step->outputs[0], 0, k), *vh = some_rows(cx, step->outputs[2], 0, k);
  if (step->grads[0] == NULL && step->grads[2] == NULL) return weigh(cx, u, gs, vh);

  mt_tensor *gu = determined_columns(cx, grad_or_zeros(cx, step, 0), k);
  mt_tensor *v = adjoint_of(cx, vh), *gv = determined_columns(cx, adjoint_of(cx, grad_or_zeros(cx, step, 2)), k);
  if (is_complex(u->dtype)) {
    require_any_phase(cx, CALL(cx, concat, TENSORS(u, v), -2), CALL(cx, concat, TENSORS(gu, gv), -2));
  }
  eigenpairs left = {s, u, gs, gu}, right = {s, v, gs, gv};
  if (!prepares_second_derivative(cx, step)) return through_all_triples(cx, left, right);
  /* Only a right vector can be followed through a zero value, so a square matrix is turned to suit. */
  int64_t m = tensor_dim(a, -2), n = tensor_dim(a, -1);
  if (m > n || (m == n && !uses_vectors_of_small_values(cx, left))) return through_triples_twice(cx, a, left, right);
  return adjoint_of(cx, through_triples_twice(cx, adjoint_of(cx, a), right, left));
}

/* Hermitian matrices */

/* From the gradient of a Hermitian matrix to that of its lower triangle, whose elements stand for their mirrors too. */
static mt_tensor *fold_into_lower(mt_context *cx, mt_tensor *grad) {
  return plus(cx, CALL(cx, tril, grad), CALL(cx, tril, grad, -1));
}

static mt_tensor *hermitian_part(mt_context *cx, mt_tensor *x) {
  mt_tensor *half = CALL(cx, multiply, x, 0.5);
  return plus(cx, half, adjoint_of(cx, half));
}

mt_tensor *grad_eigvalsh(mt_context *cx, mt_backward *step, int input) {
  mt_tensor *v = result_at(cx, CALL_ALL(cx, eigh, step->inputs[input]), 1);
  return fold_into_lower(cx, weigh(cx, v, step->grad, adjoint_of(cx, v)));
}

static mt_tensor *through_orthonormal_pairs(mt_context *cx, eigenpairs pairs) {
  mt_tensor *v = pairs.vectors, *vh = adjoint_of(cx, v), *gw = pairs.values_grad, *gv = pairs.vectors_grad;
  mt_tensor *turn = CALL(cx, multiply, skew(cx, product(cx, vh, gv)), 0.5);
  mt_tensor *middle = over_gaps(cx, turn, pairs.values, gw, column_lengths(cx, gv));
  return product(cx, product(cx, v, plus_diagonal(cx, middle, gw)), vh);
}

/* The used pairs whose second derivative has to avoid the vectors of unused ones that are tied, or nearly so. */
static mt_tensor *simple_beside_ties(mt_context *cx, eigenpairs pairs) {
  mt_tensor *used = used_pairs(cx, pairs.values_grad, column_lengths(cx, pairs.vectors_grad));
  mt_tensor *crowded = has_near_value(cx, pairs.values);
  return both(cx, but_not(cx, used, crowded), in_any_place(cx, but_not(cx, crowded, used)));
}

mt_tensor *grad_eigh(mt_context *cx, mt_backward *step, int input) {
  mt_tensor *v = step->outputs[1], *gw = grad_or_zeros(cx, step, 0);
  if (step->grads[1] == NULL) return fold_into_lower(cx, weigh(cx, v, gw, adjoint_of(cx, v)));
  require_any_phase(cx, v, step->grads[1]);
  eigenpairs pairs = {step->outputs[0], v, gw, step->grads[1]};
  mt_tensor *chosen = prepares_second_derivative(cx, step) ? simple_beside_ties(cx, pairs) : NULL;
  if (chosen == NULL || !any_true(cx, chosen)) return fold_into_lower(cx, through_orthonormal_pairs(cx, pairs));

  mt_tensor *lower = lower_with_half_diagonal(cx, step->inputs[input]), *a = plus(cx, lower, adjoint_of(cx, lower));
  mt_tensor *simple = hermitian_part(cx, through_simple_pairs(cx, a, split_off(cx, &pairs, chosen), chosen));
  return fold_into_lower(cx, plus(cx, simple, through_orthonormal_pairs(cx, pairs)));
}

/* General matrices */

static mt_tensor *through_independent_pairs(mt_context *cx, eigenpairs pairs, bool through_vectors) {
  mt_tensor *v = pairs.vectors, *vh = adjoint_of(cx, v), *gw = pairs.values_grad, *gram = product(cx, vh, v);
  mt_tensor *weighted = CALL(cx, multiply, as_column(cx, gw), vh), *uses = column_lengths(cx, pairs.vectors_grad);
  if (through_vectors) {
    mt_tensor *overlaps = product(cx, vh, pairs.vectors_grad);
    /* The vectors keep their length, so what would stretch them does not count. */
    mt_tensor *stretch = as_row(cx, CALL(cx, real, CALL(cx, diagonal, overlaps)));
    overlaps = minus(cx, overlaps, CALL(cx, multiply, gram, stretch));
    weighted = plus(cx, weighted, product(cx, over_gaps(cx, overlaps, conjugated(cx, pairs.values), gw, uses), vh));
  }
  /* Equal values that share a vector hide a part of the matrix, without which no gradient is right. */
  mt_tensor *parallel = CALL(cx, greater, CALL(cx, abs, CALL(cx, detach, gram)), 1 - root_epsilon(v));
  mt_tensor *defective = CALL(cx, any, both(cx, tied_pairs(cx, pairs.values), parallel), INTS(-2, -1), true);
  mt_tensor *undefined = both(cx, defective, as_column(cx, in_any_place(cx, used_pairs(cx, gw, uses))));
  /* If nothing of such a matrix is used, its gradient is zero, although its vectors may have no inverse. */
  mt_tensor *identity = CALL(cx, eye, tensor_dim(v, -1), NONE, 0, v->dtype, tensor_device(v));
  return nan_where(cx, undefined, CALL(cx, solve, CALL(cx, where, defective, identity, vh), weighted, false));
}

/* Whether a matrix has an unused eigenvalue with a condition number of `limit` or more, or NaN. */
static mt_tensor *has_unused_beyond(mt_context *cx, mt_tensor *conditions, double limit, mt_tensor *used) {
  return in_any_place(cx, CALL(cx, logical_not, either(cx, CALL(cx, less, conditions, limit), used)));
}

/* The used simple pairs of those matrices whose unused vectors are so nearly dependent that they would cost half the
 * digits. A first derivative loses a factor of the condition number, and a second its cube. At the worst, the second
 * needs even the pairs whose gradient happens to be zero. */
static mt_tensor *simple_beside_dependent(mt_context *cx, eigenpairs pairs, mt_tensor *used) {
  const double second_limit = 400;
  mt_tensor *duals = adjoint_of(cx, CALL(cx, inverse, CALL(cx, detach, pairs.vectors), false));
  mt_tensor *conditions = column_lengths(cx, duals);
  mt_tensor *wanted = has_unused_beyond(cx, conditions, 1 / (16 * root_epsilon(duals)), used);
  wanted = cx->grad_enabled ? either(cx, wanted, both(cx, used, has_unused_beyond(cx, conditions, second_limit, used)))
                            : both(cx, wanted, used);
  return but_not(cx, wanted, has_near_value(cx, pairs.values));
}

mt_tensor *grad_eig(mt_context *cx, mt_backward *step, int input) {
  mt_tensor *a = step->inputs[input], *v = step->outputs[1];
  bool through_vectors = step->grads[1] != NULL;
  eigenpairs pairs = {step->outputs[0], v, grad_or_zeros(cx, step, 0), grad_or_zeros(cx, step, 1)};
  if (through_vectors) require_any_phase(cx, v, pairs.vectors_grad);
  mt_tensor *used = used_pairs(cx, pairs.values_grad, column_lengths(cx, pairs.vectors_grad));
  if (is_meta(a) || !any_true(cx, CALL(cx, logical_not, used)))
    return through_independent_pairs(cx, pairs, through_vectors);

  mt_tensor *chosen = simple_beside_dependent(cx, pairs, used);
  if (cx->grad_enabled) chosen = either(cx, chosen, simple_beside_ties(cx, pairs));
  if (!any_true(cx, chosen)) return through_independent_pairs(cx, pairs, through_vectors);
  mt_tensor *simple = through_simple_pairs(cx, as_dtype(cx, a, v->dtype), split_off(cx, &pairs, chosen), chosen);
  if (!cx->grad_enabled && !any_true(cx, but_not(cx, used, chosen))) return simple;
  return plus(cx, simple, through_independent_pairs(cx, pairs, through_vectors));
}
