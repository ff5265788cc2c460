/// A flame graph as one SVG file. Each box is a viewport of its own, which clips its text, so the
/// picture fits any window without a script. The script only zooms and searches.
#include "base/bytes.h"
#include "base/text.h"
#include "export/profile_formats.h"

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
    "  name: node.querySelector('text').textContent}));\n"
    "function zoom(to) {\n"
    "  for (const box of boxes) {\n"
    "    const left = Math.max(box.x, to.x), right = Math.min(box.x + box.width, to.x + "
    "to.width);\n"
    "    box.node.setAttribute('x', (left - to.x) * 100 / to.width + '%');\n"
    "    box.node.setAttribute('width', Math.max(right - left, 0) * 100 / to.width + '%');\n"
    "  }\n"
    "}\n"
    "for (const box of boxes) box.node.addEventListener('click', () => zoom(box));\n"
    "document.addEventListener('keydown', event => {\n"
    "  if (event.key == 'Escape') zoom({x: 0, width: 100});\n"
    "  if (event.key != '/') return;\n"
    "  event.preventDefault();\n"
    "  const wanted = prompt('Find');\n"
    "  for (const box of boxes)\n"
    "    box.node.classList.toggle('found', !!wanted && box.name.includes(wanted));\n"
    "});\n";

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
                      unsigned hue)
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
            x / PERCENT, x % PERCENT, HEADING + (canvas->rows - box->depth - 1) * ROW,
            width / PERCENT, width % PERCENT, ROW);
    write_text(out, name);
    struct label_text weight = {0};
    label_append_weight(&weight, canvas->profile->unit, box->weight);
    fprintf(out,
            ": %s, %" PRIu64 ".%02" PRIu64 "%%</title><rect width=\"100%%\" height=\"100%%\" "
            "fill=\"hsl(%u,80%%,72%%)\"/><text x=\"4\" y=\"13\">",
            weight.text, width / PERCENT, width % PERCENT / 100, hue);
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
            "font-family=\"sans-serif\" font-size=\"12\" style=\"background: white\">\n"
            "<style>.box { cursor: pointer } .box rect { stroke: white } "
            ".box:hover rect { stroke: black } .found rect { fill: violet }</style>\n"
            "<text x=\"4\" y=\"20\" font-size=\"16\">%s in ",
            HEADING + canvas->rows * ROW, titles[canvas->profile->unit]);
    write_text(out, canvas->profile->program);
    fprintf(out,
            " (pid %d)</text>\n<text x=\"4\" y=\"38\" fill=\"gray\">Click to zoom, Esc to zoom "
            "out, / to search</text>\n",
            canvas->profile->pid);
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

bool svg_write_profile(const struct stack_profile *profile, FILE *out)
{
    size_t node_count = profile->nodes.count, whole = node_count + profile->entries.count;
    AUTO_FREE struct box *boxes = calloc(whole + 1, sizeof *boxes);
    if (!boxes)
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
        bool is_node = i < node_count;
        place(&boxes[i],
              &boxes[MIN(is_node ? nodes[i].parent : entries[i - node_count].node, whole)]);
        if (millionths(boxes[i].weight, canvas.total) >= NARROWEST)
            canvas.rows = MAX(canvas.rows, boxes[i].depth + 1);
    }

    enum { ORANGE = 18, SHADES = 36 };
    write_heading(&canvas);
    write_box(&canvas, &boxes[whole], "all", ORANGE + SHADES);
    struct label_text label;
    for (size_t i = 0; i < node_count; i++) {
        stack_profile_site_label(profile, nodes[i].site, &label);
        write_box(&canvas, &boxes[i], label.text,
                  ORANGE + htab_hash_string(profile->sites.items[nodes[i].site].function) % SHADES);
    }
    for (size_t i = 0; i < profile->entries.count; i++) {
        stack_profile_activity_label(entries[i].activity, &label);
        if (label.length)
            write_box(&canvas, &boxes[node_count + i], label.text,
                      activity_hue(entries[i].activity));
    }
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
    return true;
}
