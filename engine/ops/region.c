/* The geometry of regions: see frame.h. */
#include "ops/frame.h"

void region_of(mt_region *region, const mt_tensor *x) {
  region->storage = x->storage;
  region->offset = x->offset;
  region->dtype = x->dtype;
  region->ndim = x->ndim;
  for (int d = 0; d < x->ndim; d++) {
    region->shape[d] = x->shape[d];
    region->strides[d] = x->strides[d];
  }
}

void region_broadcast(mt_region *region, int core, int ndim, const int64_t *shape) {
  int added = ndim + core - region->ndim;
  for (int d = ndim + core - 1; d >= 0; d--) {
    bool kept = d >= added && (d >= ndim || region->shape[d - added] == shape[d]);
    region->strides[d] = kept ? region->strides[d - added] : 0;
    region->shape[d] = d >= ndim ? region->shape[d - added] : shape[d];
  }
  region->ndim = ndim + core;
}

int64_t region_size(const mt_region *region) {
  int64_t size = 1;
  for (int d = 0; d < region->ndim; d++) size *= region->shape[d];
  return size;
}

void region_set_contiguous(mt_region *region) {
  int64_t stride = 1;
  for (int d = region->ndim - 1; d >= 0; d--) {
    region->strides[d] = stride;
    stride *= region->shape[d];
  }
}

bool region_contiguous(const mt_region *region) {
  int64_t expected = 1;
  for (int d = region->ndim - 1; d >= 0; d--) {
    if (region->shape[d] != 1 && region->strides[d] != expected) return false;
    expected *= region->shape[d];
  }
  return true;
}

bool region_uniform(const mt_region *region) {
  for (int d = 0; d < region->ndim; d++) {
    if (region->shape[d] != 1 && region->strides[d] != 0) return false;
  }
  return true;
}

uint32_t region_copy_axes(const mt_region *region) {
  uint32_t axes = 0;
  for (int d = region->ndim - 1; d >= 0; d--) axes = axes << 1 | (region->strides[d] == 0 && region->shape[d] > 1);
  return axes;
}

void region_drop_copies(mt_region *region, uint32_t axes) {
  for (int d = 0; d < region->ndim; d++) {
    if (has_axis(axes, d)) region->shape[d] = 1;
  }
}

void region_span(const mt_region *region, int64_t *low, int64_t *high) {
  int64_t bytes = (int64_t)mt_dtype_size(region->dtype);
  *low = 0;
  *high = bytes;
  for (int d = 0; d < region->ndim; d++) {
    int64_t reach = (region->shape[d] - 1) * region->strides[d] * bytes;
    *(reach < 0 ? low : high) += reach;
  }
}

bool regions_overlap(const mt_region *a, const mt_region *b) {
  /* Storages that the engine allocated are apart, but a host may lend the same memory twice. */
  if (a->storage != b->storage && !a->storage->lent && !b->storage->lent) return false;
  if (region_device(a) != region_device(b)) return false;
  int64_t a_low = 0;
  int64_t a_high = 0;
  int64_t b_low = 0;
  int64_t b_high = 0;
  region_span(a, &a_low, &a_high);
  region_span(b, &b_low, &b_high);
  /* The addresses are widened first, or a difference of 32-bit ones would never be negative. */
  uint64_t a_first = (uintptr_t)region_data(a), b_first = (uintptr_t)region_data(b);
  int64_t gap = (int64_t)(b_first - a_first);
  return a_low < gap + b_high && gap + b_low < a_high;
}

bool regions_coincide(const mt_region *a, const mt_region *b) {
  if (region_device(a) != region_device(b) || region_data(a) != region_data(b)) return false;
  if (a->dtype != b->dtype || a->ndim != b->ndim) return false;
  for (int d = 0; d < a->ndim; d++) {
    if (a->shape[d] != b->shape[d] || (a->shape[d] != 1 && a->strides[d] != b->strides[d])) return false;
  }
  return true;
}
