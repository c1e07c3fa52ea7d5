/* The header of a bitstream. Its words are the codebook's id, the model's id and the size of each
 * part. At a variable rate, the sizes are replaced by the number of parts with its top bit set, and
 * a string of bits that tells for each part how many codes there are of each length. */
#include "io/native/bitstream.h"

#include "io/magic.h"
#include "io/native/bit_string.h"
#include "vq/prefix_code.h"

enum { CODEBOOK_WORD, MODEL_WORD, FIRST_SIZE_WORD, FIRST_TABLE_WORD };
static const uint32_t variable_mark = 1U << 31;

bwe_layout bwe_code_indices(const bwe_code *code)
{
    bwe_layout layout = bwe_layout_foreign(0, code->parts);
    layout.hop_ms = code->layout.hop_ms;
    layout.sampled = code->layout.sampled;
    return layout;
}

bwe_status bwe_packing_plan(bwe_packing *plan, const bwe_code *code, const char *name,
                            bwe_error *err)
{
    bool possible = code->parts >= 1 && code->parts <= BWE_MAX_PARTS && !code->layout.x.dim;
    for (size_t part = 0; possible && part < code->parts; part++) {
        plan->bits[part] = bwe_index_bits(code->size[part]);
        possible = code->size[part] >= 1 && plan->bits[part] <= BWE_MAX_BITS;
    }
    if (!possible)
        return bwe_fail(err, BWE_EDATA,
                        "%s: a bitstream codes y alone, in 1 to %d parts of 1 to 2^%d codewords",
                        name, BWE_MAX_PARTS, BWE_MAX_BITS);
    for (size_t part = 0; code->is_variable && part < code->parts; part++)
        if (!bwe_prefix_is_complete(code->length_counts[part], code->size[part]))
            return bwe_fail(err, BWE_EDATA,
                            "%s: the lengths of part %zu are not those of a complete prefix code",
                            name, part + 1);
    plan->code = *code;
    plan->frame_bits = bwe_code_bits(code);
    return BWE_OK;
}

/* The counts of a part add up to 2^20 at most, so on average they take under 32 bits each. */
void bwe_header_from_code(bwe_stream_header *header, const bwe_code *code)
{
    *header = (bwe_stream_header){
        .magic = BWE_MAGIC_BITS,
        .layout = code->layout,
        .words = FIRST_SIZE_WORD + code->parts,
        .word = {[CODEBOOK_WORD] = code->codebook_id, [MODEL_WORD] = code->model_id}};
    if (!code->is_variable) {
        memcpy(header->word + FIRST_SIZE_WORD, code->size, code->parts * sizeof *code->size);
        return;
    }
    header->word[FIRST_SIZE_WORD] = variable_mark | code->parts;
    unsigned char *start = (unsigned char *)(header->word + FIRST_TABLE_WORD);
    bwe_bit_writer table = {start};
    for (size_t part = 0; part < code->parts; part++)
        for (size_t i = 0; i < BWE_MAX_CODE_BITS; i++)
            bwe_put_number(&table, code->length_counts[part][i]);
    bwe_pad_bits(&table);
    header->words = FIRST_TABLE_WORD +
                    (uint32_t)bwe_divide_up((size_t)(table.next - start), sizeof *header->word);
}

static void read_tables(bwe_code *code, const bwe_stream_header *header)
{
    unsigned char bytes[sizeof header->word + BWE_SPARE_BYTES] = {0};
    memcpy(bytes, header->word, sizeof header->word);
    bwe_bit_reader table = {bytes, 32 * (size_t)FIRST_TABLE_WORD, 32 * (size_t)header->words};
    for (size_t part = 0; part < code->parts; part++) {
        uint32_t codes = 0;
        for (size_t i = 0; i < BWE_MAX_CODE_BITS; i++)
            codes += code->length_counts[part][i] = bwe_get_number(&table);
        code->size[part] = table.failed ? 0 : codes ? codes : 1;
    }
}

void bwe_code_from_header(bwe_code *code, const bwe_stream_header *header)
{
    const uint32_t *sizes = header->word + FIRST_SIZE_WORD;
    const bool is_variable = header->version > 1 && *sizes & variable_mark;
    *code = (bwe_code){header->layout, header->word[CODEBOOK_WORD], header->word[MODEL_WORD],
                       is_variable ? *sizes & ~variable_mark : header->words - FIRST_SIZE_WORD,
                       .is_variable = is_variable};
    if (code->parts > BWE_MAX_PARTS)
        return;
    if (is_variable)
        read_tables(code, header);
    else
        memcpy(code->size, sizes, code->parts * sizeof *sizes);
}
