#include "eval/groups.h"

#include "bwekit/limits.h"
#include "io/audio/extension.h"
#include "io/lines.h"

#include <stdlib.h>
#include <string.h>

/* The group follows the last tab, or if there is none the last space. So the name of an utterance
 * may hold spaces. */
static bwe_status add_line(void *context, char *line, const bwe_lines *lines, bwe_error *err)
{
    bwe_name_table *table = context;
    const char *blank = strrchr(line, strchr(line, '\t') ? '\t' : ' ');
    if (!blank && line[0] == '#')
        return BWE_OK;
    if (!blank)
        return bwe_lines_fail(
            lines, err, "'%.200s' is not an utterance and its group, with a blank between", line);
    const char *group = blank + strspn(blank, " \t");
    if (strlen(group) > BWE_MAX_NAME)
        return bwe_lines_fail(lines, err, "the group's name is over %d bytes", BWE_MAX_NAME);
    size_t length = (size_t)(blank - line);
    while (bwe_is_blank(line[length - 1]))
        length--;
    if (memchr(line, '\t', length))
        return bwe_lines_fail(lines, err, "has more columns than an utterance and its group");
    /* Such a file is often made from a list of audio files, but a name lacks their extension. */
    if (bwe_audio_type_of(line, length))
        BWE_TRY(bwe_name_table_add(table, line, bwe_stem_length(line, length), group, err));
    return bwe_name_table_add(table, line, length, group, err);
}

/* Letter case is ignored, since copies of TIMIT call one speaker FCJF0 and fcjf0. */
static int by_group(const void *a, const void *b)
{
    return strcasecmp(((const bwe_name_entry *)a)->value, ((const bwe_name_entry *)b)->value);
}

bwe_status bwe_groups_load(bwe_groups *groups, const char *path, bwe_error *err)
{
    bwe_name_table *table = &groups->table;
    groups->file = bwe_input_name(path);
    BWE_TRY(bwe_each_line(path, add_line, table, err));
    if (!table->count)
        return bwe_fail(err, BWE_EDATA, "%s: names no utterance", groups->file);
    qsort(table->entries, table->count, sizeof *table->entries, by_group);
    for (size_t i = 0; i < table->count; i++) {
        groups->in_file += i == 0 || by_group(&table->entries[i - 1], &table->entries[i]) != 0;
        table->entries[i].number = groups->in_file - 1;
    }
    bwe_name_table_sort(table);
    groups->numbers = BWE_NEW(&groups->arena, groups->in_file, size_t);
    groups->names = BWE_NEW(&groups->arena, groups->in_file, const char *);
    return bwe_arena_check(&groups->arena, err);
}

void bwe_groups_release(bwe_groups *groups)
{
    bwe_name_table_release(&groups->table);
    bwe_arena_release(&groups->arena);
}

bwe_status bwe_groups_find(bwe_groups *groups, const char *utterance, size_t *number,
                           bwe_error *err)
{
    const bwe_name_entry *conflict;
    const bwe_name_entry *entry = bwe_name_table_find(&groups->table, utterance, &conflict);
    if (!entry)
        return bwe_fail_because(
            err, BWE_EMISMATCH, BWE_CAUSE_UTTERANCE_NOT_LISTED,
            "%s: has no line for utterance '%.400s', but names such as '%.400s'", groups->file,
            utterance, groups->table.entries[0].key);
    if (conflict)
        return bwe_fail(err, BWE_EDATA,
                        "%s: gives utterance '%.300s' two groups, in the lines '%.300s %.100s' and "
                        "'%.300s %.100s'",
                        groups->file, utterance, entry->key, entry->value, conflict->key,
                        conflict->value);
    if (!groups->numbers[entry->number]) {
        groups->names[groups->found++] = entry->value;
        groups->numbers[entry->number] = groups->found;
    }
    *number = groups->numbers[entry->number] - 1;
    return BWE_OK;
}
