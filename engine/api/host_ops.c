/* A host's own ops: each becomes a row like ours, whose infermeta and gradient call the host's. */
#include <string.h>

#include "api/api.h"
#include "grad/rule.h"
#include "infermeta/plan.h"

#define LONGEST_NAME 40

typedef struct host_op {
  mt_added_op added;
  mt_op_definition definition; /* with its strings in `text` */
  mt_kernel kernel;
  char text[]; /* its name, then its signature */
} host_op;

static const mt_op_definition *definition_of(const mt_op *op) { return &((const host_op *)op)->definition; }

static void read_attributes(const mt_op *op, const mt_value *args, int input_count, mt_attribute *attributes) {
  for (int i = input_count; i < op->parsed->count; i++, attributes++) {
    if (args[i].kind == VALUE_REAL) {
      attributes->real = args[i].real;
    } else {
      attributes->integer = args[i].kind == VALUE_BOOL ? args[i].boolean : args[i].integer;
    }
  }
}

static mt_status infer_for_host(mt_context *cx, mt_plan *plan) {
  const mt_op_definition *definition = definition_of(plan->op);
  read_attributes(plan->op, plan->args, plan->input_count, plan->attributes);
  if (definition->infer == NULL) return plan_broadcast(cx, plan, plan->dtype);
  mt_shape inputs[MAX_INPUTS];
  for (int i = 0; i < plan->input_count; i++) {
    inputs[i] = (mt_shape){.dtype = plan->dtype, .ndim = plan->inputs[i]->ndim};
    memcpy(inputs[i].sizes, plan->inputs[i]->shape, (size_t)inputs[i].ndim * sizeof(int64_t));
  }
  mt_shape result = {.dtype = plan->dtype};
  const char *refusal = definition->infer(definition->user, plan->input_count, inputs, plan->attributes, &result);
  if (refusal != NULL) return fail(cx, "%s", refusal);
  if ((unsigned)result.dtype >= DTYPE_COUNT || result.ndim < 0 || result.ndim > MT_MAX_DIMS) {
    return fail(cx, "the host's infermeta gave no valid dtype and number of dimensions");
  }
  for (int d = 0; d < result.ndim; d++) {
    if (result.sizes[d] < 0 && dim_symbol(cx, result.sizes[d]) == NULL) result.sizes[d] = DIM_UNKNOWN;
  }
  plan_output(plan, result.dtype, result.ndim, result.sizes);
  return MT_OK;
}

static mt_tensor *gradient_for_host(mt_context *cx, mt_backward *step, int input) {
  const mt_op_definition *definition = definition_of(step->op);
  if (definition->gradient == NULL) return refuse(cx, "the host's op %s has no gradient", step->op->id);
  if (failed(cx)) return NULL;
  mt_attribute attributes[MAX_ATTRIBUTES] = {{0}};
  read_attributes(step->op, step->args, step->input_count, attributes);
  mt_tensor *result = NULL;
  cx->message[0] = '\0';
  mt_status status = definition->gradient(definition->user, cx, input, step->inputs, attributes, step->outputs[0],
                                          step->grad, &result);
  if (status != MT_OK) {
    cx->status = status;
    prefix_error(cx, "the host's gradient of %s failed", step->op->id);
  } else if (result != NULL &&
             (result->context != cx || !shape_stretches(cx, &step->inputs[input]->meta, &result->meta))) {
    fail(cx, "the host's gradient of %s has the shape %s, for an input of %s", step->op->id,
         SHAPE_TEXT(result->context, result), SHAPE_TEXT(cx, step->inputs[input]));
  }
  return result != NULL ? scope_adopt(cx, result) : NULL;
}

static bool is_identifier(const char *name) {
  size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
  return length > 0 && length <= LONGEST_NAME && name[length] == '\0' && (name[0] < '0' || name[0] > '9');
}

/* The parser reads a default by how it is written, whatever the parameter's type. */
static bool has_fitting_default(const mt_parameter *p) {
  if (p->type == PARAMETER_BOOL) return p->fallback.kind == VALUE_BOOL;
  return p->fallback.kind == VALUE_INT || (p->type == PARAMETER_REAL && p->fallback.kind == VALUE_REAL);
}

static bool name_is_taken(const mt_signature *signature, int index) {
  const char *name = signature->parameters[index].name;
  for (int i = 0; i < index; i++) {
    if (strcmp(signature->parameters[i].name, name) == 0) return true;
  }
  return strcmp(name, "out") == 0;
}

