#include "io/magic.h"

#include "base/memory.h"
#include "bwekit/limits.h"

#include <string.h>

static const struct {
    const char *magic;
    bwe_content content;
} signatures[] = {
    {BWE_MAGIC_FEATURES, BWE_CONTENT_FEATURES},
    {BWE_MAGIC_BITS, BWE_CONTENT_BITS},
    {BWE_MAGIC_CONTAINER, BWE_CONTENT_CONTAINER},
    {"\x93NUMPY", BWE_CONTENT_NPY},
    {"RIFF", BWE_CONTENT_AUDIO},
    {"RIFX", BWE_CONTENT_AUDIO},
    {"RF64", BWE_CONTENT_AUDIO},
    {"FORM", BWE_CONTENT_AUDIO},
    {"fLaC", BWE_CONTENT_AUDIO},
    {"OggS", BWE_CONTENT_AUDIO},
    {".snd", BWE_CONTENT_AUDIO},
    {"NIST_1A", BWE_CONTENT_AUDIO},
    {"\x1f\x8b\x08\x08", BWE_CONTENT_COMPRESSED},
    {"PK\x03\x04", BWE_CONTENT_COMPRESSED},
    {"\x28\xb5\x2f\xfd", BWE_CONTENT_COMPRESSED},
};

static size_t text_length(const unsigned char *bytes, size_t size)
{
    size_t length = 0;
    while (length < size && (bytes[length] >= ' ' || memchr("\t\n\r", bytes[length], 3)))
        length++;
    return length;
}

/* A few floats can pass for text, but next to never with a line end and digits among them. */
static bool looks_like_text(const unsigned char *bytes, size_t size)
{
    size_t plain = 0;
    for (size_t i = 0; i < size; i++)
        plain += bytes[i] < 0x7f;
    const bool has_line = memchr(bytes, '\n', size) || plain == size;
    return text_length(bytes, size) == size && has_line && size >= 8 && 10 * plain >= 8 * size;
}

bwe_content bwe_identify(const unsigned char *bytes, size_t size)
{
    if (size == 0)
        return BWE_CONTENT_EMPTY;
    size = bwe_min(size, BWE_IDENTIFY_BYTES);
    for (size_t i = 0; i < BWE_COUNT(signatures); i++) {
        const size_t length = strlen(signatures[i].magic);
        if (size >= length && memcmp(bytes, signatures[i].magic, length) == 0)
            return signatures[i].content;
    }
    const size_t key = text_length(bytes, size);
    if (key >= 2 && key + 3 <= size && memcmp(bytes + key - 1, " \0B", 3) == 0 &&
        memchr("FDC\4", bytes[key + 2], 4))
        return BWE_CONTENT_ARK;
    return looks_like_text(bytes, size) ? BWE_CONTENT_TEXT : BWE_CONTENT_UNKNOWN;
}

const char *bwe_content_name(bwe_content content)
{
    static const char *const names[] = {
        [BWE_CONTENT_EMPTY] = "empty",       [BWE_CONTENT_FEATURES] = "a feature stream",
        [BWE_CONTENT_BITS] = "a bitstream",  [BWE_CONTENT_CONTAINER] = "a model or codebook",
        [BWE_CONTENT_NPY] = "a NumPy array", [BWE_CONTENT_ARK] = "a Kaldi archive",
        [BWE_CONTENT_AUDIO] = "audio",       [BWE_CONTENT_COMPRESSED] = "a compressed archive",
        [BWE_CONTENT_TEXT] = "text",         [BWE_CONTENT_UNKNOWN] = "headerless data",
    };
    return names[content];
}

bwe_status bwe_input_identify(bwe_input *input, bwe_content *content, bwe_error *err)
{
    /* Our own files are known by four bytes, so a live pipe of them is not held up. */
    const unsigned char *bytes;
    size_t size;
    BWE_TRY(bwe_input_peek(input, 4, &bytes, &size, err));
    if (bwe_identify(bytes, size) > BWE_CONTENT_CONTAINER)
        BWE_TRY(bwe_input_peek(input, BWE_IDENTIFY_BYTES, &bytes, &size, err));
    *content = bwe_identify(bytes, size);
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

bwe_status bwe_check_version(uint32_t version, const char *name, bwe_error *err)
{
    if (version == BWE_FORMAT_VERSION)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA, "%s: has format version %u, but bwekit %s reads version %d; %s",
                    name, version, BWE_VERSION, BWE_FORMAT_VERSION,
                    version ? "it needs a newer bwekit" : "it is damaged");
}
