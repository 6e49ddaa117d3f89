/* Reads the rows of a text table in one pass, into blocks that are joined at the end. */
#include "composite/compose.h"
#include "io/text.h"

#include <math.h>
#include <stdio.h>

/* Each block is a quarter of those before it, so that all of them and the result are at most 2.25 times the result,
 * and this many would hold more than any memory. */
#define MAX_BLOCKS 192
#define FIRST_BLOCK_ELEMENTS 2048

typedef struct place {
  int64_t line, column;
  mt_text text;
} place;

typedef struct table {
  mt_context *cx;
  const mt_load_options *options;
  text_dialect dialect;
  char bare_marks[2]; /* those that can stand outside quotes */
  text_layout layout;
  decimal_powers powers;
  mt_dtype dtype;

  int64_t column_count; /* of the result */
  int64_t *targets;     /* for each of the file's columns, its place in the result, or -1 */

  char mark;          /* the decimal mark that the file has shown so far, */
  char sure_mark;     /* and the same once it has stood where no thousands separator could */
  place mark_seen;    /* where it first stood */
  int64_t total_line; /* of the latest row, if that calls itself a total */

  int block_count;
  int64_t rows, rows_left; /* so far, and in the last block */
  char *next_row;
  mt_tensor *blocks[MAX_BLOCKS];
} table;

static char one_character(mt_context *cx, const char *option, const char *text, const char *allowed) {
  if (text == NULL) return '\0';
  if (text[0] == '\0' || text[1] != '\0' || strchr(allowed, text[0]) == NULL) {
    fail(cx, "%s must be one of the characters %s%s", option, allowed + (allowed[0] == '\t'),
         allowed[0] == '\t' ? " or a tab" : "");
  }
  return text[0];
}

static text_dialect dialect_of(mt_context *cx, const mt_load_options *options) {
  text_dialect d = {.delimiter = ',', .comment = '#', .marks = {'.', ','}, .missing = options->missing};
  if (options->delimiter) d.delimiter = one_character(cx, "delimiter", options->delimiter, "\t,; |:~^&/!");
  if (options->comment)
    d.comment = options->comment[0] ? one_character(cx, "comment", options->comment, "#%!;/*@$") : '\0';
  d.thousands = one_character(cx, "thousands", options->thousands, ",. '_");
  char mark = one_character(cx, "decimal", options->decimal, ".,");
  if (mark == '\0') mark = d.thousands == '.' ? ',' : d.thousands == ',' ? '.' : '\0';
  if (mark != '\0') d.marks[0] = d.marks[1] = mark;
  if (mark != '\0' && mark == d.thousands) fail(cx, "decimal and thousands must differ");
  if (options->delimiter && d.delimiter == d.comment) fail(cx, "delimiter and comment must differ");
  return d;
}

static char next_significant(const char **name) {
  *name += strspn(*name, " _-");
  char c = **name;
  *name += c != '\0';
  return c >= 'A' && c <= 'Z' ? (char)(c | 0x20) : c;
}

/* Whether two names are equal but for letter case and what stands between their words. */
static bool are_alike(const char *a, const char *b) {
  for (char c; (c = next_significant(&a)) == next_significant(&b);) {
    if (c == '\0') return true;
  }
  return false;
}

/* The column of that name, or else the one with a name like it. */
static int64_t column_named(const table *t, const char *name) {
  const mt_entries *names = &t->layout.names;
  int64_t found = -1;
  bool exact = false;
  for (size_t i = 0; i < names->count; i++) exact = exact || strcmp(names->items[i].name, name) == 0;
  char list[160] = "";
  size_t length = 0;
  for (size_t i = 0; i < names->count; i++) {
    if (length < sizeof list) {
      length += (size_t)snprintf(list + length, sizeof list - length, "%s\"%s\"", i ? ", " : "",
                                 name_excerpt(names->items[i].name).text);
    }
    if (exact ? strcmp(names->items[i].name, name) != 0 : !are_alike(names->items[i].name, name)) continue;
    if (found >= 0) fail_file(t->cx, "two columns are named \"%s\": choose by number", name_excerpt(name).text);
    found = (int64_t)i;
  }
  if (found >= 0) return found;
  fail_file(t->cx, "no column is named \"%s\": %s%s%s", name_excerpt(name).text,
            names->items ? "the names are " : "there is no header", list, length < sizeof list ? "" : "...");
  return 0;
}

