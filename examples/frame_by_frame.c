/* Encodes and decodes one frame at a time, as a codec would, and prints the decoded y.
 *
 *     cc frame_by_frame.c $(pkg-config --cflags --libs bwekit) -o frame_by_frame
 *     ./frame_by_frame FEATURES CODEBOOK [MODEL]
 *
 * All memory is taken before the first frame. */
#include <bwekit/coder.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    bwe_encoder *encoder;
    bwe_decoder *decoder;
    size_t x_dim, y_dim;
    float frame[BWE_MAX_DIM];
    uint32_t indices[(BWE_MAX_LOOKAHEAD + 1) * BWE_MAX_PARTS];
    float decoded[(BWE_MAX_LOOKAHEAD + 1) * BWE_MAX_DIM];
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

/* The far end has x and the indices, but not y. If the model looks ahead, the first frames have no
 * indices, and the last indices come after the end of x. */
static void code_utterance(codec *self, bwe_reader *features)
{
    const float *x = self->frame, *y = x + self->x_dim;
    for (size_t got;;) {
        check(bwe_reader_read(features, self->frame, 1, &got, &err));
        if (!got)
            break;
        const bool sent = bwe_encoder_push(self->encoder, x, 0, y, 0, 1, self->indices);
        play(self,
             bwe_decoder_push(self->decoder, x, 0, sent ? self->indices : NULL, 1, self->decoded));
    }
    const size_t last = bwe_encoder_flush(self->encoder, self->indices);
    play(self, bwe_decoder_push(self->decoder, NULL, 0, self->indices, last, self->decoded));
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
