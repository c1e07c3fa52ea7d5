/* -h and the man page, both from the option tables. */
#include "cli/internal.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { PAGE_WIDTH = 80, HELP_COLUMN = 16, HELP_BYTES = 1024 };

/* An option's help, followed by its range and its default. */
static void explain(const cli_option *option, char text[HELP_BYTES])
{
    const bwe_string range = cli_option_range(option), value = cli_option_value(option);
    int used = snprintf(text, HELP_BYTES / 2, "%s", option->help);
    if (range.text[0])
        used += sprintf(text + used, " (%.200s)", range.text);
    if (option->required)
        sprintf(text + used, " [required]");
    else if (value.text[0])
        sprintf(text + used, " [%.200s]", value.text);
}

static void print_wrapped(const char *text, int indent)
{
    for (int column = indent; *text;) {
        const int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > PAGE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            column = printf("\n%*s", indent, "") - 1;
        text += *text != '\0';
    }
    putchar('\n');
}

void cli_print_help(void)
{
    const cli_tool *tool = cli_this_tool;
    printf("%s: %s\n\nUsage: %s [options] %s\n\n", tool->name, tool->summary, tool->name,
           tool->operands);
    print_wrapped(tool->description, 0);
    printf("\nOptions, with (range) and [default]:\n");
    for (const cli_option *option = cli_options; option->letter; option++) {
        int column = printf("  -%c %s", option->letter, option->arg ? option->arg : "");
        if (column >= HELP_COLUMN)
            column = printf("\n") - 1;
        printf("%*s", HELP_COLUMN - column, "");
        char text[HELP_BYTES];
        explain(option, text);
        print_wrapped(text, HELP_COLUMN);
    }
    printf("\nExample:\n  ");
    for (const char *c = tool->example; *c; c++)
        printf(*c == '\n' ? "%c  " : "%c", *c);
    putchar('\n');
}

/* Prints text for troff between the markup `before` and `after`. Each line starts with \&, so that
 * a leading dot is not taken for a request. */
static void print_roff(const char *before, const char *text, const char *after)
{
    printf("%s\\&", before);
    for (; *text; text++) {
        if (*text == '-' || *text == '\\' || *text == '\'')
            fputs(*text == '-' ? "\\-" : *text == '\\' ? "\\e" : "\\(aq", stdout);
        else
            printf(*text == '\n' && text[1] != '\n' ? "%c\\&" : "%c", *text);
    }
    fputs(after, stdout);
}

void cli_print_manual(void)
{
    const cli_tool *tool = cli_this_tool;
    printf(".TH ");
    for (const char *c = tool->name; *c; c++)
        putchar(toupper(*c));
    printf(" 1 \"\" \"bwekit %s\" \"bwekit manual\"\n.SH NAME\n%s \\- ", BWE_VERSION, tool->name);
    print_roff("", tool->summary, "\n");
    print_roff(".SH SYNOPSIS\n.B ", tool->name, "\n");
    print_roff("[options] ", tool->operands, "\n");
    print_roff(".SH DESCRIPTION\n", tool->description, "\n");
    printf(".SH OPTIONS\nA range stands in parentheses, and a default in brackets.\n");
    for (const cli_option *option = cli_options; option->letter; option++) {
        char text[HELP_BYTES];
        explain(option, text);
        printf(".TP\n\\fB\\-%c\\fR", option->letter);
        print_roff(" \\fI", option->arg ? option->arg : "", "\\fR\n");
        print_roff("", text, "\n");
    }
    print_roff(".SH EXAMPLE\n.nf\n", tool->example, "\n.fi\n");
    printf(".SH EXIT STATUS\n0 done, 1 bad data or I/O, 2 bad usage.\n"
           ".SH SEE ALSO\n.BR bwekit (7),\n.BR bwekit\\-formats (5)\n");
}