static int64_t column_numbered(const table *t, int64_t number) {
  int64_t width = t->layout.width;
  if (number == 0) fail(t->cx, "columns has a 0, but counting starts at 1");
  if (number > width || number < -width) {
    fail_file(t->cx, "there is no column %lld: the table has %lld", (long long)number, (long long)width);
  }
  return failed(t->cx) ? 0 : number > 0 ? number - 1 : width + number;
}

/* Gives the names of the chosen columns. */
static mt_entries choose_columns(table *t) {
  mt_entries chosen = t->options->columns, names = t->layout.names;
  for (size_t i = 0; i < chosen.count && names.items == NULL; i++) {
    /* The last columns may be empty for longer than the layout looks. */
    const mt_entry *column = &chosen.items[i];
    if (!column->name && column->number > t->layout.width && column->number <= t->layout.cells)
      t->layout.width = column->number;
  }
  t->column_count = chosen.items ? (int64_t)chosen.count : t->layout.width;
  t->targets = scope_allocate(t->cx, (size_t)t->layout.width + 1, sizeof *t->targets);
  if (chosen.items && names.items) names = new_entries(t->cx, chosen.count);
  for (int64_t column = 0; column < t->layout.width && !failed(t->cx); column++)
    t->targets[column] = chosen.items ? -1 : column;
  for (size_t i = 0; i < chosen.count && !failed(t->cx); i++) {
    int64_t column =
        chosen.items[i].name ? column_named(t, chosen.items[i].name) : column_numbered(t, chosen.items[i].number);
    if (!failed(t->cx) && t->targets[column] >= 0) fail(t->cx, "columns has column %lld twice", (long long)column + 1);
    if (failed(t->cx)) break;
    t->targets[column] = (int64_t)i;
    if (names.items) names.items[names.count++] = t->layout.names.items[column];
  }
  return names;
}

static void fail_at(const table *t, const place *at, const char *cause) {
  const char *name = t->layout.names.items ? t->layout.names.items[at->column].name : NULL;
  fail_file(t->cx, "line %lld, column %lld%s%s%s: \"%s\" %s", (long long)at->line, (long long)at->column + 1,
            name ? " (" : "", name ? name_excerpt(name).text : "", name ? ")" : "", at->text.text, cause);
}

static place place_of(int64_t line, int64_t column, const text_cell *cell) {
  return (place){line, column, excerpt(cell->begin, (size_t)(cell->end - cell->begin))};
}

/* A file has one decimal mark, and must somewhere show that it is not a thousands separator. */
static void note_mark(table *t, int64_t line, int64_t column, const text_cell *cell, const decimal *number) {
  if (t->mark == '\0') {
    t->mark = number->mark;
    t->mark_seen = place_of(line, column, cell);
  }
  if (number->mark != t->mark) {
    char cause[200];
    (void)snprintf(
        cause, sizeof cause,
        "has another mark than \"%.24s\" in line %lld: if one marks thousands, name it with the option thousands",
        t->mark_seen.text.text, (long long)t->mark_seen.line);
    place at = place_of(line, column, cell);
    fail_at(t, &at, cause);
  }
  bool groups = number->fraction_count == 3 && number->exponent == -3 && number->whole_count >= 1 &&
                number->whole_count <= 3 && *number->first != '0';
  bool in_doubt = t->dialect.marks[0] != t->dialect.marks[1] && !t->dialect.thousands &&
                  (t->mark == ',' || t->dialect.delimiter == ';');
  if (!groups || !in_doubt) t->sure_mark = t->mark;
}

