/* mt_services.matrix_on_cpu: one matrix of a device's batch, done by the CPU's kernel. */
#include "ops/services.h"
#include "ops/transfer.h"
#include "program/program.h"

/* The engine knows a running kernel's operands only as arrays, so `storage` stands in for whatever owns them. */
static mt_region one_matrix(const mt_launch_site *site, const mt_array *array, int64_t index, mt_storage *storage) {
  storage->device = (array->flags & MT_ARRAY_HOST_SCALAR) ? site->cx->cpu : site->device;
  storage->data = array->data;
  return (mt_region){.storage = storage,
                     .offset = index * array->strides[0] * (int64_t)mt_dtype_size(array->dtype),
                     .dtype = array->dtype,
                     .ndim = 2,
                     .shape = {array->shape[1], array->shape[2]},
                     .strides = {array->strides[1], array->strides[2]}};
}

static void run_on_cpu(const mt_launch *launch, const mt_kernel *kernel, int64_t index) {
  const mt_launch_site *site = launch->engine;
  mt_context *cx = site->cx;
  int inputs = launch->input_count;
  mt_frame frame;
  frame_begin(&frame, cx, cx->cpu, kernel, LAYOUT_MATRICES, launch->dtype, inputs, launch->output_count);
  frame.launch.attributes = launch->attributes;
  frame.site = *site;
  frame.site.device = cx->cpu;
  frame.site.batch_offset = index;

  mt_storage storages[MAX_OPERANDS] = {0};
  mt_region on_device[MAX_OPERANDS];
  mt_region on_cpu[MAX_OPERANDS];
  for (int i = 0; i < frame.count; i++) {
    const mt_array *array = i < inputs ? &launch->inputs[i] : &launch->outputs[i - inputs];
    on_device[i] = one_matrix(site, array, index, &storages[i]);
    if (new_region(cx, &on_cpu[i], &on_device[i], cx->cpu, array->dtype) != MT_OK) return;
    if (i < inputs) copy_region(cx, &on_cpu[i], &on_device[i]);
    frame.regions[i] = on_cpu[i];
    frame.cuts[i][0] = 0;
    frame.cuts[i][1] = 1;
  }
  frame_finish(&frame);
  frame_launch(&frame);
  for (int i = inputs; i < frame.count; i++) copy_region(cx, &on_device[i], &on_cpu[i]);
}

mt_status serve_matrix_on_cpu(const mt_launch *launch, int64_t batch_index) {
  const mt_launch_site *site = launch->engine;
  mt_context *cx = site->cx;
  if (site->op == NULL || site->op->layout != LAYOUT_MATRICES || site->device == cx->cpu || batch_index < 0 ||
      batch_index >= launch->outputs[0].shape[0]) {
    return fail_with(cx, MT_ERROR_DEVICE, "%s asked the CPU for a matrix that its op does not have", site->device->tag);
  }
  const mt_kernel_slot *slot = op_kernel(cx, site->op, cx->cpu);
  if (slot == NULL) return cx->status;
  if (slot->kernel == NULL || !dtype_in(launch->dtype, slot->kernel->dtypes)) {
    return fail(cx, "the CPU has no kernel for %s in %s", site->op->id, dtype_name(launch->dtype));
  }
  mt_kernel_slot *own = op_kernel(cx, site->op, site->device);
  if (own == NULL) return cx->status;
  if (!own->warned)
    add_warning(cx, "%s leaves a matrix that needs more care to the CPU, in %s", site->device->tag, site->op->id);
  own->warned = true;
  if (cx->tracer != NULL) trace_abandon(cx);

  /* Each kernel that returns gives back all of the scratch, so the caller's is put aside. */
  struct mt_scratch *callers = cx->scratch;
  bool in_use = cx->scratch_in_use;
  cx->scratch = NULL;
  cx->scratch_in_use = false;
  size_t scope = scope_open(cx);
  run_on_cpu(launch, slot->kernel, batch_index);
  scope_close(cx, scope);
  scratch_free(cx);
  cx->scratch = callers;
  cx->scratch_in_use = in_use;
  return cx->status;
}
