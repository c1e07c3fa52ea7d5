/* Dividing the input files among the ranks of a cluster job. A rank's files are its shard. */
#include "train.h"

#include "base/memory.h"
#include "cli/internal.h"
#include "parallel/parallel.h"

#include <string.h>
#include <sys/stat.h>

/* Lists this rank's files in mine[], and returns how many. Each file goes to the rank that has the
 * fewest bytes so far. Rank 0 finds the sizes for all, so that the ranks agree even if their views
 * of the file system do not. */
static size_t assign_files(const char **mine, bwe_arena *arena)
{
    const size_t ranks = (size_t)cli_cluster->ranks;
    double *sizes = BWE_NEW(arena, cli.operand_count, double);
    double *loads = BWE_NEW(arena, ranks, double);
    cli_check(bwe_arena_check(arena, &cli_error));
    for (size_t i = 0; cli_cluster->rank == 0 && i < cli.operand_count; i++) {
        struct stat file;
        sizes[i] = 1 + (stat(cli.operands[i], &file) == 0 ? (double)file.st_size : 0);
    }
    bwe_sum_ranks(cli_pool(), sizes, cli.operand_count);
    size_t count = 0;
    for (size_t i = 0; i < cli.operand_count; i++) {
        size_t lightest = 0;
        for (size_t rank = 1; rank < ranks; rank++)
            lightest = loads[rank] < loads[lightest] ? rank : lightest;
        loads[lightest] += sizes[i];
        if (lightest == (size_t)cli_cluster->rank)
            mine[count++] = cli.operands[i];
    }
    return count;
}

/* The ranks share data only through sums of doubles. So rank 0 sends each byte of its layout as a
 * double, to which the others add zero. */
static void broadcast_layout(const bwe_reader *reader, bwe_layout *layout)
{
    double bytes[sizeof *layout] = {0};
    for (size_t i = 0; cli_cluster->rank == 0 && i < sizeof *layout; i++)
        bytes[i] = ((const unsigned char *)bwe_reader_layout(reader))[i];
    bwe_sum_ranks(cli_pool(), bytes, sizeof *layout);
    for (size_t i = 0; i < sizeof *layout; i++)
        ((unsigned char *)layout)[i] = (unsigned char)bytes[i];
}

bwe_reader *cli_read_shard(bwe_layout *layout)
{
    for (size_t i = 0; i < bwe_max(cli.operand_count, 1); i++)
        if (strcmp(*cli_operand(i), "-") == 0)
            cli_usage_error("ranks cannot share standard input; name a file or more for each");
    if (cli.operand_count < (size_t)cli_cluster->ranks)
        cli_note("warning: %d ranks but only %zu files, so some ranks are idle", cli_cluster->ranks,
                 cli.operand_count);
    static bwe_arena arena;
    const char **mine = BWE_NEW(&arena, cli.operand_count, const char *);
    const size_t count = assign_files(mine, &arena);
    bwe_reader *reader = NULL;
    if (count)
        cli_check(bwe_reader_open(&reader, mine, count, &cli.foreign, &cli_error));
    broadcast_layout(reader, layout);
    if (reader && !bwe_layout_equal(bwe_reader_layout(reader), layout))
        cli_fail("%s (%s) does not match %s (%s)", mine[0],
                 bwe_layout_describe(bwe_reader_layout(reader)).text, cli.operands[0],
                 bwe_layout_describe(layout).text);
    return reader;
}
