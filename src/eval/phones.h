/* The phone of each frame, from transcriptions in the format of TIMIT's .PHN files. A line of such
 * a file holds the first sample of a phone, the sample after its last, and its symbol. Samples are
 * counted at 16 kHz. A frame gets the phone in which the middle of its window lies. */
#ifndef BWEKIT_EVAL_PHONES_H
#define BWEKIT_EVAL_PHONES_H

#include "bwekit/evaluate.h"
#include "eval/name_table.h"

enum { BWE_SOUND_CLASSES = 9, BWE_MAX_PHONES = 512, BWE_MAX_PHONE_NAME = 31 };

extern const char *const bwe_sound_class_names[BWE_SOUND_CLASSES];

typedef struct {
    char name[BWE_MAX_PHONE_NAME + 1]; /* in lower case */
    size_t sound_class;
} bwe_phone;

typedef struct {
    double start, end; /* in samples */
    size_t phone;
} bwe_phone_segment;

typedef struct {
    const bwe_report *report;
    bwe_name_table files;
    double hop, window; /* in samples */
    /* TIMIT's phones by class, one for frames without a label, and then others as they are met. */
    bwe_phone phone[BWE_MAX_PHONES];
    size_t phone_count, unlabelled;
    /* The transcription of the current utterance. */
    const char *path;
    bwe_phone_segment *segments;
    size_t segment_count, segment_capacity, next_segment;
} bwe_phones;

/* Finds the files below report->phone_directory, for the stream `name` with this layout. Start with
 * all zeros, and release the phones even if this fails. The report must outlive them. */
BWE_MUST_USE bwe_status bwe_phones_open(bwe_phones *phones, const bwe_report *report,
                                        const bwe_layout *layout, const char *name, bwe_error *err);
void bwe_phones_release(bwe_phones *phones);

/* Reads the transcription of an utterance. */
BWE_MUST_USE bwe_status bwe_phones_begin(bwe_phones *phones, const char *utterance, bwe_error *err);

/* The phone of a frame of that utterance. The frames must be asked for in rising order. */
size_t bwe_phones_at(bwe_phones *phones, uint64_t frame);

/* Fails if the length of the transcription is far from that of the utterance. */
BWE_MUST_USE bwe_status bwe_phones_end(const bwe_phones *phones, const char *utterance,
                                       uint64_t frames, bwe_error *err);

#endif
