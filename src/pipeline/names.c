#include "pipeline/names.h"

#include "io/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *base_name(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

/* Whether the name only says that the utterance came through a pipe. */
static bool is_anonymous(const char *name)
{
    static const char *const names[] = {"-", "standard input", "standard%20input", "/dev/stdin"};
    static const char *const directories[] = {"/dev/fd/", "/proc/self/fd/"};
    bool found = false;
    for (size_t i = 0; i < BWE_COUNT(names); i++)
        found |= strcmp(name, names[i]) == 0;
    for (size_t i = 0; i < BWE_COUNT(directories); i++)
        found |= strncmp(name, directories[i], strlen(directories[i])) == 0;
    return found;
}

/* Counts the last components that agree, and says whether they are all those of one name. Names are
 * compared as keys of a Kaldi archive, so that one with blanks still agrees after it has been in
 * one. */
static size_t compare_ends(const char *a, const char *b, bool *is_whole)
{
    char keys[2][1 + 3 * BWE_MAX_NAME + 1];
    keys[0][0] = keys[1][0] = '/';
    const size_t a_length = 1 + bwe_percent_encode(keys[0] + 1, a + (*a == '/'), BWE_NOT_IN_KEYS);
    const size_t b_length = 1 + bwe_percent_encode(keys[1] + 1, b + (*b == '/'), BWE_NOT_IN_KEYS);
    const size_t shorter = bwe_min(a_length, b_length);
    size_t equal = 0, components = 0;
    while (equal < shorter && keys[0][a_length - 1 - equal] == keys[1][b_length - 1 - equal])
        components += keys[0][a_length - ++equal] == '/';
    *is_whole = equal == shorter;
    return components;
}

size_t bwe_shared_components(const char *a, const char *b)
{
    bool is_whole;
    return compare_ends(a, b, &is_whole);
}

/* Whether one name is the other, or the other below some directory. */
static bool same_path(const char *a, const char *b)
{
    bool is_whole;
    compare_ends(a, b, &is_whole);
    return is_whole;
}

static bool same_base(const char *a, const char *b)
{
    return same_path(base_name(a), base_name(b));
}

/* Whether either name of this pair is the one that the other stream had in the suspect pair. If one
 * stream is a permutation of the other, that is bound to happen. */
static bool crosses_suspect(const bwe_name_check *check, const char *const names[2])
{
    bool (*const same)(const char *, const char *) =
        check->suspect.bases_differ ? same_base : same_path;
    return check->suspect.number &&
           (same(names[0], check->suspect.names[1]) || same(names[1], check->suspect.names[0]));
}

static void make_suspect(bwe_name_check *check, const bwe_named_utterance pair[2],
                         bool bases_differ)
{
    check->suspect.number = check->pairs;
    check->suspect.bases_differ = bases_differ;
    check->suspect.named_by_file = pair[0].is_named_by_file || pair[1].is_named_by_file;
    for (size_t i = 0; i < 2; i++) {
        check->suspect.files[i] = pair[i].file;
        snprintf(check->suspect.names[i], sizeof check->suspect.names[i], "%s", pair[i].name);
    }
}

bwe_named_utterance bwe_utterance_of(const bwe_reader *reader, const char *name)
{
    return (bwe_named_utterance){name, bwe_reader_name(reader),
                                 bwe_reader_is_named_by_file(reader)};
}

bwe_status bwe_check_names(bwe_name_check *check, bwe_named_utterance first,
                           bwe_named_utterance second, bwe_error *err)
{
    const char *first_name = first.name, *second_name = second.name;
    const char *const names[] = {first_name, second_name};
    bool crossed = false;
    check->pairs++;
    if (!is_anonymous(first_name) && !is_anonymous(second_name)) {
        const bool paths_differ =
            strcmp(first_name, second_name) != 0 && !same_path(first_name, second_name);
        const bool bases_differ = paths_differ && !same_base(first_name, second_name);
        check->some_agree |= !bases_differ;
        crossed = paths_differ && crosses_suspect(check, names);
        if (!crossed &&
            (check->suspect.number ? bases_differ && !check->suspect.bases_differ : paths_differ))
            make_suspect(check, (bwe_named_utterance[]){first, second}, bases_differ);
    }
    const bool names_count = check->some_agree || !check->suspect.named_by_file;
    if (!crossed && !(check->pairs > 1 && check->suspect.bases_differ && names_count))
        return BWE_OK;
    return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_NAMES_DIFFER,
                            "utterance %" PRIu64 " is '%.400s' in %s, but '%.400s' in %s%s",
                            check->suspect.number, check->suspect.names[0], check->suspect.files[0],
                            check->suspect.names[1], check->suspect.files[1],
                            crossed ? ", and one of these comes later in the other stream" : "");
}
