/// The text of the profiles that come with the engine.
#ifndef ENGINE_PROFILES_BUILT_IN_H
#define ENGINE_PROFILES_BUILT_IN_H

struct built_in_profile {
    const char *name;
    const char *text;
};

/// Ends with one whose name is NULL.
extern const struct built_in_profile built_in_profiles[];

#endif
