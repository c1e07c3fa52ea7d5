#include "base/fail.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void bwe_escape(char *out, size_t size, const char *text)
{
    static const char named[] = "\t\n\r";
    size_t used = 0;
    for (; *text && used + sizeof "\\xNN" <= size; text++) {
        const unsigned char byte = (unsigned char)*text;
        const char *name = strchr(named, byte);
        if (name)
            used += (size_t)sprintf(out + used, "\\%c", "tnr"[name - named]);
        else if (byte < ' ' || byte == 0x7f)
            used += (size_t)sprintf(out + used, "\\x%02x", byte);
        else
            out[used++] = *text;
    }
    out[used] = '\0';
}

void bwe_describe(bwe_error *err, bwe_cause cause, const char *format, ...)
{
    if (!err)
        return;
    char text[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    bwe_escape(err->message, sizeof err->message, text);
    err->cause = cause;
}

void bwe_describe_errno(bwe_error *err, const char *name, const char *action)
{
    bwe_describe(err, BWE_CAUSE_OTHER, "%s: cannot %s: %s", name, action, strerror(errno));
}
