#include "jvm/class_path.h"

#include "base/error.h"
#include "base/text.h"
#include "target/named_files.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib.h>

/// Far above any class path. Each class that is sought is looked for in each container.
enum { MOST_CONTAINERS = 20000 };

static void add_container(struct class_path *path, const char *name, bool is_given)
{
    struct container container = {arena_string(&path->heap->arena, name), is_given,
                                  text_ends_with(name, "/")};
    if (container.path && path->containers.count < MOST_CONTAINERS)
        arena_check(&path->heap->arena, vector_push(&path->containers, container));
}

/// As `java -cp` takes it: an empty entry is the current directory, and `*` stands for jars.
static void add_given(struct class_path *path, const char *list)
{
    char *rest = arena_string(&path->heap->arena, list);
    for (const char *entry; (entry = strsep(&rest, ":"));) {
        if (!text_ends_with(entry, "/*") && !text_equals(entry, "*")) {
            add_container(path, *entry ? entry : ".", true);
            continue;
        }
        const char *pattern = arena_format(&path->heap->arena, "%s.[jJ][aA][rR]", entry);
        CLEANUP(globfree) glob_t jars = {0};
        if (pattern && !glob(pattern, 0, NULL, &jars))
            for (size_t i = 0; i < jars.gl_pathc; i++)
                add_container(path, jars.gl_pathv[i], true);
    }
}

/// Turns the path of a URL into that of a file, in place. That of a class in a nested jar is like
/// `file:/app.jar!/lib/a.jar!/` or `nested:/app.jar/!lib/a.jar!/`.
static const char *decode_location(char *url)
{
    char *start = url + strcspn(url, "/"), *nested = start == url ? NULL : strchr(start, '!');
    if (nested)
        nested[nested[-1] == '/' ? -1 : 0] = 0;
    char *out = start;
    for (const char *in = start; *in; in++) {
        bool is_escape = *in == '%' && isxdigit((uint8_t)in[1]) && isxdigit((uint8_t)in[2]);
        *out++ = (char)(is_escape ? strtol((char[]){in[1], in[2], 0}, NULL, 16) : *in);
        in += is_escape ? 2 : 0;
    }
    *out = 0;
    return start;
}

static void add_code_sources(struct class_path *path)
{
    struct heap *heap = path->heap;
    VECTOR_EACH (source, &heap->listed[ROLE_CODE_SOURCE]) {
        char url[PATH_MAX];
        string_copy(heap, MEMBER(heap, MEMBER(heap, *source, location), path), url, sizeof url);
        const char *name = decode_location(url);
        // A module of the JDK has a location like `jrt:/java.sql`, and no Kotlin.
        if (!*name || text_starts_with(name, "/java.") || text_starts_with(name, "/jdk."))
            continue;
        size_t index = 0;
        while (index < path->containers.count &&
               (path->containers.items[index].is_given ||
                !text_equals(path->containers.items[index].path, name)))
            index++;
        if (index == path->containers.count)
            add_container(path, name, false);
        if (index < path->containers.count)
            arena_check(&heap->arena, word_map_set(&path->container_by_source, *source, index + 1));
    }
}

static void add_loaded_jars(struct class_path *path)
{
    struct heap *heap = path->heap;
    size_t bytes_left = heap->size; // in case a damaged dump has one directory many times
    VECTOR_EACH (source, &heap->listed[ROLE_OPEN_JAR]) {
        struct java_array bytes = object_elements(heap, MEMBER(heap, *source, cen));
        struct jar *jar = bytes.first.type == JAVA_BYTE && bytes.count <= bytes_left
                              ? vector_append(&path->loaded_jars)
                              : NULL;
        if (!jar)
            continue;
        bytes_left -= bytes.count;
        jar_add_directory(jar, (struct byte_reader){bytes.first.bytes, bytes.count}, &heap->arena);
    }
}

void class_path_init(struct class_path *path, struct heap *heap,
                     const struct ascope_source_options *options)
{
    *path = (struct class_path){heap, options};
    if (options->class_path)
        add_given(path, options->class_path);
    add_code_sources(path);
    add_loaded_jars(path);
}

static void unmap(struct byte_reader *file)
{
    if (file->at)
        munmap((void *)file->at, file->left);
}

