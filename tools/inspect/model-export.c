#include "cli/cli.h"
#include "inspect/export.h"

/* In the order of bwe_export_format. */
static const char *const formats[] = {"bytes", "c", "codec2", "npy", "text", NULL};
static int format = BWE_EXPORT_TEXT;
static bwe_export_options export = {.prefix = "bwe"};

static const cli_option options[] = {
    {'f', "FORMAT", "output format", .choice = &format, .choices = formats},
    {'P', "PART", "the array to write, by name or by number from 1", .text = &export.part},
    {'p', "PREFIX", "start of the names in C", .text = &export.prefix},
    {'K', "lsf[:UNIT]", "write a codebook of LSFs in rad, cycles, khz or hz; default: rad",
     .text = &cli_kind},
    {0},
};

static const cli_tool tool = {
    .name = "model-export",
    .summary = "write a model or codebook for other programs",
    .operands = "[FILE]",
    .description = "A codebook gives the arrays part1, part2 and so on, with a codeword in each "
                   "row, in the order of their indices. A model gives its parameters.\n\n"
                   "C tables hold every array. The other formats hold one, so a file that has "
                   "several needs -P; without it, the error lists them.\n\n"
                   "bytes is the whole file as one C array, PREFIX_bytes, for a program that links "
                   "the library and opens it with bwe_container_open.",
    .example = "model-export -f c -p lsf -o lsf_tables.h lsf.cb\n"
               "model-export -f bytes -o model.h blind.model\n"
               "model-export -f codec2 -K lsf:hz -P 2 lsf.cb",
    .options = {options},
    .max_operands = 1,
};

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    if (format == BWE_EXPORT_BYTES && (export.part || cli_kind))
        cli_usage_error("-f bytes writes the whole file as it is, so leave out -P and -K");
    const bwe_container *container = cli_load(*cli_operand(0));
    if (cli_kind)
        cli_expect_lsfs(bwe_container_layout(container), bwe_container_name(container));
    export.format = (bwe_export_format)format;
    export.lsf_unit = cli.foreign.lsf_unit;
    bwe_output *output = cli_output(format == BWE_EXPORT_NPY ? CLI_BINARY : CLI_TEXT);
    cli_check(bwe_export(container, export, output, &cli_error));
    cli_finish();
}
