/* How a table is laid out: its delimiter, its header, and where its rows start. See docs/files.md for the rules. */
#include "io/text.h"

#define SAMPLE_RECORDS 200
/* Wide tables show their layout in fewer records. */
#define SAMPLE_BYTES (64 << 10)
#define SAMPLE_WIDE_RECORDS 4

/* What a record that is neither empty nor a comment holds. */
typedef struct summary {
  int64_t line, next_line;
  int64_t comment_line;  /* of the last comment before it; 0 for none */
  int64_t cells, filled; /* all of them, and those up to the last that is not empty */
  int64_t numbers, texts, missing, quoted;
  bool starts_with_text, has_comma_number;
  bool is_one_number; /* as a whole, such as "1,5" */
} summary;

typedef struct sample {
  int count;
  summary records[SAMPLE_RECORDS];
  int64_t last_comment_line;
} sample;

static bool is_words(const summary *s) { return s->numbers == 0 && s->texts > s->missing; }
static bool is_pure(const summary *s) { return s->texts == 0; }

static summary summarize(const text_dialect *dialect, const text_record *record) {
  summary s = {.line = record->line};
  text_cell cell;
  cell_value value;
  for (const char *p = record->begin; p != NULL;) {
    p = next_cell(p, record->end, dialect->delimiter, &cell);
    cell_kind kind = read_cell(dialect, &cell, &value);
    if (kind == CELL_TEXT && could_be_number(&cell)) kind = CELL_NUMBER;
    if (s.cells++ == 0) s.starts_with_text = kind == CELL_TEXT;
    if (kind != CELL_EMPTY || (cell.quoted && p == NULL && s.cells == 1)) s.filled = s.cells;
    s.has_comma_number |= kind == CELL_NUMBER && memchr(cell.begin, ',', (size_t)(cell.end - cell.begin)) != NULL;
    s.numbers += kind >= CELL_NUMBER;
    s.texts += kind == CELL_TEXT;
    s.missing += kind == CELL_MISSING;
    s.quoted += cell.quoted;
  }
  s.is_one_number = scan_decimal(record->begin, record->end, ",,", &value.number) == record->end;
  return s;
}

static void take_sample(text_reader *reader, int64_t first_line, sample *s) {
  s->count = 0;
  s->last_comment_line = 0;
  text_seek(reader, first_line);
  text_record record;
  for (ptrdiff_t bytes = 0; s->count < SAMPLE_RECORDS && (s->count < SAMPLE_WIDE_RECORDS || bytes < SAMPLE_BYTES) &&
                            text_next(reader, &record);) {
    if (record.is_comment) s->last_comment_line = record.line;
    if (record.is_comment || is_empty_record(&record, reader->dialect->delimiter)) continue;
    summary *next = &s->records[s->count++];
    *next = summarize(reader->dialect, &record);
    next->next_line = reader->line;
    next->comment_line = s->last_comment_line;
    bytes += next->numbers > 0 ? record.end - record.begin : 0;
  }
}

/* How a delimiter does on the later half of the sample, which is past any title. */
typedef struct verdict {
  bool splits;
  int64_t numbers, texts;
} verdict;

static verdict judge(const sample *s) {
  verdict v = {0};
  int split = 0, judged = s->count - s->count / 2;
  for (int i = s->count / 2; i < s->count; i++) {
    split += s->records[i].cells > 1;
    v.numbers += s->records[i].numbers;
    v.texts += s->records[i].texts;
  }
  /* Under a long title, a short table may have only the last few records. */
  const summary *last = &s->records[split > 0 ? s->count - 1 : 0];
  v.splits = split > 0 && (2 * split >= judged || (last->cells > 1 && last->numbers > last->texts));
  return v;
}

/* Of the delimiters that split most records, the one that leaves the most numbers and the least text. Blanks occur
 * in titles and dates, so they win only where nothing else splits, or where they alone leave no text. */
static char find_delimiter(text_reader *reader, text_dialect *dialect, int64_t first_line, char usual, sample *s) {
  char best = '\0';
  verdict leader = {0};
  for (const char *candidate = "\t;,| "; *candidate != '\0'; candidate++) {
    if (*candidate == dialect->thousands && *candidate == BLANKS) continue;
    dialect->delimiter = *candidate;
    take_sample(reader, first_line, s);
    verdict v = judge(s);
    bool better =
        *candidate == BLANKS ? leader.texts > 0 && v.texts == 0 : v.numbers - v.texts > leader.numbers - leader.texts;
    bool comma_is_taken =
        *candidate == ',' && dialect->marks[0] == ',' && s->count > 0 && s->records[s->count - 1].quoted == 0;
    if (!v.splits || comma_is_taken || (best != '\0' && !better)) continue;
    best = *candidate;
    leader = v;
  }
  if (best != '\0' && (best != BLANKS || usual == BLANKS || leader.numbers > 0)) return best;
  return usual == ',' && dialect->marks[0] != ',' ? ',' : '\t';
}

