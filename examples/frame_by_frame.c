/* Encodes and decodes one frame at a time, as a codec would, and prints the decoded y.
 *
 *     cc frame_by_frame.c $(pkg-config --cflags --libs bwekit) -o frame_by_frame
 *     ./frame_by_frame FEATURES CODEBOOK [MODEL]
 *
 * All memory is taken before the first frame. */
#include <bwekit/coder.h>

#include <stdio.h>
#include <stdlib.h>

/* Frames come out of the encoder late if the model looks ahead, and the decoder needs their x. */
enum { HISTORY = BWE_MAX_LOOKAHEAD + 1 };

typedef struct {
    bwe_encoder *encoder;
    bwe_decoder *decoder;
    size_t x_dim, y_dim, parts;
    float frames[HISTORY][BWE_MAX_DIM];
    uint32_t indices[HISTORY * BWE_MAX_PARTS];
    float decoded[HISTORY * BWE_MAX_DIM];
    size_t received; /* frames of this utterance that the decoder has been given */
} codec;

static bwe_error err;

static void check(bwe_status status)
{
    if (status != BWE_OK) {
        fprintf(stderr, "frame_by_frame: %s\n", err.message);
        exit(EXIT_FAILURE);
    }
}

static void play(const codec *self, size_t frames)
{
    for (size_t i = 0; i < frames * self->y_dim; i++)
        printf("%.9g%c", self->decoded[i], (i + 1) % self->y_dim ? ' ' : '\n');
}

/* The far end: it has the indices and x, but not y. */
static void receive(codec *self, size_t frames)
{
    for (size_t t = 0; t < frames; t++) {
        const float *x = self->frames[self->received++ % HISTORY];
        const uint32_t *indices = self->indices + t * self->parts;
        play(self, bwe_decoder_push(self->decoder, x, 0, indices, 1, self->decoded));
    }
}

static void code_utterance(codec *self, bwe_reader *features)
{
    self->received = 0;
    for (size_t t = 0, got;; t++) {
        float *x = self->frames[t % HISTORY], *y = x + self->x_dim;
        check(bwe_reader_read(features, x, 1, &got, &err));
        if (!got)
            break;
        receive(self, bwe_encoder_push(self->encoder, x, 0, y, 0, 1, self->indices));
    }
    receive(self, bwe_encoder_flush(self->encoder, self->indices));
    play(self, bwe_decoder_flush(self->decoder, self->decoded));
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc > 4) {
        fputs("usage: frame_by_frame FEATURES CODEBOOK [MODEL]\n", stderr);
        return 2;
    }
    bwe_reader *features;
    bwe_container *codebook, *model = NULL;
    bwe_coder *coder;
    check(bwe_reader_open(&features, (const char *const *)argv + 1, 1, NULL, &err));
    check(bwe_container_load(&codebook, argv[2], &err));
    if (argc == 4)
        check(bwe_container_load(&model, argv[3], &err));
    check(bwe_coder_open(&coder, codebook, model, &err));
    const bwe_layout *layout = bwe_reader_layout(features);
    check(bwe_coder_accepts(coder, layout, argv[1], true, &err));

    static codec self;
    self.x_dim = layout->x.dim;
    self.y_dim = layout->y.dim;
    self.parts = bwe_coder_code(coder)->parts;
    check(bwe_encoder_create(&self.encoder, coder, &err));
    check(bwe_decoder_create(&self.decoder, coder, &err));
    for (;;) {
        const char *utterance;
        check(bwe_reader_next(features, &utterance, &err));
        if (!utterance)
            break;
        code_utterance(&self, features);
    }

    bwe_decoder_destroy(self.decoder);
    bwe_encoder_destroy(self.encoder);
    bwe_coder_destroy(coder);
    bwe_container_destroy(model);
    bwe_container_destroy(codebook);
    bwe_reader_destroy(features);
    return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
