#include "model/pieces.h"

#include "base/checksum.h"

#include <stdlib.h>

enum { HELD_OUT_ONE_IN = 16, MOST_RUNS = 8, SHORTEST_PIECE = 8, LONGEST_PIECE = 2048 };

/* Only its start identifies a piece, since a copy that went through a codec may end early. */
enum { KEY_FRAMES = 48 };

typedef struct {
    uint64_t key;
    size_t piece;
} keyed_piece;

static size_t cut(const bwe_dataset *data, bwe_piece *pieces)
{
    const size_t longest =
        bwe_min(LONGEST_PIECE, bwe_max(SHORTEST_PIECE, data->frames / HELD_OUT_ONE_IN));
    size_t count = 0;
    for (size_t u = 0; u < data->utterances; u++)
        for (size_t t = data->starts[u]; t < data->starts[u + 1]; t += longest, count++)
            if (pieces)
                pieces[count] = (bwe_piece){t, bwe_min(t + longest, data->starts[u + 1])};
    return count;
}

static uint64_t key_of(const bwe_dataset *data, bwe_piece piece)
{
    uint32_t crc = 0;
    for (size_t t = piece.first; t < bwe_min(piece.end, piece.first + KEY_FRAMES); t++)
        crc = bwe_crc32(crc, bwe_frame_of(data, t) + data->layout.x.dim,
                        data->layout.y.dim * sizeof(float));
    return crc;
}

static int compare_keys(const void *left, const void *right)
{
    const keyed_piece *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->piece < b->piece ? -1 : a->piece > b->piece;
}

/* Numbers the recordings in order of appearance, and returns how many there are. */
static size_t number_recordings(keyed_piece *keyed, size_t count, size_t *recording)
{
    qsort(keyed, count, sizeof *keyed, compare_keys);
    for (size_t i = 0, first = 0; i < count; i++) {
        first = keyed[i].key == keyed[first].key ? first : i;
        recording[keyed[i].piece] = keyed[first].piece;
    }
    size_t recordings = 0;
    for (size_t p = 0; p < count; p++)
        recording[p] = recording[p] == p ? recordings++ : recording[recording[p]];
    return recordings;
}

static bool is_held_out(size_t recording, size_t recordings)
{
    const size_t run = bwe_max(1, recordings / HELD_OUT_ONE_IN / MOST_RUNS);
    const size_t period = recordings > 1 ? bwe_min(HELD_OUT_ONE_IN, recordings) : 1;
    return recording / run % period == period / 2;
}

static void append(bwe_pieces *pieces, bwe_piece piece)
{
    pieces->piece[pieces->count++] = piece;
    pieces->frames += piece.end - piece.first;
}

double bwe_squared_error(const bwe_dataset *data, size_t first, size_t frames, const float *y)
{
    double sum = 0;
    for (size_t t = first; t < first + frames; t++)
        for (size_t d = 0; d < data->layout.y.dim; d++) {
            const double error = (double)bwe_frame_of(data, t)[data->layout.x.dim + d] - *y++;
            sum += error * error;
        }
    return sum;
}

bwe_status bwe_pieces_whole(const bwe_dataset *data, bwe_pieces *pieces, bwe_arena *arena,
                            bwe_error *err)
{
    *pieces = (bwe_pieces){BWE_NEW(arena, data->utterances, bwe_piece)};
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t u = 0; u < data->utterances; u++)
        append(pieces, (bwe_piece){data->starts[u], data->starts[u + 1]});
    return BWE_OK;
}

bwe_status bwe_pieces_split(const bwe_dataset *data, bwe_pieces *training, bwe_pieces *held_out,
                            bwe_arena *arena, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t count = cut(data, NULL);
    bwe_piece *all = BWE_NEW(&scratch, count, bwe_piece);
    keyed_piece *keyed = BWE_NEW(&scratch, count, keyed_piece);
    size_t *recording = BWE_NEW(&scratch, count, size_t);
    *training = (bwe_pieces){BWE_NEW(arena, count, bwe_piece)};
    *held_out = (bwe_pieces){BWE_NEW(arena, count, bwe_piece)};
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_arena_check(arena, err));
    cut(data, all);
    for (size_t p = 0; p < count; p++)
        keyed[p] = (keyed_piece){key_of(data, all[p]), p};
    const size_t recordings = number_recordings(keyed, count, recording);
    for (size_t p = 0; p < count; p++)
        append(is_held_out(recording[p], recordings) ? held_out : training, all[p]);
    if (!training->count)
        *training = *held_out;
    return BWE_OK;
}

bool bwe_walk(bwe_walker *walker, const bwe_pieces *pieces, const bwe_dataset *data,
              const bwe_context *context, float *state)
{
    if (++walker->at < walker->end) {
        const size_t newest = bwe_min(walker->at + context->lookahead, walker->end - 1);
        bwe_context_observe(context, state, bwe_frame_of(data, newest));
        return false;
    }
    while (walker->at >= walker->end) {
        walker->piece = bwe_random_below(&walker->random, pieces->count);
        const bwe_piece piece = pieces->piece[walker->piece];
        const size_t at = piece.first + bwe_random_below(&walker->random, piece.end - piece.first);
        const bool later_part = bwe_random_below(&walker->random, 2);
        walker->at = later_part ? at : piece.first;
        walker->end = later_part ? piece.end : at;
    }
    bwe_context_begin(context, state, bwe_frame_of(data, walker->at));
    for (size_t t = walker->at + 1; t <= walker->at + context->lookahead; t++)
        bwe_context_observe(context, state, bwe_frame_of(data, bwe_min(t, walker->end - 1)));
    return true;
}
