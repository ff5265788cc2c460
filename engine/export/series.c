#include "export/series.h"

#include "base/text.h"

enum { LONGEST_VALUE = 200 };

const char *series_label(struct arena *arena, const char *name, const char *value)
{
    // What is not printable UTF-8 becomes an escape, which the format then has as plain text.
    AUTO_FREE char *printable = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&printable, &size);
    if (memory)
        text_write_escaped(memory, value, strnlen(value, LONGEST_VALUE), 0);
    char *quoted = arena_check(arena, memory && !fclose(memory) && printable)
                       ? arena_allocate(arena, 2 * size + 1)
                       : NULL;
    for (size_t from = 0, to = 0; quoted && from < size; from++) {
        if (printable[from] == '"' || printable[from] == '\\')
            quoted[to++] = '\\';
        quoted[to++] = printable[from];
    }
    const char *label = quoted ? arena_format(arena, "%s=\"%s\"", name, quoted) : NULL;
    return label ? label : "";
}

void series_add(struct series_set *set, struct series series)
{
    if (set->arena->failed)
        return;
    uint64_t key = text_hash(0, series.labels), known = word_map_get(&set->by_labels, key);
    if (known)
        set->all.items[known - 1].count += series.count;
    else
        arena_check(set->arena, vector_push(&set->all, series) &&
                                    word_map_set(&set->by_labels, key, set->all.count));
}

static int compare_series(const void *left, const void *right)
{
    const struct series *a = left, *b = right;
    return a->count != b->count ? (a->count > b->count ? -1 : 1) : strcmp(a->labels, b->labels);
}

void series_bound(struct series_set *set, struct label_budget *budget)
{
    struct series_set bounded = {set->arena};
    size_t kept = 0;
    vector_sort(&set->all, compare_series);
    VECTOR_EACH (series, &set->all) {
        uint64_t key = text_hash(0, series->labels);
        bool is_kept = kept < budget->most_at_once && (word_map_get(&budget->admitted, key) ||
                                                       budget->admitted.count < budget->most_ever);
        kept += is_kept;
        if (is_kept)
            arena_check(set->arena, word_map_set(&budget->admitted, key, true));
        else
            series->labels = series->fallback;
        series_add(&bounded, *series);
    }
    series_set_deinit(set);
    *set = bounded;
}

void series_set_deinit(struct series_set *set)
{
    free(set->all.items);
    word_map_deinit(&set->by_labels);
}
