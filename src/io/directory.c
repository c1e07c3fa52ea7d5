#include "io/directory.h"

#include "io/source.h"
#include "io/staging.h"

typedef struct {
    bwe_writer writer;
    bwe_format format;
    bwe_staging staging;
    bwe_output *output; /* this and `file` belong to the current utterance */
    bwe_writer *file;
} directory_writer;

static bwe_status directory_begin(bwe_writer *writer, const char *name, bwe_error *err)
{
    directory_writer *self = (directory_writer *)writer;
    BWE_TRY(bwe_staging_create(&self->staging, name, &self->output, err));
    BWE_TRY(bwe_staging_keep(&self->staging, name, err));
    BWE_TRY(bwe_writer_open(&self->file, self->output, self->format, &writer->layout, err));
    return bwe_writer_begin(self->file, name, err);
}

static bwe_status directory_write(bwe_writer *writer, const float *frames, size_t count,
                                  bwe_error *err)
{
    return bwe_writer_write(((directory_writer *)writer)->file, frames, count, err);
}

static void close_file(directory_writer *self)
{
    bwe_writer_destroy(self->file);
    bwe_output_destroy(self->output);
    self->file = NULL;
    self->output = NULL;
}

static bwe_status directory_end(bwe_writer *writer, bwe_error *err)
{
    directory_writer *self = (directory_writer *)writer;
    BWE_TRY(bwe_writer_finish(self->file, err));
    BWE_TRY(bwe_output_commit(self->output, err));
    close_file(self);
    return BWE_OK;
}

static bwe_status directory_finish(bwe_writer *writer, bwe_error *err)
{
    return bwe_staging_commit(&((directory_writer *)writer)->staging, err);
}

static void directory_release(bwe_writer *writer)
{
    directory_writer *self = (directory_writer *)writer;
    close_file(self);
    bwe_staging_release(&self->staging);
}

bwe_status bwe_directory_writer_open(bwe_writer **out, bwe_directory directory,
                                     const bwe_layout *layout, bwe_error *err)
{
    BWE_TRY(bwe_writer_new(out, sizeof(directory_writer), NULL, layout, err));
    directory_writer *self = (directory_writer *)*out;
    self->format = directory.format;
    self->staging = (bwe_staging){directory.path, directory.extension, directory.may_replace};
    self->writer.begin = directory_begin;
    self->writer.write = directory_write;
    self->writer.end = directory_end;
    self->writer.finish = directory_finish;
    self->writer.release = directory_release;
    return bwe_writer_keep_if_ok(out, bwe_staging_open(&self->staging, err));
}
