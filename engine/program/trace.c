/* Making traces, and choosing the one that fits a run. */
#include "program/trace.h"

#include <string.h>

#include "grad/tape.h"

#define SMALL_BUFFER_BYTES ((size_t)16 << 10)
#define ARENA_BYTES ((size_t)256 << 10)

struct mt_tracer {
  mt_trace *trace;
  int64_t number;
  size_t step;
};

static void drop_launches(mt_context *cx, mt_trace *trace) {
  for (size_t i = 0; i < trace->entry_count; i++) prepared_free(cx, trace->entries[i].prepared);
  for (size_t i = 0; i < trace->buffer_count; i++) {
    if (trace->buffers[i].kind == BUFFER_CONSTANT) storage_release(cx, trace->buffers[i].storage);
  }
  host_release(cx, trace->entries, trace->entry_capacity * sizeof *trace->entries);
  host_release(cx, trace->buffers, trace->buffer_capacity * sizeof *trace->buffers);
  block_release(cx, cx->cpu, trace->arena);
  *trace = (mt_trace){.abandoned = true,
                      .external_count = trace->external_count,
                      .window_count = trace->window_count,
                      .windows = trace->windows};
}

void trace_free(mt_context *cx, mt_trace *trace) {
  if (trace == NULL) return;
  drop_launches(cx, trace);
  host_release(cx, trace->windows, trace->window_count * sizeof *trace->windows);
  host_release(cx, trace, sizeof *trace);
}

void trace_abandon(mt_context *cx) {
  drop_launches(cx, cx->tracer->trace);
  cx->tracer = NULL;
}

void trace_step(mt_context *cx, size_t step) { cx->tracer->step = step; }

static int32_t add_buffer(mt_context *cx, struct mt_tracer *tracer, mt_storage *storage, buffer_kind kind) {
  mt_trace *trace = tracer->trace;
  if (!host_reserve(cx, &trace->buffers, &trace->buffer_capacity, trace->buffer_count + 1, sizeof *trace->buffers))
    return NO_VALUE;
  trace_buffer *buffer = &trace->buffers[trace->buffer_count];
  *buffer = (trace_buffer){.kind = kind, .bytes = storage->bytes, .first_launch = trace->entry_count};
  if (kind == BUFFER_CONSTANT) {
    storage->references++;
    buffer->storage = storage;
    buffer->data = storage->data;
  }
  storage->traced_as = make_mark(tracer->number, trace->buffer_count);
  return (int32_t)trace->buffer_count++;
}

/* Memory that is read before any launch has written it was filled by the host. */
static bool note_operand(mt_context *cx, const mt_region *region, bool is_output, trace_operand *operand) {
  mt_trace *trace = cx->tracer->trace;
  int32_t index = marked_place(region->storage->traced_as, cx->tracer->number);
  if (index == NO_VALUE)
    index = add_buffer(cx, cx->tracer, region->storage, is_output ? BUFFER_TEMPORARY : BUFFER_CONSTANT);
  if (index == NO_VALUE) return false;
  trace_buffer *buffer = &trace->buffers[index];
  buffer->last_launch = trace->entry_count;
  buffer->written |= is_output;
  trace->writes_externals |= is_output && buffer->kind == BUFFER_EXTERNAL;
  *operand = (trace_operand){index, region->offset - buffer->origin};
  return !(is_output && buffer->kind == BUFFER_CONSTANT);
}

void trace_launch(mt_context *cx, const mt_frame *frame) {
  mt_trace *trace = cx->tracer->trace;
  trace_entry entry = {
      .step = cx->tracer->step, .count = frame->count, .is_elementwise = frame->layout == LAYOUT_ELEMENTWISE};
  bool repeatable = frame->site.device == cx->cpu;
  for (int i = 0; i < frame->count && repeatable; i++) {
    repeatable = note_operand(cx, &frame->regions[i], i >= frame->launch.input_count, &entry.operands[i]);
  }
  if (repeatable && host_reserve(cx, &trace->entries, &trace->entry_capacity, trace->entry_count + 1, sizeof entry)) {
    entry.prepared = frame_keep(frame);
  }
  if (entry.prepared != NULL) {
    trace->entries[trace->entry_count++] = entry;
  } else {
    trace_abandon(cx);
  }
}

static void describe_window(trace_window *window, const mt_tensor *x) {
  *window = (trace_window){.meta = x->meta, .broadcast = x->broadcast, .read_only = x->storage->read_only};
  for (int d = 0; d < x->ndim; d++) window->strides[d] = x->strides[d];
}

static bool lies_as(const trace_window *window, const mt_tensor *x) {
  if (window->meta.dtype != x->dtype || window->meta.ndim != x->ndim) return false;
  for (int d = 0; d < x->ndim; d++) {
    if (window->meta.shape[d] != x->shape[d] || window->strides[d] != x->strides[d]) return false;
  }
  return window->broadcast == x->broadcast && window->read_only == x->storage->read_only;
}

static bool note_result(mt_context *cx, const mt_program *program, mt_tensor *const *args, trace_window *window,
                        mt_tensor *x) {
  mt_trace *trace = cx->tracer->trace;
  int32_t index = marked_place(x->storage->traced_as, cx->tracer->number);
  if (tensor_device(x) != cx->cpu) return false;
  if (index == NO_VALUE && x->storage->bytes == 0) index = add_buffer(cx, cx->tracer, x->storage, BUFFER_TEMPORARY);
  if (index == NO_VALUE || trace->buffers[index].kind == BUFFER_CONSTANT) return false;
  trace_buffer *buffer = &trace->buffers[index];
  if (buffer->kind == BUFFER_TEMPORARY) buffer->kind = BUFFER_RESULT;
  describe_window(window, x);
  window->place = (trace_operand){index, x->offset - buffer->origin};
  window->is_external = buffer->kind == BUFFER_EXTERNAL && x == external_tensor(program, args, (size_t)index);
  return true;
}

