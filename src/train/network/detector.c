#include "train/network/detector.h"

#include "train/network/optimizer.h"

enum { SPEECH, NON_SPEECH, CLASSES };
enum { LONGEST_STEP = 3, EPOCH_FRAMES = 1 << 19, MOST_EPOCHS = 24, VALIDATED_FRAMES = 256 };

/* After this many steps on average, two lanes of unlike class exchange their contexts. The detector
 * thus learns that music gives way to speech, and speech to music. */
enum { STEPS_BETWEEN_CHANGES = 400 };

static const bwe_network_design design = {2, {48, 48}};
static const float peak_rate = 6e-3F, weight_decay = 0.2F;

/* Even lanes read speech, and odd ones do not. Each class has a minibatch, of which it uses half.
 */
typedef struct {
    bwe_detector detector;
    bwe_minibatch batches[CLASSES];
    const bwe_segments *validation[CLASSES];
    bwe_detection detection;
} trainer;

static void exchange_contexts(trainer *self, size_t even_lane)
{
    float *a = bwe_lane_state(&self->batches[SPEECH], even_lane),
          *b = bwe_lane_state(&self->batches[NON_SPEECH], even_lane + 1);
    for (size_t i = 0; i < self->batches[SPEECH].state_size; i++) {
        const float kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

static void fill_batch(void *user, size_t first, float *rows)
{
    trainer *self = user;
    const bwe_network *network = &self->detector.network;
    for (size_t lane = first; lane < first + BWE_SMALL_GROUP_LANES;
         lane++, rows += network->stride) {
        bwe_minibatch *batch = &self->batches[lane % CLASSES];
        bwe_random *random = &batch->cursors[lane].random;
        const bool has_begun = batch->cursors[lane].end;
        if (lane % CLASSES == SPEECH && has_begun &&
            !bwe_random_below(random, STEPS_BETWEEN_CHANGES))
            exchange_contexts(self, lane);
        for (size_t steps = 1 + bwe_random_below(random, LONGEST_STEP); steps > 0; steps--)
            bwe_lane_advance(batch, lane);
        bwe_lane_inputs(batch, lane, true, rows + network->first_input);
    }
}

static void loss_gradient(void *user, const float *parameters, size_t first, const float *rows,
                          float *deltas, int worker)
{
    (void)parameters, (void)worker;
    const bwe_network *network = &((trainer *)user)->detector.network;
    for (size_t i = 0; i < BWE_SMALL_GROUP_LANES; i++) {
        const size_t at = i * network->stride + network->first_output;
        deltas[at] = 1 / (1 + expf(-rows[at])) - (float)((first + i) % CLASSES);
    }
}

/* The squared error of the probability (the Brier score), which a few confident errors cannot rule.
 * Both classes weigh the same. */
static bwe_status validate(void *user, const float *parameters, double *loss, bwe_error *err)
{
    (void)err;
    trainer *self = user;
    self->detector.weights = parameters;
    *loss = 0;
    for (size_t label = 0; label < CLASSES; label++) {
        const bwe_segments *segments = self->validation[label];
        double sum = 0, frames = 0;
        for (const bwe_segment *s = segments->segment; s < segments->segment + segments->count; s++)
            for (size_t t = s->first; t < bwe_min(s->end, s->first + VALIDATED_FRAMES);
                 t++, frames++) {
                const double log_odds =
                    bwe_detect(&self->detector, &self->detection,
                               bwe_frame_of(self->batches[label].data, t), t == s->first);
                sum += pow(1 / (1 + exp(-log_odds)) - (double)label, 2);
            }
        *loss += sum / frames / CLASSES;
    }
    return BWE_OK;
}

bwe_status bwe_detector_train(bwe_detector *detector, const bwe_context *predictor,
                              const bwe_dataset *speech, const bwe_split *split,
                              const bwe_dataset *non_speech, const bwe_training *training,
                              double *error, bwe_arena *arena, bwe_error *err)
{
    BWE_TRY(bwe_layout_match(&non_speech->layout, "the non-speech", &speech->layout,
                             "the training data", BWE_USES_X | BWE_USES_TIME, err));
    BWE_SCRATCH(scratch);
    trainer *self = BWE_NEW(&scratch, 1, trainer);
    BWE_TRY(bwe_arena_check(&scratch, err));
    const bwe_context *context = &self->detector.context;
    const bwe_network *network = &self->detector.network;
    self->detector.context = bwe_detector_context(predictor);
    BWE_TRY(
        bwe_network_plan(&self->detector.network, bwe_context_inputs(context), &design, 1, err));
    /* There is little non-speech as a rule, so all of it is trained on. */
    bwe_segments others;
    BWE_TRY(bwe_segments_cut(non_speech, NULL, VALIDATED_FRAMES * 4, &others, &scratch, err));
    self->batches[SPEECH] = (bwe_minibatch){speech, &split->training, context};
    self->batches[NON_SPEECH] = (bwe_minibatch){non_speech, &others, context};
    self->validation[SPEECH] = &split->validation;
    self->validation[NON_SPEECH] = &others;
    for (size_t label = 0; label < CLASSES; label++)
        bwe_minibatch_start(&self->batches[label], training->seed, 1 + (1 + label) * BWE_LANES,
                            &scratch);
    self->detection = bwe_detection_make(&self->detector, &scratch);
    float *weights = BWE_NEW(arena, network->size, float);
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_arena_check(arena, err));
    bwe_random random = bwe_random_start(training->seed, 0);
    bwe_network_randomize(network, &random, weights);
    const bwe_objective objective = {.network = network,
                                     .group_lanes = BWE_SMALL_GROUP_LANES,
                                     .epoch_frames = bwe_min(EPOCH_FRAMES, 8 * others.frames),
                                     .rate = peak_rate,
                                     .decay = weight_decay,
                                     .stage = "detector",
                                     .measure = "error",
                                     .user = self,
                                     .fill_batch = fill_batch,
                                     .loss_gradient = loss_gradient,
                                     .validate = validate};
    bwe_training own = *training;
    own.checkpoint = NULL;
    own.iterations = MOST_EPOCHS;
    BWE_TRY(bwe_optimize(&objective, &own, weights, err));
    BWE_TRY(validate(self, weights, error, err));
    *detector = self->detector;
    detector->weights = weights;
    return BWE_OK;
}
