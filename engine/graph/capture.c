/* Capturing a graph while the ordinary call path does the work. */
#include <string.h>

#include "graph/passes.h"
#include "ops/services.h"
#include "ops/transfer.h"

/* Unlike other obstacles, this one may be gone next time, so no graph is kept to remember it. */
static const char no_memory[] = "there was no memory for a graph";

static void note_obstacle(mt_capture *capture, const char *why) {
  if (capture->observer.obstacle == NULL) capture->observer.obstacle = why;
}

/* Turns a failure to extend the graph into an obstacle, since the work that is being captured must go on. */
static void recover(mt_capture *capture) {
  if (failed(capture->cx)) capture->observer.obstacle = no_memory;
  if (capture->graph->node_count > MAX_NODES) note_obstacle(capture, "it makes over 131,072 kernel launches");
  clear_error(capture->cx);
}

/* Copies between devices are nodes too, with this kernel. Its attributes are the two devices. */

static mt_status run_copy(const mt_launch *launch) {
  const mt_launch_site *site = launch->engine;
  // NOLINTBEGIN(performance-no-int-to-ptr)
  return move_bytes(site->cx, (mt_device *)(uintptr_t)launch->attributes[0].integer, launch->outputs->data,
                    (mt_device *)(uintptr_t)launch->attributes[1].integer, launch->inputs->data,
                    (size_t)launch->inputs->shape[0]);
  // NOLINTEND(performance-no-int-to-ptr)
}

static const mt_kernel copy_kernel = {"copy", run_copy, MT_ALL_DTYPES, 0, NULL};

bool node_moves_bytes(const graph_node *node) { return node->prepared->kernel == &copy_kernel; }

/* The kernel of a node that stands for fail_if_true. Its attribute is the message, and in a batch it has a flag for
 * each item. */

static mt_status run_check(const mt_launch *launch) {
  const mt_launch_site *site = launch->engine;
  if (memchr(launch->inputs->data, true, (size_t)launch->inputs->shape[0]) == NULL) return MT_OK;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return fail_with(site->cx, MT_ERROR_DATA, "%s", (const char *)(uintptr_t)launch->attributes[0].integer);
}

static const mt_kernel check_kernel = {"check", run_check, MT_ALL_DTYPES, 0, NULL};

static graph_node model_node(const mt_capture *capture, mt_layout layout) {
  return (graph_node){.layout = layout,
                      .step = capture->step,
                      .inner_step = capture->inner_step,
                      .repeats = 1,
                      .zeros_absorb = capture->cx->zeros_absorb};
}

/* A launch of one of the engine's own kernels on a row of bytes, with the outputs after the one input. */
static void add_own_node(mt_capture *capture, const mt_kernel *kernel, const mt_attribute attributes[MAX_ATTRIBUTES],
                         int64_t bytes, int count, const graph_operand *operands) {
  const int64_t one = 1;
  mt_array array = {.shape = &bytes, .strides = &one, .ndim = 1, .dtype = MT_UINT8};
  mt_launch_site site = {.cx = capture->cx, .device = capture->graph->buffers[operands[count - 1].buffer].device};
  mt_launch launch = {.size = sizeof launch,
                      .inputs = &array,
                      .outputs = &array,
                      .input_count = 1,
                      .output_count = count - 1,
                      .attributes = attributes,
                      .dtype = MT_UINT8,
                      .services = &engine_services,
                      .engine = &site};
  graph_node model = model_node(capture, LAYOUT_ELEMENTWISE);
  graph_node *node = graph_add_node(capture->cx, capture->graph, &model, kernel, &launch);
  for (int i = 0; i < count && node != NULL; i++) node->operands[i] = operands[i];
}

static void add_copy(mt_capture *capture, graph_operand to, graph_operand from, int64_t bytes) {
  if (failed(capture->cx) || capture->observer.obstacle != NULL) return;
  const graph_buffer *buffers = capture->graph->buffers;
  mt_attribute devices[MAX_ATTRIBUTES] = {{.integer = (int64_t)(uintptr_t)buffers[to.buffer].device},
                                          {.integer = (int64_t)(uintptr_t)buffers[from.buffer].device}};
  add_own_node(capture, &copy_kernel, devices, bytes, 2, (graph_operand[]){from, to});
}

/* The external buffer that holds an address, or NO_BUFFER. */
static graph_operand find_external(const mt_graph *graph, const mt_device *device, const char *data) {
  uintptr_t address = (uintptr_t)data;
  size_t low = 0;
  for (size_t high = graph->span_count; low < high;) {
    size_t middle = (low + high) / 2;
    const graph_span *span = &graph->spans[middle];
    bool is_before = span->device != device ? (uintptr_t)span->device < (uintptr_t)device : span->high <= address;
    *(is_before ? &low : &high) = middle + is_before;
  }
  const graph_span *span = &graph->spans[low];
  if (low == graph->span_count || span->device != device || address < span->low)
    return (graph_operand){.buffer = NO_BUFFER};
  return (graph_operand){.buffer = span->owner, .offset = (int64_t)(address - span->low)};
}

