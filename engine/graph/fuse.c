/* Fusing runs of large elementwise launches. */
#include "core/threads.h"
#include "graph/passes.h"

#define MAX_FUSED 32
/* A few blocks of this size fit in the first-level cache together. */
#define BLOCK_BYTES 4096
#define CACHE_LINE 64
#define MAX_STREAMS 8
#define BLOCKS_IN_A_RANGE 32
/* Below this the unfused temporaries stay in the cache as well. */
#define MIN_ELEMENTS 8192

static int64_t length_of(const graph_node *node) { return node->prepared->arrays[0].shape[0]; }
static bool is_output(const graph_node *node, int operand) { return operand >= node_inputs(node); }

/* One of our own kernels, launched once. */
static bool is_plain_cpu_launch(const graph_node *node) {
  const mt_op *op = node_op(node);
  const mt_launch_site *site = &node->prepared->site;
  return op != NULL && !is_host_op(op) && site->device == site->cx->cpu && node->repeats == 1;
}

/* Integer arithmetic stays out, since it can fail, and earlier steps must then have been done whole. */
static bool can_fuse(const graph_node *node) {
  if (node->layout != LAYOUT_ELEMENTWISE || !is_plain_cpu_launch(node) ||
      !(node->prepared->kernel->flags & MT_KERNEL_STRIDED) || dtype_in(node->prepared->launch.dtype, MT_INTEGERS))
    return false;
  for (int i = 0; i < node_operands(node); i++) {
    const mt_array *array = &node->prepared->arrays[i];
    if (array->ndim != 1 || (array->strides[0] != 1 && array->strides[0] != 0)) return false;
  }
  return length_of(node) >= MIN_ELEMENTS;
}

/* Block by block is the same as launch by launch only if what is written is met element for element. */
static bool agree(const graph_node *a, const graph_node *b) {
  for (int i = 0; i < node_operands(a); i++) {
    for (int j = 0; j < node_operands(b); j++) {
      if (a->operands[i].buffer != b->operands[j].buffer || (!is_output(a, i) && !is_output(b, j))) continue;
      const mt_array *first = &a->prepared->arrays[i];
      const mt_array *second = &b->prepared->arrays[j];
      if (a->operands[i].offset != b->operands[j].offset || first->strides[0] != second->strides[0]) return false;
      if (mt_dtype_size(first->dtype) != mt_dtype_size(second->dtype)) return false;
    }
  }
  return length_of(a) == length_of(b);
}

static bool extends(const graph_node *first, const graph_node *next) {
  if (next - first == MAX_FUSED || !can_fuse(next)) return false;
  for (const graph_node *node = first; node < next; node++) {
    if (!agree(node, next)) return false;
  }
  return true;
}

/* Each temporary that lives within the run gets the lowest slot that is free at the time. */
static void assign_slots(mt_graph *graph, size_t first, size_t end) {
  size_t free_after[MAX_FUSED * MAX_OUTPUTS];
  size_t count = 0;
  for (size_t launch = first; launch < end; launch++) {
    const graph_node *node = &graph->nodes[launch];
    for (int i = node_inputs(node); i < node_operands(node); i++) {
      graph_buffer *buffer = &graph->buffers[node->operands[i].buffer];
      if (buffer->kind != BUFFER_TEMPORARY || buffer->first_node != launch || buffer->last_node >= end) continue;
      buffer->in_blocks = true;
      buffer->place = 0;
      while (buffer->place < count && free_after[buffer->place] >= launch) buffer->place++;
      if (buffer->place == count) count++;
      free_after[buffer->place] = buffer->last_node;
    }
  }
  graph->nodes[first].slot_count = (int)count;
}

void graph_fuse(mt_graph *graph) {
  for (size_t first = 0, end = 0; first < graph->node_count; first = end) {
    end = first + 1;
    if (!can_fuse(&graph->nodes[first])) continue;
    while (end < graph->node_count && extends(&graph->nodes[first], &graph->nodes[end])) end++;
    if (end - first == 1) continue;
    graph->nodes[first].fused_count = (int)(end - first);
    assign_slots(graph, first, end);
  }
}

