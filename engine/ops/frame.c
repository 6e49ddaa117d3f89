#include "ops/frame.h"

#include <stdlib.h>
#include <string.h>

#include "ops/observer.h"
#include "ops/services.h"
#include "scalar/half.h"

/* Writing out this many elements costs several times as much as a launch. */
#define MIN_LOOPED_ELEMENTS 16384
/* A batch whose strides do not fold is copied only once, which pays while its parts are too small to occupy threads. */
#define MIN_UNCOPIED_ELEMENTS 131072

void frame_begin(mt_frame *frame, mt_context *cx, mt_device *device, const mt_kernel *kernel, mt_layout layout,
                 mt_dtype dtype, int input_count, int output_count) {
  frame->kernel = kernel;
  frame->layout = layout;
  frame->looped = 0;
  frame->count = input_count + output_count;
  frame->site = (mt_launch_site){.cx = cx, .device = device};
  frame->launch = (mt_launch){.size = sizeof(mt_launch),
                              .inputs = frame->arrays,
                              .outputs = frame->arrays + input_count,
                              .input_count = input_count,
                              .output_count = output_count,
                              .dtype = dtype,
                              .kernel_data = kernel->data,
                              .device = device->state,
                              .services = &engine_services,
                              .engine = &frame->site};
}

/* An operand's place among the plan's inputs, the first of which an updating kernel does not get. */
static int plan_input(const mt_plan *plan, int operand) { return operand + ((plan->op->flags & OP_UPDATES) ? 1 : 0); }

static void set_cuts(mt_frame *frame, int operand, int second, int third) {
  frame->cuts[operand][0] = second;
  frame->cuts[operand][1] = third;
}

static void arrange_elementwise(mt_frame *frame, const mt_plan *plan) {
  mt_meta together;
  const mt_meta *domain = &plan->outputs[0];
  if (frame->layout == LAYOUT_PAIRS) {
    together.ndim = 0;
    for (int i = 0; i < plan->input_count; i++) {
      shape_broadcast(frame->site.cx, &together, plan->inputs[i]->ndim, plan->inputs[i]->shape);
    }
    domain = &together;
  }
  for (int i = 0; i < frame->launch.input_count; i++)
    region_broadcast(&frame->regions[i], 0, domain->ndim, domain->shape);
}

static void permute(mt_region *region, const int *order) {
  struct {
    int64_t size, stride;
  } moved[MT_MAX_DIMS];
  int ndim = region->ndim;
  for (int d = 0; d < ndim; d++) moved[d].size = region->shape[order[d]], moved[d].stride = region->strides[order[d]];
  for (int d = 0; d < ndim; d++) region->shape[d] = moved[d].size, region->strides[d] = moved[d].stride;
}

/* Sorts axes so that the region's longest strides come first, keeping the order of equal ones. */
static void sort_by_stride(int *axes, int count, const mt_region *region) {
  for (int i = 1; i < count; i++) {
    int axis = axes[i];
    int place = i;
    for (; place > 0 && llabs(region->strides[axes[place - 1]]) < llabs(region->strides[axis]); place--) {
      axes[place] = axes[place - 1];
    }
    axes[place] = axis;
  }
}

/* The kept axes before the last reduced one are `outer`, and those after it `inner`. */
static void arrange_reduction(mt_frame *frame, const mt_plan *plan) {
  const mt_region *first = &frame->regions[0];
  int ndim = first->ndim;
  int inner_start = ndim;
  while (inner_start > 0 && !(plan->axes >> (inner_start - 1) & 1)) inner_start--;
  int order[MT_MAX_DIMS];
  int outer_count = 0;
  for (int d = 0; d < inner_start; d++) {
    if (!has_axis(plan->axes, d)) order[outer_count++] = d;
  }
  for (int d = 0, next = outer_count; d < ndim; d++) {
    if (d >= inner_start || has_axis(plan->axes, d)) order[next++] = d;
  }
  if (!(plan->op->flags & OP_ORDERED)) sort_by_stride(order + outer_count, inner_start - outer_count, first);
  for (int i = 0; i < frame->count; i++) {
    bool has_all_axes = frame->regions[i].ndim == ndim;
    if (has_all_axes && ndim > 1) permute(&frame->regions[i], order);
    set_cuts(frame, i, outer_count, has_all_axes ? inner_start : outer_count);
  }
}

