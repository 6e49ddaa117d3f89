/* WAV sound, through libsndfile, which is loaded on first use. */
#include "io/formats.h"
#include "io/library.h"

#include <sndfile.h>
#include <stdio.h>
#include <string.h>

#include "ops/operands.h"

// clang-format off
#define SOUND_FUNCTIONS(X) \
  X(close) X(command) X(get_chunk_iterator) X(get_chunk_size) X(open_virtual) X(readf_float) X(strerror) \
  X(writef_float) X(writef_short)
// clang-format on
#define POINTER(name) __typeof__(sf_##name) *(name);
#define SYMBOL(name) LIBRARY_SYMBOL(sf_##name)

#define SHORTEST_HEADER 44
#define MAX_CHANNELS 1024                           /* libsndfile's own limit */
#define MAX_DATA_BYTES ((UINT64_C(1) << 32) - 1024) /* the format counts in 32 bits, its header included */
#define SAMPLES_IN_A_PIECE (1 << 18)                /* which are coded between two looks at the interrupt flag */
#define MAX_SAMPLES_IN_A_BYTE 8                     /* GSM, the densest encoding, has five */
/* A program that writes to a pipe cannot know the length, and gives one at least this large. */
#define UNKNOWN_LENGTH 0x7fff0000U

/* A file that libsndfile reads from a source, or writes to a sink. */
typedef struct sound_file {
  struct {
    SOUND_FUNCTIONS(POINTER)
  } sf;
  mt_context *cx;
  mt_source *source;
  mt_sink *sink;
  sf_count_t offset, size;
  SF_INFO info;
  SNDFILE *handle;
} sound_file;

static sf_count_t size_of(void *user) { return ((sound_file *)user)->size; }
static sf_count_t tell(void *user) { return ((sound_file *)user)->offset; }

static sf_count_t seek(sf_count_t distance, int whence, void *user) {
  sound_file *file = user;
  sf_count_t target = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? file->offset : file->size;
  if (__builtin_add_overflow(target, distance, &target) || target < 0) return -1;
  return file->offset = target;
}

static sf_count_t read_bytes(void *to, sf_count_t bytes, void *user) {
  sound_file *file = user;
  if (bytes > file->size - file->offset) bytes = file->size - file->offset;
  if (file->source == NULL || bytes <= 0) return 0;
  if (source_read(file->cx, file->source, to, (uint64_t)bytes, (uint64_t)file->offset) != MT_OK) return 0;
  file->offset += bytes;
  return bytes;
}

static sf_count_t write_bytes(const void *from, sf_count_t bytes, void *user) {
  sound_file *file = user;
  file->sink->offset = (uint64_t)file->offset;
  if (sink_write(file->cx, file->sink, from, (uint64_t)bytes) != MT_OK) return 0;
  file->offset += bytes;
  if (file->offset > file->size) file->size = file->offset;
  return bytes;
}

static bool open_sound(sound_file *file, int mode) {
  static const char *const libraries[2] = {SYSTEM_LIBRARY("sndfile", "1"), SYSTEM_ANY_LIBRARY("sndfile")};
  if (failed(file->cx) || LOAD_FUNCTIONS(file->cx, libraries, SOUND_FUNCTIONS(SYMBOL), &file->sf) != MT_OK)
    return false;
  SF_VIRTUAL_IO access = {size_of, seek, read_bytes, write_bytes, tell};
  file->handle = file->sf.open_virtual(&access, mode, &file->info, file);
  if (file->handle == NULL) {
    fail_file(file->cx, "%s: %s", mode == SFM_READ ? "the sound is damaged" : "cannot write", file->sf.strerror(NULL));
  }
  return file->handle != NULL;
}

static sf_count_t frames_in_piece(const sound_file *file, sf_count_t first, sf_count_t frames) {
  sf_count_t most = SAMPLES_IN_A_PIECE / file->info.channels;
  return frames - first < most ? frames - first : most;
}

/* libsndfile would take any of its formats, whatever the name. */
static void check_magic(mt_context *cx, mt_source *source) {
  char start[12] = {0};
  source_read(cx, source, start, sizeof start, 0);
  bool is_riff = memcmp(start, "RIFF", 4) == 0 || memcmp(start, "RIFX", 4) == 0 || memcmp(start, "RF64", 4) == 0;
  if (!is_riff || memcmp(start + 8, "WAVE", 4) != 0) fail_file(cx, "this is not a .wav file");
}

