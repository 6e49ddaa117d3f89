/* What the first records of a text table hold, from which its delimiter and its header are worked out. */
#ifndef MT_IO_TEXT_SAMPLE_H
#define MT_IO_TEXT_SAMPLE_H

#include "io/text.h"

#define SAMPLE_RECORDS 200

typedef struct summary {
  int64_t line, next_line;
  int64_t comment_line;  /* of the last comment before it; 0 for none */
  int64_t cells, filled; /* all of them, and those up to the last that is not empty */
  int64_t numbers, texts, missing, quoted;
  bool starts_with_text, has_comma_number;
  bool is_one_decimal; /* as a whole, with a comma for its mark, such as "1,5" */
  bool is_one_grouped; /* as a whole, with the delimiter between its thousands, such as "1 000" */
} summary;

typedef struct sample {
  int count;
  summary records[SAMPLE_RECORDS];
  int64_t last_comment_line;
} sample;

static inline bool is_words(const summary *s) { return s->numbers == 0 && s->texts > s->missing; }
/* Such as "", which is no empty record. */
static inline bool holds_nothing(const summary *s) { return s->numbers + s->texts + s->missing == 0; }

summary summarize(const text_dialect *dialect, const text_record *record);
/* The header, if the options give its line, and then the records from `first_line` that are not empty, comments or the
 * footer, as the reader's delimiter splits them. */
void take_sample(text_reader *reader, const mt_load_options *options, int64_t first_line, sample *s);

/* text_delimiter.c */

/* What a first line such as "sep=;" names, as Excel has it; '\0' if there is no such line. */
char declared_delimiter(text_reader *reader);
/* Tries each in `dialect`, which is the reader's, and leaves the best there. `usual` is what the extension stands for,
 * and `s` is only room to work in. */
void guess_delimiter(text_reader *reader, text_dialect *dialect, const mt_load_options *options, int64_t first_line,
                     char usual, sample *s);

#endif
