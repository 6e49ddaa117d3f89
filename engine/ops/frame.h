/* A kernel's launch, and how tensors are arranged into the few layouts that kernels know (see mt_array). */
#ifndef MT_OPS_FRAME_H
#define MT_OPS_FRAME_H

#include "ops/plan.h"

#define MAX_OPERANDS (MAX_INPUTS + MAX_OUTPUTS)

/* Elements in memory: a tensor's, in an order and a shape that suit the moment. It is never empty. */
typedef struct mt_region {
  mt_storage *storage;
  int64_t offset; /* in bytes */
  mt_dtype dtype;
  int ndim;
  int64_t shape[MT_MAX_DIMS], strides[MT_MAX_DIMS];
} mt_region;

void region_of(mt_region *region, const mt_tensor *x);
static inline mt_device *region_device(const mt_region *region) { return region->storage->device; }
static inline char *region_data(const mt_region *region) { return region->storage->data + region->offset; }
/* Broadcasts all but its last `core` dimensions to `shape`. */
void region_broadcast(mt_region *region, int core, int ndim, const int64_t *shape);
int64_t region_size(const mt_region *region);
bool region_contiguous(const mt_region *region);
/* Makes the strides row-major for the shape. */
void region_set_contiguous(mt_region *region);
/* Whether it is one element, however often repeated. */
bool region_uniform(const mt_region *region);
/* A bit for each axis that has more than one element, all of which are the same. */
uint32_t region_copy_axes(const mt_region *region);
/* Gives those of the axes that are in `axes` a length of 1. */
void region_drop_copies(mt_region *region, uint32_t axes);
/* The dimensions from `begin` up to `end` as one, if a single stride steps through them. */
static inline bool region_merge(const mt_region *region, int begin, int end, int64_t *size, int64_t *stride) {
  *size = 1;
  for (int d = end - 1; d >= begin; d--) {
    if (region->shape[d] == 1) continue;
    if (*size == 1) *stride = region->strides[d];
    if (region->strides[d] != *stride * *size) return false;
    *size *= region->shape[d];
  }
  return true;
}
/* The bytes from its lowest element to past its highest, counted from region_data. */
void region_span(const mt_region *region, int64_t *low, int64_t *high);
bool regions_overlap(const mt_region *a, const mt_region *b);
bool regions_coincide(const mt_region *a, const mt_region *b);

/* What the services know of a launch. */
typedef struct mt_launch_site {
  mt_context *cx;
  mt_device *device;
  int batch_ndim;
  const int64_t *batch_shape;
  int64_t batch_start; /* the place in that batch of this launch's first matrix */
  const mt_op *op;     /* NULL for the engine's own copies */
} mt_launch_site;

typedef struct mt_frame {
  const mt_kernel *kernel;
  mt_layout layout;
  mt_launch launch;
  mt_launch_site site;
  int count; /* of operands: the inputs, then the outputs */
  mt_region regions[MAX_OPERANDS];
  int cuts[MAX_OPERANDS][2]; /* under the 3-D layouts, where a region's second and third groups of dimensions start */
  int looped;                /* how many leading batch dimensions are stepped through by a launch for each index */
  mt_array arrays[MAX_OPERANDS];
} mt_frame;

/* Sets all but the regions. */
void frame_begin(mt_frame *frame, mt_context *cx, mt_device *device, const mt_kernel *kernel, mt_layout layout,
                 mt_dtype dtype, int input_count, int output_count);
/* Broadcasts and reorders the regions as the plan's layout says. Each keeps its elements. */
void frame_arrange(mt_frame *frame, const mt_plan *plan);
/* The dtype in which the kernel wants an operand. */
mt_dtype frame_dtype(const mt_frame *frame, const mt_plan *plan, int operand);
/* Whether the kernel can take an arranged operand where it is, leaving overlaps aside. */
bool frame_takes(const mt_frame *frame, const mt_plan *plan, int operand);
/* Sets `looped` where that saves writing out the copies of a large operand that is broadcast in only some of the
 * batch's dimensions, or whose batch no single stride describes for another reason. */
void frame_choose_loop(mt_frame *frame);
/* The axes of an input along which a temporary for the kernel needs to hold only one of the copies. */
uint32_t frame_shared_axes(const mt_frame *frame, int operand);
/* Merges the regions' dimensions, and describes them in `arrays`. */
void frame_finish(mt_frame *frame);
/* Runs the kernel of a finished frame. */
mt_status frame_launch(mt_frame *frame);

/* A finished frame without its memory, to be launched again on other elements that lie the same way. */
typedef struct mt_prepared {
  const mt_kernel *kernel;
  mt_launch launch;
  mt_launch_site site;
  size_t bytes;
  mt_attribute attributes[MAX_ATTRIBUTES];
  mt_array arrays[]; /* set their `data` before each launch */
} mt_prepared;

/* On NULL the context has failed. */
mt_prepared *launch_keep(const mt_kernel *kernel, const mt_launch *launch);
void prepared_free(mt_context *cx, mt_prepared *prepared);

#endif
