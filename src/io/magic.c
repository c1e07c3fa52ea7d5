#include "io/magic.h"

#include "base/fail.h"
#include "bwekit/limits.h"
#include "io/htk.h"

bwe_status bwe_input_identify(bwe_input *input, bwe_content *content, bwe_error *err)
{
    /* Our own files are known by eight bytes, so a live pipe of them is not held up. */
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