/* Memory that a fused run passes through. */
typedef struct stream {
  const char *data;
  int64_t element_bytes;
} stream;

typedef struct fused_run {
  const mt_graph *graph;
  const graph_node *first;
  int64_t block; /* in elements */
  char *slots;
  int stream_count;
  stream streams[MAX_STREAMS];
} fused_run;

/* The CPU's elementwise kernels use no service on a launch this short, so any thread may call them. */
static void launch_block(const fused_run *run, const graph_node *node, int64_t start, int64_t length, char *slots) {
  mt_array arrays[MAX_OPERANDS];
  for (int i = 0; i < node_operands(node); i++) {
    const graph_buffer *buffer = &run->graph->buffers[node->operands[i].buffer];
    arrays[i] = node->prepared->arrays[i];
    arrays[i].shape = &length;
    int64_t advance = start * arrays[i].strides[0] * (int64_t)mt_dtype_size(arrays[i].dtype);
    arrays[i].data =
        buffer->in_blocks ? slots + buffer->place * BLOCK_BYTES : buffer->data + node->operands[i].offset + advance;
  }
  mt_launch launch = node->prepared->launch;
  launch.inputs = arrays;
  launch.outputs = arrays + launch.input_count;
  node->prepared->kernel->run(&launch);
}

static void add_stream(fused_run *run, const graph_node *node, int operand) {
  const graph_buffer *buffer = &run->graph->buffers[node->operands[operand].buffer];
  const mt_array *array = &node->prepared->arrays[operand];
  if (buffer->in_blocks || array->strides[0] == 0 || run->stream_count == MAX_STREAMS) return;
  stream added = {buffer->data + node->operands[operand].offset, (int64_t)mt_dtype_size(array->dtype)};
  for (int i = 0; i < run->stream_count; i++) {
    if (run->streams[i].data == added.data) return;
  }
  run->streams[run->stream_count++] = added;
}

static void prefetch(const fused_run *run, int64_t begin, int64_t end) {
  for (const stream *s = run->streams; s < run->streams + run->stream_count; s++) {
    for (int64_t at = begin * s->element_bytes; at < end * s->element_bytes; at += CACHE_LINE)
      __builtin_prefetch(s->data + at);
  }
}

static void run_blocks(void *argument, int64_t begin, int64_t end, int worker) {
  const fused_run *run = argument;
  char *slots = run->slots + (size_t)worker * (size_t)run->first->slot_count * BLOCK_BYTES;
  for (int64_t start = begin; start < end; start += run->block) {
    int64_t length = end - start < run->block ? end - start : run->block;
    /* Memory would stand idle while the later launches work on the block, so each fetches a share of the next one. */
    int64_t next = start + length;
    int64_t ahead = length_of(run->first) - next < run->block ? length_of(run->first) - next : run->block;
    for (int i = 0, count = run->first->fused_count; i < count; i++) {
      prefetch(run, next + ahead * i / count, next + ahead * (i + 1) / count);
      launch_block(run, run->first + i, start, length, slots);
    }
  }
}

mt_status launch_fused(mt_context *cx, const mt_graph *graph, const graph_node *first) {
  size_t widest = sizeof(float);
  for (const graph_node *node = first; node < first + first->fused_count; node++) {
    for (int i = 0; i < node_operands(node); i++) {
      size_t bytes = mt_dtype_size(node->prepared->arrays[i].dtype);
      if (bytes > widest) widest = bytes;
    }
  }
  mt_block slots = block_allocate(cx, cx->cpu, (size_t)cx->thread_count * (size_t)first->slot_count * BLOCK_BYTES);
  fused_run run = {.graph = graph, .first = first, .block = (int64_t)(BLOCK_BYTES / widest), .slots = slots.data};
  for (const graph_node *node = first; node < first + first->fused_count; node++) {
    for (int i = 0; i < node_operands(node); i++) add_stream(&run, node, i);
  }
  if (!failed(cx)) parallel_for(cx, length_of(first), run.block * BLOCKS_IN_A_RANGE, run_blocks, &run);
  block_release(cx, cx->cpu, slots);
  return cx->status;
}
