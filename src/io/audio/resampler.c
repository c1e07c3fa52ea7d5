#include "io/audio/resampler.h"

#include "base/memory.h"

#include <pthread.h>
#include <soxr.h>
#include <stdatomic.h>
#include <string.h>

bwe_status bwe_check_lower_band(int rate, int split_hz, const char *name, bwe_error *err)
{
    if (rate >= 2 * split_hz)
        return BWE_OK;
    return bwe_fail(err, BWE_EDATA, "%s: is sampled at %d Hz; the lower band needs at least %d",
                    name, rate, 2 * split_hz);
}

static bwe_status check(soxr_error_t cause, bwe_error *err)
{
    return cause ? bwe_fail(err, BWE_ENOMEM, "cannot resample: %s", cause) : BWE_OK;
}

bwe_status bwe_resampler_start(bwe_resampler *resampler, int from_rate, int to_rate,
                               size_t channels, bwe_error *err)
{
    bwe_resampler_stop(resampler);
    resampler->channels = channels;
    if (from_rate == to_rate)
        return BWE_OK;
    /* The first resampler sets up libsoxr's shared FFT cache and the lock that guards it, so no
     * other may be created at the same time. Later ones can be created in parallel. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static atomic_bool is_set_up;
    const bool first = !is_set_up;
    if (first)
        pthread_mutex_lock(&lock);
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    soxr_error_t cause;
    resampler->engine =
        soxr_create(from_rate, to_rate, (unsigned)channels, &cause, NULL, &quality, NULL);
    if (first) {
        is_set_up = true;
        pthread_mutex_unlock(&lock);
    }
    return check(cause, err);
}

void bwe_resampler_stop(bwe_resampler *resampler)
{
    soxr_delete(resampler->engine);
    resampler->engine = NULL;
}

bwe_status bwe_resample(bwe_resampler *resampler, const float **samples, size_t *count, float *out,
                        size_t room, size_t *made, bwe_error *err)
{
    size_t used = *made = bwe_min(*count, room);
    if (resampler->engine)
        BWE_TRY(
            check(soxr_process(resampler->engine, *samples, *count, &used, out, room, made), err));
    else if (used)
        memcpy(out, *samples, used * resampler->channels * sizeof *out);
    if (*samples)
        *samples += used * resampler->channels;
    *count -= used;
    return BWE_OK;
}
