/* Interning symbols, and freeing those that nothing refers to. Views change a tensor's shape after it is made, so its
 * symbols cannot be counted as references. They are found by marking and sweeping, from the list of meta tensors. */
#include "core/symbol_table.h"

#include <string.h>

#include "core/memory.h"
#include "core/tensor.h"

#define MIN_BUCKETS 64
/* A binding reads a call's names one by one, and a script's finalizer may call the engine between two of them. */
#define RECENT_NAMES 64
/* With few holders, a collection waits for this many changes. */
#define MIN_CHANGES 32

typedef struct entry {
  symbol symbol;
  uint32_t id;
  bool marked;
  int64_t holds;
  struct entry *next_by_text, *next_by_id;
} entry;

typedef struct bucket {
  entry *by_text, *by_id;
} bucket;

struct mt_symbols {
  bucket *buckets;
  size_t bucket_count, count;
  size_t holds; /* the sum of the entries' */
  uint32_t last_id;
  int64_t recent[RECENT_NAMES];
  int next_recent;
};

static bucket *bucket_of_text(const struct mt_symbols *table, const char *text) {
  size_t hash = 0;
  for (; *text != '\0'; text++) hash = hash * 31 + (unsigned char)*text;
  return &table->buckets[hash % table->bucket_count];
}

static entry *entry_of(const mt_context *cx, int64_t dim) {
  const struct mt_symbols *table = cx->symbols;
  if (dim_known(dim) || table == NULL || table->count == 0) return NULL;
  uint32_t id = (uint32_t)(dim - DIM_UNKNOWN);
  entry *e = table->buckets[id % table->bucket_count].by_id;
  while (e != NULL && e->id != id) e = e->next_by_id;
  return e;
}

const symbol *symbol_of(const mt_context *cx, int64_t dim) {
  const entry *e = entry_of(cx, dim);
  return e != NULL ? &e->symbol : NULL;
}

int64_t symbol_find(const mt_context *cx, const char *text) {
  if (cx->symbols == NULL || cx->symbols->count == 0) return DIM_UNKNOWN;
  for (const entry *e = bucket_of_text(cx->symbols, text)->by_text; e != NULL; e = e->next_by_text) {
    if (strcmp(e->symbol.text, text) == 0) return dim_of(e->id);
  }
  return DIM_UNKNOWN;
}

static void insert(struct mt_symbols *table, entry *e) {
  bucket *of_text = bucket_of_text(table, e->symbol.text), *of_id = &table->buckets[e->id % table->bucket_count];
  e->next_by_text = of_text->by_text;
  e->next_by_id = of_id->by_id;
  of_text->by_text = of_id->by_id = e;
  table->count++;
}

/* Empties the table, and gives its entries as one list through `next_by_id`. */
static entry *take_entries(struct mt_symbols *table) {
  entry *all = NULL;
  for (size_t i = 0; i < table->bucket_count; i++) {
    for (entry *e = table->buckets[i].by_id, *next; e != NULL; e = next) {
      next = e->next_by_id;
      e->next_by_id = all;
      all = e;
    }
    table->buckets[i] = (bucket){NULL, NULL};
  }
  table->count = 0;
  return all;
}

/* Grows or shrinks the buckets, once they are far from as many as the symbols. */
static bool fit_buckets(mt_context *cx, struct mt_symbols *table) {
  size_t wanted = MIN_BUCKETS + 2 * table->count;
  if (table->count < table->bucket_count && table->bucket_count < 4 * wanted) return true;
  bucket *buckets = host_allocate_zeroed(cx, wanted * sizeof *buckets);
  if (buckets == NULL) return false;
  entry *all = take_entries(table);
  host_release(cx, table->buckets, table->bucket_count * sizeof *buckets);
  table->buckets = buckets;
  table->bucket_count = wanted;
  for (entry *e = all; e != NULL; e = all) {
    all = e->next_by_id;
    insert(table, e);
  }
  return true;
}

