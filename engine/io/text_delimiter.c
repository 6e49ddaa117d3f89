#include "io/text_sample.h"

#define CANDIDATES "\t;,| " /* the earlier wins a tie */

char declared_delimiter(text_reader *reader) {
  text_record record;
  text_seek(reader, 1);
  if (!text_next(reader, &record) || record.end - record.begin < 5) return '\0';
  const char *p = record.begin + (*record.begin == '"');
  return equals_lower_case(p, p + 4, "sep=") && p + 4 < record.end && strchr(CANDIDATES, p[4]) ? p[4] : '\0';
}

/* How a delimiter does on the later half of the sample, which is past any title. */
typedef struct verdict {
  bool splits;
  int64_t numbers, texts;
  int64_t first_lines; /* those that the first record spans: only the right delimiter keeps its quotes together */
} verdict;

static verdict judge(const sample *s) {
  verdict v = {.first_lines = s->count > 0 ? s->records[0].next_line - s->records[0].line : 0};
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

/* Of the delimiters that split most records, the best leaves the most numbers and the least text. Blanks occur in
 * titles and dates, so they win only where nothing else splits, or where they alone leave no text. */
static bool beats(char delimiter, verdict v, verdict leader) {
  if (v.first_lines != leader.first_lines) return v.first_lines > leader.first_lines;
  if (delimiter == BLANKS) return leader.texts > 0 && v.texts == 0;
  return v.numbers - v.texts > leader.numbers - leader.texts;
}

static bool splits_only_thousands(const sample *s) {
  for (int i = 0; i < s->count; i++) {
    if (s->records[i].cells > 1 && !s->records[i].is_one_grouped) return false;
  }
  return true;
}

/* Whether the delimiter that has split the sample belongs to its numbers. */
static bool is_within_numbers(const text_dialect *dialect, char usual, const sample *s) {
  if (dialect->delimiter == BLANKS) return dialect->thousands == ' ' || (usual != BLANKS && splits_only_thousands(s));
  if (dialect->delimiter != ',') return false;
  if (dialect->marks[0] == ',') return s->records[s->count - 1].quoted == 0;
  return dialect->thousands == ',' && splits_only_thousands(s);
}

void guess_delimiter(text_reader *reader, text_dialect *dialect, const mt_load_options *options, int64_t first_line,
                     char usual, sample *s) {
  char best = '\0', for_one_column = usual == ',' && dialect->marks[0] != ',' ? ',' : '\t';
  verdict leader = {0};
  for (const char *candidate = CANDIDATES; *candidate != '\0'; candidate++) {
    if (*candidate == dialect->comment) continue;
    dialect->delimiter = *candidate;
    take_sample(reader, options, first_line, s);
    verdict v = judge(s);
    if (s->count > 0 && is_within_numbers(dialect, usual, s)) {
      if (*candidate == for_one_column) for_one_column = '\t';
      continue;
    }
    if (!v.splits || (best != '\0' && !beats(*candidate, v, leader))) continue;
    best = *candidate;
    leader = v;
  }
  bool is_sure = best != '\0' && (best != BLANKS || usual == BLANKS || leader.numbers > 0);
  dialect->delimiter = is_sure ? best : for_one_column;
}
