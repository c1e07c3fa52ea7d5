/* Training for a variable rate, by entropy-constrained VQ (Chou, Lookabaugh and Gray, 1989). The
 * search minimizes
 *
 *   error + lambda * length
 *
 * and training alternates it with three updates. The codewords move as at a fixed rate. The lengths
 * follow how often each codeword was chosen. And lambda rises or falls until the mean length is the
 * one that was asked for.
 *
 * Whole lengths change only in large steps, and so tend to stay as they began. The first part of
 * training therefore uses the ideal lengths, -log2 of the probabilities, and only the rest those of
 * a Huffman code. */
#ifndef BWEKIT_TRAIN_LBG_RATE_H
#define BWEKIT_TRAIN_LBG_RATE_H

#include "bwekit/training.h"
#include "vq/search.h"

typedef enum { BWE_IDEAL_LENGTHS, BWE_HUFFMAN_LENGTHS } bwe_length_kind;

/* The law that relates error and rate, in rate.c, holds well enough up to this many independent
 * columns. In more, the rate hardly responds to a lambda near the one that it gives. */
enum { BWE_FEW_COLUMNS = 16 };

/* Owns the lengths and the lambda of a codebook. The arrays cover one part after the other. */
typedef struct {
    bwe_codebook *codebook;
    double mean_bits; /* that a frame is to take */
    size_t codewords; /* in all parts */
    /* A codeword with about a third of the frames suits no whole length. Training then keeps
     * whichever it rounds to first, 1 bit or 2, and either wastes bits. With this set, the next
     * commonest codeword is made to share those frames, so that both take 2 bits. */
    bool prefers_two_bits;
    uint8_t *lengths;
    double *counts; /* how often each codeword was chosen; the caller fills them in */
    struct {
        double lambda;
        double units_per_bit; /* ideal lengths are stored as fixed-point numbers */
        double dimension;     /* the d of the law that relates error and rate */
    } state;
    /* Scratch for fitting the lengths. */
    double *shared_counts;
    uint64_t *keys;
    double *weights;
    uint32_t *parents;
} bwe_rate_control;

/* Codes the training data with the codebook as it is. Sets counts[codewords], and the mean error.
 */
typedef bwe_status bwe_rate_pass(void *user, double *counts, double *error, bwe_error *err);

/* Fails with BWE_EINVAL unless a codebook of this shape can have this mean rate. */
BWE_MUST_USE bwe_status bwe_rate_check(const bwe_codebook *shape, double mean_bits, bwe_error *err);

/* Gives the codebook lengths in the arena, and a lambda of 0, with which they have no effect. */
BWE_MUST_USE bwe_status bwe_rate_start(bwe_rate_control *control, bwe_codebook *codebook,
                                       double mean_bits, bwe_arena *arena, bwe_error *err);

enum { BWE_RATE_REGIONS = 3 };
BWE_MUST_USE bwe_status bwe_rate_register(bwe_rate_control *control, const bwe_training *training,
                                          bwe_error *err);

/* The mean length of a frame, in bits, if the codewords are chosen counts[codewords] times. */
double bwe_rate_measure(const bwe_rate_control *control, const double *counts);

/* Fits the lengths to control->counts. */
void bwe_rate_fit_lengths(bwe_rate_control *control, bwe_length_kind kind);

/* Correlated columns act like fewer. This lowers the dimension, which starts as the number of
 * columns, but not under BWE_FEW_COLUMNS. `error` is the mean error of a pass at the fixed rate,
 * and `variance` that of a single codeword. */
void bwe_rate_fit_dimension(bwe_rate_control *control, double error, double variance);

/* Moves lambda by `gain` times the step that should take the rate from `bits` to its target. */
void bwe_rate_steer(bwe_rate_control *control, double bits, double gain);

/* One of these follows each pass. Both fit the lengths. The first estimates lambda afresh from the
 * mean error of the pass, and the second steers it. While the lengths are far from settled, the
 * rate lags behind lambda, so steering would overshoot and empty cells for good. */
void bwe_rate_estimate(bwe_rate_control *control, double error);
void bwe_rate_update(bwe_rate_control *control, bwe_length_kind kind);

/* Takes the place of bwe_rate_update in a dimension over BWE_FEW_COLUMNS. There the cells stay
 * equally common until lambda is far above its estimate, and then a few take all the vectors. So
 * this keeps lambda under the estimate, and lowers the rate by dropping the rarest codewords: they
 * count as unused, and get the longest codes. */
void bwe_rate_update_by_dropping(bwe_rate_control *control, bwe_length_kind kind, double error);

/* With the codewords fixed, settles on a Huffman code, and finds the lambda that meets the mean
 * rate. The rate stays lower if even a lambda near 0 does not use it up. */
BWE_MUST_USE bwe_status bwe_rate_finish(bwe_rate_control *control, bwe_rate_pass *pass, void *user,
                                        bwe_error *err);

#endif