/* Excel's way to name the delimiter, in a first line such as "sep=;". */
static char declared_delimiter(text_reader *reader) {
  text_record record;
  text_seek(reader, 1);
  if (!text_next(reader, &record) || record.end - record.begin < 5) return '\0';
  const char *p = record.begin + (*record.begin == '"');
  return equals_lower_case(p, p + 4, "sep=") && p + 4 < record.end && strchr("\t;,| ", p[4]) ? p[4] : '\0';
}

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
  int pure;      /* the first record without text, or the sample's count */
  int64_t width; /* of the rows */
} survey;

static bool could_be_header(const survey *v, const summary *s) {
  return is_words(s) && (v->delimiter == BLANKS ? s->filled == v->width : s->filled >= v->width);
}

/* Quotes make names even of numbers, unless they are there for a decimal comma. */
static bool quotes_set_apart(const summary *first, const summary *row) {
  return first->quoted == first->cells && !first->has_comma_number && row->quoted == 0 && row->cells == first->cells &&
         !is_words(row);
}

/* The record that names the columns, or -1. Of several that could, a gap makes the earlier one a title. */
static int find_header(const survey *v) {
  const summary *records = v->sample->records;
  int count = v->sample->count, header = 0;
  if (count > 1 && quotes_set_apart(&records[0], &records[1])) return 0;
  while (header < v->pure && !could_be_header(v, &records[header])) header++;
  if (header == v->pure) return -1;
  for (int i = header + 1; i < v->pure && (is_words(&records[i]) || v->pure < count); i++) {
    if (!could_be_header(v, &records[i])) continue;
    if (i == header + 1 && records[i].line == records[header].next_line &&
        records[i].filled <= records[header].filled) {
      fail_file(v->cx,
                "lines %lld and %lld could both be the header: give {header = %lld}, or {header = %lld, skip = %lld} "
                "to pass over the second",
                (long long)records[header].line, (long long)records[i].line, (long long)records[i].line,
                (long long)records[header].line, (long long)records[i].next_line - 1);
    }
    header = i;
  }
  for (int i = 0; i < header && v->pure == count; i++) {
    if (records[i].numbers == 0 || records[i].cells < v->width) continue;
    fail_file(
        v->cx,
        "line %lld could be a row, or a note above a header in line %lld: give {header = %lld} or {header = false}",
        (long long)records[i].line, (long long)records[header].line, (long long)records[header].line);
  }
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
  bool suspect = title->filled > 1 || (v->delimiter == ',' && row->is_one_number);
  if (v->delimiter == BLANKS || !is_words(title) || title->next_line != row->line || !suspect) return;
  fail_file(v->cx, "line %lld has %lld cells, but line %lld above it has %lld: give {skip = %lld} if that is a title%s",
            (long long)row->line, (long long)row->filled, (long long)title->line, (long long)title->filled,
            (long long)row->line - 1, row->is_one_number ? ", or {decimal = \",\"}" : "");
}

/* Reads the names in a line. Those of a comment count only if they are as many words as there are columns. */
static void read_names(text_reader *reader, int64_t line, bool in_comment, text_layout *layout) {
  text_record record;
  text_seek(reader, line);
  if (!text_next(reader, &record)) {
    fail_file(reader->cx, "there is no line %lld to be the header", (long long)line);
    return;
  }
  summary s = summarize(reader->dialect, &record);
  int64_t names = s.quoted == s.cells ? s.cells : is_words(&s) ? s.filled : 0;
  if (in_comment && (names == 0 || (layout->width > 0 && names != layout->width))) return;
  if (reader->line > layout->first_line) layout->first_line = reader->line;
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

text_layout find_layout(text_reader *reader, text_dialect *dialect, const mt_load_options *options, char usual) {
  mt_context *cx = reader->cx;
  text_layout layout = {.first_line = (options->skip > options->header ? options->skip : options->header) + 1};
  sample *s = scope_allocate(cx, 1, sizeof *s);
  if (s == NULL) return layout;
  char declared = declared_delimiter(reader);
  if (declared != '\0' && layout.first_line == 1) layout.first_line = 2;
  if (!options->delimiter)
    dialect->delimiter = declared ? declared : find_delimiter(reader, dialect, layout.first_line, usual, s);
  take_sample(reader, layout.first_line, s);

  survey v = survey_of(cx, s, dialect->delimiter);
  if (options->header == 0 && s->count > 2 && usual_width(s, 0) == 0)
    fail_file(cx, "no numbers are found in its first %d rows", s->count);
  int header = options->header == 0 ? find_header(&v) : options->header == HEADER_FIRST && s->count > 0 ? 0 : -1;
  int first = header + 1;
  if (options->header == 0 && header < 0) {
    while (first < s->count && is_title(&v, &s->records[first])) first++;
    if (first > 0 && first < s->count) check_last_title(&v, &s->records[first - 1], &s->records[first]);
  }
  if (first > 0) layout.first_line = s->records[first - 1].next_line;
  layout.width = filled_width(s, first);
  layout.cells = first < s->count ? s->records[first].cells : 0;

  int64_t comment_line = first < s->count ? s->records[first].comment_line : s->last_comment_line;
  if (header >= 0 || options->header > 0) {
    read_names(reader, header >= 0 ? s->records[header].line : options->header, false, &layout);
  } else if (options->header == 0 && comment_line > 0) {
    read_names(reader, comment_line, true, &layout);
  }
  return layout;
}
