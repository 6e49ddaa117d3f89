#include "core/symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/memory.h"

#define MAX_TERMS 8
#define MAX_FACTORS 8
#define MAX_TEXT 120
#define MAX_NAME 40
#define BUCKETS 256

/* A coefficient times atoms, which are in the order of their text and may repeat. */
typedef struct term {
  int64_t coefficient;
  int factor_count;
  int32_t factors[MAX_FACTORS];
} term;

/* Its terms have different factors, those with the most first. `overflowed` is set if they did not all fit. */
typedef struct polynomial {
  int term_count;
  bool overflowed;
  term terms[MAX_TERMS];
} polynomial;

typedef struct symbol {
  mt_symbol_kind kind;
  bool never_negative;
  int32_t next_in_bucket; /* from 1; 0 for none */
  int64_t a, b;           /* a function's operands */
  polynomial value;       /* an atom's is itself */
  char text[MAX_TEXT];
} symbol;

struct mt_symbols {
  symbol **all; /* each is allocated apart, so that its text stays where it is */
  size_t count, capacity;
  int32_t buckets[BUCKETS];
};

static int64_t dim_of(int32_t index) { return DIM_UNKNOWN + 1 + index; }
static const symbol *symbol_of(const mt_context *cx, int64_t dim) {
  if (dim_known(dim) || dim == DIM_UNKNOWN || cx->symbols == NULL) return NULL;
  if ((size_t)(dim - DIM_UNKNOWN) > cx->symbols->count) return NULL;
  return cx->symbols->all[dim - DIM_UNKNOWN - 1];
}

static unsigned bucket_of(const char *text) {
  unsigned hash = 0;
  for (; *text != '\0'; text++) hash = (hash * 31 + (unsigned char)*text) % BUCKETS;
  return hash;
}

static int64_t find(const mt_context *cx, const char *text) {
  int32_t link = cx->symbols != NULL ? cx->symbols->buckets[bucket_of(text)] : 0;
  for (; link != 0; link = cx->symbols->all[link - 1]->next_in_bucket) {
    if (strcmp(cx->symbols->all[link - 1]->text, text) == 0) return dim_of(link - 1);
  }
  return DIM_UNKNOWN;
}

static int64_t intern(mt_context *cx, const symbol *draft) {
  int64_t found = find(cx, draft->text);
  if (found != DIM_UNKNOWN) return found;
  if (cx->symbols == NULL) cx->symbols = host_allocate_zeroed(cx, sizeof *cx->symbols);
  struct mt_symbols *symbols = cx->symbols;
  if (symbols == NULL || symbols->count == INT32_MAX) return DIM_UNKNOWN;
  if (!host_reserve(cx, &symbols->all, &symbols->capacity, symbols->count + 1, sizeof(symbol *))) return DIM_UNKNOWN;
  symbol *entry = host_allocate(cx, sizeof *entry);
  if (entry == NULL) return DIM_UNKNOWN;
  int32_t index = (int32_t)symbols->count++;
  *entry = *draft;
  if (entry->kind != SYMBOL_POLYNOMIAL) entry->value = (polynomial){.term_count = 1, .terms = {{1, 1, {index}}}};
  int32_t *bucket = &symbols->buckets[bucket_of(entry->text)];
  entry->next_in_bucket = *bucket;
  *bucket = index + 1;
  symbols->all[index] = entry;
  return dim_of(index);
}

void symbols_free(mt_context *cx) {
  struct mt_symbols *symbols = cx->symbols;
  if (symbols == NULL) return;
  for (size_t i = 0; i < symbols->count; i++) host_release(cx, symbols->all[i], sizeof(symbol));
  host_release(cx, symbols->all, symbols->capacity * sizeof(symbol *));
  host_release(cx, symbols, sizeof *symbols);
}

static polynomial expand(const mt_context *cx, int64_t dim) {
  if (!dim_known(dim)) return symbol_of(cx, dim)->value;
  return (polynomial){.term_count = dim != 0, .terms = {{.coefficient = dim}}};
}

static int compare_atoms(const mt_context *cx, int32_t a, int32_t b) {
  return strcmp(cx->symbols->all[a]->text, cx->symbols->all[b]->text);
}

static int compare_terms(const mt_context *cx, const term *a, const term *b) {
  int order = b->factor_count - a->factor_count;
  for (int i = 0; order == 0 && i < a->factor_count; i++) order = compare_atoms(cx, a->factors[i], b->factors[i]);
  return order;
}

static void add_term(const mt_context *cx, polynomial *p, term t, int64_t scale) {
  p->overflowed |= __builtin_mul_overflow(t.coefficient, scale, &t.coefficient);
  if (t.coefficient == 0) return;
  int place = 0;
  while (place < p->term_count && compare_terms(cx, &p->terms[place], &t) < 0) place++;
  term *slot = &p->terms[place];
  size_t after = (size_t)(p->term_count - place);
  if (after > 0 && compare_terms(cx, slot, &t) == 0) {
    p->overflowed |= __builtin_add_overflow(slot->coefficient, t.coefficient, &slot->coefficient);
    if (slot->coefficient != 0) return;
    memmove(slot, slot + 1, (after - 1) * sizeof t);
    p->term_count--;
  } else if (p->term_count == MAX_TERMS) {
    p->overflowed = true;
  } else {
    memmove(slot + 1, slot, after * sizeof t);
    *slot = t;
    p->term_count++;
  }
}