static void arrange_axis(mt_frame *frame, const mt_plan *plan) {
  mt_meta domain = plan->outputs[0];
  int axis = domain.ndim > 0 ? plan->axis : 0;
  for (int i = 0; i < frame->count; i++) {
    mt_region *region = &frame->regions[i];
    if (i < frame->launch.input_count && domain.ndim > 0) {
      int own_axis = axis - (domain.ndim - region->ndim);
      domain.shape[axis] = own_axis >= 0 ? region->shape[own_axis] : 1;
      region_broadcast(region, 0, domain.ndim, domain.shape);
    }
    set_cuts(frame, i, axis, axis < region->ndim ? axis + 1 : axis);
  }
}

static int core_ndim(mt_core core) {
  if (core == CORE_MATRIX) return 2;
  return core == CORE_SCALAR ? 0 : 1;
}

static void arrange_matrices(mt_frame *frame, const mt_plan *plan) {
  int batch = plan->outputs[0].ndim - core_ndim(plan->output_cores[0]);
  frame->site.batch_ndim = batch;
  frame->site.batch_shape = plan->outputs[0].shape;
  for (int i = 0; i < frame->count; i++) {
    int output = i - frame->launch.input_count;
    mt_core core = output < 0 ? plan->input_cores[plan_input(plan, i)] : plan->output_cores[output];
    if (output < 0) region_broadcast(&frame->regions[i], core_ndim(core), batch, plan->outputs[0].shape);
    set_cuts(frame, i, batch, core == CORE_MATRIX || core == CORE_COLUMN ? batch + 1 : batch);
  }
}

void frame_arrange(mt_frame *frame, const mt_plan *plan) {
  frame->launch.attributes = plan->attributes;
  switch (frame->layout) {
  case LAYOUT_ELEMENTWISE:
  case LAYOUT_PAIRS: arrange_elementwise(frame, plan); break;
  case LAYOUT_REDUCTION: arrange_reduction(frame, plan); break;
  case LAYOUT_AXIS: arrange_axis(frame, plan); break;
  case LAYOUT_MATRICES: arrange_matrices(frame, plan); break;
  default: break;
  }
}

/* See MT_KERNEL_WIDENS. Converting a whole batch of smaller matrices at once is quicker. */
static bool is_widened_by_kernel(const mt_frame *frame, int operand) {
  const mt_region *region = &frame->regions[operand];
  if (!(frame->kernel->flags & MT_KERNEL_WIDENS) || !dtype_in(region->dtype, MT_HALVES)) return false;
  if (operand >= frame->launch.input_count || frame->launch.dtype != MT_FLOAT32) return false;
  if (frame->layout != LAYOUT_MATRICES || region->ndim - frame->cuts[operand][0] != 2) return false;
  return region->shape[region->ndim - 2] > 8 && region->shape[region->ndim - 1] > 8;
}

mt_dtype frame_dtype(const mt_frame *frame, const mt_plan *plan, int operand) {
  if ((frame->kernel->flags & MT_KERNEL_CONVERTS) || is_widened_by_kernel(frame, operand))
    return frame->regions[operand].dtype;
  int output = operand - frame->launch.input_count;
  mt_dtype dtype = output < 0 ? plan->input_dtypes[plan_input(plan, operand)] : plan->outputs[output].dtype;
  return (plan->op->flags & OP_KEEPS_HALVES) ? dtype : dtype_widened(dtype);
}

typedef struct folded {
  int64_t shape[3], strides[3];
} folded;

/* A group of one element gets the stride that it would have in a row-major array, so that such arrays look it. */
static inline bool fold(const mt_frame *frame, int operand, folded *f) {
  const mt_region *region = &frame->regions[operand];
  const int *cuts = frame->cuts[operand];
  f->strides[2] = 1;
  if (!region_merge(region, cuts[1], region->ndim, &f->shape[2], &f->strides[2])) return false;
  f->strides[1] = f->strides[2] * f->shape[2];
  if (!region_merge(region, cuts[0], cuts[1], &f->shape[1], &f->strides[1])) return false;
  f->strides[0] = f->strides[1] * f->shape[1];
  return region_merge(region, frame->looped, cuts[0], &f->shape[0], &f->strides[0]);
}

