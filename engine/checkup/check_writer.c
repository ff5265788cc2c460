/// Checks as text and as JSON.
#include "export/json_writer.h"

#include <awaitscope/checkup.h>

static const struct {
    const char *word, *colour;
} verdicts[] = {
    [ASCOPE_WORKS] = {"ok", "\33[32m"},
    [ASCOPE_LIMITED] = {"limited", "\33[33m"},
    [ASCOPE_FAILS] = {"failed", "\33[31m"},
};

void ascope_check_write_text(FILE *out, const struct ascope_check *check, bool colour)
{
    fprintf(out, "  %s%-8s%s ", colour ? verdicts[check->verdict].colour : "",
            verdicts[check->verdict].word, colour ? "\33[m" : "");
    ascope_write_escaped(out, check->subject);
    fputs(": ", out);
    ascope_write_escaped(out, check->result);
    if (check->remedy) {
        fputs("\n             ", out);
        ascope_write_escaped(out, check->remedy);
    }
    fputc('\n', out);
}

bool ascope_check_write_json(FILE *out, const struct ascope_check *check, const char *section)
{
    struct json_writer writer = {.out = out};
    json_write_value(&writer, json_pack("{ss ss so so so}", "section", section, "verdict",
                                        verdicts[check->verdict].word, "subject",
                                        json_from_text(check->subject), "result",
                                        json_from_text(check->result), "remedy",
                                        json_from_text(check->remedy)));
    return !writer.failed;
}
