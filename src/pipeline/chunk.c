#include "pipeline/chunk.h"

#include "kernels/dispatch.h"

#include <string.h>

enum {
    PLAIN_SAMPLES = 1 << 18,     /* in a piece; the frames do not depend on this */
    RESAMPLED_SAMPLES = 1 << 20, /* long enough to repay the design of a filter */
    MARGINS_PER_SECOND = 10,     /* the filter rings for under 20 ms */
    SIGNAL_SAMPLES = 1 << 14,
    BATCH_FRAMES = 64,
};

static size_t common_divisor(size_t a, size_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

bwe_cutting bwe_cutting_for(const bwe_analyser *analyser, int rate)
{
    const size_t from = (size_t)rate, to = (size_t)bwe_analyser_rate(analyser);
    const size_t window = bwe_divide_up(bwe_analyser_window(analyser) * from, to);
    if (from == to)
        return (bwe_cutting){rate, PLAIN_SAMPLES, 0, window};
    const size_t unit = from / common_divisor(from, to); /* whole samples at both rates */
    const size_t margin = bwe_round_up(from / MARGINS_PER_SECOND, unit);
    return (bwe_cutting){rate, bwe_round_up(RESAMPLED_SAMPLES, unit), margin, window + margin};
}

bwe_status bwe_chunk_prepare(bwe_chunk *piece, bwe_arena *arena, const bwe_analyser *analyser,
                             bwe_frame_sink *sink, void *context, bwe_error *err)
{
    /* A full buffer holds whole vectors of frames. */
    const size_t hop = bwe_analyser_hop(analyser);
    const size_t frames = bwe_round_up(bwe_divide_up(SIGNAL_SAMPLES, hop), BWE_PAD);
    const size_t capacity = (frames - 1) * hop + bwe_analyser_window(analyser);
    const size_t width = bwe_layout_width(bwe_analyser_layout(analyser));
    *piece = (bwe_chunk){.analyser = analyser, .sink = sink, .context = context};
    piece->capacity = capacity;
    piece->signal = BWE_NEW(arena, capacity, float);
    piece->features = BWE_NEW(arena, BATCH_FRAMES * width, float);
    piece->scratch = BWE_NEW(arena, bwe_analyser_scratch(analyser), float);
    return bwe_arena_check(arena, err);
}

bwe_status bwe_chunk_start(bwe_chunk *piece, const bwe_cutting *cutting, uint64_t number,
                           bwe_error *err)
{
    const int rate = bwe_analyser_rate(piece->analyser);
    const size_t hop = bwe_analyser_hop(piece->analyser);
    const uint64_t length = cutting->length * (size_t)rate / (size_t)cutting->rate;
    const uint64_t before = number ? cutting->before * (size_t)rate / (size_t)cutting->rate : 0;
    const uint64_t first_frame = bwe_divide_up(number * length, hop);
    piece->held = 0;
    piece->next = first_frame * hop - (number * length - before);
    piece->frames_left = bwe_divide_up((number + 1) * length, hop) - first_frame;
    return bwe_resampler_start(&piece->resampler, cutting->rate, rate, err);
}

bwe_status bwe_chunk_flush(bwe_chunk *piece, bwe_error *err)
{
    while (piece->next < piece->held) {
        const size_t frames =
            bwe_min(bwe_analyser_frames(piece->analyser, piece->held - piece->next),
                    bwe_min(piece->frames_left, BATCH_FRAMES));
        if (!frames)
            break;
        bwe_analyse(piece->analyser, piece->signal + piece->next, frames, piece->features,
                    piece->scratch);
        piece->next += frames * bwe_analyser_hop(piece->analyser);
        piece->frames_left -= frames;
        BWE_TRY(piece->sink(piece->context, piece->features, frames, err));
    }
    const size_t spent = piece->frames_left ? bwe_min(piece->next, piece->held) : piece->held;
    piece->held -= spent;
    piece->next -= bwe_min(spent, piece->next);
    memmove(piece->signal, piece->signal + spent, piece->held * sizeof *piece->signal);
    return BWE_OK;
}

bwe_status bwe_chunk_push(bwe_chunk *piece, const float *samples, size_t count, bwe_error *err)
{
    for (bool full = true; full || count;) {
        size_t made;
        BWE_TRY(bwe_resample(&piece->resampler, &samples, &count, piece->signal + piece->held,
                             piece->capacity - piece->held, &made, err));
        piece->held += made;
        full = piece->held == piece->capacity;
        if (full)
            BWE_TRY(bwe_chunk_flush(piece, err));
    }
    return samples ? BWE_OK : bwe_chunk_flush(piece, err);
}
