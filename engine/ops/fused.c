/* The choice between a fused op's kernel and its definition. */
#include "ops/primitive.h"

/* Shows the device the launch that it would get for row-major operands, without their elements. */
static bool device_accepts(mt_context *cx, const mt_call *call, const mt_plan *plan) {
  mt_frame frame;
  if (begin_planned_frame(cx, &frame, plan, call->device) != MT_OK) return false;
  mt_storage no_elements = {.device = call->device};
  for (int i = 0; i < frame.count; i++) {
    const mt_meta *meta = i < plan->input_count ? plan->inputs[i] : &plan->outputs[i - plan->input_count];
    mt_region *region = &frame.regions[i];
    region->storage = &no_elements;
    region->offset = 0;
    region->dtype = meta->dtype;
    region->ndim = meta->ndim;
    for (int d = 0; d < meta->ndim; d++) region->shape[d] = meta->shape[d];
    region_set_contiguous(region);
  }
  frame_arrange(&frame, plan);
  for (int i = 0; i < frame.count; i++) {
    frame.regions[i].dtype = frame_dtype(&frame, plan, i);
    if (!frame_takes(&frame, plan, i)) region_set_contiguous(&frame.regions[i]);
  }
  frame_finish(&frame);
  return call->device->interface.accepts(frame.kernel, &frame.launch);
}

bool fused_kernel_applies(mt_context *cx, const mt_call *call) {
  if (call->device->is_meta || cx->definitions_only || call->input_count > MAX_INPUTS) return false;
  for (int i = 0; i < call->input_count; i++) {
    if (meta_empty(&call->inputs[i]->meta)) return false;
  }
  const mt_kernel_entry *entry = op_kernel(cx, call->op, call->device);
  if (entry == NULL || entry->kernel == NULL) return false;
  mt_plan plan;
  if (make_plan(cx, call, &plan) != MT_OK || plan.output_count == 0) return false;
  for (int o = 0; o < plan.output_count; o++) {
    if (checked_bytes(cx, plan.outputs[o].dtype, plan.outputs[o].ndim, plan.outputs[o].shape) == 0) return false;
  }
  if (!dtype_in(kernel_dtype(&plan), entry->kernel->dtypes)) return false;
  return call->device->interface.accepts == NULL || device_accepts(cx, call, &plan);
}
