/* Calls on small tensors cost more to plan than to compute, and loops repeat them. So the context caches the kernel
 * launches of each such call, by its op, its options and its operands' layouts. They are found by the ordinary call
 * path, so they cannot disagree with it. What is cached is how to compute, never a result.
 *
 * A bare call is a primitive on tensors and numbers alone. It is one launch, and is looked up inline, before its
 * arguments are parsed. The tape may record it. Any other call is captured as a small graph the second time that it is
 * made. */
#ifndef MT_GRAPH_LAUNCH_CACHE_H
#define MT_GRAPH_LAUNCH_CACHE_H

#include "graph/small.h"
#include "ops/call.h"

#define BARE_OPERANDS 3
#define CALL_KEY_WORDS 40
#define LAUNCH_CACHE_BITS 9 /* there are two to this power sets, each of two entries */

/* A call in words: its op, its arguments, and the layout of each tensor. */
typedef struct mt_call_key {
  int length;    /* past CALL_KEY_WORDS if the call does not fit */
  uint64_t hash; /* set by find_captured_call */
  uint64_t words[CALL_KEY_WORDS];
} mt_call_key;

static inline void key_add(mt_call_key *key, uint64_t word) {
  if (key->length < CALL_KEY_WORDS) key->words[key->length] = word;
  key->length++;
}
/* All of a parameter's value but its tensors, whose layout keys the caller adds. */
void key_add_value(mt_call_key *key, int parameter, const mt_value *value);

typedef struct cached_call {
  const mt_op *op;
  /* A bare call's operands, with 0 past the last. Any other call has 0, and then the hash of its key. */
  mt_layout_key keys[BARE_OPERANDS];
  struct captured_call *captured; /* for any other call */

  /* For a bare call. */
  mt_prepared *prepared; /* NULL if these operands need the slow path */
  mt_layout_key result_key;
  size_t result_bytes;
} cached_call;

typedef struct mt_launch_cache {
  cached_call sets[1 << LAUNCH_CACHE_BITS][2];
  uint32_t last_missed[1 << LAUNCH_CACHE_BITS]; /* part of the hash of the last call that was not worth capturing */
} mt_launch_cache;

static inline size_t launch_cache_set(const mt_op *op, const mt_layout_key keys[BARE_OPERANDS]) {
  uint64_t mixed = (keys[0] + 3 * keys[1] + 5 * keys[2] + ((uint64_t)op->index << 10)) * UINT64_C(0x9e3779b97f4a7c15);
  return (size_t)(mixed >> (64 - LAUNCH_CACHE_BITS));
}

static inline const cached_call *launch_cache_find(const mt_context *cx, const mt_op *op,
                                                   const mt_layout_key keys[BARE_OPERANDS]) {
  if (cx->launch_cache == NULL) return NULL;
  const cached_call *set = cx->launch_cache->sets[launch_cache_set(op, keys)];
  for (const cached_call *found = set; found < set + 2; found++) {
    if (found->op == op && found->keys[0] == keys[0] && found->keys[1] == keys[1] && found->keys[2] == keys[2])
      return found;
  }
  return NULL;
}

/* NULL for want of memory. */
const cached_call *add_bare_call(mt_context *cx, const mt_op *op, const mt_layout_key keys[BARE_OPERANDS]);

/* What the next two find lasts until a call is added to the cache. */

/* For a primitive whose first parameters get these operands, and the others their defaults. NULL if the call needs the
 * slow path. */
static inline const cached_call *find_bare_call(mt_context *cx, const mt_op *op,
                                                const mt_layout_key keys[BARE_OPERANDS]) {
  const cached_call *found = launch_cache_find(cx, op, keys);
  if (found == NULL) found = add_bare_call(cx, op, keys);
  return found != NULL && found->prepared != NULL ? found : NULL;
}

/* Launches a bare call whose inputs have their `data`, into a new tensor in the current scope. If the tape is to record
 * the call, `recorded` has its operands. If the context fails, take the slow path. */
mt_tensor *run_bare_call(mt_context *cx, const cached_call *cached, const mt_value *recorded);

/* NULL if there is none; `worth_capturing` then says whether to use capture_call in place of dispatch. */
const small_graph *find_captured_call(mt_context *cx, const mt_op *op, mt_call_key *key, bool *worth_capturing);
/* Does what dispatch does, and caches the launches. `tensors` are the request's, each once, in the order of the key. */
mt_results capture_call(mt_context *cx, const mt_call_key *key, const mt_request *request, int count,
                        mt_tensor *const *tensors);

void launch_cache_free(mt_context *cx);

#endif
