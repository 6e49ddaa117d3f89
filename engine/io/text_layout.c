/* How a table is laid out: its header, and where its rows start. See docs/files.md for the rules. */
#include "io/text_sample.h"

/* The most common number of filled cells in the records from `first` that hold data; 0 if none does. */
static int64_t usual_width(const sample *s, int first) {
  int64_t width = 0;
  for (int i = first, most = 0; i < s->count; i++) {
    int count = 0;
    for (int j = i; j < s->count; j++)
      count += !is_words(&s->records[j]) && s->records[j].filled == s->records[i].filled;
    if (count > most) width = s->records[i].filled, most = count;
  }
  return width;
}

typedef struct survey {
  mt_context *cx;
  const sample *sample;
  char delimiter;
  int pure;      /* the first record with values and no text, or the sample's count */
  int64_t width; /* of the rows */
} survey;

static bool is_pure(const summary *s) { return s->texts == 0 && !holds_nothing(s); }

static bool could_be_header(const survey *v, const summary *s) {
  return is_words(s) && (v->delimiter == BLANKS ? s->filled == v->width : s->filled >= v->width);
}

/* Quotes make names even of numbers, unless they are there for a decimal comma. */
static bool quotes_set_apart(const summary *first, const summary *row) {
  return first->quoted == first->cells && !holds_nothing(first) && !first->has_comma_number && row->quoted == 0 &&
         row->cells == first->cells && !is_words(row);
}

static bool could_be_row(const survey *v, const summary *s) { return s->numbers > 0 && s->cells >= v->width; }

/* The first of the records that lead down to this one with no gap. */
static int block_start(const sample *s, int last) {
  while (last > 0 && s->records[last - 1].next_line == s->records[last].line) last--;
  return last;
}

/* Of two records that could be the header, the earlier is a title if a gap or a shorter line sets it apart. */
static void check_rival(const survey *v, int earlier, int later) {
  const summary *first = &v->sample->records[earlier], *second = &v->sample->records[later];
  if (block_start(v->sample, later) > earlier) return;
  if (later == earlier + 1 && second->filled <= first->filled) {
    fail_file(v->cx,
              "lines %lld and %lld could both be the header: give {header = %lld}, or {header = %lld, skip = %lld} "
              "to pass over the second",
              (long long)first->line, (long long)second->line, (long long)second->line, (long long)first->line,
              (long long)second->next_line - 1);
  }
  for (const summary *between = first + 1; between < second; between++) {
    if (!could_be_row(v, between) || between->filled < v->width) continue;
    fail_file(v->cx, "lines %lld and %lld could both be the header: give {header = %lld} or {header = %lld}",
              (long long)first->line, (long long)second->line, (long long)first->line, (long long)second->line);
  }
}

/* Where all rows have text, any line as wide as they are may be one. Elsewhere it must fill that width with no gap
 * below it, and be mostly numbers from its start, or stand above a header that looks like a row with a value missing.
 */
static void check_notes(const survey *v, int header) {
  const summary *records = v->sample->records;
  for (int i = 0, block = block_start(v->sample, header); i < header; i++) {
    const summary *s = &records[i];
    bool telling = (!s->starts_with_text && s->numbers >= s->texts) || records[header].missing > 0;
    bool suspect = v->pure == v->sample->count || (i >= block && s->filled >= v->width && telling);
    if (!could_be_row(v, s) || !suspect) continue;
    fail_file(
        v->cx,
        "line %lld could be a row, or a note above a header in line %lld: give {header = %lld} or {header = false}",
        (long long)s->line, (long long)records[header].line, (long long)records[header].line);
  }
}

/* The record that names the columns, or -1. */
static int find_header(const survey *v) {
  const summary *records = v->sample->records;
  int count = v->sample->count, header = 0;
  if (count > 1 && quotes_set_apart(&records[0], &records[1])) return 0;
  while (header < v->pure && !could_be_header(v, &records[header])) header++;
  if (header == v->pure) return -1;
  for (int i = header + 1; i < v->pure && (is_words(&records[i]) || v->pure < count); i++) {
    if (!could_be_header(v, &records[i])) continue;
    check_rival(v, header, i);
    header = i;
  }
  check_notes(v, header);
  return header;
}

/* In a table without a header, whether a record before the rows cannot be one of them. */
static bool is_title(const survey *v, const summary *s) {
  if (!s->starts_with_text) return false;
  if (v->delimiter == BLANKS ? s->cells != v->width : s->cells < v->width) return true;
  return is_words(s) && v->pure < v->sample->count && s->filled < v->width;
}

/* A short line just above the rows may be their header, with decimal commas making the rows look wider. */
static void check_last_title(const survey *v, const summary *title, const summary *row) {
  bool suspect = title->filled > 1 || (v->delimiter == ',' && row->is_one_decimal);
  if (v->delimiter == BLANKS || !is_words(title) || title->next_line != row->line || !suspect) return;
  fail_file(v->cx, "line %lld has %lld cells, but line %lld above it has %lld: give {skip = %lld} if that is a title%s",
            (long long)row->line, (long long)row->filled, (long long)title->line, (long long)title->filled,
            (long long)row->line - 1, row->is_one_decimal ? ", or {decimal = \",\"}" : "");
}

