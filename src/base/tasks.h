/* The runtime starts no threads. Where its work can be divided, it hands numbered tasks to an
 * executor, which a trainer may back with its thread pool. */
#ifndef BWEKIT_BASE_TASKS_H
#define BWEKIT_BASE_TASKS_H

#include <stddef.h>

/* worker numbers the thread that runs the task, so that the task can choose its scratch memory. */
typedef void bwe_task(void *context, size_t index, int worker);

typedef struct bwe_executor {
    void (*run)(struct bwe_executor *executor, size_t count, bwe_task *task, void *context);
} bwe_executor;

/* Runs the task for each index below count. A NULL executor runs them in turn on this thread. */
static inline void bwe_run_tasks(bwe_executor *executor, size_t count, bwe_task *task,
                                 void *context)
{
    if (executor)
        executor->run(executor, count, task, context);
    for (size_t index = 0; !executor && index < count; index++)
        task(context, index, 0);
}

#endif
