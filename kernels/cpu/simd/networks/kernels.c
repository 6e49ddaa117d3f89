/* The list of the fused kernels of activations and norms. */
#include "cpu/simd/networks/networks.h"

/* A norm does not heed an interrupt among the elements that share their moments, so it takes only this many. */
#define MAX_SHARING (INT64_C(1) << 24)
/* A run of fewer elements than this takes as long as one of this many. */
#define SHORTEST_RUN 16

static const network_functions *functions_for(const mt_launch *launch) {
  return launch->dtype == MT_FLOAT64 ? &ISA_NAME(networks_float64) : &ISA_NAME(networks_float32);
}

static mt_status map_floats(const mt_launch *launch, map_loop *loop) {
  const uint8_t dtype = (uint8_t)launch->dtype;
  return map_elements(launch, &(map_step){.loop = loop, .inputs = {dtype, dtype}, .result = dtype});
}

static mt_status run_activation(const mt_launch *launch) { return map_floats(launch, functions_for(launch)->activate); }
static mt_status run_activation_backward(const mt_launch *launch) {
  return map_floats(launch, functions_for(launch)->activate_backward);
}

static mt_status run_standardize(const mt_launch *launch) { return functions_for(launch)->standardize(launch); }
static mt_status run_standardize_backward(const mt_launch *launch) {
  return functions_for(launch)->standardize_backward(launch);
}
static mt_status run_rescale_channels(const mt_launch *launch) {
  return functions_for(launch)->rescale_channels(launch);
}

static bool has_few_sharing(const mt_launch *launch) {
  const int64_t *shape = launch->outputs->shape;
  bool is_batch = launch->attributes[NORM_KIND].integer == NORM_BATCH;
  if (!is_batch && shape[3] == 1) return shape[2] <= MAX_SHARING;
  return shape[is_batch ? 0 : 2] <= MAX_SHARING / greatest_of(shape[3], SHORTEST_RUN);
}

#define DTYPES (MT_DTYPE_BIT(MT_FLOAT32) | MT_DTYPE_BIT(MT_FLOAT64))
#define ACTIVATION(op) \
  { #op, run_activation, DTYPES, MAP_KERNEL_FLAGS, NULL }

static const fused_kernel norm_limits = {has_few_sharing};

const mt_kernel ISA_NAME(networks_kernels)[] = {
    ACTIVATION(gelu),
    ACTIVATION(silu),
    ACTIVATION(mish),
    ACTIVATION(hardswish),
    ACTIVATION(leaky_relu),
    ACTIVATION(elu),
    ACTIVATION(softplus),
    {"activation_backward", run_activation_backward, DTYPES, MAP_KERNEL_FLAGS, NULL},
    {"standardize", run_standardize, DTYPES, 0, &norm_limits},
    {"standardize_backward", run_standardize_backward, DTYPES, 0, &norm_limits},
    {"rescale_channels", run_rescale_channels, DTYPES, 0, NULL},
    {NULL, NULL, 0, 0, NULL},
};
