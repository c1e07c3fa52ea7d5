/* Making and passing on errors. A message reads "file: place: cause; remedy". */
#ifndef BWEKIT_BASE_FAIL_H
#define BWEKIT_BASE_FAIL_H

#include "bwekit/core.h"
#include <stddef.h>

/* Fills in *err. Control characters are escaped, so that a message stays one line whatever names it
 * quotes. A message never names an option or a tool: the tools add those, going by the cause. */
void bwe_describe(bwe_error *err, bwe_cause cause, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Writes text with control characters as \t, \n, \r or \xNN, cut to fit out[size]. */
void bwe_escape(char *out, size_t size, const char *text);

/* Fills in *err with "name: cannot ACTION: " and the text for errno. */
void bwe_describe_errno(bwe_error *err, const char *name, const char *action);

/* These fill in *err and give the status. They are macros so that the compiler sees that their
 * value is not BWE_OK. */
#define bwe_fail_because(err, status, cause, ...) (bwe_describe(err, cause, __VA_ARGS__), (status))
#define bwe_fail(err, status, ...) bwe_fail_because(err, status, BWE_CAUSE_OTHER, __VA_ARGS__)
#define bwe_fail_errno(err, name, action) (bwe_describe_errno(err, name, action), BWE_EIO)
#define bwe_fail_memory(err) bwe_fail(err, BWE_ENOMEM, "out of memory")

/* Returns from the calling function if the call fails, with the status of the call. */
#define BWE_TRY(call)                                                                              \
    do {                                                                                           \
        const bwe_status tried = (call);                                                           \
        if (tried != BWE_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

#endif
