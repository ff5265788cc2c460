/// What tasks queue in, wait for and hold.
#include "labels.h"
#include "tables.h"

struct ascope_queue_record *ascope_hook_queue_create(const char *name)
{
    static uint64_t numbers_given;
    struct ascope_queue_record *queue = ascope_tables_take(ASCOPE_TABLE_QUEUES);
    if (!queue)
        return NULL;
    // A record keeps its number for good, so numbers run out only if that many queues are alive.
    if (!queue->number)
        queue->number = __atomic_add_fetch(&numbers_given, 1, __ATOMIC_RELAXED);
    if (queue->number >> (64 - ASCOPE_QUEUE_NUMBER_SHIFT)) {
        ascope_tables_give(ASCOPE_TABLE_QUEUES, queue);
        ascope_tables_count_drop();
        return NULL;
    }
    queue->name = ascope_labels_name(name);
    queue->back = queue->front = 0;
    publish_record(&queue->status);
    return queue;
}

void ascope_hook_queue_destroy(struct ascope_queue_record *queue)
{
    if (!queue)
        return;
    uint64_t name = queue->name;
    ascope_tables_give(ASCOPE_TABLE_QUEUES, queue);
    ascope_labels_release(name);
}

struct ascope_resource_record *ascope_hook_resource_create(const void *address, const char *name,
                                                           uint64_t capacity)
{
    struct ascope_resource_record *resource = ascope_tables_take(ASCOPE_TABLE_RESOURCES);
    if (!resource)
        return NULL;
    resource->name = ascope_labels_name(name);
    resource->address = (uintptr_t)address;
    resource->capacity = capacity;
    publish_record(&resource->status);
    return resource;
}

void ascope_hook_resource_destroy(struct ascope_resource_record *resource)
{
    if (!resource)
        return;
    uint64_t name = resource->name;
    ascope_tables_give(ASCOPE_TABLE_RESOURCES, resource);
    ascope_labels_release(name);
}

struct ascope_hold_record *ascope_hook_hold(const struct ascope_task_record *task,
                                            enum ascope_wait_kind kind, const void *address,
                                            uint32_t amount, const struct ascope_place *site)
{
    struct ascope_hold_record *hold = ascope_tables_take(ASCOPE_TABLE_HOLDS);
    if (!hold)
        return NULL;
    hold->holder = ascope_hook_task_id(task);
    hold->held = wait_word(kind, (uintptr_t)address);
    hold->site = (uintptr_t)site;
    hold->amount = amount;
    hold->thread = task ? 0 : thread_id();
    publish_record(&hold->status);
    return hold;
}

void ascope_hook_let_go(struct ascope_hold_record *hold)
{
    if (hold)
        ascope_tables_give(ASCOPE_TABLE_HOLDS, hold);
}
