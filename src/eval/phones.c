#include "eval/phones.h"

#include "bwekit/limits.h"
#include "io/lines.h"
#include "io/tree.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE_RATE = 16000, OTHER_CLASS = BWE_SOUND_CLASSES - 1 };

const char *const bwe_sound_class_names[BWE_SOUND_CLASSES] = {
    "vowel", "semivowel", "nasal", "fricative", "affricate", "stop", "closure", "silence", "other"};

/* TIMIT's 61 phones. The last entry stands for frames that no line of a transcription covers. */
static const char *const phones_by_class[BWE_SOUND_CLASSES] = {
    "iy ih eh ey ae aa aw ay ah ao oy ow uh uw ux er ax ix axr ax-h",
    "l r w y hh hv el",
    "m n ng em en eng nx",
    "s sh z zh f th v dh",
    "jh ch",
    "b d g p t k dx q",
    "bcl dcl gcl pcl tcl kcl",
    "h# pau epi",
    "unlabelled"};

/* A transcription may leave out some silence at the end. But one of another recording, or one that
 * counts samples at another rate, would give frames the wrong phones without any sign of it. */
static const double longest_ratio = 1.5, length_allowance = 0.1 * SAMPLE_RATE;

static void list_timit_phones(bwe_phones *phones)
{
    for (size_t c = 0; c < BWE_SOUND_CLASSES; c++)
        for (const char *name = phones_by_class[c]; *name; name += strspn(name, " ")) {
            bwe_phone *phone = &phones->phone[phones->phone_count++];
            const size_t length = strcspn(name, " ");
            memcpy(phone->name, name, length);
            phone->sound_class = c;
            name += length;
        }
    phones->unlabelled = phones->phone_count - 1;
}

static bwe_status add_file(void *context, const FTSENT *entry, size_t root, bwe_error *err)
{
    bwe_phones *phones = context;
    const char *path = entry->fts_path, *extension = strrchr(entry->fts_name, '.');
    if (entry->fts_level == FTS_ROOTLEVEL && entry->fts_info == FTS_F)
        return bwe_fail(err, BWE_EDATA, "%s: is a file; give the directory that holds it", path);
    if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP ||
        entry->fts_level == FTS_ROOTLEVEL || !extension || strcasecmp(extension, ".phn") != 0)
        return BWE_OK;
    return bwe_name_table_add(&phones->files, path + root, strlen(path) - root - strlen(extension),
                              path, err);
}

static bwe_status find_files(bwe_phones *phones, const char *directory, bwe_error *err)
{
    BWE_TRY(bwe_walk_tree(directory, add_file, phones, err));
    if (!phones->files.count)
        return bwe_fail(err, BWE_EDATA, "%s: no .PHN file in or below this directory", directory);
    bwe_name_table_sort(&phones->files);
    return BWE_OK;
}

bwe_status bwe_phones_open(bwe_phones *phones, const bwe_report *report, const bwe_layout *layout,
                           const char *name, bwe_error *err)
{
    if (layout->sampled)
        return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_SAMPLED_FRAMES,
                                "%s: its frames were sampled, but phones need them in time order",
                                name);
    if (!(layout->hop_ms > 0))
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s (%s) does not record its hop, so its frames cannot be given phones",
                        name, bwe_layout_describe(layout).text);
    const bwe_side *side = layout->y.window ? &layout->y : &layout->x;
    phones->report = report;
    phones->hop = layout->hop_ms * SAMPLE_RATE / 1000;
    phones->window =
        side->window && side->rate ? (double)side->window * SAMPLE_RATE / side->rate : phones->hop;
    list_timit_phones(phones);
    return find_files(phones, report->phone_directory, err);
}

void bwe_phones_release(bwe_phones *phones)
{
    bwe_name_table_release(&phones->files);
    free(phones->segments);
}

static bwe_status find_phone(bwe_phones *phones, char *name, const bwe_lines *lines, size_t *phone,
                             bwe_error *err)
{
    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    for (*phone = 0; *phone < phones->phone_count; ++*phone)
        if (strcmp(phones->phone[*phone].name, name) == 0)
            return BWE_OK;
    if (strlen(name) > BWE_MAX_PHONE_NAME || phones->phone_count == BWE_MAX_PHONES)
        return bwe_lines_fail(lines, err,
                              "'%.100s' is past the limit of %d phones of %d bytes each", name,
                              BWE_MAX_PHONES, BWE_MAX_PHONE_NAME);
    memcpy(phones->phone[*phone].name, name, strlen(name));
    phones->phone[phones->phone_count++].sound_class = OTHER_CLASS;
    return BWE_OK;
}

