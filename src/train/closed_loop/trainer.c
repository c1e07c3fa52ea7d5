/* Training the closed-loop coder (predictive VQ, or "pvq"), in three stages. losses.h states the
 * losses.
 *
 * 1. The network learns the distribution of the target by likelihood. Noise stands in for the
 *    quantizer, so that the decoder's memory is realistic.
 * 2. LBG fits the codewords to the whitened prediction errors of that network.
 * 3. The network and the codewords together minimize the distortion of real coding.
 *
 * Gradient descent cannot match least squares where x nearly determines y, and has nothing to gain
 * where frames are independent. So the result is then compared with the coder of linear_coder.h,
 * and replaced by it if it is not clearly better. */
#include "core/container.h"
#include "train/checkpoint.h"
#include "train/closed_loop/evaluation.h"
#include "train/closed_loop/linear_coder.h"
#include "train/closed_loop/variable_rate.h"
#include "train/distinct.h"
#include "train/lbg/lbg.h"
#include "train/network/context_fit.h"
#include "train/network/optimizer.h"
#include "train/split.h"

#include <string.h>

typedef enum {
    LIKELIHOOD_STAGE,
    LBG_STAGE,
    CODING_STAGE,
    COMPARISON_STAGE,
    LINEAR_STAGE,
    STAGES
} stage;

/* The numbers of the random streams: for the first weights, each stage's rollout, validation,
 * measuring a variable rate, and the first latent values. */
enum {
    WEIGHT_STREAM,
    STAGE_STREAMS,
    VALIDATION_STREAM = STAGE_STREAMS + COMPARISON_STAGE,
    RATE_STREAM,
    LATENT_STREAM
};

enum {
    LEAST_VALIDATION_FRAMES = 4096,
    LBG_FRAMES_PER_CODEWORD = 64,
    LEAST_LBG_FRAMES = 32768,
    LBG_ITERATIONS = 10,
    LEAST_COMPARED_FRAMES = 8192,
    CORRUPTED_LANES = BWE_ROLLOUT_LANES / 8, /* in each group */
};

/* A decoder whose x was damaged, or that joined late, must soon agree with the encoder again. So
 * its statistics of x forget quickly. That costs little, since the decoded y tells more of the
 * speaker than they do. */
enum { CONTEXT_SPAN = 7 };

/* Peak learning rates. That of the codewords is in units of the quantizer's step size. */
static const float likelihood_rate = 8e-3F, coding_rate = 1.6e-3F, lsf_coding_rate = 1e-3F;
static const float codeword_rate = 3e-2F;

/* A variable rate is trained for longer, and so overfits more. */
static const float weight_decay = 0.08F, variable_rate_decay = 0.11F;

/* Chance moves the held-out loss of coding by more than a late epoch gains, and the lengths of a
 * variable rate suit the latest weights. So the loss is discounted as training goes on, at last by
 * this factor, and an earlier epoch is kept only if it is clearly better. */
static const double final_discount = 0.75;

/* The closed loop must bring the distortion under this share of the linear coder's. The margin
 * covers the noise of the validation set, and what the linear coder gains from being trained on all
 * frames. */
static const double required_distortion = 0.95;

/* A quantizer of LSFs is judged by its worst frames as much as by its mean distortion. */
static const float lsf_outlier_weight = 0.5F;

/* The recovery weight trades distortion on a clean channel against the speed of recovery. The
 * other forms of the memory keep more of what was decoded than the basic one, and need more.
 * Cepstra at a variable rate need the most: with the usual weight, over 1% of channel errors
 * outlast a second on held-out speakers. Their own weight adds about 0.01 dB of distortion. */
static const float basic_recovery_weight = 16, recovery_weight = 60,
                   variable_rate_recovery_weight = 130;

typedef struct {
    const bwe_dataset *data;
    const bwe_training *training;
    bwe_loop loop;
    bwe_arena *arena;
    bwe_split split;
    bool needs_linear_stage;
    float *parameters;
    bwe_rollout rollout;
    bwe_loop_rate rate;
    uint64_t coding_steps;
} trainer;