static int32_t remember(mt_capture *capture, const mt_storage *storage, int32_t buffer) {
  return buffer != NO_BUFFER && map_put(capture->cx, &capture->buffers, storage->serial, buffer) ? buffer : NO_BUFFER;
}

static int32_t add_temporary(mt_capture *capture, const mt_storage *storage) {
  return remember(capture, storage,
                  graph_add_buffer(capture->cx, capture->graph, BUFFER_TEMPORARY, storage->device, storage->bytes));
}

/* A literal that is changed or returned becomes a temporary, which starts each run as a copy of the constant. */
static int32_t copy_of_constant(mt_capture *capture, const mt_storage *storage, int32_t constant) {
  int32_t copy = add_temporary(capture, storage);
  if (storage->bytes > 0)
    add_copy(capture, (graph_operand){.buffer = copy}, (graph_operand){.buffer = constant}, (int64_t)storage->bytes);
  return copy;
}

static void note_written(mt_graph *graph, int32_t buffer) {
  graph->buffers[buffer].written = true;
  graph->writes_externals |= graph->buffers[buffer].kind == BUFFER_EXTERNAL;
}

/* Where the elements at an offset in a storage lie in the graph. On NO_BUFFER the capture is over. */
static graph_operand find_operand(mt_capture *capture, const mt_storage *storage, int64_t offset, bool is_written) {
  mt_graph *graph = capture->graph;
  graph_operand operand = {.buffer = map_find(&capture->buffers, storage->serial), .offset = offset};
  if (operand.buffer == NOT_FOUND) {
    graph_operand external = {.buffer = NO_BUFFER};
    if (storage->data != NULL) external = find_external(graph, storage->device, storage->data + offset);
    if (external.buffer != NO_BUFFER) {
      operand = external;
    } else if (storage->literal) {
      operand.buffer =
          remember(capture, storage, graph_add_constant(capture->cx, graph, storage->data, storage->bytes));
    } else if (is_written) {
      operand.buffer = add_temporary(capture, storage);
    }
  }
  if (operand.buffer != NO_BUFFER && is_written && graph->buffers[operand.buffer].kind == BUFFER_CONSTANT)
    operand.buffer = copy_of_constant(capture, storage, operand.buffer);
  if (operand.buffer == NO_BUFFER)
    note_obstacle(capture, "it reads a tensor that it neither takes, holds nor computes");
  if (operand.buffer != NO_BUFFER && is_written) note_written(graph, operand.buffer);
  return operand;
}

static void on_launch(mt_observer *observer, const mt_frame *frame) {
  mt_capture *capture = (mt_capture *)observer;
  graph_operand operands[MAX_OPERANDS];
  for (int i = 0; i < frame->count && observer->obstacle == NULL; i++) {
    const mt_region *region = &frame->regions[i];
    operands[i] = find_operand(capture, region->storage, region->offset, i >= frame->launch.input_count);
  }
  graph_node model = model_node(capture, frame->layout);
  model.draws = frame->site.op != NULL && (frame->site.op->flags & OP_RANDOM) && !observer->seeded;
  if (model.draws) model.draw = (uint64_t)frame->launch.attributes[1].integer - capture->first_draw;
  graph_node *node = observer->obstacle == NULL
                         ? graph_add_node(capture->cx, capture->graph, &model, frame->kernel, &frame->launch)
                         : NULL;
  for (int i = 0; i < frame->count && node != NULL; i++) node->operands[i] = operands[i];
  recover(capture);
}

static void on_copy(mt_observer *observer, const mt_region *to, const mt_region *from) {
  mt_capture *capture = (mt_capture *)observer;
  graph_operand source = find_operand(capture, from->storage, from->offset, false);
  graph_operand target = find_operand(capture, to->storage, to->offset, true);
  add_copy(capture, target, source, region_size(to) * (int64_t)mt_dtype_size(to->dtype));
  recover(capture);
}

static void on_check(mt_observer *observer, const mt_region *flag, const char *message) {
  mt_capture *capture = (mt_capture *)observer;
  graph_operand operand = find_operand(capture, flag->storage, flag->offset, false);
  mt_attribute attributes[MAX_ATTRIBUTES] = {{.integer = (int64_t)(uintptr_t)message}};
  if (operand.buffer != NO_BUFFER) add_own_node(capture, &check_kernel, attributes, 1, 1, &operand);
  recover(capture);
}

