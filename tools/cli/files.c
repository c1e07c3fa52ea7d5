/* A tool's inputs and its output, and the checks that keep the output from replacing an input. */
#include "base/memory.h"
#include "cli/internal.h"
#include "io/directory.h"
#include "io/output.h"
#include "io/path.h"
#include "io/tree.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bwe_pool *pool;
static bwe_output *output;
static bwe_writer *writer;

static struct stat output_file, checkpoint_file;
static bool output_is_file, output_is_directory, checkpoint_is_file;

/* The input files. They are recorded only if the output is a directory, because then the output
 * files are not known until they are written. */
typedef struct {
    uint64_t device, inode;
} file_id;
static void *inputs; /* a search tree of them */

static int compare_ids(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(file_id));
}

static void record_input(const struct stat *file)
{
    const file_id wanted = {file->st_dev, file->st_ino};
    if (tfind(&wanted, &inputs, compare_ids))
        return;
    file_id *id = malloc(sizeof *id);
    if (!id || !tsearch(memcpy(id, &wanted, sizeof *id), &inputs, compare_ids))
        cli_fail("out of memory");
}

static bool is_standard(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

/* Fills *file, and returns whether it is a regular file. NULL or "-" means the descriptor
 * `standard`. */
static bool stat_regular_file(const char *path, int standard, struct stat *file)
{
    return (is_standard(path) ? fstat(standard, file) : stat(path, file)) == 0 &&
           S_ISREG(file->st_mode);
}

static bool is_same_file(const char *path, const struct stat *file)
{
    struct stat found;
    return stat_regular_file(path, STDIN_FILENO, &found) && bwe_same_inode(&found, file);
}

bool cli_is_output(const char *path)
{
    return is_standard(cli_output_path) ? output_is_file && is_same_file(path, &output_file)
                                        : bwe_same_file(cli_output_path, path);
}

void cli_protect_input(const char *path)
{
    struct stat file;
    if (output_is_directory && stat_regular_file(path, STDIN_FILENO, &file))
        record_input(&file);
    const char *name = is_standard(path) ? "standard input" : path;
    if (output_is_file && is_same_file(path, &output_file))
        cli_fail("%s: is both an input and the output; write to another file", name);
    if (checkpoint_is_file && is_same_file(path, &checkpoint_file))
        cli_fail("%s: is both an input and the checkpoint; -S needs a file of its own", name);
}

/* Protects every input on the command line, apart from the option that holds the string `except`.
 */
static void protect_arguments(const char *except)
{
    cli_protect_input("-");
    for (size_t i = 0; i < cli.operand_count; i++)
        cli_protect_input(cli.operands[i]);
    for (const cli_option *option = cli_options; option->letter; option++)
        for (size_t i = 0; option->path && i < bwe_max(option->repeats, 1); i++)
            if (option->path[i] && option->path[i] != except)
                cli_protect_input(option->path[i]);
}

void cli_protect_checkpoint(const char *path)
{
    if (is_standard(path) || cli_is_output(path))
        cli_usage_error("-S needs a file of its own");
    checkpoint_is_file = stat_regular_file(path, STDIN_FILENO, &checkpoint_file);
    protect_arguments(path);
}

static bool may_read(void *user, const char *path)
{
    (void)user;
    /* Otherwise a second run would take the results of the first for input. */
    if (output_is_directory && bwe_is_directory(path) && bwe_same_file(path, cli_output_path))
        cli_fail("%s: is the output, and also a part of the input; write outside that directory",
                 path);
    cli_protect_input(path);
    return true;
}

static void report_unread(void *user, const char *directory, size_t files, const char *extensions)
{
    (void)user;
    cli_note("warning: %s: %zu file%s not taken for features: %s", directory, files,
             files == 1 ? " is" : "s are", extensions);
}

/* If a standard stream is closed, the next file that we open takes its descriptor, and may receive
 * what is meant for that stream. So /dev/null is opened in its place, in the opposite direction, so
 * that using the stream still fails. */
static void fill_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 &&
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            cli_fail("a standard stream is closed, and /dev/null cannot take its place");
}

void cli_prepare_files(void)
{
    fill_closed_streams();
    cli.foreign.may_read = may_read;
    cli.foreign.report_unread = report_unread;
    cli_handle_signals();

    output_is_file = stat_regular_file(cli_output_path, STDOUT_FILENO, &output_file);
    output_is_directory = S_ISDIR(output_file.st_mode) && !is_standard(cli_output_path);
    protect_arguments(NULL);
}

