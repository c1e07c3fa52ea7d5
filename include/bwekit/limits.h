/* The library's version, and all its limits. A file or a setting that exceeds a limit is refused
 * before any work is done. */
#ifndef BWEKIT_LIMITS_H
#define BWEKIT_LIMITS_H

#define BWE_VERSION "0.2.0"

enum {
    BWE_FORMAT_VERSION = 2,    /* of streams, bitstreams, models, codebooks and checkpoints */
    BWE_MAX_DIM = 4096,        /* columns of x and y together */
    BWE_MAX_NAME = 4096,       /* bytes in an utterance's name or a path */
    BWE_MAX_LINE = 1 << 20,    /* bytes in a line of text */
    BWE_MAX_THREADS = 1024,    /* in one process */
    BWE_MAX_RATE = 768000,     /* samples per second */
    BWE_MIN_LSF_ORDER = 2,     /* of a whole LSF vector */
    BWE_MAX_LSF_ORDER = 32,    /* of a whole LSF vector */
    BWE_MAX_BITS = 20,         /* of one index, so a part has at most 2^20 codewords */
    BWE_MAX_CODE_BITS = 24,    /* of one index at a variable rate */
    BWE_MAX_PARTS = 32,        /* splits or stages: indices per frame */
    BWE_MAX_SURVIVORS = 256,   /* paths that a multistage search keeps */
    BWE_MAX_GAUSSIANS = 8192,  /* in a GMM, or in all states of an HMM */
    BWE_MAX_STATES = 2048,     /* of an HMM */
    BWE_MAX_FULL_DIM = 256,    /* columns of a full-covariance GMM */
    BWE_MAX_LOOKAHEAD = 50,    /* frames that a predictor waits for */
    BWE_MAX_LAYERS = 8,        /* hidden layers of a network */
    BWE_MAX_UNITS = 4096,      /* in one hidden layer */
    BWE_MAX_WEIGHTS = 1 << 25, /* of a network */
    BWE_MAX_LOOP_CODEWORDS = 1 << 16, /* in all parts of a closed-loop coder */
    BWE_MAX_ITERATIONS = 1000000,
};

/* The limits of audio and its analysis. */
enum {
    BWE_MAX_CHANNELS = 1024,
    BWE_MAX_AUDIO_HEADER = 1 << 24, /* bytes before the first sample, on a pipe */
    BWE_MAX_SAMPLE = 100,           /* magnitude of a float sample, where full scale is 1 */
    BWE_MIN_WINDOW_MS = 5,
    BWE_MAX_WINDOW_MS = 250,
    BWE_MAX_HOP_MS = 1000,
    BWE_MIN_MFCC_RATE = 8000,
    BWE_MAX_MFCC_RATE = 96000,
    BWE_LEAST_CORE_RATE = 2000, /* of the audio that a live call extends */
    BWE_MAX_MFCCS = 128,        /* in each band */
    BWE_MIN_LSF_RATE = 8000,
    BWE_MAX_LSF_RATE = 48000,
};

/* Survivors times the codewords of a stage: the paths that a multistage search compares. */
#define BWE_MAX_PATHS (1UL << 24)

/* Bytes in a model, codebook or checkpoint. */
#define BWE_MAX_CONTAINER_BYTES (1ULL << 32)

/* The magnitude of a feature value, chosen so that a frame's sum of squares fits a float. */
#define BWE_MAX_VALUE 1e15F

#endif
