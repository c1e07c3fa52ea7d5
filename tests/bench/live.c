/* live MODEL CODER NARROW WIDE: times each end of a call, packet by packet on one core. The audio
 * is the same speech as headerless 16-bit PCM, at 8 and at 16 kHz. */
#include "bwekit/live.h"
#include "bwekit/stream.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CORE = 160, WIDE = 320, PACKETS_PER_SECOND = 50, MOST_PACKETS = 30000, PACKET_BYTES = 16 };

static int16_t core[MOST_PACKETS][CORE], wide[MOST_PACKETS][WIDE];
static uint8_t bits[MOST_PACKETS][PACKET_BYTES];
static size_t packets;
static bwe_error err;

static void check(bwe_status status)
{
    if (status == BWE_OK)
        return;
    fprintf(stderr, "live: %s\n", err.message);
    exit(EXIT_FAILURE);
}

static size_t read_packets(const char *path, void *samples, size_t bytes)
{
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    const size_t count = fread(samples, bytes, MOST_PACKETS, file);
    fclose(file);
    return count;
}

static double seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void report(const char *end, double start, size_t bytes)
{
    printf("%s\t%.0f\t%.0f\n", end, (double)packets / PACKETS_PER_SECOND / (seconds() - start),
           (double)bytes / 1000);
}

static void time_sender(const bwe_live *live)
{
    const size_t before = mallinfo2().uordblks;
    bwe_sender *sender;
    check(bwe_sender_create(&sender, live, 0, &err));
    const double start = seconds();
    for (size_t p = 0; p < packets; p++)
        bwe_send(sender, wide[p], core[p], bits[p]);
    report("sender", start, mallinfo2().uordblks - before);
    bwe_sender_destroy(sender);
}

static void time_receiver(const bwe_live *live, const char *name)
{
    const size_t before = mallinfo2().uordblks;
    bwe_receiver *receiver;
    check(bwe_receiver_create(&receiver, live, &err));
    int16_t out[WIDE];
    const double start = seconds();
    for (size_t p = 0; p < packets; p++)
        bwe_receive(receiver, core[p], bits[p], 8 * sizeof bits[p], 0, out);
    report(name, start, mallinfo2().uordblks - before);
    bwe_receiver_destroy(receiver);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    bwe_container *model, *coder;
    bwe_live *blind, *coded;
    check(bwe_container_load(&model, argv[1], &err));
    check(bwe_container_load(&coder, argv[2], &err));
    check(bwe_live_open(&blind, NULL, model, 8000, &err));
    check(bwe_live_open(&coded, coder, NULL, 8000, &err));
    read_packets(argv[3], core, sizeof *core);
    packets = read_packets(argv[4], wide, sizeof *wide);
    puts("end\ttimes_real_time\tstate_kb");
    time_sender(coded);
    time_receiver(coded, "receiver");
    time_receiver(blind, "blind receiver");
    return 0;
}
