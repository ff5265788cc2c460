/// Profiles: what is known about libraries, as YAML. docs/profiles.md gives the format.
#ifndef AWAITSCOPE_PROFILE_H
#define AWAITSCOPE_PROFILE_H

#include <awaitscope/error.h>

struct ascope_profiles;

/// Creates a set that holds the built-in profiles.
ASCOPE_MUST_CHECK struct ascope_error *ascope_profiles_create(struct ascope_profiles **profiles);

/// Adds a profile, whose rules come before all that the set already has.
ASCOPE_MUST_CHECK struct ascope_error *ascope_profiles_add_file(struct ascope_profiles *profiles,
                                                                const char *path);

/// Accepts NULL.
void ascope_profiles_destroy(struct ascope_profiles *profiles);

#endif