static bool store_real(const table *t, char *to, double value) {
  if (t->dtype != MT_FLOAT64) return scalar_store(t->dtype, to, scalar_real(value));
  memcpy(to, &value, sizeof value);
  return true;
}

static bool store_number(const table *t, char *to, const decimal *number) {
  if (is_inexact(t->dtype)) return store_real(t, to, decimal_to_double(&t->powers, number));
  uint64_t magnitude, most = number->negative ? 0 - (uint64_t)dtype_min(t->dtype) : dtype_max(t->dtype);
  if (!decimal_to_magnitude(number, &magnitude) || magnitude > most) return false;
  memcpy(to, &(uint64_t){number->negative ? 0 - magnitude : magnitude}, mt_dtype_size(t->dtype));
  return true;
}

static void refuse_cell(const table *t, int64_t line, int64_t column, const text_cell *cell, cell_kind kind) {
  char cause[200];
  if (kind != CELL_TEXT) {
    (void)snprintf(cause, sizeof cause, "is not a number that %s can hold", dtype_name(t->dtype));
  } else if (could_be_number(cell)) {
    (void)snprintf(cause, sizeof cause, "is not a plain number: name its marks with the options decimal and thousands");
  } else {
    (void)snprintf(cause, sizeof cause,
                   "is not a number: leave the column out with the option columns, %sor read it as NaN with missing",
                   t->rows > 0 ? "last lines with footer, " : "say what the line is with header or skip, ");
  }
  place at = place_of(line, column, cell);
  fail_at(t, &at, cause);
}

/* Gives the start of the next cell, as next_cell does. */
static const char *read_any_cell(table *t, const text_record *record, const char *p, int64_t column, char *to) {
  text_cell cell;
  cell_value value;
  p = next_cell(p, record->end, t->dialect.delimiter, &cell);
  if (to == NULL) {
    if (equals_lower_case(cell.begin, cell.end, "total") || equals_lower_case(cell.begin, cell.end, "totals"))
      t->total_line = record->line;
    return p;
  }
  cell_kind kind = read_cell(&t->dialect, &cell, &value);
  bool stored = false;
  if (kind == CELL_NUMBER) {
    if (value.number.mark != '\0' && value.number.mark != t->sure_mark)
      note_mark(t, record->line, column, &cell, &value.number);
    stored = store_number(t, to, &value.number);
  } else if (kind != CELL_TEXT && is_inexact(t->dtype)) {
    stored = store_real(t, to, kind != CELL_INFINITY ? NAN : value.number.negative ? -INFINITY : INFINITY);
  }
  if (!stored) refuse_cell(t, record->line, column, &cell, kind);
  return p;
}

static void refuse_length(const table *t, const text_record *record) {
  int64_t cells = 0;
  text_cell cell;
  for (const char *p = record->begin; p != NULL; cells++) p = next_cell(p, record->end, t->dialect.delimiter, &cell);
  fail_file(t->cx,
            "line %lld has %lld cell%s, but the table has %lld column%s (the options delimiter, decimal, skip and "
            "footer change how it is read)",
            (long long)record->line, (long long)cells, cells == 1 ? "" : "s", (long long)t->layout.width,
            t->layout.width == 1 ? "" : "s");
}

static void read_row(table *t, const text_record *record, char *row) {
  const char *p = record->begin, *end = record->end;
  char delimiter = t->dialect.delimiter;
  size_t size = mt_dtype_size(t->dtype);
  bool plain_numbers_suffice = t->dialect.missing.count == 0;
  int64_t column = 0;
  for (; column < t->layout.width && p != NULL; column++) {
    char *to = t->targets[column] < 0 ? NULL : row + (size_t)t->targets[column] * size;
    decimal number;
    const char *stop =
        to && plain_numbers_suffice ? scan_decimal(skip_blanks(p, end, delimiter), end, t->bare_marks, &number) : NULL;
    const char *next = stop ? after_cell(stop, end, delimiter) : NULL;
    if (next != stop && (number.mark == t->sure_mark || number.mark == '\0') && store_number(t, to, &number)) {
      p = next;
    } else {
      p = read_any_cell(t, record, p, column, to);
    }
  }
  text_cell cell = {0};
  while (p != NULL && cell.begin == cell.end) p = next_cell(p, end, delimiter, &cell);
  if (column < t->layout.width || cell.begin != cell.end) refuse_length(t, record);
}