static bool read_line(text_reader *reader, int64_t line, text_record *record) {
  text_seek(reader, line);
  return text_next(reader, record);
}

/* Whether the comment in this line, if there is one, has a name for each of the columns, if there are any. */
static bool comment_has_names(text_reader *reader, int64_t line, int64_t width) {
  text_record record;
  if (line == 0 || !read_line(reader, line, &record)) return false;
  summary s = summarize(reader->dialect, &record);
  int64_t names = holds_nothing(&s) ? 0 : s.quoted == s.cells ? s.cells : is_words(&s) ? s.filled : 0;
  return names > 0 && (width == 0 || names == width);
}

/* The line that the option header means must have names, and {header = true} must not mean the comment above it. */
static void check_given_header(text_reader *reader, const summary *header) {
  if (holds_nothing(header)) fail_file(reader->cx, "line %lld has no names to be the header", (long long)header->line);
  if (is_pure(header) && header->quoted == 0 && comment_has_names(reader, header->comment_line, header->filled)) {
    fail_file(reader->cx,
              "the header could be line %lld or the comment above it: give {header = %lld} or {header = %lld}",
              (long long)header->line, (long long)header->line, (long long)header->comment_line);
  }
}

static void read_names(text_reader *reader, int64_t line, text_layout *layout) {
  text_record record;
  if (!read_line(reader, line, &record)) return;
  summary s = summarize(reader->dialect, &record);
  /* Rows may fill a column whose name is empty, but none that the header does not reach. */
  layout->width = layout->width < s.filled ? s.filled : layout->width < s.cells ? layout->width : s.cells;
  layout->names = new_entries(reader->cx, (size_t)layout->width);
  const char *p = record.begin;
  for (text_cell cell; (int64_t)layout->names.count < layout->width && !failed(reader->cx);) {
    p = next_cell(p, record.end, reader->dialect->delimiter, &cell);
    layout->names.items[layout->names.count++].name = cell_name(reader->cx, &cell);
  }
}

/* The columns that the rows from `first` fill, but no more than the first of them has, so that it is a later, longer
 * row that gets the blame. */
static int64_t filled_width(const sample *s, int first) {
  int64_t width = 0;
  for (int i = first; i < s->count; i++) width = s->records[i].filled > width ? s->records[i].filled : width;
  return first < s->count && s->records[first].cells < width ? s->records[first].cells : width;
}

static survey survey_of(mt_context *cx, const sample *s, char delimiter) {
  survey v = {.cx = cx, .sample = s, .delimiter = delimiter};
  while (v.pure < s->count && !is_pure(&s->records[v.pure])) v.pure++;
  v.width = usual_width(s, v.pure < s->count ? v.pure : 0);
  if (v.width == 0 && s->count > 0) v.width = s->records[s->count - 1].filled;
  return v;
}

/* How many records come before the rows. The last of them is the header, if there is one. */
static int guess_preamble(mt_context *cx, const sample *s, char delimiter, bool *has_header) {
  if (s->count > 2 && usual_width(s, 0) == 0) fail_file(cx, "no numbers are found in its first %d rows", s->count);
  survey v = survey_of(cx, s, delimiter);
  int first = find_header(&v) + 1;
  *has_header = first > 0;
  if (*has_header) return first;
  while (first < s->count && is_title(&v, &s->records[first])) first++;
  if (first > 0 && first < s->count) check_last_title(&v, &s->records[first - 1], &s->records[first]);
  return first;
}

text_layout find_layout(text_reader *reader, text_dialect *dialect, const mt_load_options *options, char usual) {
  text_layout layout = {.first_line = options->skip + 1};
  sample *s = scope_allocate(reader->cx, 1, sizeof *s);
  if (s == NULL) return layout;
  char declared = declared_delimiter(reader);
  if (declared != '\0' && layout.first_line == 1) layout.first_line = 2;
  if (!options->delimiter && declared != '\0') dialect->delimiter = declared;
  if (!options->delimiter && declared == '\0') guess_delimiter(reader, dialect, options, layout.first_line, usual, s);
  take_sample(reader, options, layout.first_line, s);

  bool guessing = options->header == 0, has_header = !guessing && options->header != NO_HEADER && s->count > 0;
  if (has_header) check_given_header(reader, &s->records[0]);
  int first = guessing ? guess_preamble(reader->cx, s, dialect->delimiter, &has_header) : has_header;
  if (first > 0 && s->records[first - 1].next_line > layout.first_line)
    layout.first_line = s->records[first - 1].next_line;
  layout.width = filled_width(s, first);
  layout.cells = first < s->count ? s->records[first].cells : 0;

  int64_t comment_line = first < s->count ? s->records[first].comment_line : s->last_comment_line;
  if (has_header) {
    read_names(reader, s->records[first - 1].line, &layout);
  } else if (guessing && comment_has_names(reader, comment_line, layout.width)) {
    read_names(reader, comment_line, &layout);
  }
  return layout;
}
