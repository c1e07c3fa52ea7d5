/* Widens telephone speech packet by packet, as the receiving end of a call would. It reads 16-bit
 * PCM at 8 kHz from standard input, and writes it at 16 kHz to standard output.
 *
 *     cc live.c $(pkg-config --cflags --libs bwekit) -o live
 *     arecord -q -t raw -f S16_LE -r 8000 | ./live MODEL | aplay -q -t raw -f S16_LE -r 16000
 *
 * A product would compile its model in, from `model-export -f bytes`, and not read a file. */
#include <bwekit/live.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CORE_RATE = 8000, LARGEST_MODEL = 1 << 24 };

static void fail(const char *what, const char *why)
{
    fprintf(stderr, "live: %s%s\n", what, why);
    exit(EXIT_FAILURE);
}

static bwe_container *load(const char *path)
{
    static unsigned char bytes[LARGEST_MODEL];
    FILE *file = fopen(path, "rb");
    if (!file)
        fail(path, ": cannot open");
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    bwe_container *model;
    bwe_error err;
    if (bwe_container_open(&model, bytes, size, path, &err) != BWE_OK)
        fail(err.message, "");
    return model;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: live MODEL < narrow.raw > wide.raw\n", stderr);
        return 2;
    }
    bwe_container *model = load(argv[1]);
    bwe_live *live;
    bwe_receiver *receiver;
    bwe_error err;
    if (bwe_live_open(&live, NULL, model, CORE_RATE, &err) != BWE_OK ||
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
