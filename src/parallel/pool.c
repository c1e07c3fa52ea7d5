#include "base/fail.h"
#include "base/memory.h"
#include "bwekit/limits.h"
#include "parallel/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { STACK_BYTES = 1 << 20 };

/* Waking a thread takes longer than a step of a small network. So a thread first offers its core to
 * others this many times, some tens of microseconds in all, and only then sleeps. */
enum { YIELDS_BEFORE_SLEEP = 200 };

struct bwe_pool {
    bwe_executor executor; /* first, so that a pointer to it is also one to the pool */
    bwe_cluster cluster;
    int threads, started;
    pthread_mutex_t lock;
    pthread_cond_t work_posted, work_done;
    bool closing;

    bwe_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_int seats, seated, busy; /* helpers that the job can use, has had, and still has */

    pthread_t helpers[];
};

static void take_tasks(bwe_pool *pool, int worker)
{
    for (size_t index; (index = atomic_fetch_add(&pool->next, 1)) < pool->count;)
        pool->task(pool->context, index, worker);
}

static bool has_seat(bwe_pool *pool)
{
    return pool->seated < pool->seats;
}

static bool is_done(bwe_pool *pool)
{
    return pool->busy == 0;
}

/* Called with the lock, which it lets go of meanwhile. */
static void linger(bwe_pool *pool, bool (*until)(bwe_pool *))
{
    pthread_mutex_unlock(&pool->lock);
    for (int turn = 0; turn < YIELDS_BEFORE_SLEEP && !until(pool); turn++)
        sched_yield();
    pthread_mutex_lock(&pool->lock);
}

static void *help(void *argument)
{
    bwe_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (!has_seat(pool)) {
            pthread_cond_wait(&pool->work_posted, &pool->lock);
            continue;
        }
        const int worker = ++pool->seated;
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);
        /* Each helper wakes two more, so waking a large pool takes logarithmic time. */
        pthread_cond_signal(&pool->work_posted);
        pthread_cond_signal(&pool->work_posted);
        take_tasks(pool, worker);
        pthread_mutex_lock(&pool->lock);
        pool->seats = 0;
        if (--pool->busy == 0)
            pthread_cond_signal(&pool->work_done);
        linger(pool, has_seat);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* A thread that the system refuses only makes the pool smaller: the results are the same. */
static void start_helpers(bwe_pool *pool, int wanted)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t outside, before; /* signals from outside go to the program's own threads */
    sigemptyset(&outside);
    sigaddset(&outside, SIGHUP);
    sigaddset(&outside, SIGINT);
    sigaddset(&outside, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &outside, &before);
    while (pool->started < wanted &&
           pthread_create(&pool->helpers[pool->started], &attributes, help, pool) == 0)
        pool->started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

void bwe_parallel_for(bwe_pool *pool, size_t count, bwe_task *task, void *context)
{
    const int workers = (int)bwe_min(count, (size_t)bwe_pool_threads(pool));
    if (workers <= 1) {
        bwe_run_tasks(NULL, count, task, context);
        return;
    }
    if (pool->started < workers - 1)
        start_helpers(pool, workers - 1);

    pthread_mutex_lock(&pool->lock);
    pool->task = task;
    pool->context = context;
    pool->count = count;
    atomic_store(&pool->next, 0);
    pool->seats = workers - 1;
    pool->seated = 0;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->work_posted);

    take_tasks(pool, 0);

    /* Helpers that have not woken yet are not waited for, which matters on a busy machine. */
    pthread_mutex_lock(&pool->lock);
    pool->seats = 0;
    linger(pool, is_done);
    while (!is_done(pool))
        pthread_cond_wait(&pool->work_done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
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
    bwe_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof pool->helpers[0]);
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
    for (int helper = 0; helper < pool->started; helper++)
        pthread_join(pool->helpers[helper], NULL);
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