void class_path_deinit(struct class_path *path)
{
    VECTOR_EACH (container, &path->containers) {
        unmap(&container->file);
        jar_deinit(&container->jar);
    }
    VECTOR_EACH (jar, &path->loaded_jars)
        jar_deinit(jar);
    free(path->containers.items);
    free(path->loaded_jars.items);
    word_map_deinit(&path->container_by_source);
}

/// Empty if it cannot be had.
static struct byte_reader map_file(const struct class_path *path, const struct container *container,
                                   const char *name, int64_t *changed_ms)
{
    AUTO_CLOSE int file =
        open_under_root(container->is_given ? NULL : path->options->sysroot, name);
    struct stat status;
    if (file < 0 || fstat(file, &status))
        return (struct byte_reader){0};
    *changed_ms = status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000;
    const uint8_t *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    return bytes == MAP_FAILED ? (struct byte_reader){0}
                               : (struct byte_reader){bytes, status.st_size};
}

struct search {
    struct heap_class *class;
    bool has_checksum; ///< some jar that the JVM had open has the class
    enum class_fault fault;
    const char *place;
};

static bool was_loaded(const struct class_path *path, const char *name, const uint32_t *checksum)
{
    VECTOR_EACH (jar, &path->loaded_jars) {
        const struct jar_entry *entry = jar_find(jar, name);
        if (entry && (!checksum || *checksum == jar_entry_checksum(entry)))
            return true;
    }
    return false;
}

/// JVMs differ in whether they list the fields backwards.
static bool has_same_fields(struct heap *heap, struct field_list fields, struct text_list names)
{
    bool is_forward = fields.count == names.count, is_backward = is_forward;
    for (size_t i = 0; i < fields.count && (is_forward || is_backward); i++) {
        const char *name = heap_name(heap, fields.items[i].name);
        is_forward &= text_equals(name, names.items[i]);
        is_backward &= text_equals(name, names.items[names.count - 1 - i]);
    }
    return is_forward || is_backward;
}

/// A dump does not say when its JVM began. But soft references are stamped with a clock that is set
/// at the start and at each collection, and some are made at once and never used again.
static int64_t find_start_ms(struct heap *heap)
{
    int64_t clock = 0;
    VECTOR_EACH (class, &heap->classes) {
        const struct heap_field *field = text_equals(class->name, "java/lang/ref/SoftReference")
                                             ? find_field(heap, class->statics, "clock")
                                             : NULL;
        clock = field ? value_number(heap, static_value(heap, field)) : clock;
    }
    int64_t oldest = clock;
    // Those that only a class refers to count too, and the dump has no way to them.
    for (uint32_t object = 1; object <= heap->index.count; object++) {
        int64_t stamp =
            role_of(heap, object) == ROLE_SOFT_REFERENCE ? NUMBER(heap, object, timestamp) : 0;
        oldest = stamp > 0 ? MIN(oldest, stamp) : oldest;
    }
    return MAX(1, (int64_t)(heap->time_ms & INT64_MAX) - (clock - oldest));
}

static bool is_newer_than_jvm(struct class_path *path, int64_t changed_ms)
{
    if (!path->started_ms)
        path->started_ms = find_start_ms(path->heap);
    return changed_ms > path->started_ms;
}

static void note_fault(struct class_path *path, enum class_fault fault, const struct search *search)
{
    if (!path->faults[fault].count++) {
        path->faults[fault].class_name = search->class->name;
        path->faults[fault].place = search->place;
    }
}

static const struct class_file *try_file(struct class_path *path, struct search *search,
                                         const struct container *container,
                                         struct byte_reader bytes, int64_t changed_ms)
{
    struct heap *heap = path->heap;
    const struct heap_class *class = search->class;
    size_t size = bytes.left;
    search->fault = CLASS_DIFFERS;
    search->place = container->path;
    if (size > LARGEST_CLASS_FILE ||
        (search->has_checksum &&
         !was_loaded(path, class->name, &(uint32_t){crc32(0, bytes.at, size)})))
        return NULL;
    bool is_newer = !search->has_checksum && is_newer_than_jvm(path, changed_ms);
    if (is_newer && !container->is_given) {
        search->fault = CLASS_NEWER;
        return NULL;
    }
    const struct class_file *file = class_file_parse(bytes.at, size, &heap->arena);
    // An agent may have added fields to a class whose checksum is right.
    if (!file || !text_equals(file->name, class->name) ||
        !(search->has_checksum || has_same_fields(heap, class->fields, file->fields)))
        return NULL;
    if (is_newer)
        note_fault(path, CLASS_VOUCHED_FOR, search);
    return file;
}

