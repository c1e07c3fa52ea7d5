#include "train/segments.h"

#include "base/checksum.h"

#include <stdlib.h>

enum { HELD_OUT_ONE_IN = 16, MOST_RUNS = 8, SHORTEST_SEGMENT = 8, LONGEST_SEGMENT = 2048 };

/* Only its start identifies a segment, since a copy that went through a codec may end early. */
enum { KEY_FRAMES = 48 };

typedef struct {
    uint64_t key;
    size_t segment;
} keyed_segment;

static uint64_t key_of(const bwe_dataset *data, bwe_segment segment)
{
    uint32_t crc = 0;
    for (size_t t = segment.first; t < bwe_min(segment.end, segment.first + KEY_FRAMES); t++)
        crc = bwe_crc32(crc, bwe_frame_of(data, t) + data->layout.x.dim,
                        data->layout.y.dim * sizeof(float));
    return crc;
}

static int compare_keys(const void *left, const void *right)
{
    const keyed_segment *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->segment < b->segment ? -1 : a->segment > b->segment;
}

/* Numbers the recordings in order of appearance, and returns how many there are. */
static size_t number_recordings(keyed_segment *keyed, size_t count, size_t *recording)
{
    qsort(keyed, count, sizeof *keyed, compare_keys);
    for (size_t i = 0, first = 0; i < count; i++) {
        first = keyed[i].key == keyed[first].key ? first : i;
        recording[keyed[i].segment] = keyed[first].segment;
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

static void append(bwe_segments *segments, bwe_segment segment)
{
    segments->segment[segments->count++] = segment;
    segments->frames += segment.end - segment.first;
}

bwe_status bwe_segments_cut(const bwe_dataset *data, size_t longest, bwe_segments *segments,
                            bwe_arena *arena, bwe_error *err)
{
    *segments =
        (bwe_segments){BWE_NEW(arena, data->utterances + data->frames / longest, bwe_segment)};
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t u = 0; u < data->utterances; u++)
        for (size_t t = data->starts[u], length; t < data->starts[u + 1]; t += length) {
            length = bwe_min(longest, data->starts[u + 1] - t);
            append(segments, (bwe_segment){t, t + length});
        }
    return BWE_OK;
}

bwe_status bwe_segments_split(const bwe_dataset *data, bwe_segments *training,
                              bwe_segments *held_out, bwe_arena *arena, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t longest =
        bwe_min(LONGEST_SEGMENT, bwe_max(SHORTEST_SEGMENT, data->frames / HELD_OUT_ONE_IN));
    bwe_segments cut;
    BWE_TRY(bwe_segments_cut(data, longest, &cut, &scratch, err));
    const size_t count = cut.count;
    const bwe_segment *all = cut.segment;
    keyed_segment *keyed = BWE_NEW(&scratch, count, keyed_segment);
    size_t *recording = BWE_NEW(&scratch, count, size_t);
    *training = (bwe_segments){BWE_NEW(arena, count, bwe_segment)};
    *held_out = (bwe_segments){BWE_NEW(arena, count, bwe_segment)};
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t p = 0; p < count; p++)
        keyed[p] = (keyed_segment){key_of(data, all[p]), p};
    const size_t recordings = number_recordings(keyed, count, recording);
    for (size_t p = 0; p < count; p++)
        append(is_held_out(recording[p], recordings) ? held_out : training, all[p]);
    if (!training->count)
        *training = *held_out;
    return BWE_OK;
}
