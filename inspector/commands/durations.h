/// Lengths of time as people type them.
#ifndef INSPECTOR_COMMANDS_DURATIONS_H
#define INSPECTOR_COMMANDS_DURATIONS_H

/// The seconds in a text such as "500ms", "30s", "5m" or "1h". A bare number counts `unit` seconds.
/// Negative if it is no such text, or says more than a year.
double duration_seconds(const char *text, double unit);

#endif
