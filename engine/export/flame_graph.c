/// A flame graph as one SVG file. Each box is a viewport of its own, which clips its text, so the
/// picture fits any window without a script. The script zooms, searches and shortens names. The
/// root is at the top, where no deep stack can push it off the screen.
#include "base/bytes.h"
#include "base/text.h"
#include "export/weights.h"

#include <inttypes.h>
#include <libiberty/hashtab.h>

enum { ROW = 18, HEADING = 52, MILLION = 1000000, NARROWEST = 100 }; // that in millionths

/// One for each node, then one for each entry's activity, and last the whole.
struct box {
    uint64_t weight;
    uint64_t start;
    uint64_t taken; ///< by the boxes on it that have been placed
    uint32_t depth;
};

static const char script[] =
    "const boxes = [...document.querySelectorAll('.box')].map(node => ({node,\n"
    "  x: parseFloat(node.getAttribute('x')), width: parseFloat(node.getAttribute('width')),\n"
    "  label: node.querySelector('text'), name: node.querySelector('text').textContent}));\n"
    "const hint = document.getElementById('hint'), advice = hint.textContent;\n"
    "let shown = {x: 0, width: 100};\n"
    "function zoom(to) {\n"
    "  const scale = 100 / (shown = to).width, letters = innerWidth / 100 / 7.25;\n"
    "  for (const box of boxes) {\n"
    "    const left = Math.max(box.x, to.x), end = Math.min(box.x + box.width, to.x + to.width);\n"
    "    const width = Math.max(end - left, 0) * scale, room = Math.floor(width * letters - 1);\n"
    "    box.node.setAttribute('x', (left - to.x) * scale + '%');\n"
    "    box.node.setAttribute('width', width + '%');\n"
    "    box.label.textContent = box.name.length <= room ? box.name\n"
    "      : room < 4 ? '' : box.name.slice(0, room - 1) + '\\u2026';\n"
    "  }\n"
    "}\n"
    "function find(wanted) {\n"
    "  const found = boxes.filter(box =>\n"
    "    box.node.classList.toggle('found', !!wanted && box.name.includes(wanted)));\n"
    "  let share = 0, end = 0;\n"
    "  for (const box of found.sort((a, b) => a.x - b.x)) {\n"
    "    share += Math.max(box.x + box.width - Math.max(box.x, end), 0);\n"
    "    end = Math.max(end, box.x + box.width);\n"
    "  }\n"
    "  hint.textContent = advice + (wanted ? `: ${wanted} is in ${share.toFixed(1)}%` : '');\n"
    "}\n"
    "for (const box of boxes) box.node.addEventListener('click', () => zoom(box));\n"
    "addEventListener('resize', () => zoom(shown));\n"
    "document.addEventListener('keydown', event => {\n"
    "  if (event.key == 'Escape') zoom({x: 0, width: 100});\n"
    "  if (event.key != '/') return;\n"
    "  event.preventDefault();\n"
    "  find(prompt('Find'));\n"
    "});\n"
    "zoom(shown);\n";

static void write_text(FILE *out, const char *text)
{
    for (size_t plain; text[plain = strcspn(text, "<>&")]; text += plain + 1) {
        text_write_escaped(out, text, plain, 0);
        fprintf(out, "&#%d;", text[plain]);
    }
    ascope_write_escaped(out, text);
}

static uint64_t millionths(uint64_t part, uint64_t whole)
{
    return whole ? (unsigned __int128)part * MILLION / whole : MILLION;
}

struct canvas {
    const struct stack_profile *profile;
    FILE *out;
    uint64_t total;
    uint32_t rows;
};

static void write_box(const struct canvas *canvas, const struct box *box, const char *name,
                      unsigned hue, bool is_pale)
{
    enum { PERCENT = MILLION / 100 };
    FILE *out = canvas->out;
    uint64_t x = box->start ? millionths(box->start, canvas->total) : 0;
    uint64_t width = millionths(box->weight, canvas->total);
    if (width < NARROWEST)
        return;
    fprintf(out,
            "<svg class=\"box\" x=\"%" PRIu64 ".%04" PRIu64 "%%\" y=\"%" PRIu32
            "\" width=\"%" PRIu64 ".%04" PRIu64 "%%\" height=\"%d\"><title>",
            x / PERCENT, x % PERCENT, HEADING + box->depth * ROW, width / PERCENT, width % PERCENT,
            ROW);
    write_text(out, name);
    struct label_text weight = {0};
    label_append_weight(&weight, canvas->profile->unit, box->weight);
    fprintf(out,
            ": %s, %" PRIu64 ".%02" PRIu64 "%%</title><rect width=\"100%%\" height=\"100%%\" "
            "fill=\"hsl(%u,%s)\"/><text x=\"4\" y=\"13\">",
            weight.text, width / PERCENT, width % PERCENT / 100, hue,
            is_pale ? "20%,84%" : "85%,72%");
    write_text(out, name);
    fputs("</text></svg>\n", out);
}

