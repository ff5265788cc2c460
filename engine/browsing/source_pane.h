/// The source around a site.
#ifndef ENGINE_BROWSING_SOURCE_PANE_H
#define ENGINE_BROWSING_SOURCE_PANE_H

#include "base/vector.h"
#include "browsing/canvas.h"

/// The file that was shown last. A zeroed one has none.
struct source_cache {
    char *path;
    int error; ///< why it could not be read, as an errno
    bool is_newer;
    VECTOR(char) text;
    VECTOR(uint32_t) starts; ///< of each line, and of what would follow the last
};

void source_cache_deinit(struct source_cache *cache);

/// Reads a site's file unless it is the cached one, and names it in `title`, with what is amiss.
/// False if there is no line to show.
bool source_load(struct source_cache *cache, const struct ascope_browser_options *options,
                 const struct ascope_site *site, struct line *title);

/// For a site that has been loaded.
void source_draw(const struct source_cache *cache, const struct ascope_site *site,
                 struct canvas *canvas, struct area area);

#endif
