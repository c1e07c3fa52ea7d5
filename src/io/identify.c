/* A file of headerless floats can start with any bytes, and must not be taken for another format.
 * So each test here demands more evidence than floats are ever likely to give by chance. */
#include "io/identify.h"

#include "base/memory.h"
#include "bwekit/limits.h"
#include "io/audio/signature.h"
#include "io/formats.h"
#include "io/magic.h"

#include <math.h>
#include <string.h>

/* In a signature, '?' matches any byte. Most signatures go on past the magic number, because four
 * letters alone can be an ordinary float: "fLaC" is 225.3. */
#define SIGNATURE(bytes, content)                                                                  \
    {                                                                                              \
        bytes, sizeof(bytes) - 1, BWE_CONTENT_##content                                            \
    }
static const struct {
    const char *bytes;
    size_t size;
    bwe_content content;
} signatures[] = {
    SIGNATURE(BWE_MAGIC_FEATURES "??\0\0", FEATURES),
    SIGNATURE(BWE_MAGIC_BITS "??\0\0", BITS),
    SIGNATURE(BWE_MAGIC_CONTAINER "??\0\0", CONTAINER),
    SIGNATURE("\x93NUMPY", NPY),
    SIGNATURE("\x1f\x8b\x08\x08", COMPRESSED),
    SIGNATURE("\x1f\x8b\x08\0", COMPRESSED),
    SIGNATURE("PK\x03\x04", COMPRESSED),
    SIGNATURE("\x28\xb5\x2f\xfd", COMPRESSED),
    SIGNATURE("\xff\xfe?\0", UTF16),
    SIGNATURE("\xfe\xff\0?\0?\0?\0", UTF16),
};

/* A file that ends inside its signature still matches if it has four bytes, so that it is reported
 * as cut short. */
static bool has_signature(const unsigned char *bytes, size_t size, const char *signature,
                          size_t length)
{
    for (size_t i = 0; i < bwe_min(size, length); i++)
        if (signature[i] != '?' && (unsigned char)signature[i] != bytes[i])
            return false;
    return size >= 4;
}

/* The number of leading bytes that hold no control character but tabs and line ends. */
static size_t text_length(const unsigned char *bytes, size_t size)
{
    size_t length = 0;
    while (length < size && (bytes[length] >= ' ' || memchr("\t\n\r", bytes[length], 3)))
        length++;
    return length;
}

/* The bytes of floats are unlikely to form a row of numbers that is this long. */
enum { LONG_ROW = 12 };
#define ROW_BYTES "0123456789+-.eE \t,;\""

/* The length of the longest line that could be a row of numbers. */
static size_t longest_row_of_numbers(const char *text)
{
    size_t longest = 0;
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\r\n");
        if (strspn(text, ROW_BYTES) == length && strcspn(text, "0123456789") < length)
            longest = bwe_max(longest, length);
    }
    return longest;
}

/* The bytes of a few floats may all happen to be printable. So text must also have a long row of
 * numbers, or be mostly ASCII and end as a line does, or be long and either all rows of numbers
 * or varied and nearly all ASCII. */
static bool looks_like_text(const char *text)
{
    bool seen[256] = {0};
    size_t size = 0, ascii = 0, distinct = 0;
    for (; text[size]; size++) {
        const unsigned char byte = (unsigned char)text[size];
        ascii += byte < 0x7f;
        distinct += !seen[byte];
        seen[byte] = true;
    }
    if (size >= 8 && text[3] >= '4' && memcmp(text, text + 4, size - 4) == 0)
        return false; /* one float, repeated */
    const size_t row = longest_row_of_numbers(text);
    /* The last byte of a float of ordinary size is none of these characters. */
    const bool ends_as_rows_do =
        size && strspn(text + size - 1, row ? "0123456789. \t,;\"\r\n-" : "\r\n");
    const bool is_all_rows = row && strspn(text, ROW_BYTES "\r\n") == size;
    return row >= LONG_ROW || (ends_as_rows_do && 4 * ascii >= 3 * size) ||
           (size >= 48 && (is_all_rows || (10 * ascii >= 9 * size && distinct >= 12)));
}

/* The first line ends in "|", or in something like "feats.ark:17" or "feats.ark:17[0:9]". */
static bool looks_like_scp(const char *line, size_t length)
{
    const char *end = line + length, *word;
    while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    for (word = end; word > line && word[-1] != ' ' && word[-1] != '\t';)
        word--;
    if (word == line || *line == '#')
        return false;
    const char *colon = memrchr(word, ':', (size_t)(end - word));
    return end[-1] == '|' || (colon && word + strcspn(word, "./") < colon && colon + 1 < end &&
                              colon + 1 + strspn(colon + 1, "0123456789]") == end);
}

static bwe_content identify_text(const unsigned char *bytes, size_t size)
{
    char copy[BWE_IDENTIFY_BYTES + 1] = "";
    const bool has_bom = size >= 4 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0;
    memcpy(copy, bytes + 3 * has_bom, size - 3 * has_bom);
    const char *line = copy + strspn(copy, " \t\r\n"), *gap = line + strcspn(line, " \t\r\n");
    const char *value = gap + strspn(gap, " \t");
    if (*value == '[' && strspn(value + 1, " \r\n") &&
        (strchr(value, ']') || looks_like_text(value)))
        return BWE_CONTENT_ARK;
    if (size >= 10 && looks_like_scp(line, strcspn(line, "\r\n")))
        return BWE_CONTENT_SCP;
    return looks_like_text(copy) ? BWE_CONTENT_TEXT : BWE_CONTENT_UNKNOWN;
}

