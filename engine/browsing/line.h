/// A line of inked text. All that enters it is escaped.
#ifndef ENGINE_BROWSING_LINE_H
#define ENGINE_BROWSING_LINE_H

#include <awaitscope/browser.h>

enum { LINE_SIZE = 508 };

/// What does not fit is cut. A line whose `length` is 0 is empty.
struct line {
    uint32_t length;
    char text[LINE_SIZE];
    uint8_t inks[LINE_SIZE];
};

void line_add(struct line *line, enum ascope_ink ink, const char *text);
void line_add_bytes(struct line *line, enum ascope_ink ink, const char *bytes, size_t size);
void line_add_line(struct line *line, const struct line *other);

__attribute__((format(printf, 3, 4))) void line_format(struct line *line, enum ascope_ink ink,
                                                       const char *format, ...);

/// As label_append_count() does.
void line_add_count(struct line *line, enum ascope_ink ink, uint64_t count, const char *singular,
                    const char *plural);

/// From "80us" to "4m12s". Nothing for a negative time.
void line_add_time(struct line *line, enum ascope_ink ink, int64_t nanoseconds);

/// The last `width` of some counts, as bars.
void line_add_sparkline(struct line *line, enum ascope_ink ink, const uint32_t *counts,
                        size_t count, size_t width);

/// Adds spaces until it is so wide.
void line_pad(struct line *line, int width);

/// Cuts off its start until it is no wider: of a function or a place, the end says the most.
void line_keep_end(struct line *line, int width);

/// In columns.
int line_width(const struct line *line);

/// Returns the width of the character at `*at`, and moves past it.
int line_next_character(const struct line *line, uint32_t *at, uint32_t *character);

#endif
