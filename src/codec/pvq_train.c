/* Three stages: the network learns to forecast, LBG fits words to what the forecasts leave, and
 * both then descend the true distortion in closed loop. */
#include "base/checksum.h"
#include "codec/drill.h"
#include "io/progress.h"
#include "model/mlp.h"
#include "vq/lbg.h"

#include <string.h>

typedef enum { FORECASTING, CLUSTERING, CODING } stage;

/* Each has random streams of its own. */
enum { FIRST_WEIGHTS, LEARNERS, EXAMINERS = LEARNERS + CODING + 1 };

enum {
    LEAST_EXAMINED = 4096,
    SAMPLES_PER_WORD = 64,
    LEAST_SAMPLES = 32768,
    LBG_ITERATIONS = 10,
    FOLLOWERS = 6,
};

/* The words' rate is in steps of the quantizer. */
static const float forecast_rate = 4e-3F, coding_rate = 1e-3F, word_rate = 2e-2F,
                   weight_decay = 0.3F;

/* LSFs are judged by their worst frames as much as by the mean. */
static const float lsf_outlier_price = 0.5F;

typedef struct {
    bwe_loop loop;
    const bwe_dataset *data;
    const bwe_training *training;
    bwe_pieces taught, held_out;
    float *parameters;
    bwe_drill drill;
} course;

static bwe_drill plan_drill(const course *self, bwe_exercise *exercise)
{
    double bits = 0;
    for (size_t p = 0; p < self->loop.book.parts; p++)
        bits += log2((double)self->loop.book.part[p].size);
    return (bwe_drill){self->loop, self->data,   &self->taught,
                       exercise,   .typical = 1, .bits = (float)bits};
}

static void pose(void *context, size_t first, float *rows, int worker)
{
    (void)worker;
    bwe_drill_pose(&((course *)context)->drill, first, true, rows);
}

static void judge(void *context, size_t first, const float *rows, float *deltas, int worker)
{
    bwe_drill_judge(&((course *)context)->drill, first, rows, deltas, worker);
}

static void adopt(void *context, const float *parameters)
{
    ((course *)context)->drill.loop.parameters = parameters;
}

static void add_lesson(const bwe_loop *loop, size_t p, const float *lesson, float *word)
{
    const bwe_part *part = &loop->book.part[p];
    for (size_t j = part->first; j < part->first + part->width; j++)
        word[j * BWE_PAD] += lesson[j];
    for (size_t j = loop->dim; j < loop->width; j++)
        word[j * BWE_PAD] += lesson[j];
}

static void gather_word_lessons(void *context, float *gradient)
{
    const bwe_drill *drill = &((course *)context)->drill;
    const bwe_loop *loop = &drill->loop;
    const size_t parts = loop->book.parts;
    for (size_t i = 0; i < BWE_WALKERS; i++)
        for (size_t p = 0; p < parts && i % BWE_WALKER_GROUP < bwe_drill_leaders(drill); p++)
            add_lesson(loop, p, bwe_drill_lesson(drill, i),
                       gradient + bwe_loop_word_at(loop, p, drill->indices[i * parts + p]));
}

/* The mean loss of new walkers, which take the same way every time. */
static bwe_status examine(const course *self, bwe_drill drill, double *loss, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    drill.pieces = &self->held_out;
    BWE_TRY(bwe_drill_start(&drill, self->training, EXAMINERS, &scratch, err));
    return bwe_drill_rehearse(&drill, self->training->team,
                              bwe_max(LEAST_EXAMINED, self->held_out.frames), NULL, loss, err);
}

static bwe_status validate(void *context, const float *parameters, double *loss, bwe_error *err)
{
    const course *self = context;
    bwe_drill drill = self->drill;
    drill.loop.parameters = parameters;
    BWE_TRY(examine(self, drill, loss, err));
    if (drill.exercise == bwe_forecast_exercise) /* from bits to something like a spread */
        *loss = exp2(*loss / (double)drill.loop.dim);
    return BWE_OK;
}