static bool has_variable_rate(const trainer *self)
{
    return self->rate.mean_bits != 0;
}

static double share_of_coding_done(const trainer *self)
{
    const double frames = (double)self->split.training.frames * fmax(1, self->training->iterations);
    return fmin(1, (double)self->coding_steps * BWE_LANES / frames);
}

static void fill_batch(void *user, size_t first, float *rows)
{
    bwe_rollout_fill(&((trainer *)user)->rollout, first, true, rows);
}

static void loss_gradient(void *user, const float *parameters, size_t first, const float *rows,
                          float *deltas, int worker)
{
    bwe_rollout_decode(&((trainer *)user)->rollout, parameters, first, rows, deltas, worker);
}

static void finish_batch(void *user, float *gradient)
{
    trainer *self = user;
    bwe_rollout_add_codeword_gradient(&self->rollout, gradient);
    self->coding_steps++;
    if (has_variable_rate(self))
        bwe_loop_rate_step(&self->rate, &self->rollout, self->coding_steps,
                           share_of_coding_done(self));
}

/* Every validation draws the same frames and the same noise, so that their losses are comparable.
 */
static bwe_status validate(void *user, const float *parameters, double *loss, bwe_error *err)
{
    const trainer *self = user;
    BWE_SCRATCH(scratch);
    bwe_rollout rollout = self->rollout;
    if (rollout.has_codebook && has_variable_rate(self))
        rollout.counts = BWE_NEW(&scratch, self->rate.control.codewords, double);
    BWE_TRY(bwe_rollout_start(&rollout, self->data, &self->split.validation, self->training,
                              VALIDATION_STREAM, &scratch, err));
    BWE_TRY(bwe_rollout_evaluate(&rollout, parameters, self->training,
                                 bwe_max(LEAST_VALIDATION_FRAMES, self->split.validation.frames),
                                 NULL, loss, err));
    /* The optimizer judges relative gains, which need a positive loss, but bits may be negative. 2
     * to the bits per column is positive, and proportional to the size of the prediction error. */
    if (!rollout.has_codebook)
        *loss = exp2(*loss / (double)self->loop.dim);
    if (rollout.counts)
        *loss = bwe_loop_rate_score(&self->rate, *loss, rollout.counts);
    *loss *= pow(final_discount, share_of_coding_done(self));
    return BWE_OK;
}

static bwe_status start_rollout(trainer *self, stage which, bwe_arena *arena, bwe_error *err)
{
    return bwe_rollout_start(&self->rollout, self->data, &self->split.training, self->training,
                             STAGE_STREAMS + which, arena, err);
}

/* Completes the objective with what both stages that train the network share, and runs it. */
static bwe_status optimize(trainer *self, bwe_objective objective, int epochs, bwe_error *err)
{
    bwe_training training = *self->training;
    training.iterations = epochs;
    objective.network = &self->loop.network;
    objective.group_lanes = BWE_ROLLOUT_LANES;
    objective.epoch_frames = self->split.training.frames;
    objective.decay = self->loop.has_deviations ? variable_rate_decay : weight_decay;
    objective.measure = "held-out loss";
    objective.user = self;
    objective.fill_batch = fill_batch;
    objective.loss_gradient = loss_gradient;
    objective.validate = validate;
    BWE_TRY(bwe_rollout_register(&self->rollout, &training, err));
    BWE_TRY(bwe_optimize(&objective, &training, self->parameters, err));
    bwe_checkpoint_unregister(&training, BWE_ROLLOUT_REGIONS);
    return BWE_OK;
}

static bwe_status train_likelihood(trainer *self, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bwe_random random = bwe_random_start(self->training->seed, WEIGHT_STREAM);
    bwe_network_randomize(&self->loop.network, &random, self->parameters);
    BWE_TRY(start_rollout(self, LIKELIHOOD_STAGE, &scratch, err));
    const bwe_objective objective = {.rate = likelihood_rate, .stage = "likelihood"};
    /* This is only a starting point, and the last stage goes on with the likelihood. */
    return optimize(self, objective, 1 + self->training->iterations / 4, err);
}

