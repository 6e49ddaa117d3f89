/* Maps over any strides and dtypes. The operands' shape is cut into tiles: boxes that fit in the first-level cache.
 * An operand whose tile is not already a contiguous run of the loop's dtype goes through a buffer. */
#include "cpu/simd/elementwise/convert.h"
#include "cpu/simd/elementwise/map.h"

#include <stdlib.h>

#define BUFFER_BYTES 8192
/* A row of this many elements repays a call of the loop for itself. */
#define LONG_ROW 96
/* A copy along fewer elements than this is better done along another dimension. */
#define SHORT_RUN 8
/* The width of a tile that a transposed operand crosses. The bound in bytes leaves wide elements a tile that is high
 * enough for that operand to be read several cache lines at a time. */
#define TRANSPOSED_ROW 64
#define TRANSPOSED_ROW_BYTES 256

typedef struct operand {
  const mt_array *array;
  mt_dtype wanted; /* by the loop */
  bool dense;      /* each tile is a contiguous run */
  bool repeats;    /* it is broadcast, so the next tile may be the same elements */
  int inner;       /* the dimension to copy along */
} operand;

typedef struct tiling {
  const mt_launch *launch;
  const map_step *step;
  int ndim, operand_count;
  const int64_t *shape;
  int64_t extents[MT_MAX_DIMS];     /* of a whole tile */
  operand operands[MAP_INPUTS + 1]; /* the inputs, then the output if there is one */
  atomic_bool stopped;
} tiling;

typedef struct tile {
  int64_t origin[MT_MAX_DIMS], extents[MT_MAX_DIMS];
  int64_t size;
  uint32_t cut; /* a bit for each dimension whose end cuts it short */
} tile;

typedef struct buffer {
  _Alignas(64) char bytes[BUFFER_BYTES];
  const char *source; /* of the tile that it holds */
  uint32_t cut;
} buffer;

static int64_t tiles_along(const tiling *t, int d) { return pieces_of(t->shape[d], t->extents[d]); }

/* The dimension along which some operand lies closer together than along the last, or else -1. */
static int transposed_dimension(const tiling *t) {
  int last = t->ndim - 1;
  for (int i = 0; i < t->operand_count; i++) {
    const int64_t *strides = t->operands[i].array->strides;
    int closest = last;
    for (int d = 0; d < last; d++) {
      if (strides[d] != 0 && llabs(strides[d]) < llabs(strides[closest])) closest = d;
    }
    if (closest != last) return closest;
  }
  return -1;
}

/* Returns a whole tile's size. */
static int64_t choose_extents(tiling *t) {
  size_t widest = 1;
  for (int i = 0; i < t->operand_count; i++) {
    widest = (size_t)greatest_of((int64_t)widest, (int64_t)mt_dtype_size(t->operands[i].wanted));
    widest = (size_t)greatest_of((int64_t)widest, (int64_t)mt_dtype_size(t->operands[i].array->dtype));
  }
  int64_t capacity = BUFFER_BYTES >> __builtin_ctzll(widest), size = 1;
  for (int d = 0; d < t->ndim; d++) size *= t->extents[d] = t->shape[d];
  int last = t->ndim - 1;
  if (size <= capacity && t->shape[last] < LONG_ROW) return size;

  for (int d = 0; d < last; d++) t->extents[d] = 1;
  int across = transposed_dimension(t);
  size = 1;
  if (across >= 0) {
    int64_t width = least_of(TRANSPOSED_ROW, TRANSPOSED_ROW_BYTES / (int64_t)widest);
    size = t->extents[across] = least_of(t->shape[across], capacity / least_of(t->shape[last], width));
  }
  size *= t->extents[last] = least_of(t->shape[last], capacity / size);
  if (t->extents[last] >= LONG_ROW) return size;
  for (int d = last - 1; d >= 0; d--) {
    if (d != across) size *= t->extents[d] = least_of(t->shape[d], capacity / size);
  }
  return size;
}

static void plan_operand(const tiling *t, operand *x) {
  const int64_t *strides = x->array->strides;
  int64_t covered = 1;
  bool whole = true; /* the tile spans all of the later dimensions */
  x->dense = true;
  x->repeats = false;
  x->inner = t->ndim - 1;
  for (int d = t->ndim - 1; d >= 0; d--) {
    int64_t extent = t->extents[d], best = t->extents[x->inner];
    if (extent > 1 && (!whole || strides[d] != covered)) x->dense = false;
    if (strides[d] == 0) x->repeats = true;
    whole = whole && extent == t->shape[d];
    covered *= extent;
    bool closer = extent >= SHORT_RUN && strides[d] != 0 && llabs(strides[d]) < llabs(strides[x->inner]);
    if (best < SHORT_RUN ? extent > best : closer) x->inner = d;
  }
}

/* Copies an operand's tile to a row-major run, or back. */
static void copy_tile(const tiling *t, const tile *box, const operand *x, char *to, const char *from, bool gathers) {
  copy_axis inner = {1, 0, 0}, outer = {1, 0, 0}, rest[MT_MAX_DIMS];
  int64_t index[MT_MAX_DIMS], packed = 1;
  int rest_count = 0;
  for (int d = t->ndim - 1; d >= 0; d--) {
    if (box->extents[d] == 1) continue;
    int64_t stride = x->array->strides[d];
    copy_axis axis = {box->extents[d], gathers ? packed : stride, gathers ? stride : packed};
    packed *= axis.length;
    if (d == x->inner) {
      inner = axis;
    } else if (outer.length == 1) {
      outer = axis;
    } else {
      index[rest_count] = 0;
      rest[rest_count++] = axis;
    }
  }
  int64_t size = (int64_t)mt_dtype_size(x->array->dtype), to_offset = 0, from_offset = 0;
  for (;;) {
    ISA_NAME(copy_plane)(to + to_offset * size, from + from_offset * size, (size_t)size, &inner, &outer);
    int d = 0;
    for (; d < rest_count && ++index[d] == rest[d].length; d++) {
      index[d] = 0;
      to_offset -= (rest[d].length - 1) * rest[d].to_stride;
      from_offset -= (rest[d].length - 1) * rest[d].from_stride;
    }
    if (d == rest_count) return;
    to_offset += rest[d].to_stride;
    from_offset += rest[d].from_stride;
  }
}

