/* How the library fails. It never prints or exits: a call that can fail returns BWE_OK or a
 * negative status, and describes the cause in one line in *err, unless err is NULL.
 *
 * Ownership, in every header: a call whose first parameter is `T **out` makes an object that the
 * caller destroys, and leaves *out NULL on failure. Destructors accept NULL. Other arguments are
 * borrowed for the call, unless noted. */
#ifndef BWEKIT_ERROR_H
#define BWEKIT_ERROR_H

#define BWE_MUST_USE __attribute__((warn_unused_result))

typedef enum {
    BWE_OK = 0,
    BWE_EINVAL = -1,    /* a setting is out of range, or contradicts another */
    BWE_EDATA = -2,     /* the input is malformed, cut short, or unfit for the job */
    BWE_EMISMATCH = -3, /* two inputs do not belong together */
    BWE_EIO = -4,
    BWE_ENOMEM = -5,
    BWE_ESTOPPED = -6, /* training stopped on request, after writing its checkpoint */
} bwe_status;

typedef struct {
    char message[2048];
} bwe_error;

#endif
