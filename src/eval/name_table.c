#include "eval/name_table.h"

#include <stdlib.h>
#include <string.h>

/* The key and the value share one allocation. */
bwe_status bwe_name_table_add(bwe_name_table *table, const char *key, size_t key_length,
                              const char *value, bwe_error *err)
{
    BWE_TRY(bwe_reserve(&table->entries, &table->capacity, table->count + 1, sizeof *table->entries,
                        err));
    const size_t value_size = strlen(value) + 1;
    char *text = calloc(key_length + 1 + value_size, 1);
    if (!text)
        return bwe_fail_memory(err);
    table->entries[table->count] =
        (bwe_name_entry){memcpy(text, key, key_length), key_length,
                         memcpy(text + key_length + 1, value, value_size), table->count};
    table->count++;
    return BWE_OK;
}

void bwe_name_table_release(bwe_name_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->entries[i].key);
    free(table->entries);
    *table = (bwe_name_table){0};
}

/* Keys are compared from their ends, in an order where the start of a key comes first, then a
 * slash, and then all other characters. So the keys that end in one path are neighbours. */
enum { START_OF_KEY, SLASH };

static int rank_from_end(const char *text, size_t length, size_t distance)
{
    if (distance >= length)
        return START_OF_KEY;
    const int c = (unsigned char)text[length - 1 - distance];
    return c == '/' ? SLASH : SLASH + (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Compares at most the last `limit` characters. */
static int compare_ends(const bwe_name_entry *entry, const char *text, size_t length, size_t limit)
{
    int order = 0;
    for (size_t i = 0; !order && i < limit; i++)
        order = rank_from_end(entry->key, entry->key_length, i) - rank_from_end(text, length, i);
    return order;
}

static int by_end(const void *left, const void *right)
{
    const bwe_name_entry *a = left, *b = right;
    const int order = compare_ends(a, b->key, b->key_length, b->key_length + 1);
    return order ? order : strcmp(a->value, b->value);
}

void bwe_name_table_sort(bwe_name_table *table)
{
    if (table->count)
        qsort(table->entries, table->count, sizeof *table->entries, by_end);
}

/* The first entry whose key does not come before this path. */
static size_t lower_bound(const bwe_name_table *table, const char *path, size_t length)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (compare_ends(&table->entries[middle], path, length, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

enum { NO_MATCH, LONGER_KEY, OTHER_CASE, SAME_TEXT };

static int match(const bwe_name_entry *entry, const char *path, size_t length)
{
    if (compare_ends(entry, path, length, length) != 0)
        return NO_MATCH;
    if (entry->key_length > length)
        return rank_from_end(entry->key, entry->key_length, length) == SLASH ? LONGER_KEY
                                                                             : NO_MATCH;
    return strcmp(entry->key, path) == 0 ? SAME_TEXT : OTHER_CASE;
}

static const bwe_name_entry *find_path(const bwe_name_table *table, const char *path, int least,
                                       const bwe_name_entry **conflict)
{
    const size_t length = strlen(path);
    const bwe_name_entry *best = NULL;
    int best_quality = NO_MATCH;
    for (size_t i = lower_bound(table, path, length); i < table->count; i++) {
        const bwe_name_entry *entry = &table->entries[i];
        const int quality = match(entry, path, length);
        if (quality < least)
            break;
        if (quality > best_quality) {
            best = entry;
            best_quality = quality;
            *conflict = NULL;
        } else if (quality == best_quality && entry->number != best->number) {
            *conflict = entry;
        }
    }
    return best;
}

const bwe_name_entry *bwe_name_table_find(const bwe_name_table *table, const char *name,
                                          const bwe_name_entry **conflict)
{
    *conflict = NULL;
    const bwe_name_entry *best = find_path(table, name, LONGER_KEY, conflict);
    while (!best && (name = strchr(name, '/')))
        best = find_path(table, ++name, OTHER_CASE, conflict);
    return best;
}
