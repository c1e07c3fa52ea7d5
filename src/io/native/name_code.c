/* A name is cut into fields: runs of digits, and runs of other bytes. Each field is coded as an
 * operation, which may refer to the field at the same place in the previous name. */
#include "io/native/name_code.h"

#include "base/memory.h"

/* The commonest come first, since they get the shortest codes. SAME also ends a name where the
 * previous one ended. FIRST repeats the first field of the same name, as where a file's name begins
 * with that of its directory, and COPY + k repeats field k + 1. */
enum { SAME, SAME_WIDTH, FIRST, DIGITS, SUCCESSOR, TEXT, END, COPY };

enum { MOST_DIGITS = 7, DIGIT_COUNT_BITS = 3, COPIED_FIELDS = 16 };

/* The bits that hold any number of so many digits. */
static const unsigned char number_bits[MOST_DIGITS + 1] = {0, 4, 7, 10, 14, 17, 20, 24};

typedef struct {
    const char *text;
    size_t length; /* 0 past the end of the name */
} field;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static field field_at(const char *text)
{
    const bool is_number = is_digit(*text);
    size_t length = 0;
    while (text[length] && is_digit(text[length]) == is_number &&
           !(is_number && length == MOST_DIGITS))
        length++;
    return (field){text, length};
}

static field field_after(field before)
{
    return field_at(before.text + before.length);
}

static bool fields_equal(field a, field b)
{
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

static uint32_t value_of(field number)
{
    uint32_t value = 0;
    for (size_t i = 0; i < number.length; i++)
        value = 10 * value + (uint32_t)(number.text[i] - '0');
    return value;
}

static uint32_t choose_operation(const char *name, field now, field above)
{
    if (fields_equal(now, above))
        return SAME;
    if (!now.length)
        return END;
    const bool is_as_wide =
        is_digit(*now.text) && is_digit(*above.text) && now.length == above.length;
    if (is_as_wide && value_of(now) == value_of(above) + 1)
        return SUCCESSOR;
    field earlier = field_at(name);
    for (uint32_t k = 0; k < COPIED_FIELDS && earlier.text < now.text; k++) {
        if (fields_equal(earlier, now))
            return k ? COPY + k - 1 : FIRST;
        earlier = field_after(earlier);
    }
    return is_as_wide ? SAME_WIDTH : is_digit(*now.text) ? DIGITS : TEXT;
}

void bwe_put_name(bwe_bit_writer *to, const char *name, const char *previous)
{
    for (field now = field_at(name), above = field_at(previous);;
         now = field_after(now), above = field_after(above)) {
        const uint32_t operation = choose_operation(name, now, above);
        bwe_put_number(to, operation);
        if (!now.length)
            return;
        if (operation == DIGITS)
            bwe_put_bits(to, (uint32_t)now.length, DIGIT_COUNT_BITS);
        if (operation == DIGITS || operation == SAME_WIDTH) {
            bwe_put_bits(to, value_of(now), number_bits[now.length]);
        } else if (operation == TEXT) {
            bwe_put_number(to, (uint32_t)now.length - 1);
            for (size_t i = 0; i < now.length; i++)
                bwe_put_bits(to, (unsigned char)now.text[i], 8);
        }
    }
}

/* A value that needs more digits gives an empty field. */
static field write_number(char *digits, uint32_t value, size_t length)
{
    for (size_t i = length; i-- > 0; value /= 10)
        digits[i] = (char)('0' + value % 10);
    return (field){digits, value ? 0 : length};
}

/* Returns the field that an operation stands for, which is empty if that is not valid. A field that
 * is in neither name is written to spelled[BWE_MAX_NAME]. */
static field get_field(bwe_bit_reader *from, uint32_t operation, const char *name, field above,
                       char *spelled)
{
    if (operation == SAME)
        return above;
    if (operation == SUCCESSOR && is_digit(*above.text))
        return write_number(spelled, value_of(above) + 1, above.length);
    if (operation == DIGITS || (operation == SAME_WIDTH && is_digit(*above.text))) {
        const size_t length =
            operation == DIGITS ? bwe_get_bits(from, DIGIT_COUNT_BITS) : above.length;
        return write_number(spelled, bwe_get_bits(from, number_bits[length]), length);
    }
    if (operation == TEXT) {
        const size_t length = bwe_get_number(from) + 1;
        for (size_t i = 0; i < bwe_min(length, BWE_MAX_NAME); i++)
            spelled[i] = (char)bwe_get_bits(from, 8);
        return (field){spelled, length};
    }
    if (operation == FIRST)
        return field_at(name);
    if (operation < COPY || operation >= COPY + COPIED_FIELDS - 1)
        return (field){name, 0};
    field earlier = field_at(name);
    for (uint32_t k = COPY; k <= operation; k++)
        earlier = field_after(earlier);
    return earlier;
}

void bwe_get_name(bwe_bit_reader *from, char *name, const char *previous)
{
    char spelled[BWE_MAX_NAME];
    size_t length = 0;
    *name = '\0';
    field above = field_at(previous);
    for (uint32_t operation;
         (operation = bwe_get_number(from)) != END && (operation != SAME || above.length);) {
        const field now = get_field(from, operation, name, above, spelled);
        from->failed |=
            !now.length || length + now.length > BWE_MAX_NAME || memchr(now.text, '\0', now.length);
        if (from->failed)
            return;
        memcpy(name + length, now.text, now.length);
        length += now.length;
        name[length] = '\0';
        above = field_after(above);
    }
}
