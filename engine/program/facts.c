/* What a recording can tell of the tensors that a run will have, beyond their shapes: their devices, and whether they
 * are written to or differ between a vmap's items. tape_facts.c has what concerns gradients. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "composite/compose.h"
#include "grad/tape.h"
#include "ops/transfer.h"
#include "program/recording.h"

#define FOLLOWING_TAG "meta:"
#define DEPTH_SHIFT 32

static program_value *root_of(const mt_program *p, int32_t id) { return &p->values[p->values[id].root]; }

/* Devices */

/* The value for an example, in the recording that made it. */
static const program_value *find_example(const recording **r, const mt_tensor *x) {
  for (; *r != NULL && is_meta(x); *r = (*r)->outer) {
    int32_t id = map_find(&(*r)->values, (uintptr_t)x);
    if (id != NOT_FOUND && (*r)->program->values[id].example == x) return &(*r)->program->values[id];
  }
  return NULL;
}

mt_text device_tag_of(const mt_tensor *x) {
  const recording *r = open_recording(x->context);
  const program_value *value = find_example(&r, x);
  const mt_device *device = value != NULL ? value->device : tensor_device(x);
  mt_text tag;
  if (value != NULL && !r->knows_devices) {
    long long number = ((long long)r->depth << DEPTH_SHIFT) + (value - r->program->values) + 1;
    (void)snprintf(tag.text, sizeof tag.text, FOLLOWING_TAG "%lld", number);
  } else {
    memcpy(tag.text, device->tag, sizeof device->tag);
  }
  return tag;
}

mt_tensor *followed_tensor(const recording *r, mt_value value) {
  if (value.kind != VALUE_STRING || strncmp(value.string, FOLLOWING_TAG, strlen(FOLLOWING_TAG)) != 0) return NULL;
  long long number = strtoll(value.string + strlen(FOLLOWING_TAG), NULL, 10);
  if (number < 1) return NULL;
  while (r != NULL && r->depth != (number - 1) >> DEPTH_SHIFT) r = r->outer;
  size_t id = (size_t)((number - 1) & UINT32_MAX);
  return r != NULL && id < r->program->value_count ? r->program->values[id].example : NULL;
}

/* As the call will choose it: the one that is asked for, or else the operands'. */
static mt_device *device_of_results(const mt_program *p, const program_step *step) {
  mt_context *cx = p->cx;
  const mt_signature *signature = op_signature(cx, step->op);
  for (int i = 0; i < step->arg_count; i++) {
    const program_argument *argument = &step->args[i];
    if (signature->parameters[i].type != PARAMETER_DEVICE || !given(argument->value)) continue;
    if (argument->count > 0) return p->values[argument->values[0]].device;
    return argument->value.kind == VALUE_DEVICE ? argument->value.device : device_find(cx, argument->value.string);
  }
  int32_t id = 0;
  FOR_EACH_OPERAND(step, id) {
    if (p->values[id].device != NULL && p->values[id].device != cx->cpu) return p->values[id].device;
  }
  return cx->cpu;
}

/* Values and steps */

/* The first value that was given this key. */
static int32_t first_with(mt_context *cx, mt_map *firsts, uint64_t key, int32_t id) {
  int32_t first = map_find(firsts, key);
  if (first == NOT_FOUND) map_put(cx, firsts, key, id);
  return first != NOT_FOUND ? first : id;
}

static void note_storage(recording *r, int32_t id) {
  program_value *value = &r->program->values[id];
  uintptr_t storage = (uintptr_t)value->example->storage;
  value->root = first_with(r->program->cx, &r->roots, storage, id);
  value->family =
      first_with(r->program->cx, &r->families, hash_word(hash_word(0, storage), value->example->lineage), id);
}

