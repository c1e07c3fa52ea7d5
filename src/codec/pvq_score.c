#include "base/parallel.h"
#include "bwekit/spectral.h"
#include "codec/loop.h"
#include "model/pieces.h"

enum { SCORED_FRAMES = 64 };

typedef struct {
    bwe_loop_end end;
    float *decoded;
} workspace;

typedef struct {
    const bwe_loop *loop;
    const bwe_dataset *data;
    workspace *workspaces;
} scoring;

static void score_utterance(void *context, size_t utterance, int worker, double *sum)
{
    const scoring *job = context;
    const bwe_dataset *data = job->data;
    const size_t width = bwe_layout_width(&data->layout), end = data->starts[utterance + 1];
    workspace *space = &job->workspaces[worker];
    space->end.begun = false;
    for (size_t first = data->starts[utterance]; first < end; first += SCORED_FRAMES) {
        const size_t frames = bwe_min(SCORED_FRAMES, end - first);
        const float *x = bwe_frame_of(data, first), *y = x + data->layout.x.dim;
        uint32_t indices[SCORED_FRAMES * BWE_MAX_PARTS];
        bwe_loop_encode(job->loop, &space->end, x, width, y, width, frames, indices,
                        space->decoded);
        if (!bwe_layout_is_lsf(&data->layout)) {
            *sum += bwe_squared_error(data, first, frames, space->decoded);
            continue;
        }
        float sd_db[SCORED_FRAMES];
        bwe_spectral_distortion(&data->layout.y, y, width, space->decoded, job->loop->dim, frames,
                                sd_db);
        for (size_t t = 0; t < frames; t++)
            *sum += sd_db[t];
    }
}

bwe_status bwe_pvq_score(const bwe_coder *coder, const bwe_dataset *data, bwe_team *team,
                         double *score, bwe_error *err)
{
    if (!bwe_coder_loop(coder))
        return bwe_fail(err, BWE_EMISMATCH, "only a coder from pvq-train can be scored so");
    BWE_TRY(bwe_coder_accepts(coder, &data->layout, "the features", true, err));
    BWE_SCRATCH(scratch);
    const size_t workers = bwe_min(data->utterances, (size_t)bwe_team_threads(team));
    scoring job = {bwe_coder_loop(coder), data, BWE_NEW(&scratch, workers, workspace)};
    for (size_t w = 0; job.workspaces && w < workers; w++)
        job.workspaces[w] = (workspace){bwe_loop_end_start(job.loop, true, &scratch),
                                        BWE_NEW(&scratch, (SCORED_FRAMES * job.loop->dim), float)};
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_reduce(team, data->utterances, score_utterance, &job, score, 1, err));
    *score /= (double)data->frames;
    *score = bwe_layout_is_lsf(&data->layout) ? *score : sqrt(*score);
    return BWE_OK;
}