/* The quantizer's resolution in one column, relative to the size of the prediction error. */
static float step_size(const trainer *self)
{
    return exp2f(-self->rollout.bits / (float)self->loop.dim);
}

/* Copies LBG's codewords into the parameters. Their latent values start small and random; with
 * l = 0, neither B nor l would get a gradient. */
static void initialize_codewords(trainer *self, const bwe_codebook *codebook)
{
    const bwe_loop *loop = &self->loop;
    const double deviation = fmin(0.015, step_size(self) / 4);
    bwe_random random = bwe_random_start(self->training->seed, LATENT_STREAM * (uint64_t)BWE_LANES);
    float *codewords = self->parameters + loop->network.size;
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_part *part = &codebook->part[p];
        bwe_loop_put_columns(loop, p, part->first, part->width, part->codewords, codewords);
        for (size_t k = 0; k < part->size; k++)
            for (size_t j = loop->dim; j < loop->width; j++)
                codewords[bwe_loop_codeword_at(loop, p, k) + j * BWE_PAD] =
                    (float)(deviation * bwe_random_normal(&random));
    }
}

static size_t frames_for_lbg(const bwe_codebook *codebook)
{
    return bwe_max(LEAST_LBG_FRAMES, LBG_FRAMES_PER_CODEWORD * bwe_largest_part(codebook));
}

static bwe_status train_codebook(trainer *self, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bwe_codebook codebook = self->loop.codebook;
    const size_t width = self->loop.width;
    const size_t frames = bwe_round_up(frames_for_lbg(&codebook), BWE_LANES);
    float *results = BWE_NEW(&scratch, (frames * 2 * width), float);
    float *codewords = BWE_NEW(&scratch, bwe_codebook_values(&codebook), float);
    BWE_TRY(start_rollout(self, LBG_STAGE, &scratch, err));
    double loss;
    BWE_TRY(bwe_rollout_evaluate(&self->rollout, self->parameters, self->training, frames, results,
                                 &loss, err));
    /* A rough codebook will do, since the last stage moves the codewords anyway. */
    codebook.survivors = bwe_min(codebook.survivors, BWE_TRAINING_SURVIVORS);
    bwe_training rough = *self->training;
    rough.iterations = LBG_ITERATIONS;
    rough.tolerance = 1e-3;
    const bwe_vectors whitened = {frames, results, results + width, 2 * width, 2 * width};
    BWE_TRY(bwe_codebook_train_for_rate(&rough, &whitened, &codebook, codewords, 0,
                                        self->rate.mean_bits, &scratch, err));
    initialize_codewords(self, &codebook);
    return BWE_OK;
}

static float recovery_weight_of(const bwe_loop *loop)
{
    if (loop->has_deviations)
        return variable_rate_recovery_weight;
    return loop->memory_form == BWE_MEMORY_BASIC ? basic_recovery_weight : recovery_weight;
}

static bwe_status train_coding(trainer *self, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bwe_rollout *rollout = &self->rollout;
    const bool is_lsf = bwe_layout_is_lsf(&self->loop.layout);
    if (has_variable_rate(self))
        BWE_TRY(bwe_loop_rate_start(&self->rate, &self->loop, self->arena, err));
    rollout->frequencies = self->rate.control.counts;
    /* With these settings the loss is the plain weighted error, whose mean is the normalizer. */
    rollout->has_codebook = true;
    rollout->settings = (bwe_loss_settings){.normalizer = 1};
    double mean_error;
    BWE_TRY(validate(self, self->parameters, &mean_error, err));
    rollout->settings =
        (bwe_loss_settings){(float)fmax(mean_error, 1e-12), is_lsf ? lsf_outlier_weight : 0,
                            recovery_weight_of(&self->loop)};
    rollout->corrupted_lanes = CORRUPTED_LANES;
    BWE_TRY(start_rollout(self, CODING_STAGE, &scratch, err));
    const bwe_objective objective = {.extras = bwe_loop_codeword_values(&self->loop),
                                     .rate = is_lsf ? lsf_coding_rate : coding_rate,
                                     .extra_rate = codeword_rate * step_size(self),
                                     .stage = "closed loop",
                                     .finish_batch = finish_batch};
    BWE_TRY(bwe_checkpoint_register(self->training, "coding_steps", &self->coding_steps,
                                    sizeof self->coding_steps, err));
    if (has_variable_rate(self))
        BWE_TRY(bwe_loop_rate_register(&self->rate, err));
    BWE_TRY(optimize(self, objective, self->training->iterations, err));
    bwe_checkpoint_unregister(self->training, 1 + has_variable_rate(self) * BWE_LOOP_RATE_REGIONS);
    return has_variable_rate(self) ? bwe_loop_rate_finish(&self->rate, err) : BWE_OK;
}

