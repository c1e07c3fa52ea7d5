#include "table.h"

#include "base/fail.h"
#include "eval/tally.h"
#include "io/output.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { NUMBER_ROOM = 24, NAME_ROOM = 4 * BWE_MAX_NAME + 1 };

static bool per_utterance, per_frame;

const cli_option cli_table_options[] = {
    {'u', NULL, "a row per utterance", .flag = &per_utterance},
    {'U', NULL, "a row per frame", .flag = &per_frame},
    {0},
};

typedef struct {
    bwe_report report;
    const cli_column *columns;
    size_t count;
    bwe_output *output;
    bool has_header;
    char name[NAME_ROOM]; /* of the utterance, escaped */
} table;

static bool shows(const table *self, size_t column)
{
    return self->report.detail == BWE_PER_STREAM || !self->columns[column].of_whole;
}

static bwe_status print_header(table *self, bwe_error *err)
{
    static const char *const endings[] = {[BWE_PER_STREAM] = "",
                                          [BWE_PER_UTTERANCE] = "\tutterance",
                                          [BWE_PER_FRAME] = "\tutterance\tframe"};
    self->has_header = true;
    BWE_TRY(bwe_output_print(self->output, err, "frames"));
    for (size_t i = 0; i < self->count; i++)
        if (shows(self, i))
            BWE_TRY(bwe_output_print(self->output, err, "\t%s", self->columns[i].name));
    return bwe_output_print(self->output, err, "%s\n", endings[self->report.detail]);
}

/* With a row per frame, printf would take ten times as long as the measure. */
static char *put_digits(char *text, uint64_t number, int at_least)
{
    int length = 1;
    for (uint64_t rest = number / 10; rest || length < at_least; rest /= 10)
        length++;
    for (int i = length; i--; number /= 10)
        text[i] = (char)('0' + number % 10);
    return text + length;
}

/* Four decimals, or more where that takes four significant digits. */
static char *put_figure(char *text, double value)
{
    if (isnan(value))
        return stpcpy(text, "nan");
    if (value != 0 && !(fabs(value) >= 0.1 && fabs(value) < 1e9))
        return text + snprintf(text, NUMBER_ROOM, "%.4g", value);
    const uint64_t scaled = (uint64_t)llrint(fabs(value) * 1e4);
    if (value < 0)
        *text++ = '-';
    text = put_digits(text, scaled / 10000, 1);
    *text++ = '.';
    return put_digits(text, scaled % 10000, 4);
}

static bwe_status print_row(void *context, bwe_extent extent, const double *figures, bwe_error *err)
{
    table *self = context;
    if (!self->has_header)
        BWE_TRY(print_header(self, err));
    char line[(BWE_MAX_FIGURES + 2) * (NUMBER_ROOM + 1) + NAME_ROOM];
    char *end = put_digits(line, extent.frames, 1);
    for (size_t i = 0; i < self->count; i++)
        if (shows(self, i))
            end = put_figure(stpcpy(end, "\t"), figures[i]);
    if (extent.utterance && extent.first == 0)
        bwe_escape(self->name, sizeof self->name, extent.utterance);
    if (extent.utterance)
        end = stpcpy(stpcpy(end, "\t"), self->name);
    if (self->report.detail == BWE_PER_FRAME)
        end = put_digits(stpcpy(end, "\t"), extent.first, 1);
    *end++ = '\n';
    return bwe_output_write(self->output, line, (size_t)(end - line), err);
}

const bwe_report *cli_table(const cli_column *columns, size_t count)
{
    static table self;
    if (per_utterance && per_frame)
        cli_usage_error("-u and -U exclude each other");
    const bwe_detail detail = per_frame       ? BWE_PER_FRAME
                              : per_utterance ? BWE_PER_UTTERANCE
                                              : BWE_PER_STREAM;
    self.report = (bwe_report){detail, &self, print_row};
    self.columns = columns;
    self.count = count;
    self.output = cli_output(CLI_TEXT);
    return &self.report;
}

bwe_reader *cli_read_operand(size_t position)
{
    static const char *const standard_input = "-";
    return cli_read_file(position < cli.operand_count ? &cli.operands[position] : &standard_input);
}
