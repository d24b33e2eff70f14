/* MPI_Dims_create: the factors whose largest and smallest are closest. Among equals, the smaller factors are
 * as large as they can be. */
#include "api/bodies.h"
#include "base/error.h"

#include <limits.h>
#include <string.h>

enum {
    MOST_FACTORS = 31,   /* above one, of an int */
    MOST_DIVISORS = 1600 /* of an int: 2,095,133,040 has that many */
};

struct search {
    int divisors[MOST_DIVISORS], divisor_count; /* ascending */
    int largest_prime;
    int count, trial[MOST_FACTORS], best[MOST_FACTORS], best_spread;
};

static void list_divisors(struct search *search, int number)
{
    int count = 0;
    for (int divisor = 1; divisor <= number / divisor; divisor++)
        if (number % divisor == 0)
            search->divisors[count++] = divisor;
    for (int i = count - 1; i >= 0; i--)
        if (number / search->divisors[i] != search->divisors[i])
            search->divisors[count++] = number / search->divisors[i];
    search->divisor_count = count;
    search->largest_prime = 1;
    for (int i = 1, rest = number; i < count; i++)
        for (; rest % search->divisors[i] == 0; rest /= search->divisors[i])
            search->largest_prime = search->divisors[i];
}

/* The power, or something above INT_MAX if it is larger than that. */
static int64_t power(int64_t base, int exponent)
{
    int64_t result = 1;
    for (int i = 0; i < exponent && result <= INT_MAX; i++)
        result *= base;
    return result;
}

static void keep_if_better(struct search *search)
{
    int last = search->count - 1, spread = search->trial[0] - search->trial[last];
    while (last > 0 && search->trial[last] == search->best[last])
        last--;
    if (spread < search->best_spread ||
        (spread == search->best_spread && search->trial[last] > search->best[last])) {
        search->best_spread = spread;
        memcpy(search->best, search->trial, sizeof search->best);
    }
}

/* Tries every way to finish the trial with factors that multiply to `rest` and do not exceed `limit`. */
static void try_factors(struct search *search, int position, int rest, int limit)
{
    int later = search->count - position - 1;
    if (later < 0) {
        keep_if_better(search);
        return;
    }
    if (rest % search->largest_prime == 0 && limit < search->largest_prime)
        return;
    for (int i = 0; i < search->divisor_count && search->divisors[i] <= limit; i++) {
        int factor = search->divisors[i];
        if (rest % factor != 0 || power(factor, later + 1) < rest)
            continue;
        search->trial[position] = factor;
        int64_t least_that_ties = larger(1, (int64_t)search->trial[0] - search->best_spread);
        if (power(least_that_ties, later) > rest / factor)
            return;
        if (factor >= least_that_ties)
            try_factors(search, position + 1, rest / factor, factor);
    }
}

int api_dims_create(int nnodes, int ndims, int *dims)
{
    if (nnodes < 1)
        return fail(TN_ERR_ARG, "nnodes is %d; it must be positive", nnodes);
    if (ndims < 0)
        return fail(TN_ERR_DIMS, "ndims is %d, which is negative", ndims);
    int rest = nnodes, open = 0;
    for (int i = 0; i < ndims; i++) {
        if (dims[i] < 0 || (dims[i] > 0 && rest % dims[i] != 0))
            return fail(TN_ERR_DIMS, "dims[%d] is %d, which does not fit a grid of %d processes", i, dims[i],
                        nnodes);
        rest /= dims[i] ? dims[i] : 1;
        open += dims[i] == 0;
    }
    if (open == 0)
        return rest == 1
                   ? 0
                   : fail(TN_ERR_DIMS, "the dimensions hold %d processes, not %d", nnodes / rest, nnodes);

    struct search search = {.count = (int)smaller(open, MOST_FACTORS), .best_spread = INT_MAX};
    list_divisors(&search, rest);
    try_factors(&search, 0, rest, rest);
    for (int i = 0, used = 0; i < ndims; i++)
        if (dims[i] == 0)
            dims[i] = used < search.count ? search.best[used++] : 1;
    return 0;
}
