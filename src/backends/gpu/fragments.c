#include "backends/gpu/fragments.h"

#include "dtype/blocks.h"

enum {
    LANES = 32,
    QUADS = 8,
    LANE_ROWS = INGOT_FRAGMENT_ROWS / QUADS
};

typedef struct job {
    const ingot_fragment_source *source;
    uint32_t *panels;
} job;

static size_t step_words(const ingot_fragment_format *format) {
    return (format->code_words * LANES + format->scale_words * QUADS) * LANE_ROWS;
}

size_t ingot_fragment_panel_bytes(const ingot_fragment_format *format, size_t depth) {
    return depth / ingot_fragment_step(format).inputs * step_words(format) * sizeof(uint32_t);
}

size_t ingot_fragment_bytes(const ingot_fragment_format *format, ingot_matrices all,
                            bool is_gated) {
    return all.count * ingot_ceil_div(all.rows, ingot_panel_outputs(is_gated)) *
           ingot_fragment_panel_bytes(format, all.depth);
}

/* NULL past the end. */
static const uint8_t *find_row(const ingot_fragment_source *source, size_t panel, size_t quad,
                               size_t index) {
    const bool is_gated = source->up_rows;
    const size_t place = quad * LANE_ROWS + index;
    const size_t row = panel * ingot_panel_outputs(is_gated) + (is_gated ? place / 2 : place);
    if (row >= source->row_count) {
        return NULL;
    }
    const uint8_t *rows = is_gated && index % 2 == 1 ? source->up_rows : source->rows;
    return rows + row * ingot_encoded_bytes(source->format->weights, source->depth);
}

static void place_row_step(const ingot_fragment_format *format, const ingot_row_step *step,
                           size_t quad, size_t index, uint32_t *codes) {
    uint32_t *scales = codes + format->code_words * LANES * LANE_ROWS;
    for (size_t word = 0; word < format->code_words; word++) {
        const bool is_paired = (word | 1) < format->code_words;
        const size_t load = is_paired ? word - word % 2 + index / 2 : word;
        const size_t place = is_paired ? word % 2 * 2 + index % 2 : index;
        for (size_t lane = 0; lane < 4; lane++) {
            codes[(load * LANES + 4 * quad + lane) * LANE_ROWS + place] = step->codes[word][lane];
        }
    }
    for (size_t word = 0; word < format->scale_words; word++) {
        scales[(word * QUADS + quad) * LANE_ROWS + index] = step->scales[word];
    }
}

static void pack_panel(void *user, size_t panel, size_t thread) {
    (void)thread;
    const job *self = user;
    const ingot_fragment_source *source = self->source;
    const ingot_fragment_format *format = source->format;
    const size_t inputs = ingot_fragment_step(format).inputs;
    const size_t steps = source->depth / inputs;
    for (size_t i = 0; i < INGOT_FRAGMENT_ROWS; i++) {
        const uint8_t *row = find_row(source, panel, i % QUADS, i / QUADS);
        for (size_t k = 0; k < steps; k++) {
            ingot_row_step step = {0};
            if (row) {
                format->pack(row, k * inputs, &step);
            }
            place_row_step(format, &step, i % QUADS, i / QUADS,
                           self->panels + (panel * steps + k) * step_words(format));
        }
    }
}

void ingot_pack_fragments(ingot_pool *pool, const ingot_fragment_source *source, void *panels) {
    job self = {source, panels};
    ingot_pool_run(pool, pack_panel, &self,
                   ingot_ceil_div(source->row_count, ingot_panel_outputs(source->up_rows)));
}