static bwe_status descend(course *self, stage which, bwe_descent descent, int epochs,
                          bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bwe_drill *drill = &self->drill;
    bwe_training training = *self->training;
    training.iterations = epochs;
    BWE_TRY(bwe_drill_start(drill, &training, LEARNERS + which, &scratch, err));
    descent.network = &self->loop.network;
    descent.epoch_frames = self->taught.frames;
    descent.decay = weight_decay;
    descent.measure = "held-out loss";
    descent.context = self;
    descent.adopt = adopt;
    descent.pose = pose;
    descent.judge = judge;
    descent.validate = validate;
    BWE_TRY(bwe_training_track(&training, "pupils", drill->pupils, sizeof drill->pupils, err));
    BWE_TRY(bwe_training_track(&training, "memories", drill->states,
                               BWE_WALKERS * drill->state_size * sizeof(float), err));
    double loss;
    BWE_TRY(bwe_descend(&descent, &training, self->parameters, &loss, err));
    bwe_training_untrack(&training, 2);
    return BWE_OK;
}

static bwe_status learn_to_forecast(course *self, bwe_error *err)
{
    bwe_random random = bwe_random_start(self->training->seed, FIRST_WEIGHTS);
    bwe_network_randomize(&self->loop.network, &random, self->parameters);
    self->drill = plan_drill(self, bwe_forecast_exercise);
    return descend(self, FORECASTING, (bwe_descent){.rate = forecast_rate, .stage = "forecast"},
                   1 + self->training->iterations / 2, err);
}

/* The latent columns start as products of the first ones, so that the first bends are skews. */
static void adopt_words(course *self, const bwe_codebook *book)
{
    static const size_t factors[BWE_LATENT][2] = {{0, 0}, {0, 1}, {1, 1}, {0, 2},
                                                  {1, 2}, {2, 2}, {0, 3}, {1, 3}};
    const float first_latent = 0.15F;
    const bwe_loop *loop = &self->loop;
    float *words = self->parameters + loop->network.size;
    for (size_t p = 0; p < book->parts; p++) {
        const bwe_part *part = &book->part[p];
        bwe_loop_put_columns(loop, p, part->first, part->width, part->words, words);
        for (size_t k = 0; k < part->size; k++)
            for (size_t l = 0; l < BWE_LATENT; l++) {
                const float *word = part->words + k * part->width;
                const size_t a = factors[l][0] % part->width, b = factors[l][1] % part->width;
                words[bwe_loop_word_at(loop, p, k) + (loop->dim + l) * BWE_PAD] =
                    first_latent * (word[a] * word[b] - (a == b && p == 0));
            }
    }
}

static bwe_status cluster(course *self, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bwe_codebook book = self->loop.book;
    const size_t width = self->loop.width;
    size_t count = LEAST_SAMPLES;
    for (size_t p = 0; p < book.parts; p++)
        count = bwe_max(count, SAMPLES_PER_WORD * book.part[p].size);
    count = bwe_round_up(count, BWE_WALKERS);
    float *lessons = BWE_NEW(&scratch, (count * 2 * width), float);
    float *words = BWE_NEW(&scratch, bwe_codebook_values(&book), float);
    self->drill = plan_drill(self, bwe_forecast_exercise);
    BWE_TRY(bwe_drill_start(&self->drill, self->training, LEARNERS + CLUSTERING, &scratch, err));
    double loss;
    BWE_TRY(bwe_drill_rehearse(&self->drill, self->training->team, count, lessons, &loss, err));
    bwe_training brief = *self->training;
    brief.iterations = LBG_ITERATIONS;
    brief.tolerance = 1e-3;
    const bwe_vectors exact = {count, lessons, lessons + width, 2 * width, 2 * width};
    BWE_TRY(bwe_codebook_train(&brief, &exact, &book, words, false, err));
    adopt_words(self, &book);
    return BWE_OK;
}

static bwe_status learn_to_code(course *self, bwe_error *err)
{
    self->drill = plan_drill(self, bwe_coding_exercise);
    double typical;
    BWE_TRY(examine(self, self->drill, &typical, err));
    self->drill.typical = (float)fmax(typical, 1e-12);
    self->drill.followers = FOLLOWERS;
    self->drill.outlier_price = bwe_layout_is_lsf(&self->loop.layout) ? lsf_outlier_price : 0;
    return descend(
        self, CODING,
        (bwe_descent){.extras = bwe_loop_word_values(&self->loop),
                      .rate = coding_rate,
                      .extra_rate = word_rate * exp2f(-self->drill.bits / (float)self->loop.dim),
                      .stage = "closed loop",
                      .conclude = gather_word_lessons},
        self->training->iterations, err);
}

