#ifndef EXECUTOR_CHANNEL_ENDS_H
#define EXECUTOR_CHANNEL_ENDS_H

#include <awaitscope/executor/channel.h>

/// A guard of that end has been released.
__attribute__((visibility("hidden"))) void ascope_channel_let_go(struct ascope_channel *channel,
                                                                 enum ascope_wait_kind end);

#endif
