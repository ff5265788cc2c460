/// The checks that the tables in format.c name, each for one kind of mapping.
#ifndef ENGINE_PROFILES_FORMAT_CHECKS_H
#define ENGINE_PROFILES_FORMAT_CHECKS_H

#include "profiles/format.h"

struct ascope_error *check_collection(const struct profile_node *mapping);
struct ascope_error *check_wait(const struct profile_node *mapping);
struct ascope_error *check_hold(const struct profile_node *mapping);
struct ascope_error *check_task(const struct profile_node *mapping);
struct ascope_error *check_root(const struct profile_node *mapping);
struct ascope_error *check_coroutine(const struct profile_node *mapping);
struct ascope_error *check_profile(const struct profile_node *top);

#endif