/* Makes the loop a linear coder, with the rate that was asked for. */
static bwe_status make_linear(const trainer *self, bwe_loop *loop, const bool *chosen,
                              size_t most_frames, const bwe_training *training, bwe_arena *arena,
                              bwe_error *err)
{
    bwe_loop_rate rate = self->rate;
    BWE_TRY(bwe_linear_coder_train(loop, self->data, chosen, most_frames, rate.mean_bits, training,
                                   arena, err));
    if (!has_variable_rate(self))
        return BWE_OK;
    BWE_TRY(bwe_loop_rate_start(&rate, loop, arena, err));
    return bwe_loop_rate_finish(&rate, err);
}

static bwe_status store(bwe_container **out, const trainer *self, const bwe_loop *loop,
                        bwe_error *err)
{
    BWE_TRY(bwe_container_create(out, "pvq", &self->data->layout, self->training->settings, err));
    return bwe_container_keep_if_ok(out, bwe_loop_save(loop, *out, err));
}

static bwe_status validation_distortion(const trainer *self, const bwe_loop *loop,
                                        double *distortion, bwe_error *err)
{
    bwe_container *container;
    BWE_TRY(store(&container, self, loop, err));
    const bwe_status status = bwe_segments_distortion(
        container, self->data, &self->split.validation, self->training, distortion, err);
    bwe_container_destroy(container);
    return status;
}

/* Many small stages are slow to train, and need fewer frames than frames_for_lbg allows them. */
static size_t frames_for_comparison(const bwe_loop *loop)
{
    return bwe_min(
        frames_for_lbg(&loop->codebook),
        bwe_max(LEAST_COMPARED_FRAMES, LBG_FRAMES_PER_CODEWORD * bwe_loop_codewords(loop)));
}

static bwe_status compare_with_linear(trainer *self, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bwe_loop linear = self->loop;
    bwe_training unsaved = *self->training;
    unsaved.checkpoint = NULL; /* a failure, which is passed over below, would leave it unusable */
    const bwe_status status = make_linear(self, &linear, self->split.is_training,
                                          frames_for_comparison(&linear), &unsaved, &scratch, err);
    if (status == BWE_EDATA) /* there is no such coder */
        return BWE_OK;
    BWE_TRY(status);
    double ours, theirs;
    BWE_TRY(validation_distortion(self, &self->loop, &ours, err));
    BWE_TRY(validation_distortion(self, &linear, &theirs, err));
    self->needs_linear_stage = ours >= required_distortion * theirs;
    return BWE_OK;
}

static bwe_status train_linear(trainer *self, bwe_error *err)
{
    return make_linear(self, &self->loop, self->split.is_inlier, SIZE_MAX, self->training,
                       self->arena, err);
}

/* Sets the loop's shape and context, or takes them and the parameters from a coder that is to
 * be trained further. */