static bool is_host_scalar(const mt_frame *frame, int operand) {
  const mt_region *region = &frame->regions[operand];
  return operand < frame->launch.input_count && region_device(region) != frame->site.device &&
         region_device(region)->host_addressable && region_uniform(region);
}

bool frame_takes(const mt_frame *frame, const mt_plan *plan, int operand) {
  const mt_region *region = &frame->regions[operand];
  uint32_t flags = frame->kernel->flags;
  if (region->storage->misaligned || region->dtype != frame_dtype(frame, plan, operand)) return false;
  if (region_device(region) != frame->site.device)
    return (flags & MT_KERNEL_HOST_SCALARS) && is_host_scalar(frame, operand);
  if (!(flags & MT_KERNEL_STRIDED)) return region_contiguous(region);
  folded f;
  return frame->layout < LAYOUT_REDUCTION || fold(frame, operand, &f);
}

/* The first axis of the longest run before `end` that is either all copies or free of them. */
static int start_of_even_run(const mt_region *region, int end) {
  bool has_copies = false, has_others = false;
  for (int d = end - 1; d >= 0; d--) {
    if (region->shape[d] == 1) continue;
    *(region->strides[d] == 0 ? &has_copies : &has_others) = true;
    if (has_copies && has_others) return d + 1;
  }
  return 0;
}

/* The first axis of the longest run before `end` that has one stride. */
static int start_of_foldable_run(const mt_region *region, int end) {
  int start = 0;
  for (int64_t size, stride; !region_merge(region, start, end, &size, &stride);) start++;
  return start;
}

static void loop_before(mt_frame *frame, const mt_region *region, int start, int64_t least_elements) {
  int64_t elements = 1;
  for (int d = start; d < region->ndim && elements < least_elements; d++) {
    elements *= region->shape[d] < least_elements ? region->shape[d] : least_elements;
  }
  if (start > frame->looped && elements >= least_elements) frame->looped = start;
}

void frame_choose_loop(mt_frame *frame) {
  if (frame->site.batch_ndim < 2 || !(frame->kernel->flags & MT_KERNEL_STRIDED)) return;
  for (int i = 0; i < frame->launch.input_count; i++) {
    const mt_region *region = &frame->regions[i];
    loop_before(frame, region, start_of_even_run(region, frame->site.batch_ndim), MIN_LOOPED_ELEMENTS);
    loop_before(frame, region, start_of_foldable_run(region, frame->site.batch_ndim), MIN_UNCOPIED_ELEMENTS);
  }
}

uint32_t frame_shared_axes(const mt_frame *frame, int operand) {
  const mt_region *region = &frame->regions[operand];
  uint32_t axes = (frame->kernel->flags & MT_KERNEL_STRIDED) ? region_copy_axes(region) : 0;
  if (axes == 0 || frame->layout < LAYOUT_REDUCTION) return axes;
  /* The kernel has one stride for each group of dimensions, so a group's copies stay shared only if it has no others.
   */
  const int bounds[] = {frame->looped, frame->cuts[operand][0], frame->cuts[operand][1], region->ndim};
  for (int group = 0; group < 3; group++) {
    if (start_of_even_run(region, bounds[group + 1]) <= bounds[group]) continue;
    for (int d = bounds[group]; d < bounds[group + 1]; d++) axes &= ~(UINT32_C(1) << d);
  }
  return axes;
}

/* Gives regions of one shape the fewest dimensions that they can share, in the memory order of `leader`. */
static void coalesce(mt_region *regions, int count, const mt_region *leader) {
  int order[MT_MAX_DIMS];
  int ndim = leader->ndim;
  bool sorted = true;
  for (int d = 0; d < ndim; d++) {
    order[d] = d;
    sorted &= d == 0 || llabs(leader->strides[d - 1]) >= llabs(leader->strides[d]);
  }
  if (!sorted) sort_by_stride(order, ndim, leader);
  for (int i = 0; i < count && !sorted; i++) permute(&regions[i], order);
  int kept = 0;
  for (int d = 0; d < ndim; d++) {
    int64_t size = leader->shape[d];
    if (size == 1) continue;
    bool joins = kept > 0;
    for (int i = 0; i < count && joins; i++) joins = regions[i].strides[kept - 1] == regions[i].strides[d] * size;
    if (!joins) kept++;
    for (int i = 0; i < count; i++) {
      regions[i].shape[kept - 1] = joins ? regions[i].shape[kept - 1] * size : size;
      regions[i].strides[kept - 1] = regions[i].strides[d];
    }
  }
  for (int i = 0; i < count; i++) regions[i].ndim = kept;
}