static void add_polynomial(const mt_context *cx, polynomial *sum, int64_t scale, int64_t dim) {
  polynomial p = expand(cx, dim);
  for (int i = 0; i < p.term_count; i++) add_term(cx, sum, p.terms[i], scale);
}

static bool never_negative(const mt_context *cx, const polynomial *p) {
  for (int i = 0; i < p->term_count; i++) {
    if (p->terms[i].coefficient < 0) return false;
    for (int j = 0; j < p->terms[i].factor_count; j++) {
      if (!cx->symbols->all[p->terms[i].factors[j]]->never_negative) return false;
    }
  }
  return !p->overflowed;
}

static bool append(char *text, const char *piece) {
  size_t length = strlen(text);
  return snprintf(text + length, MAX_TEXT - length, "%s", piece) < (int)(MAX_TEXT - length);
}

static bool append_term(const mt_context *cx, char *text, const term *t) {
  bool first = text[0] == '\0';
  bool fits = append(text, t->coefficient < 0 ? (first ? "-" : " - ") : (first ? "" : " + "));
  uint64_t magnitude = t->coefficient < 0 ? 0 - (uint64_t)t->coefficient : (uint64_t)t->coefficient;
  char digits[24];
  (void)snprintf(digits, sizeof digits, "%" PRIu64, magnitude);
  bool shows_number = magnitude != 1 || t->factor_count == 0;
  if (shows_number) fits = fits && append(text, digits);
  for (int i = 0; i < t->factor_count; i++) {
    fits =
        fits && append(text, i > 0 || shows_number ? "*" : "") && append(text, cx->symbols->all[t->factors[i]]->text);
  }
  return fits;
}

static int64_t collapse(mt_context *cx, const polynomial *p) {
  if (p->overflowed) return DIM_UNKNOWN;
  if (p->term_count == 0) return 0;
  if (p->terms[0].factor_count == 0) return dim_known(p->terms[0].coefficient) ? p->terms[0].coefficient : DIM_UNKNOWN;
  symbol draft = {.kind = SYMBOL_POLYNOMIAL, .never_negative = never_negative(cx, p), .value = *p};
  for (int i = 0; i < p->term_count; i++) {
    if (!append_term(cx, draft.text, &p->terms[i])) return DIM_UNKNOWN;
  }
  return intern(cx, &draft);
}

int64_t symbolic_add(mt_context *cx, int64_t a, int64_t scale, int64_t b) {
  polynomial sum = expand(cx, a);
  add_polynomial(cx, &sum, scale, b);
  return collapse(cx, &sum);
}

static bool add_factor(const mt_context *cx, term *t, int32_t atom) {
  if (t->factor_count == MAX_FACTORS) return false;
  int place = t->factor_count++;
  for (; place > 0 && compare_atoms(cx, t->factors[place - 1], atom) > 0; place--) {
    t->factors[place] = t->factors[place - 1];
  }
  t->factors[place] = atom;
  return true;
}

int64_t symbolic_multiply(mt_context *cx, int64_t a, int64_t b) {
  polynomial left = expand(cx, a);
  polynomial right = expand(cx, b);
  polynomial product = {0};
  for (int i = 0; i < left.term_count; i++) {
    for (int j = 0; j < right.term_count; j++) {
      term t = left.terms[i];
      for (int k = 0; k < right.terms[j].factor_count; k++) {
        if (!add_factor(cx, &t, right.terms[j].factors[k])) return DIM_UNKNOWN;
      }
      add_term(cx, &product, t, right.terms[j].coefficient);
    }
  }
  return collapse(cx, &product);
}

static bool remove_factor(term *t, int32_t atom) {
  for (int i = 0; i < t->factor_count; i++) {
    if (t->factors[i] != atom) continue;
    t->factor_count--;
    memmove(&t->factors[i], &t->factors[i + 1], (size_t)(t->factor_count - i) * sizeof atom);
    return true;
  }
  return false;
}

bool symbolic_divide_exactly(mt_context *cx, int64_t a, int64_t b, int64_t *quotient) {
  polynomial dividend = expand(cx, a);
  polynomial divisor = expand(cx, b);
  const term *by = &divisor.terms[0];
  if (divisor.term_count != 1 || by->coefficient <= 0) return false;
  polynomial result = {0};
  for (int i = 0; i < dividend.term_count; i++) {
    term t = dividend.terms[i];
    if (t.coefficient % by->coefficient != 0) return false;
    t.coefficient /= by->coefficient;
    for (int j = 0; j < by->factor_count; j++) {
      if (!remove_factor(&t, by->factors[j])) return false;
    }
    add_term(cx, &result, t, 1);
  }
  *quotient = collapse(cx, &result);
  return true;
}

