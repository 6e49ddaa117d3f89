/* vmap. Its meaning is a loop over the items, and a stack of their results. Where that leaves nothing on the tape, the
 * graph of the first item is captured, and batched to do them all at once. vmap_gradient.c brings most other cases to
 * that one. */
#include "composite/compose.h"
#include "grad/tape.h"
#include "graph/passes.h"
#include "ops/index_key.h"
#include "ops/write.h"
#include "program/mapping.h"

/* With fewer items, a loop costs less than a capture. */
#define MIN_BATCHED_ITEMS 3
/* With fewer, scalar code saves less than it costs to make, unless it is kept in a compiled function. */
#define MIN_EXPANDED_ITEMS 64
/* If the temporaries of a batch and those of each item are both this large, a loop is as quick in less memory. */
#define LARGE_BATCH_BYTES ((size_t)16 << 20)
#define LARGE_ITEM_BYTES ((size_t)256 << 10)

/* Recording */

mt_results vmap_begin(mt_context *cx, const mt_recording_options *options, int count, mt_tensor *const *tensors,
                      const int64_t *axes) {
  /* The function could free them. */
  for (int i = 0; i < count; i++) scope_adopt(cx, tensor_retain(tensors[i]));
  size_t scope = scope_open(cx);
  recording *r = recording_open(cx, options);
  if (r == NULL) return (mt_results){scope, 0};
  r->mapped = tensors;
  r->axes = axes;
  int64_t length = 0;
  for (int i = 0; i < count && !failed(cx); i++) {
    mt_meta item = tensors[i]->meta;
    if (item.ndim == 0) fail(cx, "mapped tensor %d is 0-D, and has no axis to map", i + 1);
    int axis = failed(cx) ? 0 : resolve_axis(cx, "in_axes", axes[i], item.ndim);
    if (failed(cx)) break;
    if (i > 0 && !dims_match(cx, length, item.shape[axis], NULL)) {
      fail(cx, "mapped tensor %d, of shape %s, has %s items along axis %d, but the first has %s", i + 1,
           SHAPE_TEXT(cx, &item), dim_text(cx, item.shape[axis]).text, axis + 1, dim_text(cx, length).text);
    }
    if (i == 0) length = item.shape[axis];
    meta_remove(&item, axis);
    recording_add_argument(r, tensors[i], &item);
  }
  if (failed(cx)) recording_end(cx, 0, NULL);
  return scope_close_keeping(cx, scope, failed(cx) ? 0 : count);
}

mt_results vmap_end(mt_context *cx, int count, mt_tensor *const *outputs) {
  mt_tensor *const *mapped = open_recording(cx)->mapped;
  const int64_t *axes = open_recording(cx)->axes;
  mt_program *body = recording_end(cx, count, outputs);
  if (body == NULL) return (mt_results){scope_open(cx), 0};
  for (int i = 0; i < body->argument_count; i++) body->operands[i] = mapped[i];
  mt_value args[] = {value_tensors((int)body->external_count, body->operands), value_ints(body->argument_count, axes)};
  mt_request request = {.op = &op_table[OP_vmap], .args = args, .arg_count = 2, .body = &(mt_closure){.program = body}};
  mt_results results = dispatch(cx, &request);
  program_release(body);
  return results;
}

/* Running */

static bool writes_external(const mt_program *body, size_t index) {
  return body->values[body->externals[index]].is_written;
}

/* A size in a result of the body, when the body is not run. Sizes that depend on its data are not known. */
static int64_t size_without_running(const mapping *m, int64_t dim, bool on_meta) {
  if (dim_known(dim)) return dim;
  if (m->closure->bindings != NULL) {
    int64_t size = dim_substitute(m->cx, dim, m->closure->bindings, m->closure->binding_count);
    if (m->cx->status != MT_ERROR_ARGUMENT) return size;
    clear_error(m->cx);
  } else if (on_meta) {
    bool is_from_outside = m->body->name_count == 0;
    for (size_t i = 0; i < m->body->external_count; i++) {
      for (int d = 0; d < m->tensors[i]->ndim; d++) is_from_outside |= m->tensors[i]->shape[d] == dim;
    }
    if (is_from_outside) return dim;
  }
  return on_meta ? DIM_UNKNOWN : 0;
}