static void write_heading(const struct canvas *canvas)
{
    static const char *const titles[] = {[PROFILE_TASKS] = "Tasks",
                                         [PROFILE_WALL_TIME] = "Wall time of tasks",
                                         [PROFILE_CPU_TIME] = "CPU time"};
    FILE *out = canvas->out;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%" PRIu32 "\" "
            "font-family=\"monospace\" font-size=\"12\" style=\"background: white\">\n"
            "<style>.box { cursor: pointer } .box rect { stroke: white } "
            ".box:hover rect { stroke: black } .found rect { fill: violet }</style>\n"
            "<text x=\"4\" y=\"20\" font-size=\"16\">%s in ",
            HEADING + canvas->rows * ROW, titles[canvas->profile->unit]);
    write_text(out, canvas->profile->program);
    struct label_text total = {0};
    label_append_weight(&total, canvas->profile->unit, canvas->total);
    fprintf(out,
            " (pid %d): %s</text>\n<text id=\"hint\" x=\"4\" y=\"40\" fill=\"dimgray\">Click to "
            "zoom, Esc to zoom out, / to search</text>\n",
            canvas->profile->pid, total.text);
}

struct turn {
    uint64_t depth, weight;
    size_t box, below;
};

/// Each box after the one that it rests on, and the widest of those first.
static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    return a->weight != b->weight ? (a->weight > b->weight ? -1 : 1)
                                  : (a->box > b->box) - (a->box < b->box);
}

static void place(struct box *box, struct box *below)
{
    box->start = below->start + below->taken;
    box->depth = below->depth + 1;
    below->taken += box->weight;
}

static unsigned activity_hue(struct profile_activity activity)
{
    enum { RED = 0, GREEN = 110, BLUE = 195, SHADES = 35 };
    if (text_starts_with(activity.state, "running"))
        return RED;
    if (text_starts_with(activity.state, "ready"))
        return GREEN;
    return BLUE + (activity.wait ? htab_hash_string(activity.wait) % SHADES : 0);
}

static bool svg_write_profile(const struct stack_profile *profile, FILE *out)
{
    size_t node_count = profile->nodes.count, whole = node_count + profile->entries.count;
    AUTO_FREE struct box *boxes = calloc(whole + 1, sizeof *boxes);
    AUTO_FREE struct turn *turns = calloc(whole + 1, sizeof *turns);
    if (!boxes || !turns)
        return false;
    // ASCOPE_NONE is greater than any index, so MIN() takes the empty stack to the whole.
    const struct profile_node *nodes = profile->nodes.items;
    const struct profile_entry *entries = profile->entries.items;
    for (size_t i = 0; i < profile->entries.count; i++) {
        boxes[node_count + i].weight = entries[i].weight;
        boxes[MIN(entries[i].node, whole)].weight += entries[i].weight;
    }
    for (size_t i = node_count; i--;)
        boxes[MIN(nodes[i].parent, whole)].weight += boxes[i].weight;
    struct canvas canvas = {profile, out, boxes[whole].weight, 1};
    for (size_t i = 0; i < whole; i++) {
        size_t below = MIN(i < node_count ? nodes[i].parent : entries[i - node_count].node, whole);
        turns[i] =
            (struct turn){below == whole ? 0 : nodes[below].depth, boxes[i].weight, i, below};
    }
    qsort(turns, whole, sizeof *turns, compare_turns);
    for (const struct turn *turn = turns; turn < turns + whole; turn++) {
        place(&boxes[turn->box], &boxes[turn->below]);
        if (millionths(turn->weight, canvas.total) >= NARROWEST)
            canvas.rows = MAX(canvas.rows, boxes[turn->box].depth + 1);
    }

    enum { ORANGE = 18, SHADES = 36 };
    write_heading(&canvas);
    write_box(&canvas, &boxes[whole], "all", ORANGE, true);
    struct label_text label;
    for (size_t i = 0; i < node_count; i++) {
        const struct ascope_site *site = &profile->sites.items[nodes[i].site];
        stack_profile_site_label(profile, nodes[i].site, &label);
        write_box(&canvas, &boxes[i], label.text,
                  ORANGE + htab_hash_string(site->function) % SHADES, site->library);
    }
    for (size_t i = 0; i < profile->entries.count; i++) {
        stack_profile_activity_label(entries[i].activity, &label);
        if (label.length)
            write_box(&canvas, &boxes[node_count + i], label.text,
                      activity_hue(entries[i].activity), false);
    }
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
    return true;
}

const struct ascope_format svg_format = {"svg", .write_profile = svg_write_profile};
