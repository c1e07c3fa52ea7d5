#include "bwekit/coding.h"

#include "bwekit/join.h"
#include "codec/channel.h"
#include "codec/kind.h"
#include "model/spread.h"

enum { STEP_FRAMES = 512 };

/* Input frames end with y when encoding, and with indices when decoding. */
typedef struct {
    const bwe_coder *coder;
    bool encodes;
    size_t width;
    bwe_writer *writer;
} coding;

typedef struct {
    bwe_arena arena;
    bwe_encoder *encoder;
    bwe_decoder *decoder;
    uint32_t indices[]; /* [STEP_FRAMES][parts] */
} worker;

_Static_assert((int)STEP_FRAMES >= (int)BWE_MAX_LOOKAHEAD, "a flush must fit the indices");

static bwe_status create_worker(void *context, void **state, bwe_error *err)
{
    const coding *job = context;
    bwe_arena arena = {0};
    const size_t index_bytes = sizeof(uint32_t) * STEP_FRAMES * job->coder->code.parts;
    worker *self = *state = bwe_arena_take(&arena, 1, sizeof *self + index_bytes);
    if (!self)
        return bwe_fail_memory(err);
    self->arena = arena;
    return job->encodes ? bwe_encoder_create(&self->encoder, job->coder, err)
                        : bwe_decoder_create(&self->decoder, job->coder, err);
}

static void destroy_worker(void *state)
{
    worker *self = state;
    bwe_encoder_destroy(self->encoder);
    bwe_decoder_destroy(self->decoder);
    bwe_arena_release(&self->arena);
}

static size_t store_indices(const coding *job, const worker *self, size_t frames, float *results)
{
    const size_t count = frames * job->coder->code.parts;
    for (size_t i = 0; i < count; i++)
        results[i] = (float)(int32_t)self->indices[i];
    return count;
}

/* These two return the floats that they wrote. No frames means the end of the utterance. */
static size_t encode_step(const coding *job, worker *self, const float *frames, size_t count,
                          float *results)
{
    const size_t width = job->width, y_at = width - job->coder->y_dim;
    const size_t due = count ? bwe_encoder_push(self->encoder, frames, width, frames + y_at, width,
                                                count, self->indices)
                             : bwe_encoder_flush(self->encoder, self->indices);
    return store_indices(job, self, due, results);
}

static size_t decode_step(const coding *job, worker *self, const float *frames, size_t count,
                          float *results)
{
    const size_t width = job->width, parts = job->coder->code.parts;
    for (size_t t = 0; t < count; t++)
        for (size_t part = 0; part < parts; part++)
            self->indices[t * parts + part] =
                (uint32_t)(int32_t)frames[(t + 1) * width - parts + part];
    const size_t due =
        count ? bwe_decoder_push(self->decoder, frames, width, self->indices, count, results)
              : bwe_decoder_flush(self->decoder, results);
    return due * job->coder->y_dim;
}

static size_t result_width(const coding *job)
{
    return job->encodes ? job->coder->code.parts : job->coder->y_dim;
}

static void process(void *context, void *state, const bwe_batch *batch, const bwe_span *span,
                    float *results)
{
    const coding *job = context;
    size_t (*const step)(const coding *, worker *, const float *, size_t, float *) =
        job->encodes ? encode_step : decode_step;
    const size_t seen = span->begins ? 0 : job->coder->delay; /* as the last span's look-ahead */
    const size_t end = span->first + span->frames + span->ahead;
    results += span->first * result_width(job);
    for (size_t t = span->first + seen; t < end; t += STEP_FRAMES)
        results += step(job, state, batch->values + t * job->width, bwe_min(STEP_FRAMES, end - t),
                        results);
    if (span->ends)
        step(job, state, batch->values, 0, results);
}

static bwe_status deliver(void *context, const bwe_batch *batch, const float *results,
                          bwe_error *err)
{
    return bwe_batch_write(batch, results, ((coding *)context)->writer, err);
}

static bwe_status run(coding job, bwe_reader *reader, bwe_team *team, uint64_t *frames,
                      bwe_error *err)
{
    job.width = bwe_layout_width(bwe_reader_layout(reader));
    const bwe_filter filter = {.has_memory = job.coder->has_memory,
                               .lookahead = job.coder->delay,
                               .context = &job,
                               .create_state = create_worker,
                               .destroy_state = destroy_worker,
                               .process = process,
                               .result_width = result_width(&job),
                               .deliver = deliver};
    return bwe_filter_run(&filter, reader, team, frames, err);
}

