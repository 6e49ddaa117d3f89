/* The op table, and what a context remembers about each row. */
#include <string.h>

#include "ops/op.h"

/* These two are told apart by address, and never called. */
mt_tensor *inherited(mt_context *cx, mt_backward *step, int input) {
  (void)step;
  return refuse(cx, "input %d has no gradient rule of its own", input + 1);
}

mt_tensor *constant(mt_context *cx, mt_backward *step, int input) {
  (void)cx;
  (void)step;
  (void)input;
  return NULL;
}

#define PRIMITIVE(name, text, function, rule, ...) \
  {.id = #name, .index = OP_##name, .signature = text, .infer = function, .gradient = rule, __VA_ARGS__},
#define COMPOSITE(name, text, function, rule, ...) \
  {.id = #name, .index = OP_##name, .signature = text, .compose = function, .gradient = rule, __VA_ARGS__},
#define VIEW(name, text, function, rule, ...) \
  {.id = #name, \
   .index = OP_##name, \
   .signature = text, \
   .compose = function, \
   .gradient = rule, \
   .is_view = true, \
   __VA_ARGS__},
#define FUSED(name, text, function, infer, rule, ...) \
  COMPOSITE(name, text, function, rule, .infer_fused = infer, __VA_ARGS__)
const mt_op op_table[OP_COUNT] = {
#include "ops/rows/all.def"
};

const char *op_next_name(const mt_op *op, const char *previous, size_t *length) {
  const char *name = op->names != NULL ? op->names : op->id;
  if (previous != NULL) {
    name = strchr(previous, ' ');
    if (name == NULL) return NULL;
    name++;
  }
  *length = strcspn(name, " ");
  return name;
}

bool op_has_name(const mt_op *op, const char *name, size_t wanted) {
  size_t length = 0;
  const char *next = (op->flags & OP_INTERNAL) ? NULL : op_next_name(op, NULL, &length);
  while (next != NULL && (length != wanted || memcmp(next, name, length) != 0)) next = op_next_name(op, next, &length);
  return next != NULL;
}

const mt_op *op_find(mt_context *cx, const char *name) {
  size_t length = strlen(name);
  for (const mt_added_op *added = cx->added_ops; added != NULL; added = added->next) {
    if (op_has_name(&added->op, name, length)) return &added->op;
  }
  size_t hash = 0;
  for (size_t i = 0; i < length; i++) hash = hash * 31 + (unsigned char)name[i];
  uint16_t *hint = &cx->op_hints[hash % COUNT_OF(cx->op_hints)];
  if (op_has_name(&op_table[*hint], name, length)) return &op_table[*hint];
  const mt_op *by_id = NULL;
  for (const mt_op *op = op_table; op < op_table + OP_COUNT; op++) {
    if (strcmp(op->id, name) == 0) by_id = op;
    if (!op_has_name(op, name, length)) continue;
    *hint = (uint16_t)op->index;
    return op;
  }
  return by_id;
}

const mt_signature *op_parse_signature(mt_context *cx, const mt_op *op) {
  if (op->parsed != NULL) return op->parsed;
  if (cx->ops == NULL) cx->ops = host_allocate_zeroed(cx, OP_COUNT * sizeof *cx->ops);
  if (cx->ops == NULL) return NULL;
  struct mt_op_state *state = &cx->ops[op->index];
  if (state->signature == NULL) state->signature = signature_parse(cx, op->signature);
  return state->signature;
}

mt_kernel_entry *op_kernel(mt_context *cx, const mt_op *op, mt_device *device) {
  size_t known = device->kernel_capacity;
  if ((size_t)op->index >= known) {
    size_t needed = op->index < OP_COUNT ? OP_COUNT : (size_t)op->index + 1;
    if (!host_reserve(cx, &device->kernels, &device->kernel_capacity, needed, sizeof(mt_kernel_entry))) return NULL;
    memset(device->kernels + known, 0, (device->kernel_capacity - known) * sizeof(mt_kernel_entry));
  }
  mt_kernel_entry *entry = &device->kernels[op->index];
  if (op->cpu_kernel != NULL) {
    entry->kernel = device == cx->cpu ? op->cpu_kernel : NULL;
  } else if (!entry->looked_up && device->interface.find_kernel != NULL) {
    entry->kernel = device->interface.find_kernel(device->state, op->id);
  }
  entry->looked_up = true;
  return entry;
}

static void free_kernel_entries(mt_context *cx, mt_device *device) {
  host_release(cx, device->kernels, device->kernel_capacity * sizeof(mt_kernel_entry));
}

void ops_free(mt_context *cx) {
  free_kernel_entries(cx, cx->cpu);
  free_kernel_entries(cx, cx->meta);
  for (int i = 0; i < cx->device_count; i++) free_kernel_entries(cx, cx->devices[i]);
  for (int i = 0; i < OP_COUNT && cx->ops != NULL; i++) signature_free(cx, (mt_signature *)cx->ops[i].signature);
  while (cx->added_ops != NULL) {
    mt_added_op *added = cx->added_ops;
    cx->added_ops = added->next;
    signature_free(cx, added->op.parsed);
    host_release(cx, added, added->bytes);
  }
  host_release(cx, cx->ops, OP_COUNT * sizeof *cx->ops);
}