static const struct class_file *try_container(struct class_path *path, struct search *search,
                                              struct container *container)
{
    if (!container->is_open) {
        container->is_open = true;
        container->file = map_file(path, container, container->path, &container->changed_ms);
        if (container->file.at)
            jar_add_file(&container->jar, container->file, &path->heap->arena);
    }
    const char *class_name = search->class->name;
    if (container->file.at) {
        const struct jar_entry *entry = jar_find(&container->jar, class_name);
        size_t size;
        AUTO_FREE uint8_t *bytes = entry ? jar_entry_unpack(entry, &size) : NULL;
        return bytes ? try_file(path, search, container, (struct byte_reader){bytes, size},
                                container->changed_ms)
                     : NULL;
    }
    char name[PATH_MAX];
    int64_t changed_ms = 0;
    if (snprintf(name, sizeof name, "%s/%s.class", container->path, class_name) >= PATH_MAX)
        return NULL;
    CLEANUP(unmap) struct byte_reader bytes = map_file(path, container, name, &changed_ms);
    return bytes.at ? try_file(path, search, container, bytes, changed_ms) : NULL;
}

/// NULL if the dump does not say.
static const struct container *find_origin(const struct class_path *path,
                                           const struct heap_class *class)
{
    struct heap *heap = path->heap;
    uint32_t source = MEMBER(heap, object_index_find(&heap->index, class->domain_id), codesource);
    uint64_t known = word_map_get(&path->container_by_source, source);
    return known ? &path->containers.items[known - 1] : NULL;
}

bool class_path_is_library(const struct class_path *path, const struct heap_class *class)
{
    static const char *const caches[] = {"/.m2/repository/", "/caches/modules-2/", NULL};
    const struct container *origin = class->is_library ? NULL : find_origin(path, class);
    return class->is_library || (origin && text_matches_any(text_contains, origin->path, caches));
}

const struct class_file *class_path_find(struct class_path *path, struct heap_class *class)
{
    if (class->is_file_sought)
        return class->file;
    class->is_file_sought = true;
    const struct container *origin = find_origin(path, class);
    bool is_given = path->options->class_path;
    struct search search = {
        class, !(origin && origin->is_directory) && was_loaded(path, class->name, NULL),
        CLASS_MISSING,
        is_given ? path->options->class_path
        : origin ? origin->path
                 : NULL};
    // Those who give a class path need not think of the libraries.
    VECTOR_EACH (container, &path->containers)
        if ((container->is_given ||
             ((!is_given || class->is_library) && (!origin || container == origin))) &&
            (class->file = try_container(path, &search, container)))
            return class->file;
    note_fault(path, search.fault, &search);
    return NULL;
}

struct ascope_error *class_path_explain(const struct class_path *path, enum class_fault fault)
{
    static const struct {
        const char *cause, *remedy;
    } texts[] = {
        [CLASS_MISSING] = {"cannot be read from",
                           "name the program's jars and class directories with --classpath"},
        [CLASS_DIFFERS] = {"is of another build than the dump's in",
                           "name the jars and class directories of that build with --classpath"},
        [CLASS_NEWER] = {"was written after the JVM began, in",
                         "if it is of the same build, name its place with --classpath"},
        [CLASS_VOUCHED_FOR] = {"was written after the JVM began, in",
                               "if it is not, name the JVM's own build with --classpath"},
    };
    size_t count = path->faults[fault].count;
    const char *place = path->faults[fault].place;
    char others[64] = "";
    if (count > 1)
        snprintf(others, sizeof others, ", like those of %zu more", count - 1);
    return count ? error_format(ASCOPE_NO_DEBUG_INFO, texts[fault].remedy,
                                "%s.class %s %s, so its lines, locals and locks are %s%s",
                                path->faults[fault].class_name, texts[fault].cause,
                                place ? place : "the dump's class path",
                                fault == CLASS_VOUCHED_FOR ? "right only if it is of the same build"
                                                           : "unknown",
                                others)
                 : NULL;
}
