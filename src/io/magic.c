#include "io/magic.h"

#include "base/fail.h"
#include "bwekit/limits.h"
#include "io/external/htk.h"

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
