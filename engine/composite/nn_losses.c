/* The losses of networks. */
#include "composite/networks.h"

enum { REDUCTION_MEAN, REDUCTION_SUM, REDUCTION_NONE };

static mt_tensor *reduced(mt_context *cx, const mt_call *call, mt_tensor *losses) {
  int64_t reduction = ARG(call, reduction).integer;
  if (reduction != REDUCTION_NONE) losses = reduction == REDUCTION_SUM ? CALL(cx, sum, losses) : CALL(cx, mean, losses);
  return as_dtype(cx, losses, call->dtype);
}

/* Regression */

static mt_tensor *errors(mt_context *cx, const mt_call *call) {
  return CALL(cx, subtract, wide_operand(cx, call, ARG(call, x)), wide_operand(cx, call, ARG(call, target)));
}

mt_tensor *compose_mse_loss(mt_context *cx, mt_call *call) {
  return reduced(cx, call, CALL(cx, square, errors(cx, call)));
}

mt_tensor *compose_l1_loss(mt_context *cx, mt_call *call) { return reduced(cx, call, CALL(cx, abs, errors(cx, call))); }

/* With c the error cut to delta, c * (error - c / 2) is the parabola and both of its tangents. */
mt_tensor *compose_huber_loss(mt_context *cx, mt_call *call) {
  double delta = ARG(call, delta).real;
  if (!(delta > 0)) return refuse(cx, "delta must be positive, not %g", delta);
  mt_tensor *error = errors(cx, call), *cut = CALL(cx, clamp, error, -delta, delta);
  return reduced(cx, call, CALL(cx, multiply, cut, CALL(cx, subtract, error, CALL(cx, multiply, cut, 0.5))));
}

/* Two classes */

static mt_tensor *weighted(mt_context *cx, const mt_call *call, mt_tensor *losses, const char *name, mt_value weight) {
  if (!given(weight) || failed(cx)) return losses;
  if (!shape_stretches(cx, &weight.tensor->meta, &losses->meta)) {
    return refuse(cx, "%s must broadcast to the shape of x, but %s is %s and x is %s", name, name,
                  SHAPE_TEXT(cx, weight.tensor), SHAPE_TEXT(cx, losses));
  }
  return CALL(cx, multiply, losses, wide_operand(cx, call, weight));
}

/* Each class has its own term, so that a small loss is not the difference of two large numbers. */
mt_tensor *compose_binary_cross_entropy_with_logits(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x)), *target = wide_operand(cx, call, ARG(call, target));
  if (!shapes_match(cx, &x->meta, &target->meta)) {
    return refuse(cx, "target must have the shape of x, but target is %s and x is %s", SHAPE_TEXT(cx, target),
                  SHAPE_TEXT(cx, x));
  }
  mt_tensor *yes = CALL(cx, multiply, target, CALL(cx, logsigmoid, x));
  mt_tensor *no = CALL(cx, multiply, CALL(cx, subtract, 1, target), CALL(cx, softplus, x));
  mt_tensor *losses = CALL(cx, subtract, no, weighted(cx, call, yes, "pos_weight", ARG(call, pos_weight)));
  return reduced(cx, call, weighted(cx, call, losses, "weight", ARG(call, weight)));
}

/* Many classes */

typedef struct scores {
  mt_tensor *x;
  int axis;
  int64_t classes;
  mt_tensor *weight; /* for each class, along the axis; or NULL */
} scores;

static scores scores_of(mt_context *cx, const mt_call *call) {
  scores s = {.x = wide_operand(cx, call, ARG(call, x))};
  if (s.x->ndim == 0) fail(cx, "x must have an axis of classes, but it is 0-D");
  s.axis = resolve_axis(cx, "axis", ARG(call, axis).integer, s.x->ndim);
  s.classes = tensor_dim(s.x, s.axis);
  if (!given(ARG(call, weight)) || failed(cx)) return s;
  mt_tensor *weight = wide_operand(cx, call, ARG(call, weight));
  if (weight->ndim != 1 || !dims_match(cx, weight->shape[0], s.classes, NULL)) {
    fail(cx, "weight must be a vector with an element for each of the %s classes, but its shape is %s",
         dim_text(cx, s.classes).text, SHAPE_TEXT(cx, weight));
  }
  s.weight = along_axis(cx, weight, s.axis, s.x->ndim);
  return s;
}

/* Here the labels have the axis too, with a length of 1. */
typedef struct labels {
  mt_tensor *positions;
  mt_tensor *counted; /* where a label is not ignore_index; NULL if there is none such */
  mt_tensor *weights; /* of the labels' classes; or NULL */
} labels;

static mt_tensor *where_counted(mt_context *cx, const labels *l, mt_tensor *x) {
  return l->counted != NULL ? CALL(cx, where, l->counted, x, 0) : x;
}

static labels labels_of(mt_context *cx, const mt_call *call, const scores *s) {
  mt_tensor *target = ARG(call, target).tensor;
  mt_value ignored = ARG(call, ignore_index);
  mt_meta shape = reduced_meta(&s->x->meta, UINT32_C(1) << s->axis, false);
  if (!shapes_match(cx, &target->meta, &shape)) {
    fail(cx, "x is %s with its classes along axis %d, so the labels in target must be %s, but they are %s",
         SHAPE_TEXT(cx, s->x), s->axis + 1, SHAPE_TEXT(cx, &shape), SHAPE_TEXT(cx, target));
  }
  if (failed(cx)) return (labels){.positions = cx->error_tensor};
  target = insert_axis(cx, is_inexact(target->dtype) ? CALL(cx, whole_indices, target) : target, s->axis);
  labels l = {.positions = checked_labels(cx, call, target, s->classes, ignored)};
  if (given(ignored)) l.counted = on_device(cx, CALL(cx, not_equal, target, ignored), call->device);
  if (s->weight != NULL) l.weights = where_counted(cx, &l, CALL(cx, pick, s->weight, l.positions, AXIS(s->axis)));
  return l;
}