void frame_finish(mt_frame *frame) {
  int inputs = frame->launch.input_count;
  if (frame->layout == LAYOUT_ELEMENTWISE) coalesce(frame->regions, frame->count, &frame->regions[inputs]);
  if (frame->layout == LAYOUT_PAIRS) coalesce(frame->regions, inputs, &frame->regions[0]);
  for (int i = 0; i < frame->count; i++) {
    mt_region *region = &frame->regions[i];
    if (frame->layout >= LAYOUT_REDUCTION) {
      folded f = {0};
      fold(frame, i, &f);
      for (int d = 0; d < 3; d++) region->shape[d] = f.shape[d], region->strides[d] = f.strides[d];
      region->ndim = 3;
    } else if (region->ndim == 0) {
      region->shape[0] = region->strides[0] = region->ndim = 1;
    }
    bool host_scalar = is_host_scalar(frame, i);
    for (int d = 0; d < region->ndim && host_scalar; d++) region->strides[d] = 0;
    frame->arrays[i] = (mt_array){.data = region->storage->data != NULL ? region_data(region) : NULL,
                                  .shape = region->shape,
                                  .strides = region->strides,
                                  .ndim = region->ndim,
                                  .dtype = region->dtype,
                                  .flags = host_scalar ? MT_ARRAY_HOST_SCALAR : 0};
  }
}

mt_status frame_launch(mt_frame *frame) {
  mt_context *cx = frame->site.cx;
  if (failed(cx)) return cx->status;
  FOR_EACH_OBSERVER(cx, observer) observer->on_launch(observer, frame);
  return launch_kernel(frame->kernel, &frame->launch);
}

static const int64_t *keep_numbers(int64_t **next, const int64_t *numbers, int count) {
  int64_t *kept = *next;
  for (int i = 0; i < count; i++) kept[i] = numbers[i];
  *next += count;
  return kept;
}

mt_prepared *launch_keep(const mt_kernel *kernel, const mt_launch *launch) {
  const mt_launch_site *site = launch->engine;
  int inputs = launch->input_count;
  int count = inputs + launch->output_count;
  size_t numbers = (size_t)site->batch_ndim;
  for (int i = 0; i < count; i++)
    numbers += 2 * (size_t)(i < inputs ? launch->inputs[i] : launch->outputs[i - inputs]).ndim;
  size_t bytes = sizeof(mt_prepared) + (size_t)count * sizeof(mt_array) + numbers * sizeof(int64_t);
  mt_prepared *prepared = host_allocate(site->cx, bytes);
  if (prepared == NULL) return NULL;
  *prepared = (mt_prepared){.kernel = kernel, .launch = *launch, .site = *site, .bytes = bytes};
  if (launch->attributes != NULL) memcpy(prepared->attributes, launch->attributes, sizeof prepared->attributes);
  prepared->launch.attributes = prepared->attributes;
  prepared->launch.inputs = prepared->arrays;
  prepared->launch.outputs = prepared->arrays + inputs;
  prepared->launch.engine = &prepared->site;
  int64_t *next = (int64_t *)(prepared->arrays + count);
  prepared->site.batch_shape = keep_numbers(&next, site->batch_shape, site->batch_ndim);
  for (int i = 0; i < count; i++) {
    mt_array *array = &prepared->arrays[i];
    *array = i < inputs ? launch->inputs[i] : launch->outputs[i - inputs];
    array->shape = keep_numbers(&next, array->shape, array->ndim);
    array->strides = keep_numbers(&next, array->strides, array->ndim);
  }
  return prepared;
}

void prepared_free(mt_context *cx, mt_prepared *prepared) {
  if (prepared != NULL) host_release(cx, prepared, prepared->bytes);
}
