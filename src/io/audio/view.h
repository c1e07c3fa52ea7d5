/* libsndfile reads through callbacks that show it a view: a range of the input's bytes that it
 * should take for the whole file, with a length in the header that it can work with. */
#ifndef BWEKIT_IO_AUDIO_VIEW_H
#define BWEKIT_IO_AUDIO_VIEW_H

#include "io/audio/header.h"
#include "io/audio/itu_codecs.h"

#include <sndfile.h>

/* A position beyond the end of any input. */
#define BWE_END_OF_INPUT ((uint64_t)INT64_MAX >> 1)

/* libsndfile needs a length, and counts the samples of ADPCM in an int. This is what it is told in
 * place of a dummy, and is 35 hours of ADPCM at 16 kHz. */
enum { BWE_LONGEST_CODED_BYTES = 1000000000 };

typedef struct {
    /* The caller sets these, in bytes of the input, and the rest to zeros. */
    bwe_seekable *source;
    uint64_t base, end;     /* where the view begins, and where reading stops */
    uint64_t claimed_end;   /* where libsndfile is told that it ends, if that is later */
    bwe_header_field patch; /* libsndfile sees this value in place of the input's */
    bool hides_id3v1;       /* an ID3v1 tag at the end of the input is not shown */
    bool is_gsm;            /* it holds nothing but GSM frames, whose marks libsndfile ignores */
    bool may_be_coded;      /* it has no header, so it may be in a coding that we do not read */
    bwe_signature_search search; /* for a second file, in the bytes that are read */

    uint64_t cursor;   /* libsndfile's position, from `base` */
    const char *fault; /* what is wrong with the bytes that were read, or NULL */
    bwe_itu_test itu_test;
} bwe_view;

/* The view of an input that has this header. */
bwe_view bwe_view_of_container(const bwe_audio_header *header, bwe_seekable *source);

/* Opens libsndfile on the view, which must stay where it is until *file is closed. For headerless
 * samples, *info must describe them. */
BWE_MUST_USE bwe_status bwe_view_open(bwe_view *view, SNDFILE **file, SF_INFO *info,
                                      bwe_error *err);

/* sf_open_virtual keeps the cause of a failure in a global, which every open overwrites. This is
 * that call for any thread. It fills in the cause if it returns NULL. */
enum { BWE_SNDFILE_CAUSE_BYTES = 256 };
SNDFILE *bwe_sndfile_open(SF_VIRTUAL_IO *calls, int mode, SF_INFO *info, void *context,
                          char cause[BWE_SNDFILE_CAUSE_BYTES]);

/* Reads a whole regular file, to see whether its container's signature comes a second time. */
bool bwe_has_second_header(const bwe_audio_header *header, bwe_seekable *source);

#endif
