#include "graph/launch_cache.h"

#include <string.h>

#include "graph/passes.h"
#include "ops/primitive.h"
#include "ops/tape_hooks.h"

/* What one captured call may hold on to. */
#define MAX_ARENA_BYTES ((size_t)8 << 10)
#define MAX_LAUNCHES 48

/* Beyond this, planning a bare call is a small part of its time. */
#define MAX_BARE_RESULT_BYTES (16 << 10)

typedef struct captured_call {
  small_graph small; /* without a graph if the call needs the slow path */
  mt_call_key key;
} captured_call;

static void free_entry(mt_context *cx, const cached_call *cached) {
  prepared_free(cx, cached->prepared);
  if (cached->captured == NULL) return;
  graph_free(cx, cached->captured->small.graph);
  host_release(cx, cached->captured, sizeof *cached->captured);
}

static bool open_cache(mt_context *cx) {
  if (cx->launch_cache != NULL) return true;
  cx->launch_cache = host_allocate_zeroed(cx, sizeof *cx->launch_cache);
  clear_error(cx);
  return cx->launch_cache != NULL;
}

/* In place of the older entry of its set. */
static const cached_call *add_entry(mt_context *cx, cached_call added) {
  cached_call *set = cx->launch_cache->sets[launch_cache_set(added.op, added.keys)];
  free_entry(cx, &set[1]);
  set[1] = set[0];
  set[0] = added;
  return set;
}

void launch_cache_free(mt_context *cx) {
  for (int i = 0; i < 2 << LAUNCH_CACHE_BITS && cx->launch_cache != NULL; i++)
    free_entry(cx, &cx->launch_cache->sets[i / 2][i % 2]);
  host_release(cx, cx->launch_cache, sizeof *cx->launch_cache);
}

/* Bare calls. */

/* A tensor that lies as the key says, on the CPU but with no elements behind it. */
static mt_tensor *stand_in(mt_context *cx, mt_layout_key key) {
  int64_t shape[KEY_DIMS];
  for (int d = 0; d < key_ndim(key); d++) shape[d] = key_size(key, d);
  mt_storage *storage = storage_new(cx, cx->cpu, 0);
  if (storage == NULL) return cx->error_tensor;
  mt_tensor *x = tensor_on(cx, storage, key_dtype(key), key_ndim(key), shape);
  storage_release(cx, storage);
  for (int d = 0; x != NULL && d < x->ndim; d++) x->strides[d] = key_stride(key, d);
  return scope_adopt(cx, x);
}

static mt_value stand_in_value(mt_context *cx, mt_layout_key key) {
  if (key == KEY_OF_INTEGER) return value_int(0);
  return key == KEY_OF_FLOAT ? value_real(0) : value_tensor(stand_in(cx, key));
}

static void prepare_bare_call(mt_context *cx, cached_call *cached) {
  const mt_op *op = cached->op;
  const mt_signature *signature = op_signature(cx, op);
  if (signature == NULL || op->infer == NULL || (op->flags & (OP_UPDATES | OP_MUTATES | OP_RANDOM))) return;
  mt_value args[BARE_OPERANDS];
  int count = 0;
  for (; count < BARE_OPERANDS && cached->keys[count] != 0; count++) {
    if (count >= signature->positional_count || !takes_one_tensor(&signature->parameters[count])) return;
    args[count] = stand_in_value(cx, cached->keys[count]);
  }
  mt_call call;
  mt_plan plan;
  if (failed(cx) || bind_arguments(cx, &(mt_request){.op = op, .args = args, .arg_count = count}, &call) != MT_OK)
    return;
  if (call.input_count != count || make_plan(cx, &call, &plan) != MT_OK || plan.output_count != 1) return;

  const mt_meta *result = &plan.outputs[0];
  int64_t bytes = checked_bytes(cx, result->dtype, result->ndim, result->shape);
  if (bytes == 0 || bytes > MAX_BARE_RESULT_BYTES) return;
  const mt_tensor *output = new_tensor(cx, cx->cpu, result);
  mt_frame frame;
  if (failed(cx) || begin_planned_frame(cx, &frame, &plan, cx->cpu) != MT_OK) return;
  for (int i = 0; i < count; i++) {
    region_of(&frame.regions[i], call.inputs[i]);
    if (call.inputs[i]->weak) frame.regions[i].dtype = plan.input_dtypes[i];
  }
  region_of(&frame.regions[count], output);
  frame_arrange(&frame, &plan);
  for (int i = 0; i <= count; i++) {
    if (!frame_takes(&frame, &plan, i)) return;
  }
  frame_finish(&frame);
  cached->result_key = tensor_key(output);
  cached->result_bytes = (size_t)bytes;
  if (cached->result_key != 0) cached->prepared = launch_keep(frame.kernel, &frame.launch);
}

