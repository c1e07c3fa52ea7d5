#include "eval/metric.h"

#include "pipeline/join.h"
#include "pipeline/select.h"

#include <math.h>

enum { MAX_FIGURES = 16 };

static bwe_status report_row(const bwe_metric *metric, const bwe_report *report,
                             bwe_frame_range range, bwe_error *err)
{
    double figures[MAX_FIGURES];
    for (size_t i = 0; i < MAX_FIGURES; i++)
        figures[i] = NAN;
    if (range.frames)
        metric->finish_row(metric->state, figures);
    return report->row(report->user, range, figures, err);
}

static bwe_status add_span(const bwe_metric *metric, const bwe_report *report,
                           const bwe_batch *batch, const bwe_span *span, bwe_error *err)
{
    if (report->detail == BWE_PER_FRAME) {
        for (size_t t = 0; t < span->frames; t++) {
            metric->add(metric->state, batch, span->first + t, 1, false);
            BWE_TRY(report_row(metric, report, (bwe_frame_range){span->name, span->position + t, 1},
                               err));
        }
        return BWE_OK;
    }
    metric->add(metric->state, batch, span->first, span->frames, span->ends);
    if (!span->ends || report->detail == BWE_PER_STREAM)
        return BWE_OK;
    return report_row(metric, report,
                      (bwe_frame_range){span->name, 0, span->position + span->frames}, err);
}

static bwe_status report_stream(const bwe_metric *metric, const bwe_report *report,
                                bwe_batch *batch, const bwe_reader *reader, bwe_error *err)
{
    do {
        BWE_TRY(bwe_batch_next(batch, err));
        if (metric->prepare)
            metric->prepare(metric->state, batch);
        for (size_t i = 0; i < batch->spans; i++)
            BWE_TRY(add_span(metric, report, batch, &batch->span[i], err));
        if (report->flush && batch->total_frames)
            BWE_TRY(report->flush(report->user, err));
    } while (batch->spans);
    if (batch->total_frames == 0)
        return bwe_fail(err, BWE_EDATA, "%s: holds no frames", bwe_reader_name(reader));
    if (report->detail != BWE_PER_STREAM)
        return BWE_OK;
    return report_row(metric, report, (bwe_frame_range){.frames = batch->total_frames}, err);
}

bwe_status bwe_metric_run(const bwe_metric *metric, bwe_reader *reader, const bwe_report *report,
                          bwe_error *err)
{
    BWE_SCOPED_READER *valid = NULL;
    if (report->dropped)
        BWE_TRY(bwe_select_valid(&valid, reader, report->dropped, err));
    bwe_batch *batch;
    BWE_TRY(bwe_batch_create(&batch, valid ? valid : reader, 0, err));
    const bwe_status status = report_stream(metric, report, batch, reader, err);
    bwe_batch_destroy(batch);
    return status;
}

bwe_status bwe_compare_open(bwe_reader **out, const bwe_reader *reference, bwe_reader *earlier,
                            bwe_reader *other, const bwe_report *report, bwe_error *err)
{
    *out = NULL;
    BWE_TRY(bwe_layout_match(bwe_reader_layout(other), bwe_reader_name(other),
                             bwe_reader_layout(reference), bwe_reader_name(reference), BWE_USES_Y,
                             err));
    const unsigned take = earlier == reference ? BWE_USES_Y : BWE_USES_X | BWE_USES_Y;
    const bwe_pairing pairing = {take, .names_of_first = true, .by_order = report->by_order};
    return bwe_join_open(out, earlier, other, pairing, err);
}
