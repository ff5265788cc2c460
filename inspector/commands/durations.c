#include "durations.h"

#include <stdlib.h>
#include <strings.h>

double duration_seconds(const char *text, double unit)
{
    const struct {
        const char *name;
        double seconds;
    } units[] = {{"", unit}, {"ms", 0.001}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
    enum { A_YEAR = 365 * 24 * 3600 };
    char *rest;
    double amount = strtod(text, &rest);
    for (size_t i = 0; rest != text && i < sizeof units / sizeof *units; i++)
        if (!strcasecmp(rest, units[i].name) && amount * units[i].seconds <= A_YEAR)
            return amount * units[i].seconds;
    return -1;
}
