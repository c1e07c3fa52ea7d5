#include "io/audio/itu_codecs.h"

enum { TESTED_BYTES = 1 << 16, G729_FRAME_BYTES = 10, G729_PARITY_AT = 3 };

/* Random bytes keep G.729's rule for this many distinct values less than once in 10^10 times. */
enum { ENOUGH_FOR_G729 = 40 };

/* G.711 can keep G.722's rule for long, by missing a narrow range of levels. Two counts tell them
 * apart. G.722 has more distinct bytes than G.711 that is quiet or coarsely quantized. And it has
 * many distinct bytes after a small code, which in G.711 would be a level near that range. In
 * noise, tones, music and speech, G.711 stayed a quarter short of one count or the other. */
enum { ENOUGH_FOR_G722 = 150, ENOUGH_AFTER_SMALL_CODES = 80 };

/* Returns how many distinct values have kept the rule, or 0 once any has broken it. */
static int observe(bwe_byte_rule *rule, unsigned char value, bool keeps_rule)
{
    rule->is_broken |= !keeps_rule;
    rule->distinct += !rule->seen[value];
    rule->seen[value] = true;
    return rule->is_broken ? 0 : rule->distinct;
}

static bool proves_g722(bwe_itu_test *test, unsigned char byte)
{
    const bool follows_small_code = (test->previous & 0x78) == 0x38;
    if (follows_small_code)
        observe(&test->after_small_codes, byte, true);
    return observe(&test->g722, byte, (byte & 0x3f) >= 4) >= ENOUGH_FOR_G722 &&
           test->after_small_codes.distinct >= ENOUGH_AFTER_SMALL_CODES;
}

/* The pitch delay starts at the third bit of the previous byte, and odd parity follows its 8 bits.
 */
static bool proves_g729(bwe_itu_test *test, unsigned char byte)
{
    const bool has_parity = __builtin_parity(test->previous & 0x3f) != (byte >> 5 & 1);
    return observe(&test->g729, test->previous, has_parity) >= ENOUGH_FOR_G729;
}

const char *bwe_itu_test_add(bwe_itu_test *test, uint64_t position, const unsigned char *bytes,
                             size_t size)
{
    for (size_t i = 0; i < size && position + i < TESTED_BYTES; i++) {
        if (test->g722.is_broken && test->g729.is_broken)
            break;
        if (proves_g722(test, bytes[i]))
            return "seems to be G.722, which we cannot decode; convert it to WAV";
        if ((position + i) % G729_FRAME_BYTES == G729_PARITY_AT && proves_g729(test, bytes[i]))
            return "seems to be G.729, which we cannot decode; convert it to WAV";
        test->previous = bytes[i];
    }
    return NULL;
}