static bwe_status plan(trainer *self, const bwe_pvq_design *design, bwe_error *err)
{
    const bwe_dataset *data = self->data;
    bwe_loop *loop = &self->loop;
    if (design->start) {
        if (!bwe_coder_loop(design->start))
            return bwe_fail(err, BWE_EMISMATCH, "only a closed-loop coder can be a start");
        *loop = *bwe_coder_loop(design->start);
        if (bwe_is_variable_rate(&loop->codebook) && !has_variable_rate(self))
            return bwe_fail(err, BWE_EMISMATCH, "a start with a variable rate needs a mean rate");
        return bwe_coder_accepts(design->start, &data->layout, "the training data", true, err);
    }
    if (!data->layout.y.dim || data->layout.residual_of)
        return bwe_fail(
            err, BWE_EMISMATCH,
            "the training data (%s) must hold y itself, since the coder does its own predicting",
            bwe_layout_describe(&data->layout).text);
    *loop = (bwe_loop){data->layout, .codebook = design->codebook};
    BWE_TRY(bwe_context_fit(&loop->context, data, self->split.is_training, design->network.levels,
                            self->training->pool, self->arena, err));
    loop->context.span = CONTEXT_SPAN;
    loop->context.is_short = loop->context.y_level;
    loop->has_deviations =
        loop->context.y_level && has_variable_rate(self) && !bwe_layout_is_lsf(&loop->layout);
    BWE_TRY(bwe_loop_plan(loop, &design->network, err));
    /* LBG gets dithered vectors, so it would not notice itself that too few are distinct. */
    const bwe_vectors y = {data->frames, data->values + data->layout.x.dim,
                           .stride = bwe_layout_width(&data->layout)};
    BWE_TRY(bwe_require_distinct(self->training->pool, &y, loop->dim,
                                 bwe_largest_part(&loop->codebook), "codewords", err));
    return BWE_OK;
}

static bwe_status run_stages(trainer *self, bool has_start, bwe_error *err)
{
    static bwe_status (*const stages[STAGES])(trainer *, bwe_error *) = {
        train_likelihood, train_codebook, train_coding, compare_with_linear, train_linear};
    const size_t bytes =
        (self->loop.network.size + bwe_loop_codeword_values(&self->loop)) * sizeof(float);
    self->parameters = bwe_arena_take(self->arena, 1, bytes);
    BWE_TRY(bwe_arena_check(self->arena, err));
    if (has_start)
        memcpy(self->parameters, self->loop.parameters, bytes);
    self->loop.parameters = self->parameters;
    self->rollout.loop = &self->loop;
    self->rollout.mean_bits = self->rate.mean_bits;
    uint32_t next = has_start ? CODING_STAGE : LIKELIHOOD_STAGE;
    BWE_TRY(bwe_checkpoint_register(self->training, "pvq_stage", &next, sizeof next, err));
    BWE_TRY(
        bwe_checkpoint_register(self->training, "pvq_parameters", self->parameters, bytes, err));
    BWE_TRY(
        bwe_checkpoint_check(self->training, next < (has_start ? COMPARISON_STAGE : STAGES), err));
    self->needs_linear_stage = next == LINEAR_STAGE;
    const uint32_t end = has_start ? COMPARISON_STAGE : LINEAR_STAGE;
    for (; next < end + self->needs_linear_stage; next++)
        BWE_TRY(stages[next](self, err));
    bwe_checkpoint_unregister(self->training, 2);
    return BWE_OK;
}

bwe_status bwe_pvq_train(bwe_container **out, const bwe_dataset *data, const bwe_pvq_design *design,
                         const bwe_training *training, bwe_network_result *result, bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(scratch);
    trainer self = {data, training, .arena = &scratch};
    BWE_TRY(bwe_split_data(&self.split, data, training->pool, &scratch, err));
    self.rate =
        (bwe_loop_rate){data, &self.split.training, training, RATE_STREAM, design->mean_bits};
    BWE_TRY(plan(&self, design, err));
    if (has_variable_rate(&self))
        BWE_TRY(bwe_rate_check(&self.loop.codebook, design->mean_bits, err));
    BWE_TRY(run_stages(&self, design->start, err));
    *result = bwe_split_summary(&self.split);
    if (self.needs_linear_stage)
        *result = (bwe_network_result){data->frames - result->outliers, 0, result->outliers,
                                       result->first_outlier, .is_linear = true};
    return store(out, &self, &self.loop, err);
}
