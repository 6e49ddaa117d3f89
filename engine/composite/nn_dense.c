/* Dense layers, and quantized weights. */
#include <inttypes.h>

#include "composite/compose.h"

static bool is_matrix(mt_context *cx, const mt_tensor *weight) {
  if (weight->ndim != 2) fail(cx, "weight must be a matrix, but its shape is %s", SHAPE_TEXT(cx, weight));
  return !failed(cx);
}

/* The sums of 16-bit floats stay in float32 until the bias has joined them. */
static mt_tensor *apply_layer(mt_context *cx, const mt_call *call, mt_tensor *weight, mt_dtype dtype) {
  mt_tensor *x = ARG(call, x).tensor, *bias = given(ARG(call, bias)) ? ARG(call, bias).tensor : NULL;
  if (!is_matrix(cx, weight)) return cx->error_tensor;
  if (x->ndim == 0 || !dims_match(cx, tensor_dim(x, -1), weight->shape[1], NULL)) {
    return refuse(cx, "x must end in the number of weight's columns, but x is %s and weight is %s", SHAPE_TEXT(cx, x),
                  SHAPE_TEXT(cx, weight));
  }
  if (bias != NULL && (bias->ndim != 1 || !dims_match(cx, bias->shape[0], weight->shape[0], NULL))) {
    return refuse(cx, "bias must be a vector with an element for each row of weight, but bias is %s and weight is %s",
                  SHAPE_TEXT(cx, bias), SHAPE_TEXT(cx, weight));
  }
  if (weight->weak) weight = operand_as(cx, call, weight, dtype);
  x = as_dtype(cx, operand_as(cx, call, x, dtype), dtype_widened(dtype));
  mt_tensor *y = CALL(cx, matmul, x, CALL(cx, matrix_transpose, weight));
  return as_dtype(cx, bias != NULL ? CALL(cx, add, y, operand_as(cx, call, bias, dtype)) : y, dtype);
}

mt_tensor *compose_linear(mt_context *cx, mt_call *call) {
  return apply_layer(cx, call, ARG(call, weight).tensor, call->dtype);
}

mt_tensor *compose_quantized_linear(mt_context *cx, mt_call *call) {
  mt_tensor *weight = CALL(cx, dequantize, ARG(call, codes), ARG(call, scales), ARG(call, bits));
  return apply_layer(cx, call, weight, dtype_promote(call->dtype, MT_FLOAT32));
}

/* Two numbers from -7 to 7 in each byte. `numbers` is {rows, groups, size}. */
static mt_tensor *paired(mt_context *cx, mt_tensor *numbers, int64_t size) {
  mt_tensor *low = CALL(cx, add, narrow(cx, numbers, 2, 0, size / 2), 8);
  return CALL(cx, add, CALL(cx, multiply, narrow(cx, numbers, 2, size / 2, size / 2), 16), low);
}

typedef struct quantized {
  mt_tensor *codes, *scales;
} quantized;

static quantized quantize_rows(mt_context *cx, const mt_call *call, mt_tensor *weight, int64_t groups) {
  int64_t bits = ARG(call, bits).integer, size = ARG(call, group_size).integer;
  int64_t rows = tensor_dim(weight, 0), largest = bits == 8 ? 127 : 7;
  weight = CALL(cx, reshape, operand_as(cx, call, weight, MT_FLOAT32), INTS(rows, groups, size));
  size_t scope = scope_open(cx);
  mt_tensor *scales = CALL(cx, divide, CALL(cx, max, CALL(cx, abs, weight), -1, true), largest);
  scales = scope_close_with(cx, scope, as_dtype(cx, scales, MT_BFLOAT16));
  /* In a group of zeros the quotients are NaN, which astype turns into 0. */
  mt_tensor *steps = CALL(cx, divide, weight, scales);
  CALL_INTO(cx, steps, clip, CALL_INTO(cx, steps, round, steps), -largest, largest);
  mt_tensor *codes = as_dtype(cx, steps, MT_INT8);
  if (bits == 4) codes = paired(cx, codes, size);
  codes = CALL(cx, reshape, codes, INTS(rows, dim_multiply(cx, groups, size / (8 / bits))));
  return (quantized){codes, drop_axis(cx, scales, 2)};
}

