/* Any function of one operand, as a table. The stages' own evaluators give its value at every code,
 * and the table is the shortest that is close to all of them. */
#include "graph/ops/product.h"
#include "plan/lower/fixed/fixed.h"

#include <math.h>

enum {
    MOST_STAGE_INPUTS = 3,
    ONE = 1 << INGOT_TABLE_FRACTION,
    /* Before its own rounding, an interpolated code may be this far off, in entries' units. */
    TOLERANCE = ONE / 4,
    /* The first entry may stand for a code below the lowest, and the last for one above. */
    MARGIN = 1 << INGOT_TABLE_MOST_BITS
};

/* The function at each unsigned code from -MARGIN on, as entries. */
typedef struct samples {
    uint32_t *entries;
    size_t codes;
    size_t zero;
    uint32_t low; /* where the output saturates */
    uint32_t high;
} samples;

static ingot_status evaluate_stages(const fixed_node *self, const fixed_input *input,
                                    ingot_arena *arena, size_t count, const float **results) {
    ingot_value values[INGOT_MAX_MEMBERS];
    for (size_t i = 0; i <= self->stage_count; i++) {
        values[i] = (ingot_value){ingot_arena_alloc(arena, count, sizeof(float)),
                                  INGOT_TYPE_F32,
                                  {count},
                                  1,
                                  .count = count};
        INGOT_TRY(values[i].data ? INGOT_OK : ingot_fail_memory());
    }
    for (size_t i = 0; i < count; i++) {
        ((float *)values[0].data)[i] =
            (float)((double)i - MARGIN - (double)input->codes.zero) * (float)input->unit;
    }
    for (size_t i = 0; i < self->stage_count; i++) {
        const ingot_node *stage = self->stages[i];
        ingot_value operands[MOST_STAGE_INPUTS];
        float scalars[MOST_STAGE_INPUTS];
        for (size_t k = 0; k < stage->input_count; k++) {
            size_t source = i;
            while (source > 0 && self->stages[source - 1]->outputs[0] != stage->inputs[k]) {
                source--;
            }
            operands[k] = values[source];
            if (stage->inputs[k]->kind == INGOT_TENSOR_CONSTANT) {
                INGOT_TRY(ingot_constant_decode(stage->inputs[k], &scalars[k]));
                operands[k] = (ingot_value){&scalars[k], INGOT_TYPE_F32, .count = 1};
            }
        }
        INGOT_TRY(stage->op->evaluate(stage, operands, &values[i + 1]));
    }
    *results = values[self->stage_count].data;
    return INGOT_OK;
}

static uint32_t entry_for(double code) {
    const double most = INGOT_TABLE_OFFSET - 1;
    return (uint32_t)lrint((fmin(fmax(code, -most), most) + INGOT_TABLE_OFFSET) * ONE);
}

static ingot_status take_samples(const fixed_node *self, const fixed_input *input,
                                 ingot_arena *arena, samples *taken) {
    *taken = (samples){NULL, (size_t)1 << 8 * input->codes.bytes, input->codes.zero,
                       entry_for(ingot_lowest_code(self->output.type)),
                       entry_for(ingot_highest_code(self->output.type))};
    const size_t count = taken->codes + 2 * MARGIN;
    const float *results;
    INGOT_TRY(evaluate_stages(self, input, arena, count, &results));
    taken->entries = ingot_arena_alloc(arena, count, sizeof *taken->entries);
    for (size_t i = 0; taken->entries && i < count; i++) {
        taken->entries[i] = entry_for((double)results[i] / self->output.scale + self->output.zero);
    }
    return taken->entries ? INGOT_OK : ingot_fail_memory();
}

/* How many codes the first entry lies below the lowest. One entry is at zero, where many functions
 * have their corner. */
static size_t lead_of(const samples *all, size_t bits) {
    return -all->zero % ((size_t)1 << bits);
}

static double saturate(const samples *all, double entry) {
    return fmin(fmax(entry, all->low), all->high);
}

static bool is_close(const samples *all, size_t bits) {
    const size_t span = (size_t)1 << bits;
    const uint32_t *entries = all->entries + MARGIN - lead_of(all, bits);
    bool close = true;
    for (size_t at = lead_of(all, bits); close && at < lead_of(all, bits) + all->codes; at++) {
        double first = entries[at - at % span];
        double rise = entries[at - at % span + span] - first;
        double found = first + rise * (double)(at % span) / (double)span;
        close = fabs(saturate(all, found) - saturate(all, entries[at])) <= TOLERANCE;
    }
    return close;
}

static void pass_table(ingot_builder *b, const fixed_node *self, const samples *all,
                       ingot_fixed_table_args *args) {
    size_t bits = all->codes > UINT8_MAX + 1 ? INGOT_TABLE_MOST_BITS : 0;
    while (bits > 0 && !is_close(all, bits)) {
        bits--;
    }
    const size_t lead = lead_of(all, bits);
    args->bits = bits;
    args->input.codes.zero = -lead;
    args->entry_count = ((all->codes - 1 + lead) >> bits) + 2;
    uint32_t *entries =
        fixed_pass_words(b, &args->entries, self, args->entry_count * sizeof *entries);
    for (size_t i = 0; entries && i < args->entry_count; i++) {
        entries[i] = all->entries[MARGIN - lead + (i << bits)];
    }
}

void fixed_lower_function(ingot_builder *b, const fixed_node *self) {
    const fixed_input input = fixed_input_of(self, self->node->members[0]->outputs[0]);
    const ingot_dim count = ingot_count_elements(b, input.tensor);
    ingot_fixed_table_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_fixed_table, count, INGOT_TILE_ELEMENTS)->fixed_table;
    fixed_pass_operand(b, &args->input, &input);
    fixed_pass_output(b, &args->output, self);
    ingot_pass_size(b, &args->count, count);
    ingot_arena arena = {0};
    samples all;
    ingot_status status = take_samples(self, &input, &arena, &all);
    if (status == INGOT_OK) {
        pass_table(b, self, &all, args);
    }
    ingot_graph_record(b->graph, status);
    ingot_arena_free(&arena);
}
