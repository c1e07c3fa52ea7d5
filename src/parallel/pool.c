/* The thread pool. The thread that calls bwe_parallel_for posts a job, and works on it as worker 0.
 * Other threads join the job as they wake, and all take the next index from a shared counter. */
#include "base/memory.h"
#include "bwekit/limits.h"
#include "parallel/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { STACK_BYTES = 1 << 20 };

/* Waking a sleeping thread takes longer than a training step of a small network. So a thread that
 * must wait first yields this many times, some tens of microseconds in all, before it sleeps. */
enum { YIELDS_BEFORE_SLEEP = 200 };

struct bwe_pool {
    bwe_executor executor; /* first, so that a pointer to it is also one to the pool */
    bwe_cluster cluster;
    int threads, started; /* `started` leaves out the calling thread */
    pthread_mutex_t lock;
    pthread_cond_t work_posted, work_done;
    bool closing;

    /* The current job. */
    atomic_bool is_running;
    bwe_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
    /* Workers other than the caller: how many may join it, have joined, and are still busy. */
    atomic_int wanted, joined, busy;

    pthread_t workers[];
};

static void run_tasks(bwe_pool *pool, int worker)
{
    for (size_t index; (index = atomic_fetch_add(&pool->next, 1)) < pool->count;)
        pool->task(pool->context, index, worker);
}

static bool needs_worker(bwe_pool *pool)
{
    return pool->joined < pool->wanted;
}

static bool is_done(bwe_pool *pool)
{
    return pool->busy == 0;
}

/* Waits briefly for a condition without sleeping. The caller holds the lock, which is released
 * during the wait. */
static void spin_wait(bwe_pool *pool, bool (*until)(bwe_pool *))
{
    pthread_mutex_unlock(&pool->lock);
    for (int turn = 0; turn < YIELDS_BEFORE_SLEEP && !until(pool); turn++)
        sched_yield();
    pthread_mutex_lock(&pool->lock);
}

static void *run_worker(void *argument)
{
    bwe_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (!needs_worker(pool)) {
            pthread_cond_wait(&pool->work_posted, &pool->lock);
            continue;
        }
        const int worker = ++pool->joined;
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);
        /* Each worker wakes two more, so waking a large pool takes logarithmic time. */
        pthread_cond_signal(&pool->work_posted);
        pthread_cond_signal(&pool->work_posted);
        run_tasks(pool, worker);
        pthread_mutex_lock(&pool->lock);
        pool->wanted = 0; /* every task has been taken */
        if (--pool->busy == 0)
            pthread_cond_signal(&pool->work_done);
        spin_wait(pool, needs_worker);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* If the system refuses a thread, the pool is just smaller, and the results are the same. */
static void start_workers(bwe_pool *pool, int wanted)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    /* The workers block signals from outside, so that those are delivered to the program's own
     * threads. They keep the ones that a thread brings on itself, and a profiler's. */
    static const int own[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGXFSZ, SIGPROF};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < BWE_COUNT(own); i++)
        sigdelset(&blocked, own[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    while (pool->started < wanted &&
           pthread_create(&pool->workers[pool->started], &attributes, run_worker, pool) == 0)
        pool->started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

void bwe_parallel_for(bwe_pool *pool, size_t count, bwe_task *task, void *context)
{
    const int workers = (int)bwe_min(count, (size_t)bwe_pool_threads(pool));
    if (workers <= 1 || atomic_exchange(&pool->is_running, true)) {
        bwe_run_tasks(NULL, count, task, context);
        return;
    }
    if (pool->started < workers - 1)
        start_workers(pool, workers - 1);

    pthread_mutex_lock(&pool->lock);
    pool->task = task;
    pool->context = context;
    pool->count = count;
    atomic_store(&pool->next, 0);
    pool->wanted = workers - 1;
    pool->joined = 0;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->work_posted);

    run_tasks(pool, 0);

    /* Do not wait for workers that have not woken yet. On a busy machine that could take long. */
    pthread_mutex_lock(&pool->lock);
    pool->wanted = 0;
    spin_wait(pool, is_done);
    while (!is_done(pool))
        pthread_cond_wait(&pool->work_done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    pool->is_running = false;
}

static void execute(bwe_executor *executor, size_t count, bwe_task *task, void *context)
{
    bwe_parallel_for((bwe_pool *)executor, count, task, context);
}

bwe_executor *bwe_pool_executor(bwe_pool *pool)
{
    return (bwe_executor *)pool;
}

void bwe_sum_ranks(const bwe_pool *pool, double *values, size_t count)
{
    if (bwe_pool_ranks(pool) > 1)
        pool->cluster.sum(pool->cluster.user, values, count);
}

bwe_status bwe_pool_create(bwe_pool **out, int threads, const bwe_cluster *cluster, bwe_error *err)
{
    *out = NULL;
    if (threads < 1 || threads > BWE_MAX_THREADS)
        return bwe_fail(err, BWE_EINVAL, "a pool has 1 to %d threads", BWE_MAX_THREADS);
    /* Stacks and scratch memory must leave most of a limit on data to the rest of the program. */
    threads = (int)bwe_min((size_t)threads, 1 + bwe_data_limit() / (8 * STACK_BYTES));
    bwe_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof pool->workers[0]);
    if (!pool)
        return bwe_fail_memory(err);
    pool->cluster = cluster ? *cluster : (bwe_cluster){.ranks = 1};
    pool->threads = threads;
    pool->executor.run = execute;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work_posted, NULL);
    pthread_cond_init(&pool->work_done, NULL);
    *out = pool;
    return BWE_OK;
}

void bwe_pool_destroy(bwe_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->work_posted);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->started; i++)
        pthread_join(pool->workers[i], NULL);
    pthread_cond_destroy(&pool->work_done);
    pthread_cond_destroy(&pool->work_posted);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

int bwe_pool_threads(const bwe_pool *pool)
{
    return pool ? pool->threads : 1;
}

int bwe_pool_rank(const bwe_pool *pool)
{
    return pool ? pool->cluster.rank : 0;
}

int bwe_pool_ranks(const bwe_pool *pool)
{
    return pool ? pool->cluster.ranks : 1;
}
