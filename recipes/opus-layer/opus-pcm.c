/* Codes 16-bit PCM with Opus and decodes it again, in packets of 20 ms and in the whole band of
 * its sampling rate. Prints the bytes of all the packets. */
#include <opus.h>

#include <stdio.h>
#include <stdlib.h>

enum { PACKETS_PER_SECOND = 50, MOST_SAMPLES = 320, MOST_BYTES = 1500 };

static int checked(int status)
{
    if (status < 0) {
        fprintf(stderr, "opus-pcm: %s\n", opus_strerror(status));
        exit(EXIT_FAILURE);
    }
    return status;
}

int main(int argc, char **argv)
{
    const int rate = argc == 5 ? (int)strtol(argv[1], NULL, 10) : 0;
    if (rate != 8000 && rate != 16000) {
        fputs("usage: opus-pcm 8000|16000 BIT_RATE INPUT OUTPUT\n", stderr);
        return 2;
    }
    FILE *input = fopen(argv[3], "rb"), *output = input ? fopen(argv[4], "wb") : NULL;
    if (!output) {
        perror(argv[input ? 4 : 3]);
        exit(EXIT_FAILURE);
    }
    int status;
    OpusEncoder *encoder = opus_encoder_create(rate, 1, OPUS_APPLICATION_VOIP, &status);
    checked(status);
    OpusDecoder *decoder = opus_decoder_create(rate, 1, &status);
    checked(status);
    const int bandwidth = rate == 8000 ? OPUS_BANDWIDTH_NARROWBAND : OPUS_BANDWIDTH_WIDEBAND;
    checked(opus_encoder_ctl(encoder, OPUS_SET_BITRATE((int)strtol(argv[2], NULL, 10))));
    checked(opus_encoder_ctl(encoder, OPUS_SET_BANDWIDTH(bandwidth)));
    checked(opus_encoder_ctl(encoder, OPUS_SET_SIGNAL(OPUS_SIGNAL_VOICE)));
    checked(opus_encoder_ctl(encoder, OPUS_SET_COMPLEXITY(10)));

    const int count = rate / PACKETS_PER_SECOND;
    long bytes = 0;
    for (;;) {
        opus_int16 pcm[MOST_SAMPLES] = {0};
        unsigned char packet[MOST_BYTES];
        if (fread(pcm, sizeof *pcm, (size_t)count, input) == 0)
            break;
        const int size = checked(opus_encode(encoder, pcm, count, packet, MOST_BYTES));
        checked(opus_decode(decoder, packet, size, pcm, count, 0));
        fwrite(pcm, sizeof *pcm, (size_t)count, output);
        bytes += size;
    }
    if (ferror(input) || ferror(output) || fclose(output) != 0) {
        perror("opus-pcm");
        exit(EXIT_FAILURE);
    }
    printf("%ld\n", bytes);
    fclose(input);
    opus_encoder_destroy(encoder);
    opus_decoder_destroy(decoder);
    return 0;
}