/* Gives each group of externals whose addresses overlap one buffer. */
static void add_externals(mt_capture *capture) {
  mt_graph *graph = capture->graph;
  size_t count = 0;
  for (size_t i = 0; i < graph->external_count; i++) {
    const mt_tensor *x = capture->externals[i];
    describe_tensor(&graph->externals[i], x);
    if (x != NULL && (is_meta(x) || x->storage->revoked)) {
      note_obstacle(capture, "a tensor has no elements to compute with");
    } else if (x != NULL && !meta_empty(&x->meta)) {
      graph->spans[count++] = span_of(x, (int32_t)i);
    }
  }
  sort_spans(graph->spans, count);
  for (size_t i = 0; i < count; i++) {
    graph_span span = graph->spans[i];
    graph_tensor *external = &graph->externals[span.owner];
    graph_span *group = graph->span_count > 0 ? &graph->spans[graph->span_count - 1] : NULL;
    if (group == NULL || group->device != span.device || group->high <= span.low) {
      group = &graph->spans[graph->span_count++];
      *group = span;
      group->owner = graph_add_buffer(capture->cx, graph, BUFFER_EXTERNAL, external->device, 0);
      if (group->owner == NO_BUFFER) return;
    }
    if (span.high > group->high) group->high = span.high;
    graph->buffers[group->owner].bytes = group->high - group->low;
    external->buffer = group->owner;
    external->offset = (int64_t)((uintptr_t)tensor_data(capture->externals[span.owner]) - group->low);
  }
}

void capture_begin(mt_context *cx, mt_capture *capture, size_t count, mt_tensor *const *externals) {
  *capture = (mt_capture){.observer = {cx->observer, on_launch, on_copy, on_check, no_memory, false},
                          .cx = cx,
                          .externals = externals,
                          .first_draw = cx->random_counter};
  cx->observer = &capture->observer;
  if (failed(cx)) return;
  mt_graph *graph = capture->graph = host_allocate_zeroed(cx, sizeof *graph);
  if (graph != NULL) {
    graph->external_count = count;
    graph->externals = host_allocate(cx, count * sizeof *graph->externals);
    graph->spans = host_allocate(cx, count * sizeof *graph->spans);
  }
  if (graph != NULL && !failed(cx)) {
    capture->observer.obstacle = NULL;
    add_externals(capture);
    recover(capture);
  }
  clear_error(cx);
}

/* The external that a result is, or else one that it is a view of. */
static int32_t find_base(const mt_capture *capture, const mt_tensor *x) {
  const mt_graph *graph = capture->graph;
  if (map_find(&capture->buffers, x->storage->serial) != NOT_FOUND) return NO_EXTERNAL;
  int32_t buffer = meta_empty(&x->meta) ? NO_BUFFER : find_external(graph, tensor_device(x), tensor_data(x)).buffer;
  int32_t base = NO_EXTERNAL;
  for (size_t i = 0; i < graph->external_count; i++) {
    const mt_tensor *external = capture->externals[i];
    if (external == x) return (int32_t)i;
    if (external == NULL || external->storage != x->storage) continue;
    if (buffer == NO_BUFFER || graph->externals[i].buffer == buffer) base = (int32_t)i;
  }
  return base;
}

static void describe_result(mt_capture *capture, graph_tensor *result, const mt_tensor *x) {
  mt_graph *graph = capture->graph;
  describe_tensor(result, x);
  if (x == NULL) return;
  result->base = is_meta(x) ? NO_EXTERNAL : find_base(capture, x);
  const mt_tensor *base = result->base != NO_EXTERNAL ? capture->externals[result->base] : NULL;
  result->is_base = x == base;
  result->detached = x->lineage != (base != NULL ? base->lineage : 0);
  result->offset = x->offset - (base != NULL ? base->offset : 0);
  if (is_meta(x)) note_obstacle(capture, "a result is a meta tensor");
  if (is_meta(x) || base != NULL) return;
  result->buffer = find_operand(capture, x->storage, x->offset, true).buffer;
  if (result->buffer != NO_BUFFER) graph->buffers[result->buffer].kind = BUFFER_RESULT;
}

static void add_results(mt_capture *capture, size_t count, mt_tensor *const *results) {
  mt_graph *graph = capture->graph;
  graph->result_count = count;
  graph->results = host_allocate(capture->cx, count * sizeof *graph->results);
  mt_map lineages = {0};
  for (size_t i = 0; i < count && !failed(capture->cx) && capture->observer.obstacle == NULL; i++) {
    describe_result(capture, &graph->results[i], results[i]);
    if (!graph->results[i].detached) continue;
    /* A run detaches each result on its own, which would part one from its views. */
    uint64_t key = hash_word(results[i]->storage->serial, results[i]->lineage);
    if (map_find(&lineages, key) != NOT_FOUND) note_obstacle(capture, "two results are views of one detached tensor");
    map_put(capture->cx, &lineages, key, 0);
  }
  map_free(capture->cx, &lineages);
  recover(capture);
}

