#include "base/parallel.h"
#include "model/columns.h"
#include "model/mlp.h"

enum { SCORED_FRAMES = 96 };
_Static_assert((int)SCORED_FRAMES >= BWE_MAX_LOOKAHEAD, "a flush must fit");

typedef struct {
    bwe_mlp_stream stream;
    float *estimates;
} workspace;

typedef struct {
    const bwe_mlp *mlp;
    const bwe_dataset *data;
    const bwe_pieces *pieces;
    workspace *workspaces;
} scoring;

static void score_piece(void *context, size_t index, int worker, double *sum)
{
    const scoring *job = context;
    const bwe_piece piece = job->pieces->piece[index];
    workspace *space = &job->workspaces[worker];
    size_t scored = piece.first;
    for (size_t t = piece.first; t < piece.end; t += SCORED_FRAMES) {
        const size_t due = bwe_mlp_push(job->mlp, &space->stream, bwe_frame_of(job->data, t),
                                        bwe_layout_width(&job->data->layout),
                                        bwe_min(SCORED_FRAMES, piece.end - t), space->estimates);
        *sum += bwe_squared_error(job->data, scored, due, space->estimates);
        scored += due;
    }
    const size_t due = bwe_mlp_flush(job->mlp, &space->stream, space->estimates);
    *sum += bwe_squared_error(job->data, scored, due, space->estimates);
}

bwe_status bwe_mlp_error(const bwe_mlp *mlp, const bwe_dataset *data, const bwe_pieces *pieces,
                         bwe_team *team, double *error, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t workers = bwe_min(pieces->count, (size_t)bwe_team_threads(team));
    scoring job = {mlp, data, pieces, BWE_NEW(&scratch, workers, workspace)};
    for (size_t w = 0; job.workspaces && w < workers; w++)
        job.workspaces[w] =
            (workspace){bwe_mlp_stream_start(mlp, &scratch),
                        BWE_NEW(&scratch, (SCORED_FRAMES * mlp->context.y_dim), float)};
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_reduce(team, pieces->count, score_piece, &job, error, 1, err));
    *error /= (double)pieces->frames;
    return BWE_OK;
}

bwe_status bwe_mlp_gain(const bwe_model *model, const bwe_dataset *data, bwe_team *team,
                        double *pg_db, bwe_error *err)
{
    if (!bwe_model_mlp(model))
        return bwe_fail(err, BWE_EMISMATCH, "%s: is not an mlp",
                        bwe_container_name(bwe_model_container(model)));
    BWE_TRY(bwe_model_accepts(model, &data->layout, "the features", true, err));
    BWE_SCRATCH(scratch);
    const size_t width = bwe_layout_width(&data->layout);
    float *centre = BWE_NEW(&scratch, width, float), *scale = BWE_NEW(&scratch, width, float);
    bwe_pieces utterances;
    BWE_TRY(bwe_pieces_whole(data, &utterances, &scratch, err));
    double frames, error, spread = 0;
    BWE_TRY(bwe_measure_columns(data, team, centre, scale, &frames, err));
    BWE_TRY(bwe_mlp_error(bwe_model_mlp(model), data, &utterances, team, &error, err));
    for (size_t t = 0; t < data->frames; t++)
        spread += bwe_squared_error(data, t, 1, centre + data->layout.x.dim);
    *pg_db = spread > 0 ? 10 * log10(spread / frames / error) : 0;
    return BWE_OK;
}
