/* Lists of audio files. */
#include "harness.h"

#include "bwekit/audio.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Without slashes, a line can name only this directory's files, and its parent. */
    uint8_t *copy = copy_of(data, size);
    for (size_t i = 0; i < size; i++)
        copy[i] = copy[i] == '/' ? '_' : copy[i];
    bwe_corpus corpus = {0};
    if (succeeds(bwe_corpus_add_list(&corpus, as_file(copy, size), &err)))
        succeeds(bwe_corpus_finish(&corpus, &err));
    bwe_corpus_release(&corpus);
    return 0;
}