/* For no items, or none with elements. Adding the sum of a tensor to nothing makes gradients flow to it. */
static void infer_results(const mapping *m, mt_device *device, mt_tensor **results) {
  mt_context *cx = m->cx;
  const mt_program *body = m->body;
  for (int r = 0; r < body->output_count && !failed(cx); r++) {
    mt_meta meta = body->values[body->outputs[r]].example->meta;
    meta.weak = false;
    for (int d = 0; d < meta.ndim && !failed(cx); d++)
      meta.shape[d] = size_without_running(m, meta.shape[d], device->is_meta);
    meta_insert(cx, &meta, 0, m->count);
    results[r] = new_tensor(cx, device, &meta);
    for (size_t i = 0; i < body->external_count && cx->grad_enabled && is_inexact(meta.dtype); i++) {
      if (!tape_requires_grad(m->tensors[i])) continue;
      mt_tensor *total = as_dtype(cx, CALL(cx, real, CALL(cx, sum, m->tensors[i])), meta.dtype);
      results[r] = CALL(cx, add, results[r], on_device(cx, total, device));
    }
  }
  for (size_t i = 0; i < body->external_count && cx->recorder != NULL; i++) {
    if (writes_external(body, i)) note_write(m->tensors[i]);
  }
}

void select_item(const mapping *m, int64_t item, mt_tensor **externals) {
  for (size_t i = 0; i < m->body->external_count; i++) {
    bool is_mapped = i < (size_t)m->body->argument_count;
    externals[i] = is_mapped ? CALL(m->cx, index, m->tensors[i], INTS(KEY_INDEX, item + 1, 0, 1)) : m->tensors[i];
  }
}

mt_results run_body(const mapping *m, int64_t item, mt_tensor *const *externals, mt_capture *capture) {
  mt_context *cx = m->cx;
  /* The body's calls are the user's own, and are checked as such. */
  int depth = cx->depth;
  cx->depth = 0;
  mt_results results = run_steps(m->closure, externals, capture);
  cx->depth = depth;
  if (failed(cx)) prefix_error(cx, "item %lld", (long long)item + 1);
  return results;
}

/* Sets `results[r * stride]` to a copy of each result, since a later item could change the original. */
static void run_item(const mapping *m, int64_t item, mt_tensor *const *externals, mt_tensor **results, size_t stride,
                     mt_capture *capture) {
  mt_context *cx = m->cx;
  size_t scope = scope_open(cx);
  int count = m->body->output_count;
  mt_results own = run_body(m, item, externals, capture);
  for (int r = 0; r < count; r++) results[(size_t)r * stride] = CALL(cx, copy, result_at(cx, own, r));
  scope_close_keeping(cx, scope, failed(cx) ? 0 : count);
}

/* `firsts` has the results of the first item. */
static void loop_over_rest(const mapping *m, mt_tensor **externals, mt_tensor **firsts) {
  mt_context *cx = m->cx;
  if (m->count > INT32_MAX) fail(cx, "it cannot loop over %lld items", (long long)m->count);
  size_t count = (size_t)m->count;
  int outputs = m->body->output_count;
  mt_tensor **all = scope_allocate(cx, count, (uint64_t)outputs * sizeof(mt_tensor *));
  for (size_t item = 1; item < count && poll_interrupt(cx) == MT_OK; item++) {
    size_t scope = scope_open(cx);
    select_item(m, (int64_t)item, externals);
    run_item(m, (int64_t)item, externals, all + item, count, NULL);
    scope_close_keeping(cx, scope, failed(cx) ? 0 : outputs);
  }
  for (int r = 0; r < outputs && !failed(cx); r++) {
    all[(size_t)r * count] = firsts[r];
    firsts[r] = CALL(cx, stack, value_tensors((int)count, all + (size_t)r * count));
  }
}