/* libsndfile reads what there is of a file that was cut, without a word. It has left the file at the first sample. */
static void check_whole(sound_file *file) {
  SF_CHUNK_INFO chunk = {.id = "data", .id_size = 4};
  SF_CHUNK_ITERATOR *found = file->sf.get_chunk_iterator(file->handle, &chunk);
  bool has_length = found != NULL && file->sf.get_chunk_size(found, &chunk) == 0 && chunk.datalen < UNKNOWN_LENGTH;
  bool is_plain = (file->info.format & SF_FORMAT_SUBMASK) <= SF_FORMAT_ALAW; /* other decoders read a block ahead */
  bool ends_in_header = file->offset > file->size || file->size < SHORTEST_HEADER;
  if (ends_in_header || (has_length && chunk.datalen > file->size - (is_plain ? file->offset : 0)) ||
      file->info.frames > file->size * MAX_SAMPLES_IN_A_BYTE / file->info.channels) {
    fail_file(file->cx, "the file is cut short: its header claims more samples than it has");
  }
}

void read_wav(mt_context *cx, mt_source *source, const mt_load_options *options, mt_contents *contents) {
  if (options->has_dtype && dtype_kind(options->dtype) != KIND_FLOAT) {
    fail(cx, "samples are from -1 to 1, so dtype must be a float, not %s", dtype_name(options->dtype));
  }
  check_magic(cx, source);
  sound_file file = {.cx = cx, .source = source, .size = (sf_count_t)source->size};
  if (!open_sound(&file, SFM_READ)) return;
  check_whole(&file);
  sf_count_t frames = file.info.frames;
  mt_tensor *samples =
      new_decoded(cx, &(mt_meta){.dtype = MT_FLOAT32, .ndim = 2, .shape = {frames, file.info.channels}}, options);
  for (sf_count_t first = 0, count; first < frames && !is_meta(samples) && !failed(cx); first += count) {
    count = frames_in_piece(&file, first, frames);
    if (file.sf.readf_float(file.handle, (float *)tensor_data(samples) + first * file.info.channels, count) != count) {
      fail_file(cx, "the file is cut short: its header claims more samples than it has");
    }
  }
  file.sf.close(file.handle);
  contents->tensor = as_loaded(cx, samples, options);
  contents->rate = file.info.samplerate;
}

void write_wav(mt_context *cx, mt_sink *sink, const mt_contents *contents) {
  mt_tensor *x = contents->tensor;
  int64_t channels = x->ndim == 2 ? x->shape[1] : 1;
  bool is_pcm = x->dtype == MT_INT16;
  if (contents->rate == 0) {
    fail(cx, "sound needs its frames in a second, as in {rate = 44100}");
  } else if (!is_pcm && dtype_kind(x->dtype) != KIND_FLOAT) {
    fail(cx, "sound must be floats from -1 to 1, or int16, not %s", dtype_name(x->dtype));
  } else if (x->ndim < 1 || x->ndim > 2 || channels < 1 || channels > MAX_CHANNELS) {
    fail(cx, "sound must be {frames} or {frames, 1 to %d channels}, not %s", MAX_CHANNELS, SHAPE_TEXT(cx, &x->meta));
  }
  if (!is_pcm) x = as_dtype(cx, x, MT_FLOAT32);
  if (tensor_bytes(x) > MAX_DATA_BYTES) fail(cx, "the format holds at most 4 GiB of samples");
  sound_file file = {.cx = cx, .sink = sink};
  file.info = (SF_INFO){.samplerate = contents->rate,
                        .channels = (int)channels,
                        .format = SF_FORMAT_WAV | (is_pcm ? SF_FORMAT_PCM_16 : SF_FORMAT_FLOAT)};
  if (!open_sound(&file, SFM_WRITE)) return;
  /* The peak chunk would hold the time, and the same samples should give the same file. */
  file.sf.command(file.handle, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE);
  for (sf_count_t first = 0, count; first < x->shape[0] && !failed(cx); first += count) {
    count = frames_in_piece(&file, first, x->shape[0]);
    sf_count_t written = is_pcm ? file.sf.writef_short(file.handle, (short *)tensor_data(x) + first * channels, count)
                                : file.sf.writef_float(file.handle, (float *)tensor_data(x) + first * channels, count);
    if (written != count) fail_file(cx, "cannot write: %s", file.sf.strerror(file.handle));
  }
  file.sf.close(file.handle);
}