void note_external(recording *r, int32_t id, mt_tensor *x) {
  mt_program *p = r->program;
  const recording *owner = r->outer;
  const program_value *outer = find_example(&owner, x);
  bool is_computed = outer != NULL ? !outer->is_source || outer->is_computed : !tape_is_leaf(x);
  mt_device *device = outer != NULL ? outer->device : tensor_device(x);
  bool is_source = will_require_grad(r->outer, x);
  program_value *value = &p->values[id];
  value->is_external = true;
  value->device = device;
  value->is_source = value->was_source = is_source;
  value->is_computed = is_source && (is_computed || (r->mapped != NULL && value->held == NULL));
  value->had_grad = tape_grad(x) != NULL;
  note_storage(r, id);
}

void note_result(recording *r, int32_t id) {
  program_value *value = &r->program->values[id];
  value->version = value->example->storage->version;
  value->device = r->program->cx->cpu;
  note_storage(r, id);
}

/* Whether a step's results differ between items. A tensor that only lends its shape does not count. */
static bool reads_mapped(const recording *r, const program_step *step) {
  if (r->mapped == NULL) return false;
  if ((step->op->flags & OP_RANDOM) || (step->body != NULL && step->body->draws)) return true;
  int32_t id = 0;
  FOR_EACH_OPERAND(step, id) {
    if (root_of(r->program, id)->is_mapped && !lends_its_shape(step, at.argument)) return true;
  }
  return false;
}

/* Where a size depends on data, it is on the operands after the first, such as a mask, if there are any. */
static bool size_is_mapped(const recording *r, const program_step *step) {
  const mt_program *p = r->program;
  /* The step that read such a number has been checked, and the new sizes are put down to it. */
  for (int i = 0; i < step->arg_count; i++) {
    if (has_read_number(r, step->args[i].value)) return false;
  }
  bool has_new_size = step->op->index == OP_read_number;
  for (int i = 0; i < step->result_count && !step->writes; i++)
    has_new_size |= p->values[step->results[i]].new_names != 0;
  if (!has_new_size || step->body != NULL) return false;
  bool mapped[2] = {false, false};
  int count = 0;
  int32_t id = 0;
  FOR_EACH_OPERAND(step, id) mapped[count++ > 0] |= root_of(p, id)->is_mapped;
  bool first_is_data = count > 1 && takes_one_tensor(&op_signature(p->cx, step->op)->parameters[0]);
  return mapped[1] || (mapped[0] && !first_is_data);
}

static void note_writes(recording *r, program_step *step, bool is_mapped) {
  mt_program *p = r->program;
  int32_t id = 0;
  FOR_EACH_OPERAND(step, id) {
    program_value *root = root_of(p, id);
    if (root->version == root->example->storage->version || root->example->weak) continue;
    root->version = root->example->storage->version;
    if (is_mapped && root->held != NULL) {
      fail(p->cx, "within vmap, values that differ between items cannot be written into a tensor that all items share; "
                  "return them instead");
      return;
    }
    step->writes = root->is_written = true;
    root->is_mapped |= is_mapped;
    if (root->is_source && root->updated_at == 0 && (p->has_backward || p->has_grad)) root->updated_at = p->step_count;
    /* It does not have the value now that it would have at this point of a run. */
    if (root->held != NULL) root->held->storage->awaited = true;
  }
}

void note_step(recording *r, program_step *step) {
  mt_program *p = r->program;
  bool is_mapped = reads_mapped(r, step);
  note_writes(r, step, is_mapped);
  if (r->mapped != NULL && size_is_mapped(r, step))
    fail(p->cx, "within vmap, a size cannot depend on values that differ between items");
  if (failed(p->cx)) return;
  p->draws |= (step->op->flags & OP_RANDOM) || (step->body != NULL && step->body->draws);
  mt_device *device = r->knows_devices && !step->writes ? device_of_results(p, step) : NULL;
  for (int i = 0; i < step->result_count && !step->writes; i++) {
    program_value *result = &p->values[step->results[i]];
    result->device = device;
    result->is_source |= step->requires_grad;
    root_of(p, step->results[i])->is_mapped |= is_mapped;
  }
  if (step->op->flags & OP_ON_TAPE) note_tape_step(r, step);
}
