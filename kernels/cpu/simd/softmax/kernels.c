/* Which launches the kernels of softmax.h take, and how threads share them. */
#include "cpu/simd/softmax/softmax.h"

/* A block has as many whole lines as fit in this many elements, and at least one. */
#define BLOCK_ELEMENTS 2048
#define RANGE_ELEMENTS 32768
/* A shorter line takes as long as one of this many elements. */
#define SHORTEST_LINE 16
#define LONGEST_LINE 262144
#define LONGEST_COLUMN 2048
#define MIN_COLUMNS 8
#define MAX_LINE_INPUTS 3

typedef struct line_kernel {
  fused_kernel fused;
  line_op op;
} line_kernel;

/* The definition does better on lines so long that threads should share them, and on columns too few to fill vectors.
 */
static bool has_short_lines(const mt_launch *launch) {
  const int64_t *shape = launch->inputs->shape;
  return shape[2] == 1 ? shape[1] <= LONGEST_LINE : shape[1] <= LONGEST_COLUMN && shape[2] >= MIN_COLUMNS;
}

static const line_functions *functions_for(const mt_launch *launch) {
  const line_kernel *kernel = launch->kernel_data;
  return &(launch->dtype == MT_FLOAT64 ? ISA_NAME(softmax_float64) : ISA_NAME(softmax_float32))[kernel->op];
}

static char *start_of_line(const mt_array *x, int64_t outer, int64_t inner) {
  return (char *)x->data + (outer * x->shape[1] * x->shape[2] + inner) * (int64_t)mt_dtype_size(x->dtype);
}

/* Sets `inputs` to where a line starts in each, and gives that for the output. */
static void *operands_at(const mt_launch *launch, int64_t outer, int64_t inner, const void *inputs[MAX_LINE_INPUTS]) {
  for (int i = 0; i < launch->input_count; i++) inputs[i] = start_of_line(&launch->inputs[i], outer, inner);
  return start_of_line(launch->outputs, outer, inner);
}

static void do_blocks(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const mt_launch *launch = argument;
  const int64_t n = launch->inputs->shape[1], block = least_of(greatest_of(BLOCK_ELEMENTS / n, 1), BLOCK_LINES);
  for (int64_t line = begin; line < end; line += block) {
    const void *inputs[MAX_LINE_INPUTS] = {NULL};
    void *out = operands_at(launch, line, 0, inputs);
    functions_for(launch)->of_block(least_of(block, end - line), n, out, inputs);
  }
}

static void do_columns(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const mt_launch *launch = argument;
  const int64_t most = COLUMN_BYTES / (int64_t)mt_dtype_size(launch->dtype);
  columns c = {.n = launch->inputs->shape[1], .stride = launch->inputs->shape[2]};
  for (int64_t line = begin; line < end; line += c.count) {
    const void *inputs[MAX_LINE_INPUTS] = {NULL};
    void *out = operands_at(launch, line / c.stride, line % c.stride, inputs);
    c.count = least_of(least_of(c.stride - line % c.stride, end - line), most);
    functions_for(launch)->of_columns(c, out, inputs);
  }
}

static mt_status run_lines(const mt_launch *launch) {
  const int64_t *shape = launch->inputs->shape;
  const int64_t grain = pieces_of(RANGE_ELEMENTS, greatest_of(shape[1], SHORTEST_LINE));
  if (shape[2] == 1) return kernel_parallel_for(launch, shape[0], grain, do_blocks, (void *)launch);
  const int64_t row = COLUMN_BYTES / (int64_t)mt_dtype_size(launch->dtype);
  return kernel_parallel_for(launch, shape[0] * shape[2], pieces_of(grain, row) * row, do_columns, (void *)launch);
}

#define DTYPES (MT_DTYPE_BIT(MT_FLOAT32) | MT_DTYPE_BIT(MT_FLOAT64))
#define DATA(op) (&(const line_kernel){{has_short_lines}, op})

const mt_kernel ISA_NAME(softmax_kernels)[] = {
    {"softmax", run_lines, DTYPES, 0, DATA(SOFTMAX)},
    {"log_softmax", run_lines, DTYPES, 0, DATA(LOG_SOFTMAX)},
    {"softmax_backward", run_lines, DTYPES, 0, DATA(SOFTMAX_BACKWARD)},
    {"log_softmax_backward", run_lines, DTYPES, 0, DATA(LOG_SOFTMAX_BACKWARD)},
    {"label_losses", run_lines, DTYPES, 0, DATA(LABEL_LOSSES)},
    {"label_losses_backward", run_lines, DTYPES, 0, DATA(LABEL_LOSSES_BACKWARD)},
    {NULL, NULL, 0, 0, NULL},
};
