#include "values.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { SUGGESTION_LENGTH_LIMIT = 64 };

/// The edits that turn one text into the other, where swapping two neighbours is one edit.
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned char cost[SUGGESTION_LENGTH_LIMIT + 1][SUGGESTION_LENGTH_LIMIT + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            cost[i][j] = MAX(i, j);
            if (!i || !j)
                continue;
            cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                             cost[i - 1][j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
    size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);
    if (MAX(typed_length, length) > SUGGESTION_LENGTH_LIMIT)
        return;
    unsigned distance = edit_distance(suggestion->typed, typed_length, candidate, length);
    if (distance * 3 <= MAX(typed_length, length) &&
        (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

static int fold(char character)
{
    if (character == '_')
        return '-';
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

static bool is_word(const char *word, const char *text)
{
    for (; *word == fold(*text); word++, text++)
        if (!*word)
            return true;
    return false;
}

unsigned find_word(const char *const *words, const char *text)
{
    unsigned index = 0;
    while (words[index] && !is_word(words[index], text))
        index++;
    return index;
}

static noreturn void refuse_word(const struct record *record, const struct node *node,
                                 const char *noun, const char *const *words)
{
    struct suggestion suggestion = {node->text};
    char list[256] = "";
    for (const char *const *word = words; *word; word++) {
        suggestion_consider(&suggestion, *word);
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s",
                 word == words ? ""
                 : word[1]     ? ", "
                               : " or ",
                 *word);
    }
    if (suggestion.best)
        document_refuse(record->document, node->mark,
                        "unknown %s \"%s\" in %s: did you mean \"%s\"?", noun, node->text,
                        record->what, suggestion.best);
    document_refuse(record->document, node->mark, "unknown %s \"%s\" in %s: use %s", noun,
                    node->text, record->what, list);
}

static const char *describe(const struct node *node)
{
    static const char *const KINDS[] = {
        [NODE_NULL] = "nothing",
        [NODE_SCALAR] = "a single value",
        [NODE_SEQUENCE] = "a list",
        [NODE_MAPPING] = "a mapping",
    };
    return KINDS[node->kind];
}

const char *node_text(const struct document *document, const struct node *node, const char *what)
{
    if (node->kind != NODE_SCALAR)
        document_refuse(document, node->mark, "%s must be a single value, but is %s", what,
                        describe(node));
    return node->text;
}

void record_read(struct record *record, const struct document *document, const struct node *node,
                 const char *what, const char *const *keys)
{
    *record = (struct record){document, node, what, keys};
    if (node->kind != NODE_MAPPING)
        document_refuse(document, node->mark,
                        "%s must be a mapping with keys such as \"%s\", but is %s", what, keys[0],
                        describe(node));
    unsigned seen = 0;
    for (const struct node *key = node->first; key; key = key->next->next) {
        unsigned index = find_word(keys, node_text(document, key, "a key"));
        if (!keys[index])
            refuse_word(record, key, "key", keys);
        if (seen >> index & 1)
            document_refuse(document, key->mark, "the key \"%s\" is given twice in %s", key->text,
                            what);
        seen |= 1U << index;
        if (key->next->kind != NODE_NULL)
            record->values[index] = key->next;
    }
}

void record_require(const struct record *record, unsigned required)
{
    for (unsigned key = 0; required >> key; key++)
        if (required >> key & 1 && !record->values[key])
            document_refuse(record->document, record->node->mark, "%s needs a value for \"%s\"",
                            record->what, record->keys[key]);
}

const char *record_text(const struct record *record, unsigned key)
{
    const struct node *value = record->values[key];
    return value ? node_text(record->document, value, record->keys[key]) : NULL;
}

int64_t parse_integer(const struct document *document, struct mark mark, const char *text,
                      bool as_bits)
{
    bool is_negative = *text == '-';
    const char *digits = text + (is_negative || *text == '+');
    if (digits[0] == '0' && isdigit((unsigned char)digits[1]))
        document_refuse(document, mark, "%s could be octal or decimal: drop the leading zero",
                        text);

    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, 0);
    // Some languages have only floats, and write 16 as 16.0.
    if (*end == '.')
        end += 1 + strspn(end + 1, "0");
    if (!isdigit((unsigned char)*digits) || *end)
        document_refuse(document, mark, "\"%s\" is not a whole number, such as 16 or 0x10", text);
    uint64_t limit = is_negative ? (uint64_t)INT64_MIN : as_bits ? UINT64_MAX : INT64_MAX;
    if (errno || magnitude > limit)
        document_refuse(document, mark, "%s is out of range", text);
    return (int64_t)(is_negative ? -magnitude : magnitude);
}

int64_t record_signed(const struct record *record, unsigned key)
{
    const char *text = record_text(record, key);
    return text ? parse_integer(record->document, record->values[key]->mark, text, false) : 0;
}

uint64_t record_unsigned(const struct record *record, unsigned key, uint64_t limit)
{
    int64_t value = record_signed(record, key);
    if (value < 0 || (uint64_t)value > limit)
        document_refuse(record->document, record->values[key]->mark, "\"%s\" cannot be %" PRId64,
                        record->keys[key], value);
    return value;
}

unsigned record_word(const struct record *record, unsigned key, const char *const *words)
{
    const char *text = record_text(record, key);
    unsigned index = text ? find_word(words, text) : 0;
    if (!words[index])
        refuse_word(record, record->values[key], record->keys[key], words);
    return index;
}

bool record_flag(const struct record *record, unsigned key)
{
    static const char *const WORDS[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    const char *text = record_text(record, key);
    unsigned index = text ? find_word(WORDS, text) : 0;
    if (!WORDS[index])
        document_refuse(record->document, record->values[key]->mark,
                        "\"%s\" must be true or false, but is \"%s\"", record->keys[key], text);
    return index % 2;
}

const struct node *record_items(const struct record *record, unsigned key)
{
    const struct node *value = record->values[key];
    if (value && value->kind != NODE_SEQUENCE)
        document_refuse(record->document, value->mark, "\"%s\" must be a list, but is %s",
                        record->keys[key], describe(value));
    return value ? value->first : NULL;
}
