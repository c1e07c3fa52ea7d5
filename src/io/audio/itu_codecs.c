#include "io/audio/itu_codecs.h"

enum { TESTED_BYTES = 1 << 16, G729_FRAME_BYTES = 10, G729_PITCH_AT = 2 };

/* Random bytes keep a rule for this many distinct values less than once in 10^10 times. */
enum { ENOUGH_FOR_G722 = 200, ENOUGH_FOR_G729 = 40 };

/* Returns how many distinct values have kept the rule, or 0 once any has broken it. */
static int observe(bwe_byte_rule *rule, unsigned char value, bool keeps_rule)
{
    rule->is_broken |= !keeps_rule;
    rule->distinct += !rule->seen[value];
    rule->seen[value] = true;
    return rule->is_broken ? 0 : rule->distinct;
}

/* The pitch delay starts at the third bit of these two bytes, and odd parity follows its 8 bits. */
static bool has_g729_parity(const unsigned char *bytes)
{
    return __builtin_parity(bytes[0] & 0x3f) != (bytes[1] >> 5 & 1);
}

const char *bwe_itu_test_add(bwe_itu_test *test, uint64_t position, const unsigned char *bytes,
                             size_t size)
{
    for (size_t i = 0; i < size && position + i < TESTED_BYTES; i++) {
        if (test->g722.is_broken && test->g729.is_broken)
            break;
        if (observe(&test->g722, bytes[i], (bytes[i] & 0x3f) >= 4) >= ENOUGH_FOR_G722)
            return "seems to be G.722, which we cannot decode; convert it to WAV";
        if ((position + i) % G729_FRAME_BYTES == G729_PITCH_AT && i + 1 < size &&
            observe(&test->g729, bytes[i], has_g729_parity(bytes + i)) >= ENOUGH_FOR_G729)
            return "seems to be G.729, which we cannot decode; convert it to WAV";
    }
    return NULL;
}
