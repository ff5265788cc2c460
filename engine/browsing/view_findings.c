/// What `why` would say, and then the capture's warnings.
#include "base/text.h"
#include "browsing/state.h"

enum { KIND, CERTAINTY, SUMMARY };
enum { MOST_PARTIES = 100, MOST_STACKS = 20 };

static size_t count(const struct ascope_browser *browser)
{
    return browser->scene->snapshot->finding_count + browser->scene->snapshot->warning_count;
}

static uint64_t key(const struct ascope_browser *browser, size_t row)
{
    const struct ascope_scene *scene = browser->scene;
    const struct ascope_snapshot *snapshot = scene->snapshot;
    if (row >= snapshot->finding_count)
        return text_hash(0, snapshot->warnings[row - snapshot->finding_count].cause);
    const struct ascope_finding *finding = &snapshot->findings[row];
    uint64_t sum = finding->kind + 1;
    for (size_t i = 0; i < finding->stack_count; i++) {
        const struct ascope_finding_stack *stack = &finding->stacks[i];
        uint64_t hash = stack->leaf == ASCOPE_NONE ? scene->site_keys[stack->site] : 0;
        for (uint32_t at = stack->leaf; at != ASCOPE_NONE; at = snapshot->frames[at].parent)
            hash = mix_hash(hash, scene->site_keys[snapshot->frames[at].site]);
        sum += hash;
    }
    return sum;
}

static enum ascope_ink ink_of(const struct ascope_finding *finding)
{
    return finding->is_proven ? ASCOPE_INK_ALERT : ASCOPE_INK_CAUTION;
}

static void fill(struct ascope_browser *browser, size_t row, struct line *cells)
{
    const struct ascope_snapshot *snapshot = browser->scene->snapshot;
    if (row >= snapshot->finding_count) {
        line_add(&cells[KIND], ASCOPE_INK_CAUTION, "warning");
        line_add(&cells[SUMMARY], ASCOPE_INK_PLAIN,
                 snapshot->warnings[row - snapshot->finding_count].cause);
        return;
    }
    const struct ascope_finding *finding = &snapshot->findings[row];
    line_add(&cells[KIND], ink_of(finding), ascope_finding_kind_name(finding->kind));
    line_add(&cells[CERTAINTY], ASCOPE_INK_PLAIN, finding_certainty(finding));
    line_add(&cells[SUMMARY], ASCOPE_INK_PLAIN, finding->summary);
}

static void add_party(struct detail *detail, const struct ascope_party *party)
{
    struct ascope_scene *scene = detail->scene;
    const struct ascope_snapshot *snapshot = scene->snapshot;
    struct label_text name = {.length = 0};
    party_label(snapshot, party, &name);
    for (size_t i = 0; i < party->relation_count; i++) {
        const struct ascope_relation *relation = &party->relations[i];
        struct label_text label = {.length = 0};
        relation_label(&scene->report, relation, &label);
        struct detail_line *line = detail_add(detail, ASCOPE_INK_STRONG, i ? "" : name.text);
        line_pad(&line->text, (int)name.length + 1);
        line_add(&line->text, relation->hold ? ASCOPE_INK_CAUTION : ASCOPE_INK_WAIT, label.text);
        detail_end_at(detail, line, relation->hold ? " in " : " at ",
                      text_relation_site(&scene->writer, party, relation));
        if (party->task == ASCOPE_NONE)
            continue;
        line->link = (struct link){LINK_TASK, .key = snapshot->tasks[party->task].id};
        if (relation->hold)
            line->link.held = snapshot->resources[relation->hold->resource].address;
        line->is_onward = relation->hold;
    }
}

static void add_stack(struct detail *detail, const struct ascope_finding_stack *stack)
{
    detail_add(detail, ASCOPE_INK_PLAIN, "");
    struct detail_line *line = detail_add(detail, ASCOPE_INK_PLAIN, "");
    if (stack->leaf == ASCOPE_NONE) {
        line_add_count(&line->text, ASCOPE_INK_STRONG, stack->count, "coroutine that has ended",
                       "coroutines that have ended");
        detail_end_at(detail, line, ": ", stack->site);
    } else if (stack->task == ASCOPE_NONE) {
        line_add_count(&line->text, ASCOPE_INK_STRONG, stack->count, "thread", "threads");
    } else {
        phrase_task(&line->text, detail->scene, stack->task);
        if (stack->count > 1) {
            line_add(&line->text, ASCOPE_INK_QUIET, ", one of ");
            line_add_count(&line->text, ASCOPE_INK_QUIET, stack->count, NULL, NULL);
        }
        line->link =
            (struct link){LINK_TASK, .key = detail->scene->snapshot->tasks[stack->task].id};
    }
    detail_add_stack(detail, stack->leaf, false);
}

static void describe(struct ascope_browser *browser, size_t row)
{
    const struct ascope_snapshot *snapshot = browser->scene->snapshot;
    struct detail *detail = &browser->detail;
    if (row >= snapshot->finding_count) {
        const struct ascope_error *warning = &snapshot->warnings[row - snapshot->finding_count];
        line_add(&detail->title, ASCOPE_INK_CAUTION, "warning");
        detail_add_prose(detail, ASCOPE_INK_PLAIN, "", warning->cause);
        detail_add_prose(detail, ASCOPE_INK_PLAIN, "remedy: ", warning->remedy);
        return;
    }
    const struct ascope_finding *finding = &snapshot->findings[row];
    line_format(&detail->title, ink_of(finding), "%s (%s)", ascope_finding_kind_name(finding->kind),
                finding_certainty(finding));
    detail_add_prose(detail, ASCOPE_INK_PLAIN, "", finding->summary);
    for (size_t i = 0; i < MIN(finding->party_count, MOST_PARTIES); i++)
        add_party(detail, &finding->parties[i]);
    detail_add_prose(detail, ASCOPE_INK_PLAIN, "evidence: ", finding->evidence);
    detail_add_prose(detail, ASCOPE_INK_PLAIN, "to settle it: ", finding->to_settle);
    for (size_t i = 0; i < MIN(finding->stack_count, MOST_STACKS); i++)
        add_stack(detail, &finding->stacks[i]);
    if (finding->party_count > MOST_PARTIES || finding->stack_count > MOST_STACKS)
        detail_add(detail, ASCOPE_INK_QUIET, "… and more, which why shows");
}

static const char *why_empty(const struct ascope_browser *browser)
{
    return browser->scene->snapshot->has_causes ? "Nothing is known to be stuck."
                                                : "This snapshot was saved without findings.";
}

const struct view findings_view = {
    "Findings",
    "detail",
    {
        [KIND] = {"KIND"},
        [CERTAINTY] = {"CERTAINTY", .spareness = 1},
        [SUMMARY] = {"SUMMARY", .least_width = 24},
    },
    why_empty,
    count,
    key,
    describe,
    .fill = fill,
};
