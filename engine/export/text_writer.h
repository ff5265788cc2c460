/// The pieces that the text views are made of.
#ifndef ENGINE_EXPORT_TEXT_WRITER_H
#define ENGINE_EXPORT_TEXT_WRITER_H

#include "base/arena.h"
#include "base/bytes.h"
#include "export/formats.h"

/// A site, escaped and shortened.
struct site_text {
    const char *function;
    int width; ///< of `function`
    const char *place;
    const char *awaits; ///< may be NULL
};

struct text_writer {
    const struct report *report;
    const struct ascope_snapshot *snapshot;
    FILE *out;
    struct arena arena; ///< records a failed allocation for all
    struct site_text *sites;
    VECTOR(uint32_t) path; ///< frames
};

/// False if out of memory. Deinitialize the writer in any case.
bool text_writer_init(struct text_writer *writer, const struct report *report);
void text_writer_deinit(struct text_writer *writer);

/// Writes "shop (pid 4242)" or the like.
void text_target(const struct text_writer *writer);

enum style { STYLE_PLAIN, STYLE_HEADING, STYLE_FUNCTION, STYLE_QUIET, STYLE_ALERT };

void text_style(const struct text_writer *writer, enum style style);

/// Writes "1 task" or "10,003 tasks". `plural` may be NULL for a bare number.
void text_count(const struct text_writer *writer, uint64_t count, const char *singular,
                const char *plural);

struct tags {
    struct branches branches;
    const char *state;  ///< may be NULL
    int64_t age_ms;     ///< the longest; left out unless it is a second or more
    bool is_above_leaf; ///< then the wait is not told
};

/// Writes " [running, socket read]" and the like, if there is anything to say.
void text_tags(const struct text_writer *writer, struct tags given);

void text_quoted(const struct text_writer *writer, const char *text);

const struct site_text *text_site(struct text_writer *writer, uint32_t index);

/// Writes a frame from its function on, which is padded to `width`. A leaf says what it awaits.
void text_frame(struct text_writer *writer, uint32_t frame, int width, bool is_leaf);

/// Writes a frame's locals, a line each, if the report has them.
void text_locals(const struct text_writer *writer, uint32_t index, int indent);

/// Whether a frame is shown when library frames fold away.
bool text_shows(const struct text_writer *writer, uint32_t frame);

/// The first that is shown from a leaf up, or else the leaf.
uint32_t text_shown_frame(const struct text_writer *writer, uint32_t leaf);

struct repetition {
    size_t period;
    size_t repeats; ///< after the first time; 0 where nothing is worth folding
};

/// The recursion, if any, that some frames start with.
struct repetition text_find_repetition(const struct text_writer *writer, const uint32_t *frames,
                                       size_t count);

/// Writes the rest of the line that stands for the repeats.
void text_repetition(const struct text_writer *writer, struct repetition repetition);

/// In text.c: ends a heading that has been started, and writes a stack below it.
void text_stack(struct text_writer *writer, struct tags tags, bool has_locals);

/// In text_tree.c.
void text_write_tree(struct text_writer *writer);

/// In text_findings.c.
void text_write_findings(struct text_writer *writer);
/// Where a party took what it holds or waits for what it wants, or ASCOPE_NONE. `party` may be NULL
/// for a hold.
uint32_t text_relation_site(const struct text_writer *writer, const struct ascope_party *party,
                            const struct ascope_relation *relation);

/// In text_tables.c.
void text_write_list(struct text_writer *writer);
void text_write_queues(struct text_writer *writer);
void text_write_parked(struct text_writer *writer);

/// In text_details.c. These write parts of a line: `task 17 "name" on thread 4243`, a site, and
/// "spawned by" with the site and perhaps the task.
void text_task_heading(const struct text_writer *writer, const struct ascope_task *task);
void text_place(struct text_writer *writer, uint32_t site);
bool text_has_spawner(const struct ascope_task_details *details, bool has_id);
void text_spawner(struct text_writer *writer, const struct ascope_task_details *details,
                  bool has_id);
/// And these whole lines. The first writes none where there is no spawn site.
void text_spawn_site(struct text_writer *writer, const struct ascope_task *task);
void text_holders(struct text_writer *writer, const struct ascope_resource *resource);
void text_task_details(struct text_writer *writer, const struct ascope_task_details *details);

#endif
