#include "eval/metric.h"
#include "pipeline/join.h"

/* Adds the y of `other` to the frames of `earlier`, which is the reference or a join with it. */
static bwe_status join(bwe_reader **out, const bwe_reader *reference, bwe_reader *earlier,
                       bwe_reader *other, const bwe_report *report, bwe_error *err)
{
    BWE_TRY(bwe_layout_match(bwe_reader_layout(other), bwe_reader_name(other),
                             bwe_reader_layout(reference), bwe_reader_name(reference), BWE_USES_Y,
                             err));
    const unsigned take = earlier == reference ? BWE_USES_Y : BWE_USES_X | BWE_USES_Y;
    const bwe_pairing pairing = {take, .names_of_first = true, .by_order = report->by_order};
    return bwe_join_open(out, earlier, other, pairing, err);
}

bwe_status bwe_comparison_open(bwe_comparison *comparison, bwe_reader *reference,
                               bwe_reader *estimate, bwe_reader *rival, const bwe_report *report,
                               bwe_error *err)
{
    BWE_TRY(join(&comparison->pair, reference, reference, estimate, report, err));
    if (rival)
        BWE_TRY(join(&comparison->triple, reference, comparison->pair, rival, report, err));
    comparison->reader = rival ? comparison->triple : comparison->pair;
    return BWE_OK;
}

void bwe_comparison_release(bwe_comparison *comparison)
{
    bwe_reader_destroy(comparison->triple);
    bwe_reader_destroy(comparison->pair);
}
