/* The shape of a codebook. */
#include "vq/search.h"

#include "base/memory.h"

#include <string.h>

const char *bwe_structure_name(bwe_structure structure)
{
    static const char *const names[BWE_STRUCTURE_COUNT] = {"full", "split", "multistage"};
    return names[structure];
}

size_t bwe_largest_part(const bwe_codebook *book)
{
    size_t largest = 1;
    for (size_t p = 0; p < book->parts; p++)
        largest = bwe_max(largest, book->part[p].size);
    return largest;
}

const char *bwe_codebook_flaw(const bwe_codebook *book)
{
    const bool staged = book->structure == BWE_MULTISTAGE;
    if ((unsigned)book->structure >= BWE_STRUCTURE_COUNT || book->parts < 1 ||
        book->parts > BWE_MAX_PARTS || (book->structure == BWE_FULL) != (book->parts == 1))
        return "the number of parts does not suit the structure";
    if (book->survivors < 1 || book->survivors > (staged ? BWE_MAX_SURVIVORS : 1))
        return "the number of survivors does not suit the structure";
    size_t covered = 0;
    for (const bwe_part *part = book->part; part < book->part + book->parts; part++) {
        if (part->size < 1 || part->size > (size_t)1 << BWE_MAX_BITS)
            return "the size of a part is out of range";
        if (part->size * book->survivors > BWE_MAX_PATHS)
            return "survivors times the code words of a stage exceeds 2^24";
        if (part->width < 1 || part->width > book->dim || part->first != (staged ? 0 : covered) ||
            (staged && part->width != book->dim))
            return "the parts do not cover the columns";
        covered = part->first + part->width;
    }
    return covered == book->dim ? NULL : "the parts do not cover the columns";
}

size_t bwe_codebook_values(const bwe_codebook *book)
{
    size_t values = 0;
    for (size_t p = 0; p < book->parts; p++)
        values += book->part[p].size * book->part[p].width;
    return values;
}

void bwe_codebook_attach(bwe_codebook *book, const float *words)
{
    for (size_t p = 0; p < book->parts; p++) {
        book->part[p].words = words;
        words += book->part[p].size * book->part[p].width;
    }
}

void bwe_codebook_sum(const bwe_codebook *book, const uint32_t *indices, float *y)
{
    for (size_t p = 0; p < book->parts; p++) {
        const bwe_part *part = &book->part[p];
        const float *word = part->words + indices[p] * part->width;
        if (p == 0 || book->structure == BWE_SPLIT)
            memcpy(y + part->first, word, part->width * sizeof *y);
        else
            for (size_t j = 0; j < part->width; j++)
                y[j] += word[j];
    }
}
