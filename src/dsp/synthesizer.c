#include "dsp/synthesizer.h"

#include <math.h>
#include <string.h>

static const float quietest_db = -150, loudest_db = 20;

/* The upper band supplies at least this share of a level, however much the lower band leaks. */
static const float least_share = 0.01F;

/* The weight of the edge rises from 0 to 1 as its mean level goes from the first to the second of
 * these distances under that of the band below. */
static const float lost_edge_db = 13, intact_edge_db = 9;

bwe_synthesizer bwe_synthesizer_make(const bwe_synthesis_tables *tables, bwe_arena *arena)
{
    const size_t values = tables->y_dim + BWE_PAD;
    return (bwe_synthesizer){tables,
                             BWE_NEW(arena, values, float),
                             BWE_NEW(arena, values, float),
                             BWE_NEW(arena, values, float),
                             .to_next_block = (tables->frame_hop - 1) % tables->block_hop + 1,
                             .scratch =
                                 BWE_NEW(arena, bwe_synthesis_scratch(&tables->stft), float)};
}

static float level_of(const float *basis, const float *cepstra, size_t dim)
{
    float level = 0;
    for (size_t k = 0; k < dim; k++)
        level += basis[k] * cepstra[k];
    return level > quietest_db ? (level < loudest_db ? level : loudest_db) : quietest_db;
}

static float power_of(float db)
{
    return expf(db * (float)(M_LN10 / 10));
}

static float db_of(float power)
{
    return logf(power) * (float)(10 / M_LN10);
}

bwe_band_edge bwe_synthesizer_edge(const bwe_synthesizer *self, const float *analysed)
{
    const bwe_synthesis_tables *tables = self->tables;
    const bwe_gap_powers *powers = &self->gap_powers;
    if (!(powers->edge > 0))
        return (bwe_band_edge){0};
    const float *last_filter = tables->top_basis + (tables->stft.top.bands - 1) * tables->x_dim;
    const float depth_db = db_of(powers->below / powers->edge);
    return (bwe_band_edge){
        level_of(tables->upper_basis, analysed + tables->x_dim, tables->y_dim),
        level_of(last_filter, analysed, tables->x_dim),
        fminf(fmaxf((lost_edge_db - depth_db) / (lost_edge_db - intact_edge_db), 0), 1)};
}

/* The analysis window leaks a loud lower band into the upper levels. It did so when the envelope
 * was measured, and will again in our output, so the leaked power is taken off what we must add. */
static void find_levels(const bwe_synthesis_tables *tables, const float *analysed,
                        const float *envelope, float *levels)
{
    const size_t x_dim = tables->x_dim, y_dim = tables->y_dim, top_bands = tables->stft.top.bands;
    for (size_t b = 0; b < y_dim; b++) {
        const float wanted = level_of(tables->upper_basis + b * y_dim, envelope, y_dim);
        const float leaked = level_of(tables->upper_basis + b * y_dim, analysed + x_dim, y_dim);
        levels[b] = wanted + db_of(fmaxf(1 - power_of(leaked - wanted), least_share));
    }
    float top = 0;
    for (size_t b = 0; b < top_bands; b++)
        top += power_of(level_of(tables->top_basis + b * x_dim, analysed, x_dim));
    levels[y_dim] = db_of(top / (float)top_bands);
}

void bwe_synthesize_frame(bwe_synthesizer *self, const float *analysed, const float *envelope,
                          const float *lower, float *upper)
{
    const bwe_synthesis_tables *tables = self->tables;
    const size_t hop = tables->frame_hop, y_dim = tables->y_dim;
    find_levels(tables, analysed, envelope, self->next);
    const float *last = self->begun ? self->last : self->next;
    for (; self->to_next_block <= hop; self->to_next_block += tables->block_hop) {
        const float along = (float)self->to_next_block / (float)hop;
        const float eased = along * along * (3 - 2 * along); /* smoothstep */
        for (size_t b = 0; b <= y_dim; b++)
            self->between[b] = last[b] + eased * (self->next[b] - last[b]);
        const size_t back = hop - self->to_next_block + tables->block_hop;
        const bwe_block_target target = {self->between, self->between[y_dim], self->position};
        bwe_synthesis()->add_block(&tables->stft, lower - back, &target, &self->gap_powers,
                                   upper - back, self->scratch);
        self->position += (uint32_t)tables->block_hop;
    }
    self->to_next_block -= hop;
    memcpy(self->last, self->next, (y_dim + 1) * sizeof(float));
    self->begun = true;
}