static bool place_temporaries(mt_context *cx, mt_trace *trace) {
  size_t used = 0;
  for (trace_buffer *buffer = trace->buffers; buffer < trace->buffers + trace->buffer_count; buffer++) {
    if (buffer->kind != BUFFER_TEMPORARY) continue;
    if (buffer->bytes <= SMALL_BUFFER_BYTES && used + buffer->bytes <= ARENA_BYTES) {
      buffer->kind = BUFFER_SMALL;
      buffer->origin = (int64_t)used;
      used += (buffer->bytes + 63) / 64 * 64;
    } else {
      trace->entries[buffer->first_launch].has_temporaries = true;
      trace->entries[buffer->last_launch].has_temporaries = true;
    }
  }
  trace->arena = block_allocate(cx, cx->cpu, used);
  for (trace_buffer *buffer = trace->buffers; buffer < trace->buffers + trace->buffer_count && !failed(cx); buffer++) {
    if (buffer->kind == BUFFER_SMALL) buffer->data = (char *)trace->arena.data + buffer->origin;
  }
  return !failed(cx);
}

/* The run has been made, so want of memory here only means that there is no trace of it. */
static void complete_trace(mt_context *cx, const mt_program *program, mt_tensor *const *args, mt_results results) {
  mt_trace *trace = cx->tracer->trace;
  bool repeatable = true;
  for (int i = 0; i < results.count && repeatable; i++) {
    repeatable =
        note_result(cx, program, args, &trace->windows[trace->external_count + (size_t)i], result_at(cx, results, i));
  }
  if (repeatable) trace_fuse(trace);
  if (!repeatable || !place_temporaries(cx, trace)) trace_abandon(cx);
  clear_error(cx);
}

static mt_results run_and_trace(mt_program *program, mt_tensor *const *args, size_t external_count) {
  mt_context *cx = program->cx;
  mt_trace *trace = host_allocate_zeroed(cx, sizeof *trace);
  if (trace == NULL) return (mt_results){scope_open(cx), 0};
  trace->external_count = external_count;
  trace->window_count = external_count + (size_t)program->output_count;
  trace->windows = host_allocate(cx, trace->window_count * sizeof *trace->windows);
  struct mt_tracer tracer = {.trace = trace, .number = ++cx->recordings};
  for (size_t i = 0; i < external_count && !failed(cx); i++) {
    mt_tensor *x = external_tensor(program, args, i);
    describe_window(&trace->windows[i], x);
    if (add_buffer(cx, &tracer, x->storage, BUFFER_EXTERNAL) != NO_VALUE) trace->buffers[i].origin = x->offset;
  }
  cx->tracer = &tracer;
  mt_results results = run_steps(program, args);
  if (!failed(cx) && cx->tracer != NULL) complete_trace(cx, program, args, results);
  cx->tracer = NULL;
  if (failed(cx)) {
    trace_free(cx, trace);
    return results;
  }
  trace_free(cx, program->traces[TRACES_KEPT - 1]);
  memmove(program->traces + 1, program->traces, (TRACES_KEPT - 1) * sizeof(mt_trace *));
  program->traces[0] = trace;
  return results;
}

static bool is_plain(const mt_context *cx, const mt_tensor *x) {
  const mt_storage *storage = x->storage;
  return storage->device == cx->cpu && !storage->misaligned && !storage->revoked &&
         !(cx->grad_enabled && tape_may_track(x));
}

static bool share_memory(const mt_tensor *a, const mt_tensor *b) {
  if (a->storage == b->storage) return true;
  if ((!a->storage->lent && !b->storage->lent) || meta_empty(&a->meta) || meta_empty(&b->meta)) return false;
  mt_region first;
  mt_region second;
  region_of(&first, a);
  region_of(&second, b);
  return regions_overlap(&first, &second);
}

/* With no trace, whether any two externals share memory; with one, whether any that it writes to does. */
static bool externals_collide(const mt_program *program, mt_tensor *const *args, size_t count, const mt_trace *trace) {
  for (size_t i = 0; i < count; i++) {
    if (trace != NULL && !trace->buffers[i].written) continue;
    for (size_t j = trace != NULL ? 0 : i + 1; j < count; j++) {
      if (j != i && share_memory(external_tensor(program, args, i), external_tensor(program, args, j))) return true;
    }
  }
  return false;
}

mt_results run_by_trace_or_steps(mt_program *program, mt_tensor *const *args) {
  const mt_context *cx = program->cx;
  size_t count = (size_t)program->argument_count + program->held_count;
  bool plain = cx->recorder == NULL && !program->makes_leaves;
  for (size_t i = 0; i < count && plain; i++) plain = is_plain(cx, external_tensor(program, args, i));
  if (!plain) return run_steps(program, args);

  for (int t = 0; t < TRACES_KEPT && program->traces[t] != NULL; t++) {
    mt_trace *trace = program->traces[t];
    bool fits = true;
    for (size_t i = 0; i < (size_t)program->argument_count && fits; i++) fits = lies_as(&trace->windows[i], args[i]);
    if (!fits) continue;
    bool repeats = !trace->abandoned && !(trace->writes_externals && externals_collide(program, args, count, trace));
    return repeats ? trace_replay(program, trace, args) : run_steps(program, args);
  }
  return externals_collide(program, args, count, NULL) ? run_steps(program, args) : run_and_trace(program, args, count);
}
