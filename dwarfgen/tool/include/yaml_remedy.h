/// The usual slips behind libyaml's errors. The engine shares this, for profiles.
#ifndef DWARFGEN_TOOL_YAML_REMEDY_H
#define DWARFGEN_TOOL_YAML_REMEDY_H

#include <string.h>
#include <yaml.h>

/// For an error of the scanner or the parser. May be NULL.
static inline const char *yaml_remedy(const yaml_parser_t *yaml)
{
    if (yaml->error == YAML_SCANNER_ERROR && yaml->buffer.pointer[0] == '\t')
        return "indent with spaces, not tabs";
    if (yaml->error == YAML_SCANNER_ERROR && yaml->buffer.pointer[0] == '`')
        return "remove the Markdown fence, or put quotes around the text";
    if (strstr(yaml->problem, "expected ','"))
        return "inside {...} and [...], separate entries with commas, and put quotes around text "
               "that has brackets";
    if (strstr(yaml->problem, "mapping values"))
        return "check the indentation, and look just before for a // comment, a no-break space "
               "after a colon, or text with a colon that needs quotes";
    if (strstr(yaml->problem, "Unicode character escape"))
        return "write the character itself, and not a surrogate pair";
    return NULL;
}

#endif