static mt_status check_signature(mt_context *cx, const mt_signature *signature) {
  int tensors = 0;
  for (int i = 0; i < signature->count; i++) {
    const mt_parameter *p = &signature->parameters[i];
    bool is_tensor = p->type == PARAMETER_TENSOR && !p->optional && i == tensors && i < signature->positional_count;
    bool is_attribute = p->type == PARAMETER_INT || p->type == PARAMETER_REAL || p->type == PARAMETER_BOOL;
    if (!is_identifier(p->name) || !(is_tensor || (is_attribute && (!p->optional || has_fitting_default(p))))) {
      return fail(cx,
                  "parameter %d must be a tensor before all others, or an int, real or bool that is required or has a "
                  "default of its type",
                  i + 1);
    }
    if (name_is_taken(signature, i)) return fail(cx, "the name of parameter %d, %s, is taken", i + 1, p->name);
    tensors += is_tensor;
  }
  return tensors >= 1 && tensors <= MAX_INPUTS ? MT_OK
                                               : fail(cx, "an op takes 1 to %d tensors, not %d", MAX_INPUTS, tensors);
}

static mt_status check_definition(mt_context *cx, const mt_op_definition *definition) {
  if (definition->name == NULL || definition->signature == NULL || definition->kernel == NULL) {
    return fail(cx, "the definition needs its name, signature and kernel");
  }
  if (!is_identifier(definition->name))
    return fail(cx, "the name \"%.50s\" is not up to %d letters, digits and underscores", definition->name,
                LONGEST_NAME);
  const mt_op *existing = op_find(cx, definition->name);
  return existing != NULL && existing->index >= OP_COUNT ? fail(cx, "%s is registered already", definition->name)
                                                         : cx->status;
}

static void add_op(mt_context *cx, const mt_op_definition *definition, mt_signature *signature) {
  size_t name_bytes = strlen(definition->name) + 1;
  size_t bytes = sizeof(host_op) + name_bytes + strlen(definition->signature) + 1;
  host_op *host = check_signature(cx, signature) == MT_OK ? host_allocate(cx, bytes) : NULL;
  if (host == NULL) {
    signature_free(cx, signature);
    return;
  }
  memcpy(host->text, definition->name, name_bytes);
  memcpy(host->text + name_bytes, definition->signature, strlen(definition->signature) + 1);
  bool elementwise = definition->infer == NULL;
  bool floats =
      definition->dtypes != 0 && (definition->dtypes & MT_INTEGERS) == 0 && dtype_in(MT_FLOAT64, definition->dtypes);
  host->definition = *definition;
  host->definition.name = host->text;
  host->definition.signature = host->text + name_bytes;
  host->kernel =
      (mt_kernel){.op = host->text, .run = definition->kernel, .dtypes = MT_ALL_DTYPES, .data = definition->user};
  host->added = (mt_added_op){.bytes = bytes, .next = cx->added_ops};
  host->added.op = (mt_op){.id = host->text,
                           .index = cx->added_ops != NULL ? cx->added_ops->op.index + 1 : OP_COUNT,
                           .signature = host->definition.signature,
                           .infer = infer_for_host,
                           .gradient = gradient_for_host,
                           .flags = OP_OUT | (elementwise ? OP_IN_PLACE : 0) | (floats ? OP_FLOATS : 0),
                           .dtypes = definition->dtypes,
                           .layout = elementwise ? LAYOUT_ELEMENTWISE : LAYOUT_PLAIN,
                           .empty = {FILL_NUMBER},
                           .empty_number = definition->empty_value,
                           .saves = SAVES_INPUTS | SAVES_OUTPUTS,
                           .parsed = signature,
                           .cpu_kernel = &host->kernel};
  cx->added_ops = &host->added;
}

mt_status mt_register_op(mt_context *cx, const mt_op_definition *given_definition) {
  mt_op_definition definition;
  if (!read_sized(&definition, sizeof definition, given_definition)) fail(cx, "definition is NULL, or its " BAD_SIZE);
  mt_signature *signature =
      check_definition(cx, &definition) == MT_OK ? signature_parse(cx, definition.signature) : NULL;
  if (signature != NULL) add_op(cx, &definition, signature);
  return api_return(cx, scope_open(cx), "mt_register_op");
}
