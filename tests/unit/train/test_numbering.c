/* Numbering codewords for a channel with bit errors. */
#include "../vq_support.h"
#include "train/lbg/numbering.h"

static const bwe_training training = {.seed = 1};

static bwe_numbering make_part(size_t size, size_t dim, const float *codewords, bwe_random *random)
{
    double *weights = test_memory(size * dim, sizeof *weights);
    for (size_t i = 0; i < size * dim; i++)
        weights[i] = random ? exp(bwe_random_normal(random)) : 1;
    return (bwe_numbering){size, dim, codewords, weights, test_memory(size, sizeof(uint32_t))};
}

/* D by its definition, over all patterns of errors. An index past the size gives the mean. */
static double channel_error(const bwe_numbering *part, const uint32_t *order, double rate)
{
    const size_t dim = part->dim, bits = bwe_index_bits(part->size);
    double total = 0;
    for (size_t k = 0; k < dim; k++) {
        double sum = 0, weight = 0;
        for (size_t i = 0; i < part->size; i++) {
            sum += part->weights[i * dim + k] * part->codewords[i * dim + k];
            weight += part->weights[i * dim + k];
        }
        for (size_t j = 0; j < (size_t)1 << bits; j++)
            for (size_t i = 0; i < part->size; i++) {
                const double flips = __builtin_popcountll(i ^ j);
                const double decoded =
                    j < part->size ? part->codewords[order[j] * dim + k] : sum / weight;
                total += pow(rate, flips) * pow(1 - rate, (double)bits - flips) *
                         part->weights[order[i] * dim + k] *
                         pow(part->codewords[order[i] * dim + k] - decoded, 2);
            }
    }
    return total;
}

/* The least D over all orders that begin with order[fixed]. */
static double least_error(const bwe_numbering *part, uint32_t *order, size_t fixed, double rate)
{
    double least = fixed == part->size ? channel_error(part, order, rate) : INFINITY;
    for (size_t i = fixed; i < part->size; i++) {
        const uint32_t first = order[fixed], chosen = order[i];
        order[fixed] = chosen;
        order[i] = first;
        least = fmin(least, least_error(part, order, fixed + 1, rate));
        order[fixed] = first;
        order[i] = chosen;
    }
    return least;
}

static void check_permutation(const bwe_numbering *part)
{
    bool *seen = test_memory(part->size, sizeof *seen);
    for (size_t i = 0; i < part->size; i++) {
        assert_true(part->order[i] < part->size && !seen[part->order[i]]);
        seen[part->order[i]] = true;
    }
}

TEST(small_parts_come_close_to_the_best_of_all_orders)
{
    bwe_random random = bwe_random_start(1, 0);
    for (size_t size = 3; size <= 8; size++) {
        const size_t dim = size < 8 ? 5 : 1;
        const double rate = size < 5 ? 0.2 : 0.02;
        const bwe_numbering part =
            make_part(size, dim, random_floats(&random, size * dim), &random);
        assert_ok(bwe_find_numbering(&training, &part, 1, rate, &err));
        check_permutation(&part);
        const double least = least_error(&part, (uint32_t[]){0, 1, 2, 3, 4, 5, 6, 7}, 0, rate);
        assert_near(channel_error(&part, part.order, rate) / least, 1, 0.02);
    }
}

/* For equally likely codewords, one flip of each bit costs at least 4 times their variance, and the
 * natural binary code of a grid reaches that. */
TEST(a_shuffled_grid_reaches_the_bound_at_any_scale_and_offset)
{
    enum { SIZE = 64, DIM = 2 };
    static const float forms[][2] = {{1, 0}, {1e13F, 0}, {1e-15F, 0}, {0.0078125F, 1e4F}};
    for (size_t form = 0; form < BWE_COUNT(forms); form++) {
        float codewords[SIZE * DIM];
        for (size_t i = 0; i < SIZE; i++) {
            const size_t point = i * i * 2 % SIZE + i, column = point % 16, row = point / 16 % 4;
            codewords[i * DIM] = (float)column * forms[form][0] + forms[form][1];
            codewords[i * DIM + 1] = (float)row * forms[form][0] + forms[form][1];
        }
        const bwe_numbering part = make_part(SIZE, DIM, codewords, NULL);
        assert_ok(bwe_find_numbering(&training, &part, 1, 0.01, &err));
        const double variance = (255 + 15) / 12.0 * pow(forms[form][0], 2);
        assert_near(channel_error(&part, part.order, 0.01) / (4 * 0.01 * SIZE * variance), 1, 0.02);
    }
}

TEST(degenerate_parts_are_still_permuted)
{
    bwe_random random = bwe_random_start(2, 0);
    const float *zeros = test_memory(9, sizeof(float));
    bwe_numbering parts[] = {make_part(1, 2, zeros, NULL), make_part(2, 1, zeros, NULL),
                             make_part(9, 1, zeros, NULL),
                             make_part(5, 1, random_floats(&random, 5), NULL)};
    parts[3].weights = test_memory(5, sizeof(double));
    assert_ok(bwe_find_numbering(&training, parts, BWE_COUNT(parts), 0.5, &err));
    for (size_t p = 0; p < BWE_COUNT(parts); p++)
        check_permutation(&parts[p]);
    assert_refused(bwe_find_numbering(&training, parts, 1, 0.6, &err), BWE_EINVAL, "rate");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_parts_come_close_to_the_best_of_all_orders),
        cmocka_unit_test(a_shuffled_grid_reaches_the_bound_at_any_scale_and_offset),
        cmocka_unit_test(degenerate_parts_are_still_permuted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
