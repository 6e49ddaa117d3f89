/* Batching: from the graph of one item to the graph of many. No op needs a rule for this, since a kernel's layout says
 * where a batch goes (see mt_array), and views and writes in place are only offsets by now. A launch that cannot take
 * the batch is repeated for each item, and one that is the same for all items is made once. */
#include <stdlib.h>
#include <string.h>

#include "graph/passes.h"

typedef struct batching {
  mt_context *cx;
  const mt_graph *item;
  mt_graph *batch;
  int64_t count;
  int64_t *strides; /* in bytes, from one item's part of each buffer to the next; 0 if they share it */
} batching;

/* A launch that is being changed. */
typedef struct launch_draft {
  mt_launch launch;
  mt_launch_site site;
  int count;
  mt_array *arrays;
  struct dimensions {
    int64_t shape[MT_MAX_DIMS], strides[MT_MAX_DIMS];
    int64_t item_stride; /* in elements */
  } * dims;
  int64_t batch_shape[MT_MAX_DIMS];
} launch_draft;

static bool differs_by_item(const batching *b, const graph_node *node) {
  bool differs = node->draws;
  for (int i = 0; i < node_operands(node); i++) differs |= b->strides[node->operands[i].buffer] != 0;
  return differs;
}

/* A temporary needs a part for each item if any node writes it with values that differ by item. All its other writers
 * must then write every part, which may in turn be true of their other outputs. */
static void find_strides(batching *b) {
  const mt_graph *item = b->item;
  for (bool changed = true; changed && poll_interrupt(b->cx) == MT_OK;) {
    changed = false;
    for (size_t n = 0; n < item->node_count; n++) {
      const graph_node *node = &item->nodes[n];
      if (!differs_by_item(b, node)) continue;
      for (int i = node_inputs(node); i < node_operands(node); i++) {
        int32_t buffer = node->operands[i].buffer;
        if (b->strides[buffer] != 0) continue;
        b->strides[buffer] = (int64_t)item->buffers[buffer].bytes;
        changed = true;
      }
    }
  }
}

/* False if the items would write to the same memory, or if externals that share a buffer would move apart. */
static bool set_first_strides(batching *b, const int64_t *external_strides) {
  const mt_graph *item = b->item;
  for (size_t i = 0; i < item->buffer_count; i++)
    b->strides[i] = item->buffers[i].kind == BUFFER_RESULT ? (int64_t)item->buffers[i].bytes : 0;
  for (int pass = 0; pass < 2; pass++) {
    for (size_t i = 0; i < item->external_count; i++) {
      int32_t buffer = item->externals[i].buffer;
      if (buffer == NO_BUFFER) continue;
      if (pass == 1 && b->strides[buffer] != external_strides[i]) return false;
      if (item->buffers[buffer].written && external_strides[i] == 0) return false;
      b->strides[buffer] = external_strides[i];
    }
  }
  return true;
}

/* On a device that cannot copy by strides, a write moves all the bytes from the first element to the last. If other
 * items' elements lie among those, each item would put back their old values. */
static bool moves_other_items(const batching *b) {
  for (size_t n = 0; n < b->item->node_count; n++) {
    const graph_node *node = &b->item->nodes[n];
    if (!node_moves_bytes(node)) continue;
    int32_t target = node->operands[1].buffer;
    const graph_buffer *buffer = &b->item->buffers[target];
    if (buffer->kind == BUFFER_EXTERNAL && (int64_t)buffer->bytes > llabs(b->strides[target])) return true;
  }
  return false;
}

static bool begin_draft(const batching *b, const graph_node *node, launch_draft *draft) {
  const mt_prepared *prepared = node->prepared;
  *draft = (launch_draft){.launch = prepared->launch, .site = prepared->site, .count = node_operands(node)};
  draft->arrays = scope_allocate(b->cx, (size_t)draft->count, sizeof *draft->arrays);
  draft->dims = scope_allocate(b->cx, (size_t)draft->count, sizeof *draft->dims);
  if (draft->arrays == NULL || draft->dims == NULL) return false;
  draft->launch.inputs = draft->arrays;
  draft->launch.outputs = draft->arrays + draft->launch.input_count;
  draft->launch.engine = &draft->site;
  for (int i = 0; i < draft->count; i++) {
    mt_array *array = &draft->arrays[i];
    *array = prepared->arrays[i];
    array->shape = memcpy(draft->dims[i].shape, array->shape, (size_t)array->ndim * sizeof(int64_t));
    array->strides = memcpy(draft->dims[i].strides, array->strides, (size_t)array->ndim * sizeof(int64_t));
    draft->dims[i].item_stride = b->strides[node->operands[i].buffer] / (int64_t)mt_dtype_size(array->dtype);
  }
  return true;
}