/* The loss of an ignored label may be NaN, which a weight of 0 would not remove. */
static mt_tensor *by_label_weights(mt_context *cx, const labels *l, mt_tensor *losses) {
  losses = where_counted(cx, l, losses);
  return l->weights != NULL ? CALL(cx, multiply, losses, l->weights) : losses;
}

/* The mean is over the weights of the labels that count. */
static mt_tensor *reduced_over_labels(mt_context *cx, const mt_call *call, const scores *s, const labels *l,
                                      mt_tensor *losses) {
  mt_tensor *shares = l->weights != NULL ? l->weights : l->counted;
  if (shares == NULL || ARG(call, reduction).integer != REDUCTION_MEAN) {
    return reduced(cx, call, failed(cx) ? losses : drop_axis(cx, losses, s->axis));
  }
  mt_tensor *total = CALL(cx, sum, shares, NONE, losses->dtype);
  return as_dtype(cx, CALL(cx, divide, CALL(cx, sum, losses), total), call->dtype);
}

static mt_tensor *negated_picks(mt_context *cx, mt_tensor *x, mt_tensor *positions, mt_value axis) {
  return CALL(cx, negative, CALL(cx, pick, x, positions, axis));
}

mt_tensor *compose_nll_loss(mt_context *cx, mt_call *call) {
  scores s = scores_of(cx, call);
  labels l = labels_of(cx, call, &s);
  mt_tensor *losses = by_label_weights(cx, &l, negated_picks(cx, s.x, l.positions, AXIS(s.axis)));
  return reduced_over_labels(cx, call, &s, &l, losses);
}

/* Each class's log probability times its weight. */
static mt_tensor *weighted_logs(mt_context *cx, const scores *s) {
  mt_tensor *logs = CALL(cx, log_softmax, s->x, AXIS(s->axis));
  return s->weight != NULL ? CALL(cx, multiply, logs, s->weight) : logs;
}

/* The losses of a target of which a share is spread evenly over the classes. */
static mt_tensor *smoothed(mt_context *cx, const scores *s, mt_tensor *losses, mt_tensor *logs, double share) {
  if (share == 0) return losses;
  mt_tensor *even = CALL(cx, multiply, CALL(cx, mean, logs, AXIS(s->axis), true), share);
  return CALL(cx, subtract, CALL(cx, multiply, losses, 1 - share), even);
}

static mt_tensor *entropy_with_probabilities(mt_context *cx, mt_call *call, double smoothing) {
  mt_tensor *target = ARG(call, target).tensor;
  /* As a parameter for labels, the target has had no say in the dtype. */
  if (!target->weak && is_inexact(target->dtype)) call->dtype = dtype_promote(call->dtype, target->dtype);
  scores s = scores_of(cx, call);
  if (!shapes_match(cx, &s.x->meta, &target->meta)) {
    return refuse(cx,
                  "target must be probabilities in the shape of x, or labels with one dimension fewer, but target "
                  "is %s and x is %s",
                  SHAPE_TEXT(cx, target), SHAPE_TEXT(cx, s.x));
  }
  if (given(ARG(call, ignore_index))) return refuse(cx, "ignore_index needs labels, but target holds probabilities");
  mt_tensor *logs = weighted_logs(cx, &s), *terms = CALL(cx, multiply, logs, wide_operand(cx, call, ARG(call, target)));
  mt_tensor *losses =
      smoothed(cx, &s, CALL(cx, negative, CALL(cx, sum, terms, AXIS(s.axis), NONE, true)), logs, smoothing);
  return reduced_over_labels(cx, call, &s, &(labels){0}, losses);
}

mt_tensor *compose_cross_entropy(mt_context *cx, mt_call *call) {
  double smoothing = ARG(call, label_smoothing).real;
  if (!check_fraction(cx, "label_smoothing", smoothing)) return cx->error_tensor;
  if (ARG(call, target).tensor->ndim == ARG(call, x).tensor->ndim)
    return entropy_with_probabilities(cx, call, smoothing);
  scores s = scores_of(cx, call);
  labels l = labels_of(cx, call, &s);
  mt_tensor *losses;
  if (smoothing == 0) {
    losses = by_label_weights(cx, &l, CALL(cx, label_losses, s.x, l.positions, AXIS(s.axis)));
  } else {
    mt_tensor *logs = weighted_logs(cx, &s);
    losses =
        where_counted(cx, &l, smoothed(cx, &s, negated_picks(cx, logs, l.positions, AXIS(s.axis)), logs, smoothing));
  }
  return reduced_over_labels(cx, call, &s, &l, losses);
}

mt_tensor *compose_label_losses(mt_context *cx, mt_call *call) {
  mt_value axis = ARG(call, axis);
  return negated_picks(cx, CALL(cx, log_softmax, ARG(call, x), axis), ARG(call, positions).tensor, axis);
}

mt_tensor *compose_label_losses_backward(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  int axis = resolve_axis(cx, "axis", ARG(call, axis).integer, x->ndim);
  mt_tensor *marks = marks_at(cx, ARG(call, positions).tensor, axis, tensor_dim(x, axis));
  mt_tensor *grad = CALL(cx, where, marks, CALL(cx, negative, ARG(call, grad)), 0);
  return CALL(cx, log_softmax_backward, grad, CALL(cx, log_softmax, x, AXIS(axis)), AXIS(axis));
}