/* The words are fitted to dithered vectors, so LBG itself would not notice too few distinct ones.
 */
static bwe_status check_variety(const bwe_dataset *data, size_t enough, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t slots = 2 * enough, bytes = data->layout.y.dim * sizeof(float);
    const float **seen = BWE_NEW(&scratch, slots, const float *);
    BWE_TRY(bwe_arena_check(&scratch, err));
    size_t distinct = 0;
    for (size_t t = 0; t < data->frames && distinct < enough; t++) {
        const float *y = bwe_frame_of(data, t) + data->layout.x.dim;
        size_t slot = bwe_crc32(0, y, bytes) % slots;
        while (seen[slot] && memcmp(seen[slot], y, bytes) != 0)
            slot = (slot + 1) % slots;
        distinct += !seen[slot];
        seen[slot] = y;
    }
    if (distinct < enough)
        return bwe_fail(
            err, BWE_EDATA,
            "the training data has %zu distinct vectors, fewer than the %zu code words; "
            "use more data or fewer bits",
            distinct, enough);
    return BWE_OK;
}

static bwe_status begin(course *self, const bwe_pvq_design *design, bwe_arena *arena,
                        bwe_error *err)
{
    const bwe_dataset *data = self->data;
    bwe_loop *loop = &self->loop;
    if (design->start) {
        if (!bwe_coder_loop(design->start))
            return bwe_fail(err, BWE_EMISMATCH, "only a coder from pvq-train can be a start");
        *loop = *bwe_coder_loop(design->start);
        return bwe_coder_accepts(design->start, &data->layout, "the training data", true, err);
    }
    if (!data->layout.y.dim || data->layout.residual_of)
        return bwe_fail(
            err, BWE_EMISMATCH,
            "the training data (%s) must hold y itself, since the coder does its own predicting",
            bwe_layout_describe(&data->layout).text);
    *loop = (bwe_loop){data->layout, .book = design->book};
    BWE_TRY(bwe_loop_plan(loop, &design->network, err));
    size_t largest = 0;
    for (size_t p = 0; p < loop->book.parts; p++)
        largest = bwe_max(largest, loop->book.part[p].size);
    BWE_TRY(check_variety(data, largest, err));
    return bwe_context_fit(&loop->context, data, design->network.levels, self->training, arena,
                           err);
}

static bwe_status run(course *self, bool started, bwe_arena *arena, bwe_error *err)
{
    const size_t bytes =
        (self->loop.network.size + bwe_loop_word_values(&self->loop)) * sizeof(float);
    self->parameters = bwe_arena_take(arena, 1, bytes);
    BWE_TRY(bwe_pieces_split(self->data, &self->taught, &self->held_out, arena, err));
    if (started)
        memcpy(self->parameters, self->loop.parameters, bytes);
    self->loop.parameters = self->parameters;
    static bwe_status (*const stages[])(course *, bwe_error *) = {learn_to_forecast, cluster,
                                                                  learn_to_code};
    uint32_t next = started ? CODING : FORECASTING;
    BWE_TRY(bwe_training_track(self->training, "pvq_stage", &next, sizeof next, err));
    BWE_TRY(bwe_training_track(self->training, "pvq_parameters", self->parameters, bytes, err));
    for (; next < BWE_COUNT(stages); next++)
        BWE_TRY(stages[next](self, err));
    bwe_training_untrack(self->training, 2);
    return BWE_OK;
}

bwe_status bwe_pvq_train(bwe_container **out, const bwe_dataset *data, const bwe_pvq_design *design,
                         const bwe_training *training, bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(scratch);
    course self = {.data = data, .training = training};
    BWE_TRY(begin(&self, design, &scratch, err));
    BWE_TRY(run(&self, design->start, &scratch, err));
    BWE_TRY(bwe_container_create(out, "pvq", &data->layout, training->settings, err));
    const bwe_status status = bwe_loop_save(&self.loop, *out, err);
    if (status != BWE_OK) {
        bwe_container_destroy(*out);
        *out = NULL;
    }
    return status;
}
