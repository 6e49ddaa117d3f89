#include "io/text_sample.h"

/* Wide tables show their layout in fewer records. */
#define SAMPLE_BYTES (64 << 10)
#define SAMPLE_WIDE_RECORDS 4

summary summarize(const text_dialect *dialect, const text_record *record) {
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
  s.is_one_decimal = scan_decimal(record->begin, record->end, ",,", &value.number) == record->end;
  text_dialect grouping = {.thousands = dialect->delimiter, .marks = {dialect->marks[0], dialect->marks[1]}};
  s.is_one_grouped = read_cell(&grouping, &(text_cell){record->begin, record->end, false}, &value) == CELL_NUMBER;
  return s;
}

static const summary *add_record(sample *s, const text_reader *reader, const text_record *record) {
  summary *added = &s->records[s->count++];
  *added = summarize(reader->dialect, record);
  added->next_line = reader->line;
  added->comment_line = s->last_comment_line;
  return added;
}

void take_sample(text_reader *reader, const mt_load_options *options, int64_t first_line, sample *s) {
  s->count = 0;
  s->last_comment_line = 0;
  text_record record;
  text_seek(reader, options->header > 0 ? options->header : first_line);
  if (options->header > 0) {
    if (!text_next(reader, &record)) {
      fail_file(reader->cx, "there is no line %lld to be the header", (long long)options->header);
      return;
    }
    if (add_record(s, reader, &record)->next_line < first_line) text_seek(reader, first_line);
  }
  for (ptrdiff_t bytes = 0; s->count < SAMPLE_RECORDS && (s->count < SAMPLE_WIDE_RECORDS || bytes < SAMPLE_BYTES);) {
    if (!text_next(reader, &record)) {
      if (s->count > 0) s->count = options->footer < s->count ? s->count - (int)options->footer : 1;
      return;
    }
    if (record.is_comment) s->last_comment_line = record.line;
    if (record.is_comment || is_empty_record(&record, reader->dialect->delimiter)) continue;
    if (add_record(s, reader, &record)->numbers > 0) bytes += record.end - record.begin;
  }
}
