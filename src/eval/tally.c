#include "eval/tally.h"

#include "base/fail.h"
#include "pipeline/join.h"

#include <math.h>

static bwe_status report_extent(const bwe_tally *tally, const bwe_report *report, bwe_extent extent,
                                bwe_error *err)
{
    double figures[BWE_MAX_FIGURES];
    for (size_t i = 0; i < BWE_MAX_FIGURES; i++)
        figures[i] = NAN;
    if (extent.frames)
        tally->close(tally->context, figures);
    return report->row(report->context, extent, figures, err);
}

static bwe_status tally_span(const bwe_tally *tally, const bwe_report *report,
                             const bwe_batch *batch, const bwe_span *span, bwe_error *err)
{
    if (report->detail == BWE_PER_FRAME) {
        for (size_t t = 0; t < span->frames; t++) {
            tally->add(tally->context, batch, span->first + t, 1);
            BWE_TRY(
                report_extent(tally, report, (bwe_extent){span->name, span->position + t, 1}, err));
        }
        return BWE_OK;
    }
    tally->add(tally->context, batch, span->first, span->frames);
    if (span->ends && tally->end_utterance)
        tally->end_utterance(tally->context);
    if (!span->ends || report->detail == BWE_PER_STREAM)
        return BWE_OK;
    return report_extent(tally, report, (bwe_extent){span->name, 0, span->position + span->frames},
                         err);
}

static bwe_status tally_batches(const bwe_tally *tally, const bwe_report *report, bwe_batch *batch,
                                uint64_t *frames, bwe_error *err)
{
    for (*frames = 0;; *frames += batch->frames) {
        BWE_TRY(bwe_batch_next(batch, err));
        if (!batch->spans)
            return BWE_OK;
        if (tally->prepare)
            BWE_TRY(tally->prepare(tally->context, batch, err));
        for (size_t i = 0; i < batch->spans; i++)
            BWE_TRY(tally_span(tally, report, batch, &batch->span[i], err));
    }
}

bwe_status bwe_tally_stream(const bwe_tally *tally, bwe_reader *reader, const bwe_report *report,
                            bwe_error *err)
{
    bwe_batch *batch;
    uint64_t frames;
    BWE_TRY(bwe_batch_create(&batch, reader, 0, err));
    const bwe_status status = tally_batches(tally, report, batch, &frames, err);
    bwe_batch_destroy(batch);
    BWE_TRY(status);
    if (frames == 0)
        return bwe_fail(err, BWE_EDATA, "%s: holds no frames", bwe_reader_name(reader));
    if (report->detail != BWE_PER_STREAM)
        return BWE_OK;
    return report_extent(tally, report, (bwe_extent){.frames = frames}, err);
}

bwe_status bwe_compare_open(bwe_reader **out, const bwe_reader *reference, bwe_reader *sofar,
                            bwe_reader *other, bwe_error *err)
{
    *out = NULL;
    BWE_TRY(bwe_layout_match(bwe_reader_layout(other), bwe_reader_name(other),
                             bwe_reader_layout(reference), bwe_reader_name(reference), BWE_USES_Y,
                             err));
    const unsigned take = sofar == reference ? BWE_USES_Y : BWE_USES_X | BWE_USES_Y;
    return bwe_join_open(out, sofar, other, (bwe_pairing){take, .names_of_first = true}, err);
}
