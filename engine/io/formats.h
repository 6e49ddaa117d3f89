/* What the readers and writers of the formats share. Writers get row-major tensors on the CPU, sorted by name. */
#ifndef MT_IO_FORMATS_H
#define MT_IO_FORMATS_H

#include "io/characters.h"
#include "io/files.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the formats' elements are read and written as they lie");

#define MAX_DEFLATE_RATIO 1032 /* deflate cannot compress by more */

/* Readers give their tensors in the dtype and on the device that the options ask for. */
mt_tensor *read_npy(mt_context *cx, mt_source *source, const mt_load_options *options);
void read_npz(mt_context *cx, mt_source *source, const mt_load_options *options, mt_contents *contents);
void read_safetensors(mt_context *cx, mt_source *source, const mt_load_options *options, mt_contents *contents);
mt_tensor *read_png(mt_context *cx, mt_source *source, const mt_load_options *options);
mt_tensor *read_jpeg(mt_context *cx, mt_source *source, const mt_load_options *options);
void read_wav(mt_context *cx, mt_source *source, const mt_load_options *options, mt_contents *contents);
void read_shards(mt_context *cx, mt_source *source, const mt_load_options *options, mt_contents *contents);
/* `usual` is the delimiter that the extension stands for. */
void read_text(mt_context *cx, mt_source *source, const mt_load_options *options, char usual, mt_contents *contents);

#define NPY_HEADER_ROOM 512
/* What precedes the elements in an .npy file. Returns its length. */
size_t npy_header(mt_context *cx, const mt_tensor *x, char header[NPY_HEADER_ROOM]);

void write_npy(mt_context *cx, mt_sink *sink, const mt_tensor *x);
void write_npz(mt_context *cx, mt_sink *sink, const mt_contents *contents);
void write_safetensors(mt_context *cx, mt_sink *sink, const mt_contents *contents);
void write_png(mt_context *cx, mt_sink *sink, mt_tensor *x);
void write_wav(mt_context *cx, mt_sink *sink, const mt_contents *contents);
void write_text(mt_context *cx, mt_sink *sink, char delimiter, const mt_contents *contents);

static inline uint64_t tensor_bytes(const mt_tensor *x) { return (uint64_t)tensor_size(x) * mt_dtype_size(x->dtype); }

/* What the options make of a dtype in a file, and where they put the result. */
mt_dtype loaded_dtype(const mt_load_options *options, mt_dtype stored);
static inline mt_device *loaded_device(mt_context *cx, const mt_load_options *options) {
  return options->device != NULL ? options->device : cx->cpu;
}

/* For a library to decode into: a tensor on the CPU, or a meta tensor if there is no need to decode. */
mt_tensor *new_decoded(mt_context *cx, const mt_meta *meta, const mt_load_options *options);
/* That tensor, in the dtype and on the device that the options ask for. */
mt_tensor *as_loaded(mt_context *cx, mt_tensor *x, const mt_load_options *options);

/* Finds a dtype by what a format calls it, in a table that has NULL for those it lacks. */
bool find_dtype(const char *const names[DTYPE_COUNT], const char *name, mt_dtype *dtype);

/* A list in the scope, with room for `capacity` items and none in it yet. */
mt_entries new_entries(mt_context *cx, size_t capacity);
/* A terminated copy in the scope; "" once the context has failed. */
const char *scope_string(mt_context *cx, const char *text, size_t length);
/* These put the name of a file, or of a tensor in it, in front of the error, if there is one. */
mt_status prefix_file(mt_context *cx, const char *name);
void prefix_tensor(mt_context *cx, const char *name);

/* In any letter case. `suffix` is in lower case. */
bool ends_in(const char *name, const char *suffix);
/* Orders entries, for qsort and bsearch. */
int compare_names(const void *a, const void *b);
/* Whether the options ask for this tensor. Their list must be sorted, as load_source leaves it. */
bool is_wanted(const mt_load_options *options, const char *name);

#endif
