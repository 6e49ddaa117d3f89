/* What the fuzz targets share. */
#ifndef MT_SPEC_FUZZ_H
#define MT_SPEC_FUZZ_H

#include <moontensor/moontensor.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size); // NOLINT(readability-identifier-naming): libFuzzer's

#define REQUIRE(cx, condition) ((condition) ? (void)0 : report_finding(cx, #condition))

static inline _Noreturn void report_finding(const mt_context *cx, const char *condition) {
  (void)fprintf(stderr, "not true: %s\nthe last error: %s\n", condition, mt_error_message(cx));
  abort();
}

/* Inputs are a few kilobytes, so none has a right to more memory than this. */
static inline mt_context *new_small_context(void) {
  mt_config config = {
      .size = sizeof config, .memory_limit = 64 << 20, .thread_count = 1, .flags = MT_CONFIG_NO_PLUGINS};
  mt_context *cx = mt_context_new(&config, NULL);
  if (cx == NULL) abort();
  return cx;
}

/* One context for all inputs, so that what a refused one leaves behind meets the next. */
static inline mt_context *lasting_context(void) {
  static mt_context *cx;
  if (cx == NULL) cx = new_small_context();
  return cx;
}

#endif