bwe_status bwe_encoding_code(const bwe_coder *coder, const bwe_reader *features, bwe_code *code,
                             bwe_error *err)
{
    const bwe_layout *input = bwe_reader_layout(features);
    BWE_TRY(bwe_coder_accepts(coder, input, bwe_reader_name(features), true, err));
    *code = coder->code;
    code->layout = bwe_layout_only_y(input);
    if (input->y.kind == BWE_KIND_FOREIGN)
        code->layout.y = coder->code.layout.y;
    return BWE_OK;
}

bwe_status bwe_encode_stream(const bwe_coder *coder, bwe_reader *features, bwe_writer *writer,
                             bwe_team *team, uint64_t *frames, bwe_error *err)
{
    bwe_code code;
    BWE_TRY(bwe_encoding_code(coder, features, &code, err));
    return run((coding){coder, .encodes = true, .writer = writer}, features, team, frames, err);
}

static bwe_status check_code(const bwe_coder *coder, const bwe_code *code, const char *name,
                             bwe_error *err)
{
    const bwe_code *own = &coder->code;
    const char *own_name = bwe_container_name(coder->container);
    if (code->codebook_id != own->codebook_id)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s was encoded with codebook %08x, but %s is codebook %08x; bwe-info "
                        "shows a file's id",
                        name, code->codebook_id, own_name, own->codebook_id);
    bool same = code->model_id == own->model_id && code->parts == own->parts;
    for (size_t part = 0; same && part < own->parts; part++)
        same = code->size[part] == own->size[part];
    if (!same)
        return bwe_fail(err, BWE_EMISMATCH, "%s has the id of %s, but other parts or another model",
                        name, own_name);
    return bwe_layout_match(&code->layout, name, &own->layout, own_name, BWE_USES_Y, err);
}

static bwe_status check_bare(const bwe_coder *coder, const bwe_reception *reception, bwe_error *err)
{
    const bwe_layout *indices = bwe_reader_layout(reception->indices);
    const char *name = bwe_reader_name(reception->indices);
    const char *own_name = bwe_container_name(coder->container);
    if (indices->x.dim || indices->y.dim != coder->code.parts)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s has %zu values in a frame, but %s takes %u: an index for each part",
                        name, bwe_layout_width(indices), own_name, coder->code.parts);
    if (coder->has_memory && !reception->x && !reception->whole_utterances)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s does not say where utterances end, but %s starts afresh at each; give "
                        "a stream of the same lengths with -x, or -1 if each file is one utterance",
                        name, own_name);
    return BWE_OK;
}

bwe_status bwe_decoding_layout(const bwe_coder *coder, const bwe_reception *reception,
                               bwe_layout *layout, bwe_error *err)
{
    const bwe_code *code = reception->code;
    if (code)
        BWE_TRY(check_code(coder, code, bwe_reader_name(reception->indices), err));
    if (coder->x_dim && !reception->x)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s: predicts from x; give the stream that holds x with -x",
                        bwe_container_name(coder->model ? coder->model : coder->container));
    if (!code)
        BWE_TRY(check_bare(coder, reception, err));
    *layout = code ? code->layout : (bwe_layout){.y = coder->code.layout.y};
    if (!reception->x)
        return BWE_OK;
    const bwe_layout *x = bwe_reader_layout(reception->x);
    layout->hop_ms = layout->hop_ms > 0 ? layout->hop_ms : x->hop_ms;
    layout->sampled |= x->sampled;
    return bwe_coder_accepts(coder, x, bwe_reader_name(reception->x), false, err);
}

bwe_status bwe_decode_stream(const bwe_coder *coder, const bwe_reception *reception,
                             bwe_writer *writer, bwe_team *team, bwe_reception_counts *counts,
                             bwe_error *err)
{
    bwe_layout layout;
    BWE_TRY(bwe_decoding_layout(coder, reception, &layout, err));
    *counts = (bwe_reception_counts){0};
    bwe_reader *received, *joined = NULL;
    BWE_TRY(bwe_channel_open(&received, coder, reception, counts, err));
    const bwe_pairing pairing = {.take = coder->x_dim ? BWE_USES_X : 0, .recut = !reception->code};
    bwe_status status =
        reception->x ? bwe_join_open(&joined, reception->x, received, pairing, err) : BWE_OK;
    if (status == BWE_OK)
        status = run((coding){coder, .writer = writer}, joined ? joined : received, team,
                     &counts->frames, err);
    bwe_reader_destroy(joined);
    bwe_reader_destroy(received);
    return status;
}
