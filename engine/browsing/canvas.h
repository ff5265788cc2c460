/// Putting lines on a screen.
#ifndef ENGINE_BROWSING_CANVAS_H
#define ENGINE_BROWSING_CANVAS_H

#include "browsing/line.h"

struct area {
    int x, y, width, height;
};

struct canvas {
    struct ascope_screen screen;
    bool is_ascii;
};

/// Writes a line into one row of an area, with an ellipsis if it is too long. Returns its width.
int canvas_write(struct canvas *canvas, struct area area, int row, const struct line *line);

/// Likewise, against the area's right edge.
int canvas_write_right(struct canvas *canvas, struct area area, int row, const struct line *line);

/// Changes the ink of one row of an area, and with a `character` other than 0 its text.
void canvas_fill(struct canvas *canvas, struct area area, int row, uint32_t character,
                 enum ascope_ink ink);

static inline bool area_contains(struct area area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

/// Cuts up to `count` rows off the top of an area, and returns them.
static inline struct area area_take(struct area *area, int count)
{
    struct area top = *area;
    top.height = count < area->height ? count : area->height;
    area->y += top.height;
    area->height -= top.height;
    return top;
}

static inline struct area area_from(struct area area, int column)
{
    return (struct area){area.x + column, area.y, area.width - column, area.height};
}

#endif
