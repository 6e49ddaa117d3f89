/* Calls einsum with the input as its subscripts, on tensors of ones that fit them. If it accepts, the sum of the result
 * must count each combination of the subscripts' values once. */
#include "fuzz.h"

#define MAX_FUZZED_OPERANDS 70
#define LONGEST 255

/* Mostly 1, so that there can be many. */
static int64_t size_of(unsigned char letter) { return letter == 'z' ? 0 : letter >= 'i' && letter <= 'p' ? 2 : 1; }

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/* Three dots stand for one dimension of 3 in every other operand, if it has room for one, and else for none. */
static mt_tensor *ones_for(mt_context *cx, const char *term, size_t length, int place, int64_t sizes[128]) {
  int64_t shape[MT_MAX_DIMS];
  int ndim = 0, letters = 0;
  for (size_t i = 0; i < length; i++) letters += is_letter(term[i]);
  bool has_unnamed = place % 2 == 0 && letters < MT_MAX_DIMS;
  for (size_t i = 0; i < length && ndim < MT_MAX_DIMS; i++) {
    if (is_letter(term[i])) shape[ndim++] = sizes[(int)term[i]] = size_of((unsigned char)term[i]);
    if (term[i] == '.' && has_unnamed && memchr(term, '.', i) == NULL) shape[ndim++] = sizes['.'] = 3;
  }
  mt_tensor *x;
  REQUIRE(cx, mt_invoke(cx, "ones", 1, (mt_argument[]){mt_argument_integers(ndim, shape)}, 1, &x) == MT_OK);
  return x;
}

static double sum_of(mt_context *cx, mt_tensor *x) {
  mt_tensor *sum;
  double total = 0;
  REQUIRE(cx, mt_invoke(cx, "sum", 1, (mt_argument[]){mt_argument_tensor(x)}, 1, &sum) == MT_OK);
  REQUIRE(cx, mt_tensor_read(sum, &total, sizeof total) == MT_OK);
  mt_tensor_release(sum);
  return total;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size > LONGEST) return 0;
  mt_context *cx = lasting_context();
  char *text = strndup((const char *)data, size);
  mt_tensor *operands[MAX_FUZZED_OPERANDS], *result;
  int64_t sizes[128];
  for (int c = 0; c < 128; c++) sizes[c] = 1;
  int count = 0;
  for (const char *term = text; count < MAX_FUZZED_OPERANDS; term++) {
    size_t length = strcspn(term, ",-");
    operands[count] = ones_for(cx, term, length, count, sizes);
    count++;
    term += length;
    if (*term != ',') break;
  }
  mt_argument arguments[] = {mt_argument_string(text), mt_argument_tensors(count, operands)};
  mt_status status = mt_invoke(cx, "einsum", 2, arguments, 1, &result);
  REQUIRE(cx, status == MT_OK || status == MT_ERROR_ARGUMENT);
  double combinations = 1;
  for (int c = 0; c < 128; c++) combinations *= (double)sizes[c];
  REQUIRE(cx, status != MT_OK || sum_of(cx, result) == combinations);
  mt_tensor_release(result);
  while (count > 0) mt_tensor_release(operands[--count]);
  free(text);
  return 0;
}
