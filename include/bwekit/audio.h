/* Reading audio, and turning a corpus of it into features. There are four sections:
 *
 *   audio files   one file or pipe, read as samples
 *   corpora       the list of files of a job, gathered from paths, directories and lists
 *   extraction    a corpus to a feature stream, on several threads
 *   comparison    decoded recordings measured against their originals
 *
 * docs/features.md lists the formats, and how each kind of input is treated. A program that calls
 * any of this links with the audio libraries, which `pkg-config --static --libs bwekit` names. */
#ifndef BWEKIT_AUDIO_H
#define BWEKIT_AUDIO_H

#include "bwekit/evaluate.h"
#include "bwekit/parallel.h"
#include "bwekit/spectral.h"
#include "bwekit/stream.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Audio files
 *
 * A bwe_audio reads a file or a pipe, as floats with a full scale of 1. The format is recognized by
 * the content. Only a file with no header goes by its extension, such as ".ulaw". */

typedef enum {
    BWE_RAW_PCM16, /* little-endian */
    BWE_RAW_ULAW,
    BWE_RAW_ALAW,
    BWE_RAW_GSM, /* GSM 06.10, in frames of 33 bytes */
} bwe_raw_coding;

/* With all fields 0, any audio is read whole, if its header or its extension says how, and its
 * channels are identical. */
typedef struct {
    int raw_rate;  /* other input is mono at this rate, in raw_coding */
    int channel;   /* the one to read, counted from 1 */
    uint64_t skip; /* samples dropped from the start; positions and lengths do not count them */
    bwe_raw_coding raw_coding;
    bool measure_bands; /* for bwe_audio_band_powers */
    /* Unless one is chosen, read them all, interleaved. Extraction and comparison refuse this. */
    bool all_channels;
    int band_limit_hz; /* the limit that measure_bands is about; 0 stands for 4000 */
} bwe_audio_options;

typedef struct bwe_audio bwe_audio;

/* "-" is standard input. path must outlive the audio. Threads may open files at the same time. */
BWE_MUST_USE bwe_status bwe_audio_open(bwe_audio **out, const char *path,
                                       const bwe_audio_options *options, bwe_error *err);
void bwe_audio_destroy(bwe_audio *audio);

/* Decodes the whole file, to find any fault in it. */
BWE_MUST_USE bwe_status bwe_audio_verify(const char *path, const bwe_audio_options *options,
                                         bwe_error *err);

/* The path, or "standard input", for messages; and the sampling rate in Hz. */
const char *bwe_audio_name(const bwe_audio *audio);
int bwe_audio_rate(const bwe_audio *audio);

/* How many channels are read: 1, but for the option all_channels. */
int bwe_audio_channels(const bwe_audio *audio);

/* Fills samples[max][channels], and *got is less than max only at the end. It is an error if the
 * audio is cut short or damaged, if its channels differ and none was chosen, or if a sample is not
 * finite. */
BWE_MUST_USE bwe_status bwe_audio_read(bwe_audio *audio, float *samples, size_t max, size_t *got,
                                       bwe_error *err);

/* Call this at the end of the audio. It fails if the option `skip` has dropped every sample. */
BWE_MUST_USE bwe_status bwe_audio_check_skip(const bwe_audio *audio, bwe_error *err);

/* How many of the next `count` samples can be read without waiting for a pipe, after a wait of up
 * to patience_ms for more of them. For PCM and G.711 this is exact, up to 64 kB. A codec such as
 * FLAC or GSM reads ahead, so its samples count only if the pipe holds plenty. */
size_t bwe_audio_ready(const bwe_audio *audio, size_t count, int patience_ms);

/* Whether fewer than `count` are ready now. A live program can use the wait to pass on its results.
 */
bool bwe_audio_would_wait(const bwe_audio *audio, size_t count);

/* The number of samples that the header declares, if the audio allows exact seeking. It is 0 for a
 * pipe, and for codecs such as MP3 whose samples depend on where decoding started. Call
 * bwe_audio_seek only if it is not 0. The position counts samples from the start. */
uint64_t bwe_audio_seekable_length(const bwe_audio *audio);
BWE_MUST_USE bwe_status bwe_audio_seek(bwe_audio *audio, uint64_t position, bwe_error *err);

/* The power of the samples read so far, within the telephone band and just above the band limit.
 * These are sums over short segments, so those of the parts of a recording can be added. They stay
 * 0 without measure_bands, and stop growing once the audio has proved to be wideband. */
