#include "pipeline/chunk.h"

#include "io/source.h"
#include "kernels/dispatch.h"

#include <stdlib.h>
#include <string.h>

enum {
    PLAIN_CHUNK = 1 << 18,     /* samples, with no resampling; the frames do not depend on this */
    RESAMPLED_CHUNK = 1 << 20, /* long enough that designing the filter anew costs little */
    MARGINS_PER_SECOND = 10,   /* a margin of 0.1 s is ample: the filter rings for under 20 ms */
    FILE_STEP = 1 << 14,       /* samples that are read at once, and stay in the cache */
    STREAM_STEP = 1 << 10,     /* the most that are read between checks for an empty pipe */
};

static size_t common_divisor(size_t a, size_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static uint64_t chunk_start(const bwe_chunk_reader *reader, uint64_t chunk)
{
    return chunk ? chunk * reader->length - reader->before : 0;
}

bwe_status bwe_chunk_reader_open(bwe_chunk_reader *reader, const char *path,
                                 const bwe_audio_options *options, const bwe_analyser *analyser,
                                 bwe_error *err)
{
    BWE_TRY(bwe_audio_open(&reader->audio, path, options, err));
    const int from = bwe_audio_rate(reader->audio), to = bwe_analyser_rate(analyser);
    const bwe_side *x = &bwe_analyser_layout(analyser)->x, *y = &bwe_analyser_layout(analyser)->y;
    const char *name = bwe_audio_name(reader->audio);
    BWE_TRY(bwe_check_lower_band(from, x->high_hz, name, err));
    if (y->kind == BWE_KIND_LSF && from < to)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_RATE_TOO_LOW,
                                "%s: is sampled at %d Hz, so it lacks part of the band to analyse",
                                name, from);
    if (from < 2 * y->high_hz)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_NO_UPPER_BAND,
                                "%s: is sampled at %d Hz, so it has no upper band up to %d Hz, "
                                "which needs %d Hz",
                                name, from, y->high_hz, 2 * y->high_hz);
    /* A multiple of `unit` samples is a whole number of samples after resampling too. */
    const size_t unit = from / common_divisor(from, to);
    reader->length = from == to ? PLAIN_CHUNK : bwe_round_up(RESAMPLED_CHUNK, unit);
    reader->before = from == to ? 0 : bwe_round_up(from / MARGINS_PER_SECOND, unit);
    reader->after = reader->before + bwe_divide_up(bwe_analyser_window(analyser) * from, to);
    reader->position = chunk_start(reader, reader->chunk);
    reader->overlap = malloc((reader->before + reader->after) * sizeof(float));
    if (!reader->overlap)
        return bwe_fail_memory(err);
    return reader->chunk ? bwe_audio_seek(reader->audio, reader->position, err) : BWE_OK;
}

void bwe_chunk_reader_close(bwe_chunk_reader *reader)
{
    bwe_audio_destroy(reader->audio);
    free(reader->overlap);
    *reader = (bwe_chunk_reader){0};
}

bwe_chunk bwe_chunk_workspace(bwe_arena *arena, const bwe_analyser *analyser)
{
    /* The kernels take a frame in each vector lane, so a full buffer should fill whole vectors. */
    const size_t hop = bwe_analyser_hop(analyser);
    const size_t frames = bwe_round_up(bwe_divide_up(FILE_STEP, hop), BWE_PAD);
    const size_t capacity = (frames - 1) * hop + bwe_analyser_window(analyser);
    return (bwe_chunk){analyser, .signal = BWE_NEW(arena, capacity, float),
                       .scratch = BWE_NEW(arena, bwe_analyser_scratch(analyser), float),
                       .signal_capacity = capacity};
}

/* Analyses every frame that is complete, and drops the samples that no later frame needs. */
static bwe_status analyse_signal(bwe_chunk *chunk, bwe_error *err)
{
    const size_t ahead = chunk->signal_count - bwe_min(chunk->next_frame, chunk->signal_count);
    const size_t complete = bwe_analyser_frames(chunk->analyser, ahead);
    const size_t frames = bwe_min(complete, chunk->frames_left); /* the rest are the next chunk's */
    if (frames) {
        float *rows;
        BWE_TRY(bwe_slot_extend(chunk->slot, frames, &rows, err));
        bwe_analyse(chunk->analyser, chunk->signal + chunk->next_frame, frames, rows,
                    chunk->scratch);
    }
    chunk->next_frame += complete * bwe_analyser_hop(chunk->analyser);
    chunk->frames_left -= frames;
    const size_t dropped = bwe_min(chunk->next_frame, chunk->signal_count);
    chunk->signal_count -= dropped;
    chunk->next_frame -= dropped;
    memmove(chunk->signal, chunk->signal + dropped, chunk->signal_count * sizeof(float));
    return BWE_OK;
}

/* Moves the input through the resampler, and analyses the signal whenever its buffer is full. With
 * NULL in place of chunk->input, it takes the resampler's last samples. */
