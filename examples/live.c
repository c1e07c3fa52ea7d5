/* Widens telephone speech packet by packet, as the receiving end of a call would. It reads 16-bit
 * PCM at 8 kHz from standard input, and writes it at 16 kHz to standard output.
 *
 *     cc live.c $(pkg-config --cflags --libs bwekit) -o live
 *     arecord -q -t raw -f S16_LE -r 8000 | ./live MODEL | aplay -q -t raw -f S16_LE -r 16000
 *
 * A product would compile its model in, and then the program takes no operand:
 *
 *     model-export -f bytes -o model.h MODEL
 *     cc live.c -DMODEL_HEADER='"model.h"' -I. $(pkg-config --cflags --libs bwekit) -o live */
#include <bwekit/live.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CORE_RATE = 8000 };

static void fail(const char *what, const char *why)
{
    fprintf(stderr, "live: %s%s\n", what, why);
    exit(EXIT_FAILURE);
}

#ifdef MODEL_HEADER
#include MODEL_HEADER

static bwe_status open_model(bwe_container **model, int argc, char **argv, bwe_error *err)
{
    if (argc != 1)
        fail(argv[1], ": this program has its model built in");
    return bwe_container_open(model, bwe_bytes, sizeof bwe_bytes, "the built-in model", err);
}
#else
static bwe_status open_model(bwe_container **model, int argc, char **argv, bwe_error *err)
{
    static unsigned char bytes[1 << 24];
    if (argc != 2)
        fail("usage: live MODEL < narrow.raw > wide.raw", "");
    FILE *file = fopen(argv[1], "rb");
    if (!file)
        fail(argv[1], ": cannot open");
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return bwe_container_open(model, bytes, size, argv[1], err);
}
#endif

int main(int argc, char **argv)
{
    bwe_container *model;
    bwe_live *live;
    bwe_receiver *receiver;
    bwe_error err;
    if (open_model(&model, argc, argv, &err) != BWE_OK ||
        bwe_live_open(&live, NULL, model, CORE_RATE, &err) != BWE_OK ||
        bwe_receiver_create(&receiver, live, &err) != BWE_OK)
        fail(err.message, "");
    const bwe_live_format *format = bwe_live_describe(live);
    int16_t *core = calloc(format->core_samples, sizeof *core);
    int16_t *wide = calloc(format->wide_samples, sizeof *wide);
    if (!core || !wide)
        fail("out of memory", "");

    /* The output lags the input by bwe_live_delay samples. A last short packet is filled with
     * silence. */
    for (size_t got; (got = fread(core, sizeof *core, format->core_samples, stdin)) > 0;) {
        memset(core + got, 0, (format->core_samples - got) * sizeof *core);
        bwe_receive(receiver, core, NULL, 0, 0, wide);
        if (fwrite(wide, sizeof *wide, format->wide_samples, stdout) < format->wide_samples ||
            fflush(stdout) != 0)
            fail("cannot write", "");
    }

    free(core);
    free(wide);
    bwe_receiver_destroy(receiver);
    bwe_live_destroy(live);
    bwe_container_destroy(model);
    return ferror(stdin) ? EXIT_FAILURE : EXIT_SUCCESS;
}