static bool dim_never_negative(const mt_context *cx, int64_t dim) {
  return dim_known(dim) ? dim >= 0 : symbol_of(cx, dim)->never_negative;
}

int64_t symbolic_function(mt_context *cx, mt_symbol_kind kind, int64_t a, int64_t b) {
  static const char names[][10] = {
      [SYMBOL_DIVIDE] = "div", [SYMBOL_MIN] = "min", [SYMBOL_MAX] = "max", [SYMBOL_BROADCAST] = "broadcast"};
  mt_text left = dim_text(cx, a);
  mt_text right = dim_text(cx, b);
  bool swap = kind != SYMBOL_DIVIDE && strcmp(left.text, right.text) > 0;
  symbol draft = {.kind = kind, .a = a, .b = b};
  draft.never_negative = kind == SYMBOL_MAX ? dim_never_negative(cx, a) || dim_never_negative(cx, b)
                                            : dim_never_negative(cx, a) && dim_never_negative(cx, b);
  bool fits = append(draft.text, names[kind]) && append(draft.text, "(") &&
              append(draft.text, swap ? right.text : left.text) && append(draft.text, ", ") &&
              append(draft.text, swap ? left.text : right.text) && append(draft.text, ")");
  return fits ? intern(cx, &draft) : DIM_UNKNOWN;
}

bool symbolic_applies(const mt_context *cx, int64_t dim, mt_symbol_kind kind, int64_t operand) {
  const symbol *s = symbol_of(cx, dim);
  return s != NULL && s->kind == kind && (s->a == operand || s->b == operand);
}

bool symbolic_below(mt_context *cx, int64_t a, int64_t margin, int64_t b) {
  if (margin == 0 && (symbolic_applies(cx, a, SYMBOL_MIN, b) || symbolic_applies(cx, b, SYMBOL_MAX, a))) return true;
  polynomial gap = expand(cx, b);
  add_polynomial(cx, &gap, -1, a);
  add_polynomial(cx, &gap, -1, margin);
  return never_negative(cx, &gap);
}

static int64_t intern_name(mt_context *cx, const char *name) {
  symbol draft = {.kind = SYMBOL_NAME, .never_negative = true};
  (void)append(draft.text, name);
  return intern(cx, &draft);
}

int64_t dim_named(mt_context *cx, const char *name) {
  int64_t found = find(cx, name);
  if (found != DIM_UNKNOWN) return found;
  size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
  if (length == 0 || length > MAX_NAME || name[length] != '\0' || (name[0] >= '0' && name[0] <= '9')) {
    fail(cx,
         "the string \"%.50s\" is neither a size nor a dimension's name (up to %d letters, digits and "
         "underscores, starting with no digit)",
         name, MAX_NAME);
    return 0;
  }
  return intern_name(cx, name);
}

int64_t dim_generated(mt_context *cx, int number) {
  char name[16];
  (void)snprintf(name, sizeof name, "?%d", number);
  return intern_name(cx, name);
}

const char *dim_symbol(const mt_context *cx, int64_t dim) {
  const symbol *s = symbol_of(cx, dim);
  return s != NULL ? s->text : NULL;
}

bool dim_is_name(const mt_context *cx, int64_t dim) {
  const symbol *s = symbol_of(cx, dim);
  return s != NULL && s->kind == SYMBOL_NAME;
}

bool dim_is_generated(const mt_context *cx, int64_t dim) {
  const char *text = dim_symbol(cx, dim);
  return text != NULL && strchr(text, '?') != NULL;
}

/* The recursion is as deep as the text's brackets, which MAX_TEXT bounds. */
int64_t dim_substitute(mt_context *cx, int64_t dim, const mt_binding *bindings, size_t count) {
  const symbol *s = symbol_of(cx, dim);
  if (s == NULL) return dim;
  if (s->kind == SYMBOL_NAME) {
    for (size_t i = 0; i < count; i++) {
      if (bindings[i].name == dim) return bindings[i].value;
    }
    fail(cx, "no argument gives the size of the dimension \"%s\"", s->text);
    return 0;
  }
  if (s->kind == SYMBOL_POLYNOMIAL) {
    int64_t sum = 0;
    for (const term *t = s->value.terms; t < s->value.terms + s->value.term_count; t++) {
      int64_t product = t->coefficient;
      for (int i = 0; i < t->factor_count; i++) {
        product = dim_multiply(cx, product, dim_substitute(cx, dim_of(t->factors[i]), bindings, count));
      }
      sum = dim_add(cx, sum, product);
    }
    return sum;
  }
  int64_t a = dim_substitute(cx, s->a, bindings, count);
  int64_t b = dim_substitute(cx, s->b, bindings, count);
  if (s->kind == SYMBOL_DIVIDE) return dim_divide(cx, a, b);
  if (s->kind == SYMBOL_MIN) return dim_min(cx, a, b);
  if (s->kind == SYMBOL_MAX) return dim_max(cx, a, b);
  int64_t result = 0;
  if (!dims_broadcast(cx, a, b, &result)) fail(cx, "the sizes in %s do not broadcast", s->text);
  return result;
}
