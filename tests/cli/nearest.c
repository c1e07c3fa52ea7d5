/* What a codec would do with exported tables: prints the nearest codeword of each part of a
 * two-part split codebook, for float32 frames on standard input. */
#include <stdio.h>

#ifdef TABLES
#include TABLES

static int nearest(const float *y, const float *codewords, int rows, int columns)
{
    int best = 0;
    double least = 0;
    for (int row = 0; row < rows; row++) {
        double distance = 0;
        for (int i = 0; i < columns; i++) {
            const double difference = (double)y[i] - codewords[row * columns + i];
            distance += difference * difference;
        }
        if (row == 0 || distance < least) {
            least = distance;
            best = row;
        }
    }
    return best;
}

int main(void)
{
    float y[lsf_part1_columns + lsf_part2_columns];
    while (fread(y, sizeof y, 1, stdin) == 1)
        printf("%d %d\n", nearest(y, *lsf_part1, lsf_part1_rows, lsf_part1_columns),
               nearest(y + lsf_part1_columns, *lsf_part2, lsf_part2_rows, lsf_part2_columns));
}
#endif