/* Reads a whole number and the blanks after it. */
static bool read_sample(char **text, double *sample)
{
    const size_t digits = strspn(*text, "0123456789"), blanks = strspn(*text + digits, " \t");
    *sample = (double)strtoull(*text, NULL, 10);
    *text += digits + blanks;
    return digits && blanks;
}

static bwe_status add_segment(void *context, char *line, const bwe_lines *lines, bwe_error *err)
{
    bwe_phones *phones = context;
    bwe_phone_segment segment;
    char *rest = line;
    if (!read_sample(&rest, &segment.start) || !read_sample(&rest, &segment.end) ||
        strpbrk(rest, " \t"))
        return bwe_lines_fail(lines, err,
                              "'%.200s' is not a first sample, an end sample and a phone", line);
    const size_t count = phones->segment_count;
    if (segment.end < segment.start || (count && segment.start < phones->segments[count - 1].start))
        return bwe_lines_fail(lines, err, "'%.200s' goes back in time", line);
    BWE_TRY(find_phone(phones, rest, lines, &segment.phone, err));
    BWE_TRY(
        bwe_reserve(&phones->segments, &phones->segment_capacity, count + 1, sizeof segment, err));
    phones->segments[phones->segment_count++] = segment;
    return BWE_OK;
}

static bwe_status read_transcription(bwe_phones *phones, bwe_error *err)
{
    const bwe_report *report = phones->report;
    if (report->may_read && !report->may_read(report->user, phones->path))
        return bwe_fail(err, BWE_EIO, "%s: may not be read", phones->path);
    phones->segment_count = phones->next_segment = 0;
    BWE_TRY(bwe_each_line(phones->path, add_segment, phones, err));
    if (!phones->segment_count)
        return bwe_fail(err, BWE_EDATA, "%s: holds no phones", phones->path);
    return BWE_OK;
}

bwe_status bwe_phones_begin(bwe_phones *phones, const char *utterance, bwe_error *err)
{
    const bwe_name_entry *conflict;
    const bwe_name_entry *file = bwe_name_table_find(&phones->files, utterance, &conflict);
    /* Kaldi's recipe for TIMIT calls the utterance FCJF0/SA1 "FCJF0_SA1". */
    char path[BWE_MAX_NAME + 1];
    snprintf(path, sizeof path, "%s", utterance);
    char *underscore = strrchr(path, '_');
    if (!file && underscore && !strchr(path, '/')) {
        *underscore = '/';
        file = bwe_name_table_find(&phones->files, path, &conflict);
    }
    if (!file)
        return bwe_fail_because(
            err, BWE_EMISMATCH, BWE_CAUSE_UTTERANCE_NOT_LISTED,
            "%s: has no .PHN file for utterance '%.400s', but names such as '%.400s'",
            phones->report->phone_directory, utterance, phones->files.entries[0].key);
    if (conflict)
        return bwe_fail(err, BWE_EMISMATCH,
                        "utterance '%.400s' may be %.600s or %.600s; give a directory that holds "
                        "only one of them",
                        utterance, file->value, conflict->value);
    phones->path = file->value;
    return read_transcription(phones, err);
}

size_t bwe_phones_at(bwe_phones *phones, uint64_t frame)
{
    const double middle = (double)frame * phones->hop + phones->window / 2;
    while (phones->next_segment < phones->segment_count &&
           phones->segments[phones->next_segment].start <= middle)
        phones->next_segment++;
    if (phones->next_segment == 0 || phones->segments[phones->next_segment - 1].end <= middle)
        return phones->unlabelled;
    return phones->segments[phones->next_segment - 1].phone;
}

bwe_status bwe_phones_end(const bwe_phones *phones, const char *utterance, uint64_t frames,
                          bwe_error *err)
{
    const double labelled = phones->segments[phones->segment_count - 1].end;
    const double heard = ((double)frames - 1) * phones->hop + phones->window;
    if (fmax(labelled, heard) <=
        longest_ratio * fmin(labelled, heard) + length_allowance + phones->hop)
        return BWE_OK;
    return bwe_fail(err, BWE_EMISMATCH,
                    "%s: ends at %.2f s, but utterance '%.400s' lasts %.2f s; it must be of that "
                    "recording, and count samples at %d Hz",
                    phones->path, labelled / SAMPLE_RATE, utterance, heard / SAMPLE_RATE,
                    SAMPLE_RATE);
}
