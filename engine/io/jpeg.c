/* JPEG images, through TurboJPEG, which is loaded on first use. */
#include "io/formats.h"
#include "io/library.h"

#include <turbojpeg.h>

#define JPEG_FUNCTIONS(X) X(Decompress2) X(DecompressHeader3) X(Destroy) X(GetErrorStr2) X(InitDecompress)
#define POINTER(name) __typeof__(tj##name) *(name);
#define SYMBOL(name) LIBRARY_SYMBOL(tj##name)
typedef struct turbojpeg {
  JPEG_FUNCTIONS(POINTER)
} turbojpeg;

#define MAX_PIXELS (INT64_C(1) << 28)
#define MAX_FILE_BYTES (UINT64_C(1) << 30)
/* Huffman coding spends at least a bit on each block of 64 pixels. */
#define MAX_PIXELS_IN_A_BYTE 512
/* A warning means damage, which the library would paint grey. Hundreds of scans only serve to waste time. */
#define FLAGS (TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS)

static mt_tensor *decode(mt_context *cx, const turbojpeg *tj, tjhandle decoder, const unsigned char *file,
                         uint64_t bytes, const mt_load_options *options) {
  int width = 0, height = 0, subsampling = 0, colours = 0;
  if (tj->DecompressHeader3(decoder, file, bytes, &width, &height, &subsampling, &colours) != 0) {
    fail_file(cx, "the image is damaged: %s", tj->GetErrorStr2(decoder));
  }
  int64_t pixels = (int64_t)width * height;
  if (pixels == 0) fail_file(cx, "the file holds no image");
  if (colours == TJCS_CMYK || colours == TJCS_YCCK) fail_file(cx, "the image is in CMYK; only RGB and grey are read");
  if (pixels > MAX_PIXELS) fail_file(cx, "%d by %d is over the limit of 268 million pixels", height, width);
  if ((uint64_t)pixels / MAX_PIXELS_IN_A_BYTE > bytes) {
    fail_file(cx, "the file is cut short: it cannot hold %d by %d pixels", height, width);
  }
  bool is_grey = colours == TJCS_GRAY;
  mt_meta meta = {.dtype = MT_UINT8, .ndim = 3, .shape = {height, width, is_grey ? 1 : 3}};
  mt_tensor *image = new_decoded(cx, &meta, options);
  if (is_meta(image)) return image;
  /* For a progressive image the library holds a 16-bit coefficient for each sample. */
  account_for(cx, 2 * tensor_bytes(image));
  if (!failed(cx) && tj->Decompress2(decoder, file, bytes, tensor_data(image), width, 0, height,
                                     is_grey ? TJPF_GRAY : TJPF_RGB, FLAGS) != 0) {
    fail_file(cx, "the image is damaged: %s", tj->GetErrorStr2(decoder));
  }
  return image;
}

mt_tensor *read_jpeg(mt_context *cx, mt_source *source, const mt_load_options *options) {
  static const char *const libraries[2] = {SYSTEM_LIBRARY("turbojpeg", "0"), SYSTEM_ANY_LIBRARY("turbojpeg")};
  if (source->size == 0) fail_file(cx, "the file is empty");
  if (source->size > MAX_FILE_BYTES) fail_file(cx, "the file is over the limit of 1 GiB for a JPEG image");
  turbojpeg tj;
  if (failed(cx) || LOAD_FUNCTIONS(cx, libraries, JPEG_FUNCTIONS(SYMBOL), &tj) != MT_OK) return cx->error_tensor;
  unsigned char *file = scope_allocate(cx, source->size, 1);
  if (file == NULL || source_read(cx, source, file, source->size, 0) != MT_OK) return cx->error_tensor;
  tjhandle decoder = tj.InitDecompress();
  if (decoder == NULL) {
    fail_with(cx, MT_ERROR_MEMORY, "not enough memory for the decoder");
    return cx->error_tensor;
  }
  mt_tensor *image = decode(cx, &tj, decoder, file, source->size, options);
  tj.Destroy(decoder);
  return as_loaded(cx, image, options);
}