const cached_call *add_bare_call(mt_context *cx, const mt_op *op, const mt_layout_key keys[BARE_OPERANDS]) {
  if (!open_cache(cx)) return NULL;
  cached_call made = {.op = op, .keys = {keys[0], keys[1], keys[2]}};
  size_t scope = scope_open(cx);
  prepare_bare_call(cx, &made);
  scope_close(cx, scope);
  /* Whatever went wrong, the slow path will find it again and report it. */
  bool may_work_later = cx->status == MT_ERROR_MEMORY;
  clear_error(cx);
  return may_work_later ? NULL : add_entry(cx, made);
}

/* Makes `x` the weak tensor for a number, as far as the tape reads one: it keeps storages, but never tensors. */
static void stand_in_for_number(mt_context *cx, mt_tensor *x, const mt_value *number) {
  x->dtype = number->kind == VALUE_INT ? MT_INT64 : MT_FLOAT64;
  x->weak = true;
  x->ndim = 0;
  x->offset = 0;
  x->history = NULL;
  x->storage = storage_new(cx, cx->cpu, sizeof number->integer);
  if (x->storage == NULL) return;
  x->storage->literal = true;
  memcpy(x->storage->data, &number->integer, sizeof number->integer);
}

static void record_bare_call(mt_context *cx, const mt_op *op, int count, const mt_value *operands, mt_results results) {
  mt_call call;
  call.signature = op_signature(cx, op);
  if (call.signature->count > count) {
    if (bind_arguments(cx, &(mt_request){.op = op, .args = operands, .arg_count = count}, &call) == MT_OK)
      cx->tape->record(cx, &call, results);
    return;
  }
  /* With no defaults to convert, the tape reads no more of a call than this. */
  mt_tensor numbers[BARE_OPERANDS];
  call.op = op;
  call.inputs = call.few_inputs;
  call.input_count = count;
  for (int i = 0; i < count; i++) {
    if (operands[i].kind != VALUE_TENSOR) stand_in_for_number(cx, &numbers[i], &operands[i]);
    call.inputs[i] = operands[i].kind == VALUE_TENSOR ? operands[i].tensor : &numbers[i];
    call.args[i] = value_tensor(call.inputs[i]);
  }
  cx->tape->record(cx, &call, results);
  for (int i = 0; i < count; i++) {
    if (operands[i].kind != VALUE_TENSOR && numbers[i].storage != NULL) storage_release(cx, numbers[i].storage);
  }
}

mt_tensor *run_bare_call(mt_context *cx, const cached_call *cached, const mt_value *recorded) {
  mt_prepared *prepared = cached->prepared;
  int count = prepared->launch.input_count;
  mt_layout_key key = cached->result_key;
  int64_t shape[KEY_DIMS];
  for (int d = 0; d < key_ndim(key); d++) shape[d] = key_size(key, d);
  mt_results results = {scope_open(cx), 1};
  mt_tensor *result = scope_adopt(cx, tensor_new(cx, cx->cpu, key_dtype(key), key_ndim(key), shape));
  if (failed(cx)) return result;
  prepared->arrays[count].data = result->storage->data;
  if (launch_kernel(prepared->kernel, &prepared->launch) == MT_OK && recorded != NULL)
    record_bare_call(cx, cached->op, count, recorded, results);
  return result;
}

/* Other calls. */