void cli_expect_lsfs(const bwe_layout *layout, const char *name)
{
    const bool has_rate = strpbrk(cli_kind, "0123456789");
    if (layout->y.kind != BWE_KIND_LSF || (has_rate && layout->y.rate != cli.foreign.lsf_rate))
        cli_fail("%s (%s) has a header of its own, which -K contradicts", name,
                 bwe_layout_describe(layout).text);
}

bwe_pool *cli_pool(void)
{
    if (!pool)
        cli_check(bwe_pool_create(&pool, cli_threads ? cli_threads : bwe_default_threads(),
                                  cli_cluster, &cli_error));
    return pool;
}

void cli_claim_standard_input(const char *path)
{
    static bool claimed;
    if (!is_standard(path))
        return;
    if (claimed)
        cli_usage_error("two inputs are standard input; name a file for one");
    if (isatty(STDIN_FILENO))
        cli_usage_error("no input: name a file, or use a pipe");
    claimed = true;
}

const char *const *cli_operand(size_t position)
{
    static const char *const standard_input = "-";
    return position < cli.operand_count ? &cli.operands[position] : &standard_input;
}

void cli_claim_operands(void)
{
    for (size_t i = 0; i < bwe_max(cli.operand_count, 1); i++)
        cli_claim_standard_input(*cli_operand(i));
}

bwe_reader *cli_read_operands(void)
{
    cli_claim_operands();
    bwe_reader *reader;
    cli_check(bwe_reader_open(&reader, cli.operands, cli.operand_count, &cli.foreign, &cli_error));
    bwe_reader_use_pool(reader, cli_pool());
    return reader;
}

bwe_reader *cli_read_file(const char *const *path)
{
    cli_claim_standard_input(*path);
    bwe_reader *reader;
    cli_check(bwe_reader_open(&reader, path, 1, &cli.foreign, &cli_error));
    bwe_reader_use_pool(reader, cli_pool());
    return reader;
}

bwe_reader *cli_read_weights(const char *const *path, const bwe_reader *features)
{
    const bwe_foreign described = cli.foreign;
    cli.foreign.lsf = false;
    cli.foreign.x_dim = 0;
    cli.foreign.y_dim = described.y_dim ? bwe_reader_layout(features)->y.dim : 0;
    bwe_reader *reader = cli_read_file(path);
    cli.foreign = described;
    return reader;
}

const bwe_container *cli_load(const char *path)
{
    bwe_container *container = NULL;
    if (path) {
        cli_claim_standard_input(path);
        cli_check(bwe_container_load(&container, path, &cli_error));
    }
    return container;
}

bwe_output *cli_output(cli_content content)
{
    if (output)
        return output;
    /* A descriptor that was closed when the tool started is by now one of the tool's own files. */
    char target[PATH_MAX];
    if (!is_standard(cli_output_path) && !output_file.st_mode &&
        bwe_follow_links(cli_output_path, target) == BWE_PATH_DESCRIPTOR)
        cli_fail("%s: cannot write: that descriptor is not open", cli_output_path);
    cli_check(bwe_output_open(&output, cli_output_path, &cli_error));
    if (content == CLI_BINARY && bwe_output_is_terminal(output))
        cli_usage_error("binary data does not go to a terminal; use -o FILE, > or |");
    return output;
}

void cli_try_output(void)
{
    if (!bwe_output_is_temporary(cli_output(CLI_BINARY)))
        return;
    bwe_output_destroy(output);
    output = NULL;
}

bwe_writer *cli_write_features(bwe_format format, const bwe_layout *layout)
{
    const cli_content content = format == BWE_FORMAT_TEXT ? CLI_TEXT : CLI_BINARY;
    cli_check(bwe_writer_open(&writer, cli_output(content), format, layout, &cli_error));
    return writer;
}

bool cli_is_not_an_input(const char *path)
{
    struct stat file;
    return stat(path, &file) != 0 ||
           !tfind(&(file_id){file.st_dev, file.st_ino}, &inputs, compare_ids);
}

const char *cli_output_directory(void)
{
    const char *slash = cli_output_path ? strrchr(cli_output_path, '/') : NULL;
    return output_is_directory || (slash && !slash[1]) ? cli_output_path : NULL;
}

bwe_writer *cli_write_features_or_files(bwe_format format, const char *extension,
                                        const bwe_layout *layout)
{
    if (!cli_output_directory())
        return cli_write_features(format, layout);
    const bwe_directory directory = {cli_output_path, format, extension, cli_is_not_an_input};
    cli_check(bwe_directory_writer_open(&writer, directory, layout, &cli_error));
    return writer;
}

void cli_finish(void)
{
    if (writer)
        cli_check(bwe_writer_finish(writer, &cli_error));
    if (output)
        cli_check(bwe_output_commit(output, &cli_error));
    bwe_writer_destroy(writer);
    writer = NULL;
}
