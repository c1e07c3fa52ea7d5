#include "train/segments.h"

/* Counts the segments and their frames, and lists them in `list` unless that is NULL. */
static bwe_segments find_segments(const bwe_dataset *data, const bool *chosen, size_t longest,
                                  bwe_segment *list)
{
    bwe_segments found = {list};
    for (size_t u = 0; u < data->utterances; u++)
        for (size_t first = data->starts[u], end; first < data->starts[u + 1]; first = end) {
            const size_t limit = first + bwe_min(longest, data->starts[u + 1] - first);
            for (end = chosen ? first + 1 : limit; end < limit && chosen[end] == chosen[first];)
                end++;
            if (chosen && !chosen[first])
                continue;
            if (list)
                list[found.count] = (bwe_segment){first, end};
            found.count++;
            found.frames += end - first;
        }
    return found;
}

bwe_status bwe_segments_cut(const bwe_dataset *data, const bool *chosen, size_t longest,
                            bwe_segments *segments, bwe_arena *arena, bwe_error *err)
{
    bwe_segment *list =
        BWE_NEW(arena, find_segments(data, chosen, longest, NULL).count, bwe_segment);
    BWE_TRY(bwe_arena_check(arena, err));
    *segments = find_segments(data, chosen, longest, list);
    return BWE_OK;
}