void key_add_value(mt_call_key *key, int parameter, const mt_value *value) {
  bool is_list = value->kind == VALUE_INTS || value->kind == VALUE_TENSORS;
  size_t length = value->kind == VALUE_STRING ? strlen(value->string) : (is_list ? (size_t)value->count : 0);
  if (length > CALL_KEY_WORDS) {
    key->length = CALL_KEY_WORDS + 1;
    return;
  }
  key_add(key, (uint64_t)value->kind | (uint64_t)value->literal << 7 | length << 8 |
                   (is_list ? (uint64_t)value->columns << 16 : 0) | (uint64_t)parameter << 32);
  uint64_t word = 0;
  switch (value->kind) {
  case VALUE_BOOL: key_add(key, value->boolean); break;
  case VALUE_DTYPE: key_add(key, value->dtype); break;
  case VALUE_DEVICE: key_add(key, (uintptr_t)value->device); break;
  case VALUE_INT:
  case VALUE_REAL: key_add(key, (uint64_t)value->integer); break;
  case VALUE_INTS:
    for (size_t i = 0; i < length; i++) key_add(key, (uint64_t)value->ints[i]);
    break;
  case VALUE_STRING:
    for (size_t i = 0; i < length; i++) {
      word = word << 8 | (unsigned char)value->string[i];
      if (i % 8 == 7 || i + 1 == length) key_add(key, word);
    }
    break;
  default: break;
  }
}

static bool same_key(const mt_call_key *a, const mt_call_key *b) {
  if (a->hash != b->hash || a->length != b->length) return false;
  for (int i = 0; i < a->length; i++) {
    if (a->words[i] != b->words[i]) return false;
  }
  return true;
}

const small_graph *find_captured_call(mt_context *cx, const mt_op *op, mt_call_key *key, bool *worth_capturing) {
  *worth_capturing = false;
  if (key->length > CALL_KEY_WORDS || !open_cache(cx)) return NULL;
  uint64_t hash = (uint64_t)op->index;
  for (int i = 0; i < key->length; i++) hash = hash_word(hash, key->words[i]);
  key->hash = hash;
  const mt_layout_key keys[BARE_OPERANDS] = {0, hash};
  const cached_call *found = launch_cache_find(cx, op, keys);
  if (found != NULL && same_key(&found->captured->key, key))
    return found->captured->small.graph != NULL ? &found->captured->small : NULL;
  uint32_t *last_missed = &cx->launch_cache->last_missed[launch_cache_set(op, keys)];
  *worth_capturing = *last_missed == (uint32_t)(key->hash >> 32);
  *last_missed = *worth_capturing ? 0 : (uint32_t)(key->hash >> 32);
  return NULL;
}

mt_results capture_call(mt_context *cx, const mt_call_key *key, const mt_request *request, int count,
                        mt_tensor *const *tensors) {
  mt_capture capture;
  capture_begin(cx, &capture, (size_t)count, tensors);
  mt_results results = dispatch(cx, request);
  mt_tensor *outputs[SMALL_RESULTS];
  int kept = results.count <= SMALL_RESULTS ? results.count : 0;
  for (int i = 0; i < kept; i++) outputs[i] = result_at(cx, results, i);
  mt_graph *graph = graph_finish(cx, capture_end(&capture, (size_t)kept, outputs), false);
  if (graph == NULL) return results;
  /* These tensors overlap, which others of the same layouts need not, so nothing is learnt about the call. */
  bool overlaps = graph->obstacle == NULL && graph->span_count != graph->external_count;
  captured_call *captured = overlaps ? NULL : host_allocate(cx, sizeof *captured);
  clear_error(cx);
  bool is_cheap =
      graph->node_count <= MAX_LAUNCHES && (graph->arena_count == 0 || graph->arenas[0].bytes <= MAX_ARENA_BYTES);
  small_graph small = captured != NULL && is_cheap ? as_small_graph(cx, graph, results) : (small_graph){0};
  if (small.graph == NULL) graph_free(cx, graph);
  if (captured == NULL) return results;
  *captured = (captured_call){.small = small, .key = *key};
  add_entry(cx, (cached_call){.op = request->op, .keys = {0, key->hash}, .captured = captured});
  return results;
}