/* If doubles are read as floats, their low halves are random bits, and many of those floats are
 * over BWE_MAX_VALUE. */
static bool looks_like_float64(const unsigned char *bytes, size_t size)
{
    size_t huge = 0;
    for (size_t at = 0; at + sizeof(double) <= size; at += sizeof(double)) {
        double whole;
        float low;
        memcpy(&whole, bytes + at, sizeof whole);
        memcpy(&low, bytes + at, sizeof low);
        if (whole != 0 && !(fabs(whole) >= 1e-30 && fabs(whole) <= BWE_MAX_VALUE))
            return false;
        huge += isfinite(low) && fabsf(low) > BWE_MAX_VALUE;
    }
    return huge >= 2 && size % sizeof(double) == 0;
}

bool bwe_looks_like_float32(const unsigned char *bytes, size_t size)
{
    /* The low half of a true double is random bits, and has one chance in four of being a float of
     * ordinary size. A repeated value counts once, since it is no independent evidence. */
    enum { ENOUGH_ORDINARY = 20 };
    size_t ordinary = 0;
    float low, last = 0;
    for (size_t at = 0; at + sizeof(double) <= size; at += sizeof(double), last = low) {
        memcpy(&low, bytes + at, sizeof low);
        if (low != 0 && !(fabsf(low) > 1e-10F && fabsf(low) < 1e6F))
            return false;
        ordinary += low != 0 && fabsf(low) != 2 && fabsf(low) != fabsf(last);
    }
    return ordinary >= ENOUGH_ORDINARY;
}

bwe_content bwe_identify(const unsigned char *bytes, size_t size)
{
    if (size == 0)
        return BWE_CONTENT_EMPTY;
    size = bwe_min(size, BWE_IDENTIFY_BYTES);
    for (size_t i = 0; i < BWE_COUNT(signatures); i++)
        if (has_signature(bytes, size, signatures[i].bytes, signatures[i].size))
            return signatures[i].content;
    if (bwe_audio_signature(bytes, size, true))
        return BWE_CONTENT_AUDIO;
    const size_t key = text_length(bytes, size);
    if (key == size)
        return identify_text(bytes, size);
    /* A binary Kaldi archive starts with a key, " \0B", and the type of its first entry. */
    if (key >= 2 && key + 3 <= size && memcmp(bytes + key - 1, " \0B", 3) == 0 &&
        memchr("FDC\4", bytes[key + 2], 4))
        return BWE_CONTENT_ARK;
    if (bwe_looks_like_htk(bytes, size, 0))
        return BWE_CONTENT_HTK;
    return looks_like_float64(bytes, size) ? BWE_CONTENT_FLOAT64 : BWE_CONTENT_UNKNOWN;
}

const char *bwe_content_name(bwe_content content)
{
    static const char *const names[] = {
        [BWE_CONTENT_EMPTY] = "empty",
        [BWE_CONTENT_FEATURES] = "a feature stream",
        [BWE_CONTENT_BITS] = "a bitstream",
        [BWE_CONTENT_CONTAINER] = "a model or codebook",
        [BWE_CONTENT_NPY] = "a NumPy array",
        [BWE_CONTENT_ARK] = "a Kaldi archive",
        [BWE_CONTENT_AUDIO] = "audio",
        [BWE_CONTENT_COMPRESSED] = "a compressed archive (zip, npz, gzip or zstd)",
        [BWE_CONTENT_UTF16] = "UTF-16 text, not UTF-8",
        [BWE_CONTENT_SCP] = "a Kaldi script file",
        [BWE_CONTENT_HTK] = "an HTK file",
        [BWE_CONTENT_TEXT] = "text",
        [BWE_CONTENT_FLOAT64] = "headerless float64",
        [BWE_CONTENT_UNKNOWN] = "headerless data",
    };
    return names[content];
}

bwe_status bwe_input_identify(bwe_input *input, bwe_content *content, bwe_error *err)
{
    /* Eight bytes identify our own files, so a live pipe of one does not wait for more. */
    const unsigned char *bytes;
    size_t size;
    BWE_TRY(bwe_input_peek(input, 8, &bytes, &size, err));
    if (bwe_identify(bytes, size) > BWE_CONTENT_CONTAINER)
        BWE_TRY(bwe_input_peek(input, BWE_IDENTIFY_BYTES, &bytes, &size, err));
    *content = bwe_identify(bytes, size);
    if (*content == BWE_CONTENT_UNKNOWN && bwe_looks_like_htk(bytes, size, input->size))
        *content = BWE_CONTENT_HTK;
    return BWE_OK;
}

bwe_status bwe_input_starts_with_row(bwe_input *input, bool is_declared, bool *does, bwe_error *err)
{
    *does = false;
    for (size_t length = 0; length < BWE_IDENTIFY_BYTES; length++) {
        const unsigned char *bytes;
        size_t size;
        BWE_TRY(bwe_input_peek(input, length + 1, &bytes, &size, err));
        if (size > length && memchr(ROW_BYTES, bytes[length], sizeof ROW_BYTES - 1))
            continue;
        *does = size > length && memchr("\r\n", bytes[length], 2) &&
                length >= (is_declared ? 1 : LONG_ROW);
        break;
    }
    return BWE_OK;
}

bwe_status bwe_input_expect(bwe_input *input, bwe_content wanted, bwe_error *err)
{
    bwe_content content;
    BWE_TRY(bwe_input_identify(input, &content, err));
    if (content == wanted)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA, "%s: %s %s, where %s belongs", input->name,
                    content == BWE_CONTENT_EMPTY ? "is" : "seems to be", bwe_content_name(content),
                    bwe_content_name(wanted));
}
