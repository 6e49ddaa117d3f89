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
const mt_op op_table[OP_COUNT] = {
#include "ops/rows/all.def"
};

struct mt_op_state {
  const mt_signature *signature;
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

const mt_op *op_find(const mt_context *cx, const char *name) {
  (void)cx;
  const mt_op *by_id = NULL;
  size_t wanted = strlen(name);
  for (const mt_op *op = op_table; op < op_table + OP_COUNT; op++) {
    if (strcmp(op->id, name) == 0) by_id = op;
    if (op->flags & OP_INTERNAL) continue;
    size_t length = 0;
    for (const char *next = op_next_name(op, NULL, &length); next != NULL; next = op_next_name(op, next, &length)) {
      if (length == wanted && memcmp(next, name, length) == 0) return op;
    }
  }
  return by_id;
}

const mt_signature *op_signature(mt_context *cx, const mt_op *op) {
  if (cx->ops == NULL) cx->ops = host_allocate_zeroed(cx, OP_COUNT * sizeof *cx->ops);
  if (cx->ops == NULL) return NULL;
  struct mt_op_state *state = &cx->ops[op->index];
  if (state->signature == NULL) state->signature = signature_parse(cx, op->signature);
  return state->signature;
}

mt_kernel_slot *op_kernel(mt_context *cx, const mt_op *op, mt_device *device) {
  size_t known = device->kernel_capacity;
  if ((size_t)op->index >= known) {
    size_t needed = op->index < OP_COUNT ? OP_COUNT : (size_t)op->index + 1;
    if (!host_reserve(cx, &device->kernels, &device->kernel_capacity, needed, sizeof(mt_kernel_slot))) return NULL;
    memset(device->kernels + known, 0, (device->kernel_capacity - known) * sizeof(mt_kernel_slot));
  }
  mt_kernel_slot *slot = &device->kernels[op->index];
  if (!slot->looked_up && device->interface.find_kernel != NULL) {
    slot->kernel = device->interface.find_kernel(device->state, op->id);
  }
  slot->looked_up = true;
  return slot;
}

static void free_kernel_slots(mt_context *cx, mt_device *device) {
  host_release(cx, device->kernels, device->kernel_capacity * sizeof(mt_kernel_slot));
}

void ops_free(mt_context *cx) {
  free_kernel_slots(cx, cx->cpu);
  free_kernel_slots(cx, cx->meta);
  for (int i = 0; i < cx->device_count; i++) free_kernel_slots(cx, cx->devices[i]);
  for (int i = 0; i < OP_COUNT && cx->ops != NULL; i++) signature_free(cx, (mt_signature *)cx->ops[i].signature);
  host_release(cx, cx->ops, OP_COUNT * sizeof *cx->ops);
}
