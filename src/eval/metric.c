#include "eval/metric.h"

#include "eval/groups.h"
#include "eval/phones.h"
#include "eval/row.h"
#include "io/values.h"

#include <inttypes.h>

typedef struct {
    const bwe_report *report;
    bwe_groups groups;
    bwe_phones phones;
    bwe_rows shared;
    /* One for each group, or for each sound class and then each phone, or else a single one. */
    bwe_row *rows;
    uint64_t utterances;              /* that have begun */
    size_t cluster;                   /* the number of the current utterance, or of its group */
    uint64_t kept, kept_in_utterance; /* frames that were not dropped */
} table;

static bwe_status report_row(const table *self, bwe_row *row, bwe_frame_range range, bwe_error *err)
{
    double figures[BWE_MAX_FIGURES];
    range.frames = row->frames;
    bwe_row_finish(&self->shared, row, figures);
    return self->report->row(self->report->user, range, figures, err);
}

/* Adds frames first .. first + frames - 1 of the span to their rows. */
static bwe_status add_frames(table *self, const bwe_batch *batch, const bwe_span *span,
                             size_t first, size_t frames, bwe_error *err)
{
    const bwe_detail detail = self->report->detail;
    const uint64_t kept_before = self->kept_in_utterance;
    self->kept += frames;
    self->kept_in_utterance += frames;
    if (detail != BWE_PER_FRAME && detail != BWE_PER_PHONE)
        return bwe_row_add(&self->shared, &self->rows[detail == BWE_PER_GROUP ? self->cluster : 0],
                           self->cluster, batch, span->first + first, frames, err);
    for (size_t t = 0, at = span->first + first; t < frames; t++, at++)
        if (detail == BWE_PER_FRAME) {
            BWE_TRY(bwe_row_add(&self->shared, self->rows, 0, batch, at, 1, err));
            BWE_TRY(
                report_row(self, self->rows, (bwe_frame_range){span->name, kept_before + t}, err));
        } else {
            const size_t phone = bwe_phones_at(&self->phones, span->position + first + t);
            bwe_row *of_class = &self->rows[self->phones.phone[phone].sound_class];
            bwe_row *of_phone = &self->rows[BWE_SOUND_CLASSES + phone];
            BWE_TRY(bwe_row_add(&self->shared, of_class, self->cluster, batch, at, 1, err));
            BWE_TRY(bwe_row_add(&self->shared, of_phone, self->cluster, batch, at, 1, err));
        }
    return BWE_OK;
}

/* Frames are dropped here and not by a reader, since a frame's phone depends on its true position.
 */
static bwe_status add_valid_frames(table *self, const bwe_batch *batch, const bwe_span *span,
                                   bwe_error *err)
{
    const size_t width = self->shared.width;
    size_t first = 0;
    for (size_t t = 0; self->report->dropped && t < span->frames; t++)
        if (!bwe_values_are_valid(batch->values + (span->first + t) * width, width)) {
            BWE_TRY(add_frames(self, batch, span, first, t - first, err));
            ++*self->report->dropped;
            first = t + 1;
        }
    return add_frames(self, batch, span, first, span->frames - first, err);
}

static bwe_status add_span(table *self, const bwe_batch *batch, const bwe_span *span,
                           bwe_error *err)
{
    const bwe_report *report = self->report;
    if (span->begins) {
        self->cluster = self->utterances++;
        self->kept_in_utterance = 0;
        if (report->group_file)
            BWE_TRY(bwe_groups_find(&self->groups, span->name, &self->cluster, err));
        if (report->detail == BWE_PER_PHONE)
            BWE_TRY(bwe_phones_begin(&self->phones, span->name, err));
    }
    BWE_TRY(add_valid_frames(self, batch, span, err));
    if (span->ends && report->detail == BWE_PER_PHONE)
        return bwe_phones_end(&self->phones, span->name, span->position + span->frames, err);
    if (span->ends && report->detail == BWE_PER_UTTERANCE)
        return report_row(self, self->rows, (bwe_frame_range){span->name}, err);
    return BWE_OK;
}