typedef struct {
    double lower, upper;
    uint64_t segments;
    uint64_t wide_segments; /* those in which the upper is loud, and the greater */
} bwe_band_powers;

bwe_band_powers bwe_audio_band_powers(const bwe_audio *audio);

/* Whether such audio has sound, but none above the band limit, as when it was upsampled. */
bool bwe_lacks_upper_band(bwe_band_powers powers);

/* Corpora
 *
 * A corpus is an ordered list of recordings, each of which becomes one utterance. Start from one
 * that is all zeros but for its options, add to it, finish it, and release it when done. */

typedef struct {
    char *path, *name; /* the name is the utterance's */
    uint64_t bytes;    /* the file's size, or 0 if it is a stream or is missing */
    bool is_stream;    /* standard input, a FIFO or a device: it can be read only once */
} bwe_recording;

typedef struct {
    bwe_audio_options options;
    bwe_recording *recordings;
    size_t count, capacity;
    size_t copies; /* files left out because another holds the same utterance */
} bwe_corpus;

void bwe_corpus_release(bwe_corpus *corpus);

/* Adds a file ("-" is standard input), or all audio below a directory in sorted order. A file
 * that is missing or damaged is added too, so that whoever reads it may choose to go on. */
BWE_MUST_USE bwe_status bwe_corpus_add(bwe_corpus *corpus, const char *path, bwe_error *err);

/* Adds what a text file names: on each line a path, or an utterance's name and a path. */
BWE_MUST_USE bwe_status bwe_corpus_add_list(bwe_corpus *corpus, const char *list, bwe_error *err);

/* Call it after the last addition. It leaves out X.WAV.wav if X.WAV is in the corpus too. */
BWE_MUST_USE bwe_status bwe_corpus_finish(bwe_corpus *corpus, bwe_error *err);

/* Extraction
 *
 * Each recording is read, resampled to the analyser's rate if necessary, and analysed. */

typedef struct {
    size_t utterances; /* written */
    size_t too_short;  /* of those, the ones that are shorter than a window, and have no frames */
    size_t resampled;  /* of those written, the ones that had another rate */
    size_t skipped;    /* bad files that were left out */
    uint64_t frames;
    /* Of those written, the ones that have no sound above band_limit_hz although the features
     * describe a band there, and the first of them. These three are set when the job ends. */
    size_t narrowband;
    const bwe_recording *first_narrowband;
    int band_limit_hz;
} bwe_extract_totals;

/* The callbacks may be NULL. They are called in the corpus's order, by one thread at a time. */
typedef struct {
    bwe_pool *pool;
    /* If this is set, a bad file is left out and its error comes here. Otherwise the job fails. */
    void (*skip)(void *user, const bwe_error *error);
    /* Called after each recording, with the totals so far. */
    void (*report)(void *user, const bwe_corpus *corpus, const bwe_extract_totals *totals);
    void *user;
} bwe_extraction;

/* Writes an utterance for each recording, in order. The caller then finishes the writer. The output
 * does not depend on the number of threads, nor the memory used on the recordings' lengths. */
BWE_MUST_USE bwe_status bwe_extract(const bwe_corpus *corpus, const bwe_analyser *analyser,
                                    const bwe_extraction *how, bwe_writer *writer,
                                    bwe_extract_totals *totals, bwe_error *err);

/* Comparison
 *
 * docs/sound.md defines the figures. */

enum { BWE_DELAY, BWE_LSD, BWE_LSD_LOWER, BWE_LSD_UPPER, BWE_SIBILANT, BWE_AUDIO_FIGURES };

typedef struct {
    const bwe_corpus *reference, *decoded;
    bool by_name;        /* recordings are paired by their names, and otherwise by their order */
    bool is_delay_known; /* it is decoded->options.skip, and is not searched for */
    bwe_pool *pool;
    /* If this is set, a pair that cannot be compared is left out, and its error comes here. */
    void (*skip)(void *user, const bwe_error *error);
    void *user;
} bwe_audio_comparison;

typedef struct {
    double least_ms, most_ms;
} bwe_delay_range;

/* It is an error if a recording has no partner, is silent, does not resemble its partner, or lacks
 * a part of it. Each thread holds one whole pair in memory. */
BWE_MUST_USE bwe_status bwe_evaluate_audio(const bwe_audio_comparison *how,
                                           const bwe_report *report, bwe_delay_range *delays,
                                           bwe_error *err);

#ifdef __cplusplus
}
#endif

#endif