static bwe_status resample(bwe_chunk *chunk, const float *input, bwe_error *err)
{
    for (bool full = true; full || chunk->input_count;) {
        size_t made;
        BWE_TRY(bwe_resample(&chunk->resampler, &input, &chunk->input_count,
                             chunk->signal + chunk->signal_count,
                             chunk->signal_capacity - chunk->signal_count, &made, err));
        chunk->signal_count += made;
        full = chunk->signal_count == chunk->signal_capacity;
        if (full)
            BWE_TRY(analyse_signal(chunk, err));
    }
    return BWE_OK;
}

/* Starts on the reader's next chunk, with the samples that were read along with the one before. */
static bwe_status begin_chunk(bwe_chunk *chunk, const bwe_chunk_reader *reader, bwe_error *err)
{
    const int from = bwe_audio_rate(reader->audio), to = bwe_analyser_rate(chunk->analyser);
    const uint64_t start = chunk_start(reader, reader->chunk);
    /* These count samples at the rate of the analysis, where frame i starts at i hop. */
    const uint64_t hop = bwe_analyser_hop(chunk->analyser), length = reader->length * to / from;
    const uint64_t first_frame = bwe_divide_up(reader->chunk * length, hop);
    chunk->next_frame = first_frame * hop - start * to / from;
    chunk->frames_left = bwe_divide_up((reader->chunk + 1) * length, hop) - first_frame;
    chunk->signal_count = 0;
    chunk->input_count = reader->position - start;
    chunk->slot->resampled = from != to;
    BWE_TRY(bwe_resampler_start(&chunk->resampler, from, to, 1, err));
    return resample(chunk, reader->overlap, err);
}

/* Call this when a pipe is empty. It writes the frames of all samples so far, and gives the number
 * of further samples that complete the next frame. */
static bwe_status catch_up(bwe_chunk *chunk, const bwe_audio *audio, size_t *missing,
                           bwe_error *err)
{
    BWE_TRY(resample(chunk, chunk->input, err));
    BWE_TRY(analyse_signal(chunk, err));
    const size_t frame_end = chunk->next_frame + bwe_analyser_window(chunk->analyser);
    *missing = bwe_divide_up((frame_end - chunk->signal_count) * bwe_audio_rate(audio),
                             bwe_analyser_rate(chunk->analyser));
    bwe_slot *slot = chunk->slot;
    if (slot->begins && !slot->frames) /* a recording can be skipped until its name is written */
        return BWE_OK;
    BWE_TRY(bwe_slot_flush(slot, err));
    bwe_writer *writer = slot->owner->writer;
    const bool is_live = bwe_writer_may_cut_block(writer) &&
                         bwe_audio_ready(audio, *missing, BWE_PATIENCE_MS) < *missing;
    return is_live ? bwe_writer_cut_block(writer, err) : BWE_OK;
}

bwe_status bwe_chunk_read(bwe_chunk *chunk, bwe_chunk_reader *reader, bool *is_last, bwe_error *err)
{
    const bwe_slot *slot = chunk->slot;
    const bool is_stream = slot->recording->is_stream;
    if (!reader->audio)
        BWE_TRY(bwe_chunk_reader_open(reader, slot->recording->path, &slot->owner->corpus->options,
                                      chunk->analyser, err));
    BWE_TRY(bwe_reserve(&chunk->input, &chunk->input_capacity,
                        is_stream ? reader->length + reader->after : FILE_STEP, sizeof(float),
                        err));
    BWE_TRY(begin_chunk(chunk, reader, err));
    const uint64_t next = chunk_start(reader, ++reader->chunk);
    const uint64_t end = next + reader->before + reader->after;
    for (size_t wanted = 0, got = 0; got == wanted && reader->position < end;) {
        wanted = is_stream ? bwe_audio_ready(reader->audio, STREAM_STEP, 0) : FILE_STEP;
        if (!wanted)
            BWE_TRY(catch_up(chunk, reader->audio, &wanted, err));
        wanted = bwe_min(wanted, end - reader->position);
        float *samples = chunk->input + chunk->input_count;
        BWE_TRY(bwe_audio_read(reader->audio, samples, wanted, &got, err));
        chunk->input_count += got;
        reader->position += got;
        if (reader->position > next) { /* the next chunk starts with these samples too */
            const size_t kept = reader->position - next, fresh = bwe_min(kept, got);
            memcpy(reader->overlap + kept - fresh, samples + got - fresh, fresh * sizeof(float));
        }
        if (!is_stream)
            BWE_TRY(resample(chunk, chunk->input, err));
    }
    *is_last = reader->position <= reader->chunk * reader->length;
    return BWE_OK;
}

bwe_status bwe_chunk_finish(bwe_chunk *chunk, bwe_error *err)
{
    BWE_TRY(resample(chunk, chunk->input, err));
    BWE_TRY(resample(chunk, NULL, err));
    return analyse_signal(chunk, err);
}
