/* Dividing the input files among the ranks of a cluster job. A rank's files are its shard. */
#include "train.h"

#include "base/checksum.h"
#include "base/memory.h"
#include "cli/internal.h"
#include "core/container.h"
#include "io/tree.h"
#include "parallel/parallel.h"
#include "train/dataset.h"

#include <string.h>
#include <sys/stat.h>

static bwe_file_list list; /* the operands, with the files of each directory in its place */

/* Lists the numbers of this rank's files in mine[], and returns how many. Each file goes to the
 * rank that has the fewest bytes so far. Rank 0 finds the sizes for all, so that the ranks agree
 * even if their views of the file system do not. */
static size_t assign_files(size_t *mine, bwe_arena *arena)
{
    const size_t ranks = (size_t)cli_cluster->ranks;
    double *sizes = BWE_NEW(arena, list.count, double);
    double *loads = BWE_NEW(arena, ranks, double);
    cli_check(bwe_arena_check(arena, &cli_error));
    for (size_t i = 0; cli_cluster->rank == 0 && i < list.count; i++) {
        struct stat file;
        sizes[i] = 1 + (stat(list.files[i].path, &file) == 0 ? (double)file.st_size : 0);
    }
    bwe_sum_ranks(cli_pool(), sizes, list.count);
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++) {
        size_t lightest = 0;
        for (size_t rank = 1; rank < ranks; rank++)
            lightest = loads[rank] < loads[lightest] ? rank : lightest;
        loads[lightest] += sizes[i];
        if (lightest == (size_t)cli_cluster->rank)
            mine[count++] = i;
    }
    return count;
}

/* Gives every rank the layouts of all files, of which it has its own and zeros for the rest. The
 * ranks share data only through sums of doubles, so each 32 bits travel as a double. */
static void share_layouts(bwe_layout *layouts)
{
    BWE_SCRATCH(arena);
    const size_t count = list.count * sizeof *layouts / sizeof(uint32_t);
    uint32_t *words = BWE_NEW(&arena, count, uint32_t);
    double *sums = BWE_NEW(&arena, count, double);
    cli_check(bwe_arena_check(&arena, &cli_error));
    memcpy(words, layouts, count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        sums[i] = words[i];
    bwe_sum_ranks(cli_pool(), sums, count);
    for (size_t i = 0; i < count; i++)
        words[i] = (uint32_t)sums[i];
    memcpy(layouts, words, count * sizeof *words);
}

/* Fails unless these two files could be read as one stream. */
static void check_pair(const bwe_layout *layouts, size_t earlier, size_t later)
{
    cli_check(bwe_layout_may_follow(&layouts[later], list.files[later].path, &layouts[earlier],
                                    list.files[earlier].path, &cli_error));
}

/* A foreign file leaves settings unknown, so it can match two files that do not match each other.
 * Each file is therefore compared with all the different layouts before it. */
static void check_layouts(const bwe_layout *layouts)
{
    BWE_SCRATCH(arena);
    size_t *distinct = BWE_NEW(&arena, list.count, size_t);
    cli_check(bwe_arena_check(&arena, &cli_error));
    for (size_t i = 0, count = 0; i < list.count; i++) {
        size_t d = 0;
        for (; d < count && !bwe_layout_equal(&layouts[distinct[d]], &layouts[i]); d++)
            check_pair(layouts, distinct[d], i);
        if (d == count)
            distinct[count++] = i;
    }
}

/* Ranks that saw different files in a directory would sum arrays of different lengths. */
static void check_lists_agree(void)
{
    uint32_t crc = 0;
    for (size_t i = 0; i < list.count; i++)
        crc = bwe_crc32(crc, list.files[i].path, strlen(list.files[i].path) + 1);
    double of_rank_0 = cli_cluster->rank == 0 ? crc : 0;
    bwe_sum_ranks(cli_pool(), &of_rank_0, 1);
    if (of_rank_0 != crc)
        cli_fail("rank %d finds other files than rank 0; all must see the same directories",
                 cli_cluster->rank);
}

static void list_files(void)
{
    for (size_t i = 0; i < bwe_max(cli.operand_count, 1); i++) {
        if (strcmp(*cli_operand(i), "-") == 0)
            cli_usage_error("ranks cannot share standard input; name a file or more for each");
        cli_check(bwe_list_features(&list, cli.operands[i], &cli.foreign, &cli_error));
    }
    check_lists_agree();
    if (list.count < (size_t)cli_cluster->ranks)
        cli_note("warning: %d ranks but only %zu files, so some ranks are idle", cli_cluster->ranks,
                 list.count);
}

const bwe_dataset *cli_load_shard(bool keep_x)
{
    list_files();
    BWE_SCRATCH(arena);
    bwe_layout *layouts = BWE_NEW(&arena, list.count, bwe_layout);
    size_t *mine = BWE_NEW(&arena, list.count, size_t);
    const size_t count = assign_files(mine, &arena);
    bwe_dataset_loader loader;
    cli_check(bwe_dataset_begin(&loader, keep_x, &cli_error));
    for (size_t i = 0; i < count; i++) {
        bwe_reader *reader = cli_read_file((const char **)&list.files[mine[i]].path);
        layouts[mine[i]] = *bwe_reader_layout(reader);
        check_pair(layouts, mine[0], mine[i]);
        cli_check(bwe_dataset_append(&loader, reader, &cli_error));
        bwe_reader_destroy(reader);
    }
    bwe_dataset *data;
    cli_check(bwe_dataset_finish(&data, &loader, BWE_OK, cli_pool(), &cli_error));
    share_layouts(layouts);
    check_layouts(layouts);
    /* As in one process, the first file describes all the data. */
    data->layout = keep_x ? layouts[0] : bwe_layout_only_y(&layouts[0]);
    return data;
}
