/* A table in which utterances are looked up by name.
 *
 * An utterance's name is often a path, and how much of that path it holds depends on how the
 * features were extracted. So a key matches a name if one of the two is the other below some
 * directory, in any letter case. The best match is the name itself, then the name in another case,
 * then a longer key, and then the longest of the shorter keys. */
#ifndef BWEKIT_EVAL_NAME_TABLE_H
#define BWEKIT_EVAL_NAME_TABLE_H

#include "base/memory.h"

typedef struct {
    char *key;
    size_t key_length;
    const char *value;
    /* Its place in the order of adding. The caller gives entries that agree the same number. */
    size_t number;
} bwe_name_entry;

/* Start with all zeros. Add the entries, sort them, and then look names up. */
typedef struct {
    bwe_name_entry *entries;
    size_t count, capacity;
} bwe_name_table;

/* Copies the first key_length bytes of the key, and the value. */
BWE_MUST_USE bwe_status bwe_name_table_add(bwe_name_table *table, const char *key,
                                           size_t key_length, const char *value, bwe_error *err);
void bwe_name_table_sort(bwe_name_table *table);
void bwe_name_table_release(bwe_name_table *table);

/* Returns the best match, or NULL. *conflict gets an equally good match that has another number, or
 * NULL. */
const bwe_name_entry *bwe_name_table_find(const bwe_name_table *table, const char *name,
                                          const bwe_name_entry **conflict);

#endif
