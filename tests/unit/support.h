/* What the unit tests share. They run from the top of the project. */
#ifndef BWEKIT_TESTS_SUPPORT_H
#define BWEKIT_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/isa.h"
#include "base/memory.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

/* Pass &err to the library; the assertions below show its message. */
extern bwe_error err;

_Noreturn void fail_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void check_near(double value, double expected, double tolerance, const char *file, int line);
void check_refused(bwe_status status, bwe_status expected, const char *words, const char *file,
                   int line);

#define assert_ok(call)                                                                            \
    ((call) == BWE_OK ? (void)0 : fail_at(__FILE__, __LINE__, "%s", err.message))
#define assert_near(value, expected, tolerance)                                                    \
    check_near(value, expected, tolerance, __FILE__, __LINE__)
/* The call fails with this status, and its message holds these words. */
#define assert_refused(call, status, words) check_refused(call, status, words, __FILE__, __LINE__)

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define EACH_ISA(isa)                                                                              \
    for (bwe_isa isa = BWE_ISA_BASE; (isa) < BWE_ISA_COUNT && (isa) <= bwe_isa_best(); (isa)++)

/* Zeroed memory, and seeded standard normal values. Both are freed when the program ends. */
void *test_memory(size_t count, size_t size) __attribute__((returns_nonnull));
float *random_floats(bwe_random *random, size_t count) __attribute__((returns_nonnull));

/* A path in a directory that is removed when the program ends. */
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const void *bytes, size_t size);
unsigned char *read_whole_file(const char *path, size_t *size);

#endif