/* The graph tells its externals apart by their addresses, so a mapped tensor must not share memory with another. One
 * that is only read is copied. Gives the reason if that cannot be done. */
static const char *separate_tensors(const mapping *m) {
  mt_context *cx = m->cx;
  bool writes = false;
  for (size_t i = 0; i < m->body->external_count; i++) writes |= writes_external(m->body, i);
  mt_map storages = {0};
  bool overlaps = false;
  for (size_t i = m->body->external_count; i-- > 0 && !failed(cx);) {
    mt_tensor *x = m->tensors[i];
    bool is_shared = map_find(&storages, x->storage->serial) != NOT_FOUND;
    map_put(cx, &storages, x->storage->serial, 0);
    if (writes) {
      overlaps |= is_shared || (x->storage->lent && m->body->external_count > 1) ||
                  (writes_external(m->body, i) && tensor_may_repeat_elements(x));
    } else if (is_shared && i < (size_t)m->body->argument_count) {
      m->tensors[i] = CALL(cx, copy, x);
    }
  }
  map_free(cx, &storages);
  return overlaps ? "it writes in place to tensors that may overlap" : NULL;
}

static const char *obstacle_to_batching(const mapping *m, const mt_graph *item, mt_tensor *const *externals,
                                        mt_tensor *const *results) {
  if (item == NULL) return "there was no memory for a graph";
  if (item->obstacle != NULL) return item->obstacle;
  for (int r = 0; r < m->body->output_count; r++) {
    if (tape_requires_grad(results[r])) return "a result requires a gradient";
  }
  return obstacle_in_writes(m->cx, item, externals);
}

/* A graph that changes nothing does the first item again, which saves joining the results, and lets a capture around
 * this one forget that item's launches. */
static int64_t first_batched(const mt_graph *item) { return item->writes_externals ? 1 : 0; }

/* The scheduled graph for the items from that one on, or NULL. */
static mt_graph *batch_items(const mapping *m, mt_graph *item) {
  mt_context *cx = m->cx;
  int64_t *strides = scope_allocate(cx, m->body->external_count, sizeof *strides);
  if (strides == NULL) return NULL;
  for (size_t i = 0; i < m->body->external_count; i++) {
    const mt_tensor *x = m->tensors[i];
    strides[i] = i < (size_t)m->body->argument_count ? x->strides[0] * (int64_t)mt_dtype_size(x->dtype) : 0;
  }
  graph_simplify(cx, item);
  if (!failed(cx) && (m->body->is_compiled || m->count >= MIN_EXPANDED_ITEMS)) graph_expand(cx, item);
  mt_graph *batch = failed(cx) ? NULL : graph_batch(cx, item, m->count - first_batched(item), strides);
  if (batch != NULL) graph_schedule(cx, batch);
  return batch;
}

static bool is_better_looped(const mapping *m, const mt_graph *batch) {
  uint64_t bytes = graph_arena_bytes(batch);
  return bytes > LARGE_BATCH_BYTES && bytes / (uint64_t)m->count > LARGE_ITEM_BYTES;
}

/* `results` has those of the first item, and gets all. */
static void run_batch(const mapping *m, const mt_graph *item, mt_graph *batch, mt_tensor **externals,
                      mt_tensor **results, const size_t *marks) {
  mt_context *cx = m->cx;
  int64_t first = first_batched(item);
  if (first == 0) cx->random_counter -= item->draws;
  select_item(m, first, externals);
  if (!failed(cx)) batch_bind(batch, externals);
  mt_results rest = failed(cx) ? (mt_results){0} : graph_run(cx, batch, externals);
  if (batch->failed_node != NULL) blame_node(m->body, batch->failed_node);
  capture_graph(cx, batch, externals, rest, first == 0 ? marks : NULL);
  for (int r = 0; r < rest.count; r++) {
    mt_tensor *others = result_at(cx, rest, r);
    results[r] = first == 0 ? others : CALL(cx, concat, TENSORS(insert_axis(cx, results[r], 0), others));
  }
}