/* Whether one stride steps through the items and then dimension `d`. */
static bool can_merge(const struct dimensions *dims, int d) {
  return dims->shape[d] == 1 || dims->item_stride == dims->shape[d] * dims->strides[d];
}

static void merge(struct dimensions *dims, int d, int64_t count) {
  if (dims->shape[d] == 1) dims->strides[d] = dims->item_stride;
  dims->shape[d] *= count;
}

/* Many products with one right side are one tall product, which is far quicker. */
static bool merge_into_rows(const batching *b, launch_draft *draft) {
  struct dimensions *dims = draft->dims;
  if (dims[1].item_stride != 0 || dims[2].shape[0] != 1 || !can_merge(&dims[0], 1) || !can_merge(&dims[2], 1))
    return false;
  for (int i = 0; i < 3; i += 2) {
    merge(&dims[i], 1, b->count);
    dims[i].strides[0] = dims[i].shape[1] * dims[i].strides[1];
  }
  return true;
}

/* The item leads the place that an error gives for a matrix. */
static void add_items_to_places(const batching *b, launch_draft *draft) {
  mt_launch_site *site = &draft->site;
  draft->batch_shape[0] = b->count;
  for (int d = 0; d < site->batch_ndim; d++) draft->batch_shape[d + 1] = site->batch_shape[d];
  site->batch_shape = draft->batch_shape;
  site->batch_ndim++;
}

static void add_dimension(const batching *b, launch_draft *draft) {
  for (int i = 0; i < draft->count; i++) {
    struct dimensions *dims = &draft->dims[i];
    size_t bytes = (size_t)draft->arrays[i].ndim++ * sizeof(int64_t);
    memmove(dims->shape + 1, dims->shape, bytes);
    memmove(dims->strides + 1, dims->strides, bytes);
    dims->shape[0] = b->count;
    dims->strides[0] = dims->item_stride;
  }
}

/* Makes one launch do all the items, if its layout and its kernel allow that. */
static bool take_all_items(const batching *b, const graph_node *node, launch_draft *draft) {
  const mt_op *op = node_op(node);
  bool strided = (node->prepared->kernel->flags & MT_KERNEL_STRIDED) != 0;
  if (node->layout == LAYOUT_PLAIN || node->layout == LAYOUT_PAIRS || node->repeats != 1) return false;
  if (draft->site.batch_ndim == MT_MAX_DIMS || draft->site.batch_start != 0) return false;
  bool merges = true;
  for (int i = 0; i < draft->count; i++) {
    const mt_array *array = &draft->arrays[i];
    if ((array->flags & MT_ARRAY_HOST_SCALAR) && draft->dims[i].item_stride != 0) return false;
    if (!strided && draft->dims[i].item_stride != array_size(array)) return false;
    merges &= can_merge(&draft->dims[i], 0);
  }
  if (op != NULL && op->index == OP_matmul && strided && merge_into_rows(b, draft)) return true;
  if (merges) {
    for (int i = 0; i < draft->count; i++) merge(&draft->dims[i], 0, b->count);
    if (node->layout == LAYOUT_MATRICES) add_items_to_places(b, draft);
    return true;
  }
  /* Scalar code, which has no op, takes one dimension only. */
  if (node->layout != LAYOUT_ELEMENTWISE || op == NULL || draft->arrays[0].ndim == MT_MAX_DIMS) return false;
  add_dimension(b, draft);
  return true;
}

static graph_node *add_like(const batching *b, const graph_node *node, const mt_launch *launch) {
  graph_node *added = graph_add_node(b->cx, b->batch, node, node->prepared->kernel, launch);
  if (added != NULL) memcpy(added->operands, node->operands, (size_t)node_operands(node) * sizeof *node->operands);
  return added;
}

