/* The kernels of dense layers: x times the transpose of the weights, plus a bias. */
#include "cpu/simd/gemm/quantized.h"
#include "scalar/half.h"

/* `weights` is n by k. Unlike matmul, a layer takes a batch as rows before its method is chosen. */
static mt_status multiply(const mt_launch *launch, gemm_matrix weights, gemm_batch batch, const mt_array *bias,
                          int64_t first) {
  const mt_array *x = launch->inputs, *y = launch->outputs;
  const int64_t size = gemm_element_size(launch->dtype);
  gemm g = {.dtype = launch->dtype,
            .m = y->shape[1],
            .n = y->shape[2],
            .k = x->shape[2],
            .a = gemm_matrix_at(x, first),
            .b = gemm_transposed(weights),
            .c = (char *)y->data + first * y->strides[0] * size,
            .c_row = y->strides[1],
            .c_column = y->strides[2],
            .launch = launch};
  if (bias != NULL) {
    gemm_matrix row = gemm_matrix_at(bias, first);
    g.column_bias = row.data;
    if (row.column != 1) {
      void *copy = kernel_scratch(launch, (uint64_t)(g.n * size));
      if (copy == NULL) return MT_ERROR_MEMORY;
      gemm_read(g.dtype, &row, 1, g.n, copy, g.n);
      g.column_bias = copy;
    }
  }
  batch.a = x->strides[0], batch.c = y->strides[0];
  gemm_fold(&g, &batch);
#if HAS_PAIR_PRODUCTS
  if (batch.count == 1 && suits_pairs(&g)) return multiply_pairs(&g);
#endif
  return gemm_parallel(&g, batch);
}

static const mt_array *bias_of(const mt_launch *launch, int index) {
  return launch->input_count > index ? &launch->inputs[index] : NULL;
}

/* Only vmap gives each matrix of a batch its own weights or bias. */
static bool is_shared(const mt_array *x) { return x == NULL || x->strides[0] == 0; }

static mt_status run_linear(const mt_launch *launch) {
  const mt_array *weights = &launch->inputs[1], *bias = bias_of(launch, 2);
  const int64_t count = launch->outputs->shape[0];
  const gemm_batch batch = {.count = is_shared(bias) ? count : 1, .b = weights->strides[0]};
  mt_status status = MT_OK;
  for (int64_t i = 0; i < count && status == MT_OK && !kernel_should_stop(launch); i += batch.count) {
    status = multiply(launch, gemm_matrix_at(weights, i), batch, bias, i);
  }
  return status;
}

static mt_status run_quantized_linear(const mt_launch *launch) {
  const mt_array *codes = &launch->inputs[1], *scales = &launch->inputs[2], *bias = bias_of(launch, 3);
  if (codes->strides[2] != 1 || scales->strides[2] != 1) {
    return kernel_fail(launch, MT_ERROR_ARGUMENT, "the weight's codes and scales must be as quantize made them");
  }
  const int64_t count = launch->outputs->shape[0];
  const gemm_batch batch = {.count = is_shared(codes) && is_shared(scales) && is_shared(bias) ? count : 1};
  mt_status status = MT_OK;
  for (int64_t i = 0; i < count && status == MT_OK && !kernel_should_stop(launch); i += batch.count) {
    const quantized_matrix weights = {.codes = (const int8_t *)codes->data + i * codes->strides[0],
                                      .scales = (const uint16_t *)scales->data + i * scales->strides[0],
                                      .codes_row = codes->strides[1],
                                      .scales_row = scales->strides[1],
                                      .group_size = launch->inputs->shape[2] / scales->shape[2],
                                      .bits = (int)launch->attributes[0].integer};
    status = multiply(launch, gemm_gathered(gather_quantized, &weights), batch, bias, i);
  }
  return status;
}

const mt_kernel ISA_NAME(linear_kernels)[] = {
    {"linear", run_linear, MT_FLOATS & ~MT_HALVES, MT_KERNEL_STRIDED | MT_KERNEL_WIDENS, NULL},
    {"quantized_linear", run_quantized_linear, MT_DTYPE_BIT(MT_FLOAT32), MT_KERNEL_STRIDED, NULL},
    {NULL, NULL, 0, 0, NULL},
};