/* A large matrix goes by blocks of rows, since the temporaries would otherwise take several times its memory. */
#define ELEMENTS_QUANTIZED_AT_ONCE (1 << 17)

mt_tensor *compose_quantize(mt_context *cx, mt_call *call) {
  mt_tensor *weight = ARG(call, weight).tensor;
  int64_t bits = ARG(call, bits).integer, size = ARG(call, group_size).integer;
  if (bits != 8 && bits != 4) return refuse(cx, "bits must be 8 or 4, not %s", dim_text(cx, bits).text);
  if (size < 1 || (bits == 4 && size % 2 != 0)) {
    return refuse(cx, "group_size must be a positive %snumber, not %s", bits == 4 ? "even " : "",
                  dim_text(cx, size).text);
  }
  if (!is_matrix(cx, weight)) return cx->error_tensor;
  int64_t rows = weight->shape[0], groups = dim_divide(cx, weight->shape[1], size);
  if (!dims_match(cx, dim_multiply(cx, groups, size), weight->shape[1], NULL)) {
    return refuse(cx, "group_size must divide the length of weight's rows, but it is %" PRId64 " and weight is %s",
                  size, SHAPE_TEXT(cx, weight));
  }
  const bool has_elements = meta_known(&weight->meta) && !meta_empty(&weight->meta) && !is_meta(weight);
  const int64_t step = has_elements ? (ELEMENTS_QUANTIZED_AT_ONCE - 1) / weight->shape[1] + 1 : rows;
  if (!has_elements || step >= rows) {
    quantized whole = quantize_rows(cx, call, weight, groups);
    return several(cx, call, 2, (mt_tensor *[]){whole.codes, whole.scales});
  }
  mt_tensor *codes = CALL(cx, empty, INTS(rows, weight->shape[1] / (8 / bits)), MT_INT8, call->device);
  mt_tensor *scales = CALL(cx, empty, INTS(rows, groups), MT_BFLOAT16, call->device);
  for (int64_t row = 0; row < rows && !failed(cx); row += step) {
    size_t scope = scope_open(cx);
    int64_t count = rows - row < step ? rows - row : step;
    quantized part = quantize_rows(cx, call, narrow(cx, weight, 0, row, count), groups);
    CALL(cx, assign, narrow(cx, codes, 0, row, count), part.codes);
    CALL(cx, assign, narrow(cx, scales, 0, row, count), part.scales);
    scope_close(cx, scope);
  }
  return several(cx, call, 2, (mt_tensor *[]){codes, scales});
}

mt_tensor *compose_dequantize(mt_context *cx, mt_call *call) {
  mt_tensor *codes = ARG(call, codes).tensor, *scales = ARG(call, scales).tensor;
  int64_t bits = ARG(call, bits).integer;
  if ((bits != 8 && bits != 4) || codes->dtype != MT_INT8 || codes->ndim != 2 || scales->ndim != 2) {
    return refuse(cx, "the weight's codes, scales and bits must be as quantize made them");
  }
  int64_t rows = scales->shape[0], groups = scales->shape[1];
  int64_t bytes = groups == 0 ? 0 : dim_divide(cx, codes->shape[1], groups);
  mt_tensor *numbers = CALL(cx, reshape, codes, INTS(rows, groups, bytes));
  if (bits == 4) {
    mt_tensor *low = CALL(cx, subtract, CALL(cx, bitwise_and, numbers, 15), 8);
    numbers = CALL(cx, concat, value_tensors(2, (mt_tensor *[]){low, CALL(cx, bitwise_right_shift, numbers, 4)}), -1);
  }
  mt_tensor *weights = CALL(cx, multiply, numbers, insert_axis(cx, as_dtype(cx, scales, MT_FLOAT32), 2));
  return CALL(cx, reshape, weights, INTS(rows, dim_multiply(cx, codes->shape[1], 8 / bits)));
}
