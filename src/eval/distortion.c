/* The spectral distortion between two streams of LSFs: its mean, and a histogram for outliers. */
#include "bwekit/spectral.h"
#include "eval/metric.h"

/* Each frame holds the reference LSFs and then the quantized ones. */
static void measure_distortion(const void *context, const float *frames, size_t count, int worker,
                               double *values)
{
    (void)worker;
    const bwe_side *lsf = context;
    const size_t order = lsf->dim;
    float sd_db[BWE_MEASURE_BLOCK];
    bwe_spectral_distortion(lsf, frames, 2 * order, frames + order, 2 * order, count, sd_db);
    for (size_t t = 0; t < count; t++)
        values[t] = sd_db[t];
}

bwe_status bwe_evaluate_distortion(bwe_reader *reference, bwe_reader *quantized, bwe_pool *pool,
                                   const bwe_report *report, bwe_error *err)
{
    const bwe_layout *layout = bwe_reader_layout(reference);
    if (err && !bwe_layout_is_lsf(layout))
        err->lsf = (bwe_lsf_form){.rate = bwe_reader_layout(quantized)->y.rate};
    if (!bwe_layout_is_lsf(layout))
        return bwe_fail_because(err, BWE_EMISMATCH,
                                layout->y.kind == BWE_KIND_FOREIGN
                                    ? BWE_CAUSE_LSFS_UNDECLARED
                                    : BWE_CAUSE_DISTORTION_NEEDS_LSFS,
                                "%s (%s) does not hold whole LSF vectors",
                                bwe_reader_name(reference), bwe_layout_describe(layout).text);
    BWE_SCOPED_READER *pair = NULL;
    BWE_TRY(bwe_compare_open(&pair, reference, reference, quantized, report, err));
    return bwe_frame_mean(pair, measure_distortion, &layout->y, true, pool, report, err);
}
