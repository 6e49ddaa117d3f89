/* Registers an op with the input as its signature, and if that is accepted, calls it with its defaults. */
#include "fuzz.h"

static mt_status fill_with_ones(const mt_launch *launch) {
  double *result = launch->outputs[0].data;
  result[0] = 1;
  return MT_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  /* An op stays for good, so a context serves until it has one. */
  static mt_context *cx;
  if (cx == NULL) cx = new_small_context();
  char *text = strndup((const char *)data, size);
  size_t used = mt_memory_used(cx);
  mt_op_definition definition = {.size = sizeof definition, .name = "op", .signature = text, .kernel = fill_with_ones};
  mt_status status = mt_register_op(cx, &definition);
  free(text);
  if (status != MT_OK) {
    REQUIRE(cx, status == MT_ERROR_ARGUMENT && mt_memory_used(cx) == used);
    return 0;
  }
  mt_argument arguments[8];
  for (int count = 0; count < 8; count++) {
    arguments[count] = mt_argument_real(2);
    status = mt_invoke(cx, "op", count + 1, arguments, 0, NULL);
    REQUIRE(cx, status == MT_OK || status == MT_ERROR_ARGUMENT);
  }
  mt_context_release(cx);
  cx = NULL;
  return 0;
}
