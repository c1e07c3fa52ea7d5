#include "base/fail.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "bwekit/limits.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { STACK_BYTES = 1 << 20 };

/* Waking a thread takes longer than a step of a small network. So a thread first offers its core to
 * others this many times, some tens of microseconds in all, and only then sleeps. */
enum { YIELDS_BEFORE_SLEEP = 200 };

struct bwe_team {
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

static void take_tasks(bwe_team *team, int worker)
{
    for (size_t index; (index = atomic_fetch_add(&team->next, 1)) < team->count;)
        team->task(team->context, index, worker);
}

static bool has_seat(bwe_team *team)
{
    return team->seated < team->seats;
}

static bool is_done(bwe_team *team)
{
    return team->busy == 0;
}

/* Called with the lock, which it lets go of meanwhile. */
static void linger(bwe_team *team, bool (*until)(bwe_team *))
{
    pthread_mutex_unlock(&team->lock);
    for (int turn = 0; turn < YIELDS_BEFORE_SLEEP && !until(team); turn++)
        sched_yield();
    pthread_mutex_lock(&team->lock);
}

static void *help(void *argument)
{
    bwe_team *team = argument;
    pthread_mutex_lock(&team->lock);
    while (!team->closing) {
        if (!has_seat(team)) {
            pthread_cond_wait(&team->work_posted, &team->lock);
            continue;
        }
        const int worker = ++team->seated;
        team->busy++;
        pthread_mutex_unlock(&team->lock);
        /* Each helper wakes two more, so waking a large team takes logarithmic time. */
        pthread_cond_signal(&team->work_posted);
        pthread_cond_signal(&team->work_posted);
        take_tasks(team, worker);
        pthread_mutex_lock(&team->lock);
        team->seats = 0;
        if (--team->busy == 0)
            pthread_cond_signal(&team->work_done);
        linger(team, has_seat);
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

/* A thread that the system refuses only makes the team smaller: the results are the same. */
static void start_helpers(bwe_team *team, int wanted)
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
    while (team->started < wanted &&
           pthread_create(&team->helpers[team->started], &attributes, help, team) == 0)
        team->started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

void bwe_parallel_for(bwe_team *team, size_t count, bwe_task *task, void *context)
{
    const int workers = (int)bwe_min(count, (size_t)bwe_team_threads(team));
    if (workers <= 1) {
        for (size_t index = 0; index < count; index++)
            task(context, index, 0);
        return;
    }
    if (team->started < workers - 1)
        start_helpers(team, workers - 1);

    pthread_mutex_lock(&team->lock);
    team->task = task;
    team->context = context;
    team->count = count;
    atomic_store(&team->next, 0);
    team->seats = workers - 1;
    team->seated = 0;
    pthread_mutex_unlock(&team->lock);
    pthread_cond_signal(&team->work_posted);

    take_tasks(team, 0);

    /* Helpers that have not woken yet are not waited for, which matters on a busy machine. */
    pthread_mutex_lock(&team->lock);
    team->seats = 0;
    linger(team, is_done);
    while (!is_done(team))
        pthread_cond_wait(&team->work_done, &team->lock);
    pthread_mutex_unlock(&team->lock);
}

void bwe_sum_ranks(const bwe_team *team, double *values, size_t count)
{
    if (bwe_team_ranks(team) > 1)
        team->cluster.sum(values, count);
}

bwe_status bwe_team_create(bwe_team **out, int threads, const bwe_cluster *cluster, bwe_error *err)
{
    *out = NULL;
    if (threads < 1 || threads > BWE_MAX_THREADS)
        return bwe_fail(err, BWE_EINVAL, "a team has 1 to %d threads", BWE_MAX_THREADS);
    bwe_team *team = calloc(1, sizeof *team + (size_t)threads * sizeof team->helpers[0]);
    if (!team)
        return bwe_fail_memory(err);
    team->cluster = cluster ? *cluster : (bwe_cluster){.ranks = 1};
    team->threads = threads;
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->work_posted, NULL);
    pthread_cond_init(&team->work_done, NULL);
    *out = team;
    return BWE_OK;
}

void bwe_team_destroy(bwe_team *team)
{
    if (!team)
        return;
    pthread_mutex_lock(&team->lock);
    team->closing = true;
    pthread_cond_broadcast(&team->work_posted);
    pthread_mutex_unlock(&team->lock);
    for (int helper = 0; helper < team->started; helper++)
        pthread_join(team->helpers[helper], NULL);
    pthread_cond_destroy(&team->work_done);
    pthread_cond_destroy(&team->work_posted);
    pthread_mutex_destroy(&team->lock);
    free(team);
}

int bwe_team_threads(const bwe_team *team)
{
    return team ? team->threads : 1;
}

int bwe_team_rank(const bwe_team *team)
{
    return team ? team->cluster.rank : 0;
}

int bwe_team_ranks(const bwe_team *team)
{
    return team ? team->cluster.ranks : 1;
}