mt_graph *capture_end(mt_capture *capture, size_t count, mt_tensor *const *results) {
  mt_context *cx = capture->cx;
  mt_graph *graph = capture->graph;
  cx->observer = capture->observer.outer;
  if (!failed(cx) && capture->observer.obstacle == NULL) add_results(capture, count, results);
  map_free(cx, &capture->buffers);
  if (failed(cx) || capture->observer.obstacle == no_memory) {
    graph_free(cx, graph);
    return NULL;
  }
  graph->seeds = capture->observer.seeded;
  graph->seed = cx->random_seed;
  graph->draws = cx->random_counter - (graph->seeds ? 0 : capture->first_draw);
  if (capture->observer.obstacle != NULL) graph_give_up(cx, graph, capture->observer.obstacle);
  return graph;
}

/* Inlining a graph that was run during a capture. */

size_t *capture_marks(mt_context *cx) {
  size_t count = 0;
  for (const mt_observer *observer = cx->observer; observer != NULL; observer = observer->outer) count++;
  size_t *marks = scope_allocate(cx, count, sizeof *marks);
  size_t *next = marks;
  for (const mt_observer *observer = cx->observer; observer != NULL && marks != NULL; observer = observer->outer)
    *next++ = observer->obstacle == NULL ? ((const mt_capture *)observer)->graph->node_count : 0;
  return marks;
}

/* Sets where each of the graph's buffers starts in the capture. */
static void inline_buffers(mt_capture *capture, const mt_graph *graph, mt_tensor *const *externals, mt_results results,
                           graph_operand *places) {
  mt_context *cx = capture->cx;
  for (size_t i = 0; i < graph->buffer_count; i++) {
    const graph_buffer *buffer = &graph->buffers[i];
    places[i] = (graph_operand){.buffer = NO_BUFFER};
    if (buffer->kind == BUFFER_CONSTANT)
      places[i].buffer = graph_add_constant(cx, capture->graph, buffer->data, buffer->bytes);
    if (buffer->kind == BUFFER_TEMPORARY)
      places[i].buffer = graph_add_buffer(cx, capture->graph, BUFFER_TEMPORARY, buffer->device, buffer->bytes);
  }
  for (size_t i = 0; i < graph->external_count; i++) {
    const graph_tensor *external = &graph->externals[i];
    if (external->buffer == NO_BUFFER) continue;
    graph_operand *place = &places[external->buffer];
    *place =
        find_operand(capture, externals[i]->storage, externals[i]->offset, graph->buffers[external->buffer].written);
    place->offset -= external->offset;
  }
  for (int i = 0; i < results.count; i++)
    places[graph->results[i].buffer] = find_operand(capture, result_at(cx, results, i)->storage, 0, true);
}

static void inline_nodes(mt_capture *capture, const mt_graph *graph, uint64_t first_draw, const graph_operand *places) {
  for (size_t n = 0; n < graph->node_count; n++) {
    const graph_node *from = &graph->nodes[n];
    graph_node *node =
        graph_add_node(capture->cx, capture->graph, from, from->prepared->kernel, &from->prepared->launch);
    if (node == NULL) return;
    node->step = capture->step;
    node->draw += first_draw - capture->first_draw;
    for (int i = 0; i < node_operands(node); i++) {
      node->operands[i] = from->operands[i];
      node->operands[i].buffer = places[from->operands[i].buffer].buffer;
      node->operands[i].offset += places[from->operands[i].buffer].offset;
    }
  }
}

void capture_graph(mt_context *cx, const mt_graph *graph, mt_tensor *const *externals, mt_results results,
                   const size_t *marks) {
  size_t level = 0;
  for (mt_observer *observer = cx->observer; observer != NULL && !failed(cx); observer = observer->outer, level++) {
    mt_capture *capture = (mt_capture *)observer;
    if (observer->seeded && graph->draws > 0) note_obstacle(capture, "it seeds the stream and then draws within vmap");
    if (observer->obstacle != NULL) continue;
    while (marks != NULL && capture->graph->node_count > marks[level])
      node_free(cx, &capture->graph->nodes[--capture->graph->node_count]);
    graph_operand *places = host_allocate(cx, graph->buffer_count * sizeof *places);
    if (places != NULL) inline_buffers(capture, graph, externals, results, places);
    if (places != NULL && !failed(cx) && observer->obstacle == NULL)
      inline_nodes(capture, graph, cx->random_counter - graph->draws, places);
    host_release(cx, places, graph->buffer_count * sizeof *places);
    recover(capture);
  }
}
