#include "train/split.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HELD_OUT_ONE_IN = 16 };

/* A run is long enough for a network's context to fill, if the data allows that. */
enum { MOST_RUNS = 8, SHORTEST_RUN = 128 };

/* Segments are the unit of the random effects and of sharing validation among threads, so one long
 * utterance must make several. */
enum { SHORTEST_SEGMENT = 8, LONGEST_SEGMENT = 2048 };

typedef struct {
    const bwe_dataset *data;
    size_t first, length;
    size_t recording_start; /* the earliest first frame among the copies of its recording */
} utterance;

/* Compares the y of two utterances for as long as both last. */
static int compare_common_frames(const utterance *a, const utterance *b)
{
    const bwe_layout *layout = &a->data->layout;
    int order = 0;
    for (size_t t = 0; !order && t < bwe_min(a->length, b->length); t++)
        order = memcmp(bwe_frame_of(a->data, a->first + t) + layout->x.dim,
                       bwe_frame_of(b->data, b->first + t) + layout->x.dim,
                       layout->y.dim * sizeof(float));
    return order;
}

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int by_y(const void *left, const void *right)
{
    const utterance *a = left, *b = right;
    const int order = compare_common_frames(a, b);
    return order ? order : compare_sizes(a->length, b->length);
}

static int by_recording(const void *left, const void *right)
{
    return compare_sizes(((const utterance *)left)->recording_start,
                         ((const utterance *)right)->recording_start);
}

/* Lists the utterances that have frames, with the copies of each recording together and the
 * recordings in their order in the data. Returns how many it listed. */
static size_t group_copies(const bwe_dataset *data, utterance *list)
{
    size_t count = 0;
    for (size_t u = 0; u < data->utterances; u++)
        if (data->starts[u + 1] > data->starts[u])
            list[count++] =
                (utterance){data, data->starts[u], data->starts[u + 1] - data->starts[u]};
    qsort(list, count, sizeof *list, by_y);
    for (size_t first = 0, end; first < count; first = end) {
        size_t earliest = list[first].first;
        for (end = first + 1; end < count && !compare_common_frames(&list[end - 1], &list[end]);
             end++)
            earliest = bwe_min(earliest, list[end].first);
        for (size_t i = first; i < end; i++)
            list[i].recording_start = earliest;
    }
    qsort(list, count, sizeof *list, by_recording);
    return count;
}

/* The recordings are taken in order. Half-way through each period, another run's worth of frames is
 * owed to the validation set, and frames are held out until that has been paid. */
typedef struct {
    double period, passed, held_out; /* in frames */
} run_schedule;

/* Decides on the next frames as a whole, by which way comes closer to what is owed. */
static bool hold_out_next(run_schedule *runs, size_t frames)
{
    runs->passed += (double)frames;
    const double owed =
        round(runs->passed / runs->period) * runs->period / HELD_OUT_ONE_IN - runs->held_out;
    const bool held = 2 * owed >= (double)frames;
    runs->held_out += held ? (double)frames : 0;
    return held;
}

/* A recording that fits in a run is kept whole, and a longer one is cut. */
static void hold_out_recording(run_schedule *runs, const utterance *copies, size_t count,
                               bool *held)
{
    size_t frames = 0, longest = 0;
    for (size_t c = 0; c < count; c++) {
        frames += copies[c].length;
        longest = bwe_max(longest, copies[c].length);
    }
    const bool whole = (double)frames <= runs->period / HELD_OUT_ONE_IN;
    bool is_held = whole && hold_out_next(runs, frames);
    for (size_t t = 0; t < longest; t++) {
        size_t present = 0;
        for (size_t c = 0; c < count; c++)
            present += t < copies[c].length;
        is_held = whole ? is_held : hold_out_next(runs, present);
        for (size_t c = 0; is_held && c < count; c++)
            if (t < copies[c].length)
                held[copies[c].first + t] = true;
    }
}

static void hold_out(const bwe_dataset *data, utterance *list, bool *held)
{
    const size_t count = group_copies(data, list);
    const size_t periods =
        bwe_min(MOST_RUNS, bwe_divide_up(data->frames, HELD_OUT_ONE_IN * SHORTEST_RUN));
    run_schedule runs = {(double)data->frames / (double)periods};
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && !by_recording(&list[first], &list[end]);)
            end++;
        hold_out_recording(&runs, list + first, end - first, held);
    }
}

bwe_status bwe_split_data(bwe_split *split, const bwe_dataset *data, bwe_pool *pool,
                          bwe_arena *arena, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    utterance *list = BWE_NEW(&scratch, data->utterances, utterance);
    bool *held = BWE_NEW(&scratch, data->frames, bool);
    bool *is_training = BWE_NEW(arena, data->frames, bool);
    bool *is_inlier = BWE_NEW(arena, data->frames, bool);
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_arena_check(arena, err));
    *split = (bwe_split){.is_training = is_training, .is_inlier = is_inlier};
    BWE_TRY(bwe_find_outliers(&split->outliers, data, pool, is_inlier, err));
    hold_out(data, list, held);
    for (size_t t = 0; t < data->frames; t++) {
        is_training[t] = is_inlier[t] && !held[t];
        held[t] &= is_inlier[t];
    }
    const size_t longest =
        bwe_min(LONGEST_SEGMENT, bwe_max(SHORTEST_SEGMENT, data->frames / HELD_OUT_ONE_IN));
    BWE_TRY(bwe_segments_cut(data, is_training, longest, &split->training, arena, err));
    BWE_TRY(bwe_segments_cut(data, held, longest, &split->validation, arena, err));
    if (!split->validation.count)
        split->validation = split->training;
    return BWE_OK;
}

bwe_network_result bwe_split_summary(const bwe_split *split)
{
    const bool is_apart = split->validation.segment != split->training.segment;
    return (bwe_network_result){split->training.frames, is_apart ? split->validation.frames : 0,
                                split->outliers.count, split->outliers.first};
}