static bwe_status report_phones(const table *self, bwe_error *err)
{
    for (size_t i = 0; i < BWE_SOUND_CLASSES + self->phones.phone_count; i++) {
        const bool is_class = i < BWE_SOUND_CLASSES;
        const char *label =
            is_class ? bwe_sound_class_names[i] : self->phones.phone[i - BWE_SOUND_CLASSES].name;
        if (self->rows[i].frames)
            BWE_TRY(report_row(self, &self->rows[i],
                               (bwe_frame_range){.label = label, .is_class = is_class}, err));
    }
    return BWE_OK;
}

/* Reports the rows that are complete only at the end of the stream. */
static bwe_status report_last_rows(const table *self, bwe_error *err)
{
    const bwe_detail detail = self->report->detail;
    if (detail == BWE_PER_STREAM)
        return report_row(self, self->rows, (bwe_frame_range){0}, err);
    for (size_t i = 0; detail == BWE_PER_GROUP && i < self->groups.found; i++)
        BWE_TRY(report_row(self, &self->rows[i], (bwe_frame_range){.label = self->groups.names[i]},
                           err));
    return detail == BWE_PER_PHONE ? report_phones(self, err) : BWE_OK;
}

static bwe_status read_stream(table *self, bwe_batch *batch, const bwe_reader *reader,
                              bwe_error *err)
{
    const bwe_metric *metric = self->shared.metric;
    const bwe_report *report = self->report;
    do {
        BWE_TRY(bwe_batch_next(batch, err));
        if (metric->prepare)
            metric->prepare(metric->state, batch);
        for (size_t i = 0; i < batch->spans; i++)
            BWE_TRY(add_span(self, batch, &batch->span[i], err));
        if (report->flush && batch->total_frames)
            BWE_TRY(report->flush(report->user, err));
    } while (batch->spans);
    if (batch->total_frames == 0)
        return bwe_fail(err, BWE_EDATA, "%s: holds no frames", bwe_reader_name(reader));
    if (self->kept == 0)
        return bwe_fail(err, BWE_EDATA, "%s: none of the %" PRIu64 " frames is valid",
                        bwe_reader_name(reader), batch->total_frames);
    return report_last_rows(self, err);
}

static bwe_status prepare(table *self, const bwe_metric *metric, const bwe_reader *reader,
                          bwe_arena *arena, bwe_error *err)
{
    const bwe_report *report = self->report;
    const bwe_detail detail = report->detail;
    if ((detail == BWE_PER_GROUP && !report->group_file) ||
        (detail == BWE_PER_PHONE && !report->phone_directory))
        return bwe_fail(err, BWE_EINVAL, "rows of groups or phones need the files that give them");
    if (report->group_file)
        BWE_TRY(bwe_groups_load(&self->groups, report->group_file, err));
    bwe_layout layout = *bwe_reader_layout(reader);
    if (metric->reference && bwe_reader_layout(metric->reference)->y.window)
        layout.y = bwe_reader_layout(metric->reference)->y;
    if (detail == BWE_PER_PHONE)
        BWE_TRY(bwe_phones_open(&self->phones, report, &layout, bwe_reader_name(reader), err));
    self->rows = BWE_NEW(arena,
                         detail == BWE_PER_GROUP   ? self->groups.in_file
                         : detail == BWE_PER_PHONE ? BWE_SOUND_CLASSES + BWE_MAX_PHONES
                                                   : 1,
                         bwe_row);
    bwe_rows_init(&self->shared, metric, bwe_layout_width(&layout),
                  detail == BWE_PER_STREAM || detail == BWE_PER_PHONE, report->seed, arena);
    return bwe_arena_check(arena, err);
}

bwe_status bwe_metric_run(const bwe_metric *metric, bwe_reader *reader, const bwe_report *report,
                          bwe_error *err)
{
    BWE_SCRATCH(arena);
    arena.is_compact = true;
    table self = {report};
    bwe_batch *batch = NULL;
    bwe_status status = prepare(&self, metric, reader, &arena, err);
    if (status == BWE_OK)
        status = bwe_batch_create(&batch, reader, 0, err);
    if (status == BWE_OK)
        status = read_stream(&self, batch, reader, err);
    bwe_batch_destroy(batch);
    bwe_phones_release(&self.phones);
    bwe_groups_release(&self.groups);
    return status;
}