static bool touches_outer_gradients(const mapping *m) {
  bool touches = m->body->uses_grad_fields;
  for (size_t i = 0; i < m->body->external_count; i++)
    touches |= m->body->has_backward && tape_requires_grad(m->tensors[i]);
  return touches;
}

void run_items(const mapping *m, mt_tensor **results) {
  mt_context *cx = m->cx;
  mt_program *body = m->body;
  bool tries_batch = m->count >= MIN_BATCHED_ITEMS;
  const char *obstacle = NULL;
  if (tries_batch) obstacle = touches_outer_gradients(m) ? "it reads or sets gradients of leaves" : separate_tensors(m);
  tries_batch &= obstacle == NULL;
  mt_tensor **externals = scope_allocate(cx, body->external_count, sizeof(mt_tensor *));
  const size_t *marks = capture_marks(cx);
  if (externals != NULL) select_item(m, 0, externals);
  if (failed(cx)) return;
  mt_capture capture;
  if (tries_batch) capture_begin(cx, &capture, body->external_count, externals);
  run_item(m, 0, externals, results, 1, tries_batch ? &capture : NULL);
  mt_graph *item = tries_batch ? capture_end(&capture, (size_t)body->output_count, results) : NULL;
  if (tries_batch && !failed(cx)) obstacle = obstacle_to_batching(m, item, externals, results);
  tries_batch &= !failed(cx) && obstacle == NULL;
  mt_graph *batch = tries_batch ? batch_items(m, item) : NULL;
  if (tries_batch && batch == NULL && !failed(cx))
    obstacle = "it seeds the stream, writes to memory that items share, or makes over 131,072 kernel launches";
  bool loops = batch == NULL || is_better_looped(m, batch);
  if (!loops && !failed(cx)) run_batch(m, item, batch, externals, results, marks);
  graph_free(cx, batch);
  graph_free(cx, item);
  body->obstacle = obstacle;
  if (loops && !failed(cx)) loop_over_rest(m, externals, results);
}

mt_tensor *compose_vmap(mt_context *cx, mt_call *call) {
  if (call->body == NULL) return refuse(cx, "it has no function to map");
  mt_value axes = ARG(call, axes);
  mapping m = {.cx = cx, .closure = call->body, .body = call->body->program};
  m.tensors = scope_allocate(cx, (size_t)call->input_count, sizeof(mt_tensor *));
  mt_tensor **results = scope_allocate(cx, (size_t)m.body->output_count, sizeof(mt_tensor *));
  mt_device *device = call->device;
  for (int i = 0; i < call->input_count && !failed(cx); i++) {
    mt_tensor *x = m.tensors[i] = call->inputs[i];
    if (is_meta(x)) device = cx->meta;
    if (i >= axes.count) continue;
    x = m.tensors[i] = move_axis(cx, x, resolve_axis(cx, "in_axes", axes.ints[i], x->ndim), 0);
    if (i == 0) m.count = tensor_dim(x, 0);
    if (!dims_match(cx, m.count, tensor_dim(x, 0), &m.count)) {
      fail(cx, "mapped tensor %d has %s items, but the first has %s", i + 1, dim_text(cx, tensor_dim(x, 0)).text,
           dim_text(cx, m.count).text);
    }
  }
  if (failed(cx)) return cx->error_tensor;
  if (device->is_meta || m.count == 0) {
    infer_results(&m, device, results);
  } else if (suits_one_node(&m)) {
    run_as_one_node(&m, results);
  } else {
    run_items(&m, results);
  }
  return several(cx, call, m.body->output_count, results);
}