static char *tile_start(const tiling *t, const tile *box, const operand *x) {
  int64_t offset = 0;
  for (int d = 0; d < t->ndim; d++) offset += box->origin[d] * x->array->strides[d];
  return (char *)x->array->data + offset * (int64_t)mt_dtype_size(x->array->dtype);
}

static const void *read_tile(const tiling *t, const tile *box, const operand *x, buffer *own, char *spare) {
  const char *source = tile_start(t, box, x);
  bool converts = x->array->dtype != x->wanted;
  if (x->dense && !converts) return source;
  if (own->source == source && own->cut == box->cut) return own->bytes;
  own->source = source;
  own->cut = box->cut;
  if (!x->dense) copy_tile(t, box, x, converts ? spare : own->bytes, source, true);
  if (converts) {
    ISA_NAME(convert_elements)(own->bytes, x->wanted, x->dense ? source : spare, x->array->dtype, 1, box->size);
  }
  return own->bytes;
}

static bool map_tile(const tiling *t, const tile *box, buffer *buffers, char *spare) {
  const map_step *step = t->step;
  int input_count = t->launch->input_count;
  const operand *out = &t->operands[input_count];
  char *target = step->flags & MAP_NO_OUTPUT ? NULL : tile_start(t, box, out);
  if (step->flags & MAP_COPIES && out->dense && !t->operands->repeats) {
    copy_tile(t, box, t->operands, target, tile_start(t, box, t->operands), true);
    return true;
  }
  const void *inputs[MAP_INPUTS] = {NULL};
  for (int i = 0; i < input_count; i++) inputs[i] = read_tile(t, box, &t->operands[i], &buffers[i], spare);
  if (step->flags & MAP_COPIES) {
    copy_tile(t, box, out, target, inputs[0], false);
    return true;
  }
  bool converts = target != NULL && out->array->dtype != out->wanted;
  char *results = target == NULL || (out->dense && !converts) ? target : buffers[input_count].bytes;
  if (!step->loop(box->size, results, inputs[0], inputs[1], inputs[2], t->launch->attributes)) return false;
  if (results == target) return true;
  if (converts) {
    ISA_NAME(convert_elements)(out->dense ? target : spare, out->array->dtype, results, out->wanted, 1, box->size);
  }
  if (!out->dense) copy_tile(t, box, out, target, converts ? spare : results, false);
  return true;
}

static void map_tile_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  tiling *t = argument;
  if (atomic_load_explicit(&t->stopped, memory_order_relaxed)) return;
  buffer buffers[MAP_INPUTS + 1];
  _Alignas(64) char spare[BUFFER_BYTES];
  for (int i = 0; i < MAP_INPUTS; i++) buffers[i].source = NULL;
  tile box;
  int64_t before = begin;
  for (int d = t->ndim - 1; d >= 0; d--) {
    box.origin[d] = 0;
    if (before == 0) continue;
    box.origin[d] = before % tiles_along(t, d) * t->extents[d];
    before /= tiles_along(t, d);
  }
  for (int64_t place = begin; place < end; place++) {
    box.size = 1;
    box.cut = 0;
    for (int d = 0; d < t->ndim; d++) {
      box.size *= box.extents[d] = least_of(t->extents[d], t->shape[d] - box.origin[d]);
      box.cut |= (uint32_t)(box.extents[d] < t->extents[d]) << d;
    }
    if (!map_tile(t, &box, buffers, spare)) {
      atomic_store_explicit(&t->stopped, true, memory_order_relaxed);
      return;
    }
    for (int d = t->ndim - 1; d >= 0 && (box.origin[d] += box.extents[d]) == t->shape[d]; d--) box.origin[d] = 0;
  }
}

mt_status ISA_NAME(map_tiles)(const mt_launch *launch, const map_step *step) {
  tiling t;
  t.launch = launch;
  t.step = step;
  t.ndim = launch->inputs->ndim;
  t.shape = launch->inputs->shape;
  atomic_init(&t.stopped, false);
  for (int i = 0; i < launch->input_count; i++) {
    t.operands[i] = (operand){.array = &launch->inputs[i], .wanted = step->inputs[i]};
  }
  t.operand_count = launch->input_count;
  if (!(step->flags & MAP_NO_OUTPUT)) {
    t.operands[t.operand_count++] = (operand){.array = launch->outputs, .wanted = step->result};
  }
  int64_t tile_size = choose_extents(&t), tile_count = 1;
  for (int i = 0; i < t.operand_count; i++) plan_operand(&t, &t.operands[i]);
  for (int d = 0; d < t.ndim; d++) tile_count *= tiles_along(&t, d);
  int64_t grain = tile_count == 1 ? 1 : greatest_of(1, map_grain(step) / tile_size);
  mt_status status = kernel_parallel_for(launch, tile_count, grain, map_tile_range, &t);
  return status == MT_OK && atomic_load_explicit(&t.stopped, memory_order_relaxed) ? MT_ERROR_DATA : status;
}