int64_t symbol_intern(mt_context *cx, const symbol *draft) {
  int64_t found = symbol_find(cx, draft->text);
  if (found != DIM_UNKNOWN) return found;
  if (cx->symbols == NULL) cx->symbols = host_allocate_zeroed(cx, sizeof *cx->symbols);
  struct mt_symbols *table = cx->symbols;
  if (table == NULL || table->count == INT32_MAX || !fit_buckets(cx, table)) return DIM_UNKNOWN;
  entry *e = host_allocate(cx, sizeof *e);
  if (e == NULL) return DIM_UNKNOWN;
  /* The ids wrap around, and then pass over those that are still in use. */
  do {
    table->last_id++;
  } while (table->last_id == 0 || entry_of(cx, dim_of(table->last_id)) != NULL);
  *e = (entry){.symbol = *draft, .id = table->last_id};
  if (draft->kind != SYMBOL_POLYNOMIAL) e->symbol.value = (polynomial){.term_count = 1, .terms = {{1, 1, {e->id}}}};
  insert(table, e);
  cx->symbol_changes++;
  return dim_of(e->id);
}

void symbol_note_recent(mt_context *cx, int64_t dim) {
  struct mt_symbols *table = cx->symbols;
  if (table == NULL) return;
  table->recent[table->next_recent] = dim;
  table->next_recent = (table->next_recent + 1) % RECENT_NAMES;
}

void symbols_hold(mt_context *cx, int count, const int64_t *dims, int change) {
  for (int i = 0; i < count; i++) {
    entry *e = entry_of(cx, dims[i]);
    if (e == NULL || e->holds + change < 0) continue;
    e->holds += change;
    cx->symbols->holds += (size_t)change;
    cx->symbol_changes += change < 0;
  }
}

/* The recursion is as deep as the text's brackets, which MAX_TEXT bounds. */
static void mark(const mt_context *cx, int64_t dim) {
  entry *e = entry_of(cx, dim);
  if (e == NULL || e->marked) return;
  e->marked = true;
  mark(cx, e->symbol.a);
  mark(cx, e->symbol.b);
  const polynomial *p = &e->symbol.value;
  for (const term *t = p->terms; t < p->terms + p->term_count; t++) {
    for (int i = 0; i < t->factor_count; i++) mark(cx, dim_of(t->factors[i]));
  }
}

static void mark_all_in_use(const mt_context *cx) {
  const struct mt_symbols *table = cx->symbols;
  for (const mt_tensor *x = cx->meta_tensors; x != NULL; x = x->next_meta) {
    for (int d = 0; d < x->ndim; d++) mark(cx, x->shape[d]);
  }
  for (int i = 0; i < RECENT_NAMES; i++) mark(cx, table->recent[i]);
  for (size_t i = 0; i < table->bucket_count; i++) {
    for (const entry *e = table->buckets[i].by_id; e != NULL; e = e->next_by_id) {
      if (e->holds > 0) mark(cx, dim_of(e->id));
    }
  }
}

static void free_unmarked(mt_context *cx) {
  struct mt_symbols *table = cx->symbols;
  for (entry *all = take_entries(table), *e = all; e != NULL; e = all) {
    all = e->next_by_id;
    if (e->marked) {
      e->marked = false;
      insert(table, e);
    } else {
      host_release(cx, e, sizeof *e);
    }
  }
}

void symbols_collect(mt_context *cx, bool memory_is_short) {
  struct mt_symbols *table = cx->symbols;
  if (table == NULL || cx->depth > 0 || cx->recorder != NULL || cx->symbol_changes == 0) return;
  /* Marking takes a step for each holder, so it waits for as many changes, unless memory is short. */
  bool is_due = cx->symbol_changes > MIN_CHANGES + cx->meta_tensor_count + table->holds;
  if (!is_due && !memory_is_short) return;
  cx->symbol_changes = 0;
  mark_all_in_use(cx);
  free_unmarked(cx);
  /* Without memory for fewer buckets, the present ones serve. */
  if (!failed(cx) && !fit_buckets(cx, table)) clear_error(cx);
}

void symbols_free(mt_context *cx) {
  if (cx->symbols == NULL) return;
  free_unmarked(cx);
  host_release(cx, cx->symbols->buckets, cx->symbols->bucket_count * sizeof(bucket));
  host_release(cx, cx->symbols, sizeof *cx->symbols);
}