/* A node repeats in one way only, so each repeat that an inner batch gave it becomes a node of its own. */
static void repeat_for_items(const batching *b, const graph_node *node) {
  for (int64_t repeat = 0; repeat < node->repeats && b->batch->node_count <= MAX_NODES; repeat++) {
    graph_node *added = add_like(b, node, &node->prepared->launch);
    if (added == NULL) return;
    added->repeats = b->count;
    added->draw += (uint64_t)repeat * node->draw_repeat_stride;
    added->draw_repeat_stride = b->item->draws;
    for (graph_operand *operand = added->operands; operand < added->operands + node_operands(node); operand++) {
      operand->offset += repeat * operand->repeat_stride;
      operand->repeat_stride = b->strides[operand->buffer];
    }
  }
}

static void batch_node(const batching *b, const graph_node *node) {
  size_t scope = scope_open(b->cx);
  launch_draft draft;
  if (!differs_by_item(b, node)) {
    add_like(b, node, &node->prepared->launch);
  } else if (begin_draft(b, node, &draft) && take_all_items(b, node, &draft)) {
    add_like(b, node, &draft.launch);
  } else {
    repeat_for_items(b, node);
  }
  scope_close(b->cx, scope);
}

static void batch_buffers(const batching *b) {
  for (size_t i = 0; i < b->item->buffer_count && !failed(b->cx); i++) {
    const graph_buffer *buffer = &b->item->buffers[i];
    int64_t parts = b->strides[i] != 0 && buffer->kind != BUFFER_EXTERNAL ? b->count : 1;
    int64_t bytes = checked_bytes(b->cx, MT_UINT8, 2, (const int64_t[]){parts, (int64_t)buffer->bytes});
    if (buffer->kind == BUFFER_CONSTANT) {
      graph_add_constant(b->cx, b->batch, buffer->data, buffer->bytes);
    } else if (graph_add_buffer(b->cx, b->batch, buffer->kind, buffer->device, (uint64_t)bytes) != NO_BUFFER) {
      b->batch->buffers[i].written = buffer->written;
    }
  }
}

static graph_tensor *copy_tensors(mt_context *cx, const graph_tensor *tensors, size_t count) {
  graph_tensor *copy = failed(cx) ? NULL : host_allocate(cx, count * sizeof *copy);
  return copy != NULL ? memcpy(copy, tensors, count * sizeof *copy) : NULL;
}

static void batch_tensors(const batching *b) {
  mt_graph *batch = b->batch;
  batch->external_count = b->item->external_count;
  batch->result_count = b->item->result_count;
  batch->externals = copy_tensors(b->cx, b->item->externals, batch->external_count);
  batch->results = copy_tensors(b->cx, b->item->results, batch->result_count);
  for (size_t i = 0; i < batch->result_count && !failed(b->cx); i++) {
    graph_tensor *result = &batch->results[i];
    meta_insert(b->cx, &result->meta, 0, b->count);
    if (failed(b->cx)) return;
    memmove(result->strides + 1, result->strides, (size_t)(result->meta.ndim - 1) * sizeof(int64_t));
    result->strides[0] = b->strides[result->buffer] / (int64_t)mt_dtype_size(result->meta.dtype);
  }
}

mt_graph *graph_batch(mt_context *cx, const mt_graph *item, int64_t count, const int64_t *strides) {
  size_t scope = scope_open(cx);
  batching b = {.cx = cx, .item = item, .count = count};
  b.strides = scope_allocate(cx, item->buffer_count, sizeof *b.strides);
  if (b.strides != NULL && !item->seeds && set_first_strides(&b, strides) && !moves_other_items(&b))
    b.batch = host_allocate_zeroed(cx, sizeof *b.batch);
  if (b.batch != NULL) {
    b.batch->writes_externals = item->writes_externals;
    b.batch->is_batch = true;
    b.batch->is_expanded = item->is_expanded;
    b.batch->draws = item->draws * (uint64_t)count;
    find_strides(&b);
    batch_buffers(&b);
    batch_tensors(&b);
    for (size_t n = 0; n < item->node_count && poll_interrupt(cx) == MT_OK; n++) batch_node(&b, &item->nodes[n]);
  }
  scope_close(cx, scope);
  if (b.batch == NULL || (!failed(cx) && b.batch->node_count <= MAX_NODES)) return b.batch;
  graph_free(cx, b.batch);
  return NULL;
}

void batch_bind(mt_graph *batch, mt_tensor *const *externals) {
  for (size_t i = 0; i < batch->external_count; i++) {
    const graph_tensor *external = &batch->externals[i];
    if (external->buffer != NO_BUFFER)
      batch->buffers[external->buffer].data = (char *)tensor_data(externals[i]) - external->offset;
  }
}