static bool add_block(table *t) {
  int64_t least = 1 + FIRST_BLOCK_ELEMENTS / (t->column_count + 1);
  t->rows_left = t->rows / 4 > least ? t->rows / 4 : least;
  mt_meta shape = {.dtype = t->dtype, .ndim = 2, .shape = {t->rows_left, t->column_count}};
  t->blocks[t->block_count++] = new_tensor(t->cx, t->cx->cpu, &shape);
  t->next_row = tensor_data(t->blocks[t->block_count - 1]);
  return !failed(t->cx);
}

static bool next_row(text_reader *reader, text_record *record) {
  while (text_next(reader, record)) {
    if (record->is_comment) continue;
    if (record->end - record->begin > 1 && is_digit(record->begin[0]) + is_digit(record->begin[1]) > 0) return true;
    if (!is_empty_record(record, reader->dialect->delimiter)) return true;
  }
  return false;
}

static void read_rows(table *t, text_reader *reader) {
  text_record record;
  int64_t wanted = INT64_MAX;
  if (t->options->footer > 0) {
    text_seek(reader, t->layout.first_line);
    for (wanted = -t->options->footer; next_row(reader, &record);) wanted++;
  }
  text_seek(reader, t->layout.first_line);
  size_t row_bytes = (size_t)t->column_count * mt_dtype_size(t->dtype);
  for (; t->rows < wanted && next_row(reader, &record) && (t->rows_left > 0 || add_block(t));
       t->rows++, t->rows_left--) {
    t->total_line = 0;
    read_row(t, &record, t->next_row);
    if (row_bytes > 0) t->next_row += row_bytes;
  }
  if (t->mark != t->sure_mark) {
    fail_at(t, &t->mark_seen,
            t->mark == ',' ? "could have decimals or thousands: give {decimal = \",\"} or {thousands = \",\"}"
                           : "could have decimals or thousands: give {decimal = \".\"} or {thousands = \".\"}");
  }
  if (t->total_line > 0 && !t->options->has_footer) {
    fail_file(t->cx,
              "line %lld looks like a row of totals: give {footer = 1} to leave it out, or {footer = 0} to keep it",
              (long long)t->total_line);
  }
}

void read_text(mt_context *cx, mt_source *source, const mt_load_options *options, char usual, mt_contents *contents) {
  table *t = scope_allocate(cx, 1, sizeof *t);
  if (t == NULL) return;
  *t = (table){.cx = cx,
               .options = options,
               .dialect = dialect_of(cx, options),
               .dtype = options->has_dtype ? options->dtype : MT_FLOAT64};
  decimal_powers_fill(&t->powers);
  text_reader reader;
  text_open(&reader, cx, source, &t->dialect);
  if (!failed(cx)) t->layout = find_layout(&reader, &t->dialect, options, usual);
  for (int i = 0; i < 2; i++)
    t->bare_marks[i] = t->dialect.marks[i] == t->dialect.delimiter ? '\0' : t->dialect.marks[i];
  if (!failed(cx)) contents->names = choose_columns(t);
  if (!failed(cx) && add_block(t)) read_rows(t, &reader);
  text_close(&reader);
  if (failed(cx)) return;
  mt_tensor **last = &t->blocks[t->block_count - 1];
  *last = narrow(cx, *last, 0, 0, tensor_dim(*last, 0) - t->rows_left);
  contents->tensor = CALL(cx, concat, value_tensors(t->block_count, t->blocks));
}
