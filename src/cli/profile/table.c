#include "cli/profile/table.h"

#include "base/size.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The steps that share a label and a kernel. */
typedef struct table_row {
    const profile_step *step;
    profile_totals totals;
} table_row;

typedef struct table {
    table_row *rows;
    size_t row_count;
    int label_width;
    bool is_of_npu;
    uint64_t duration_ns;
    uint64_t other_ns; /* outside matmul and attention */
} table;

static void add_totals(profile_totals *sum, const profile_totals *part) {
    sum->calls += part->calls;
    sum->duration_ns += part->duration_ns;
    sum->bytes_read += part->bytes_read;
    sum->bytes_moved += part->bytes_moved;
    sum->code_bytes_fetched += part->code_bytes_fetched;
    for (size_t i = 0; i < PROFILE_CEILING_COUNT; i++) {
        sum->multiply_adds[i] += part->multiply_adds[i];
    }
}

static table_row *find_row(table *self, const profile_step *step) {
    for (size_t i = 0; i < self->row_count; i++) {
        const profile_step *known = self->rows[i].step;
        if (strcmp(known->label, step->label) == 0 && strcmp(known->kernel, step->kernel) == 0) {
            return &self->rows[i];
        }
    }
    self->label_width = (int)ingot_max((size_t)self->label_width, strlen(step->label));
    self->rows[self->row_count] = (table_row){.step = step};
    return &self->rows[self->row_count++];
}

static int longest_first(const void *left, const void *right) {
    uint64_t left_ns = ((const table_row *)left)->totals.duration_ns;
    uint64_t right_ns = ((const table_row *)right)->totals.duration_ns;
    return (left_ns < right_ns) - (left_ns > right_ns);
}

static void fill(table *self, const profile_model *model, profile_phase phase) {
    for (size_t i = 0; i < model->step_count; i++) {
        const profile_step *step = &model->steps[i];
        const profile_totals *totals = &step->totals[phase];
        if (totals->calls > 0) {
            add_totals(&find_row(self, step)->totals, totals);
            self->duration_ns += totals->duration_ns;
            self->other_ns += step->kind == INGOT_STEP_OTHER ? totals->duration_ns : 0;
        }
    }
    qsort(self->rows, self->row_count, sizeof *self->rows, longest_first);
}

/* The ceiling that binds some work, and how long the work would take at it. */
typedef struct bound {
    const char *ceiling;
    double seconds;
} bound;

static bound find_bound(const profile_totals *totals, const ingot_cpu_ceilings *ceilings) {
    const double rates[PROFILE_CEILING_COUNT] = {
        [INGOT_CEILING_FP32] = ceilings->fp32_multiply_adds,
        [INGOT_CEILING_INT8] = ceilings->int8_multiply_adds,
        [INGOT_CEILING_AMX] = ceilings->amx_multiply_adds,
    };
    bound arithmetic = {0};
    for (size_t i = 0; i < PROFILE_CEILING_COUNT; i++) {
        if (totals->multiply_adds[i] > 0 && rates[i] > 0) {
            arithmetic.ceiling = profile_ceiling_names[i];
            arithmetic.seconds += (double)totals->multiply_adds[i] / rates[i];
        }
    }
    bound memory = {"read", (double)totals->bytes_read / ceilings->read_bytes};
    return memory.seconds > arithmetic.seconds ? memory : arithmetic;
}

static double percent(uint64_t part, uint64_t whole) {
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

static void print_row(const table *self, const table_row *row, const ingot_cpu_ceilings *ceilings) {
    const profile_totals *totals = &row->totals;
    double nanoseconds = (double)totals->duration_ns;
    fprintf(stderr, "  %-*s  %-14s %8" PRIu64 " %10.2f %6.1f%%", self->label_width,
            row->step->label, row->step->kernel, totals->calls, nanoseconds / 1e6,
            percent(totals->duration_ns, self->duration_ns));
    uint64_t multiply_adds = 0;
    for (size_t i = 0; i < PROFILE_CEILING_COUNT; i++) {
        multiply_adds += totals->multiply_adds[i];
    }
    if (self->is_of_npu) {
        fprintf(stderr, " %9s %10s %10s", cli_count_label(multiply_adds).text,
                cli_bytes_label(totals->bytes_moved).text,
                cli_bytes_label(totals->code_bytes_fetched).text);
    } else if (multiply_adds > 0) {
        fprintf(stderr, " %8.1f %7.1f", (double)multiply_adds / nanoseconds,
                (double)totals->bytes_read / nanoseconds);
    }
    if (multiply_adds > 0 && ceilings->read_bytes > 0) {
        bound binding = find_bound(totals, ceilings);
        fprintf(stderr, " %5.0f%% of %s", 100 * binding.seconds * 1e9 / nanoseconds,
                binding.ceiling);
    }
    fputc('\n', stderr);
}

static ingot_status print_phase(const profile_model *model, profile_phase phase) {
    table self = {.rows = ingot_alloc(model->step_count, sizeof *self.rows),
                  .is_of_npu = model->used_npu};
    if (!self.rows) {
        return ingot_fail_memory();
    }
    fill(&self, model, phase);
    fprintf(stderr, "\n%s: %" PRIu64 " %s in %.2f ms, %.1f%% outside matmul and attention\n",
            model->has_tokens ? profile_phase_names[phase] : model->graph, model->tokens[phase],
            model->has_tokens ? "tokens" : "runs", (double)self.duration_ns / 1e6,
            percent(self.other_ns, self.duration_ns));
    fprintf(stderr, "  %-*s  %-14s %8s %10s %7s", self.label_width, "step", "kernel", "calls", "ms",
            "time");
    if (self.is_of_npu) {
        fprintf(stderr, " %9s %10s %10s\n", "MACs", "moved", "code");
    } else {
        fprintf(stderr, " %8s %7s %14s\n", "GMAC/s", "GB/s", "ceiling");
    }
    for (size_t i = 0; i < self.row_count; i++) {
        print_row(&self, &self.rows[i], &model->ceilings);
    }
    ingot_free(self.rows);
    return INGOT_OK;
}

static void print_ceilings(const ingot_cpu_ceilings *ceilings) {
    fprintf(stderr, "ceilings: int8 %.0f GMAC/s, ", ceilings->int8_multiply_adds / 1e9);
    if (ceilings->amx_multiply_adds > 0) {
        fprintf(stderr, "amx %.0f GMAC/s, ", ceilings->amx_multiply_adds / 1e9);
    }
    fprintf(stderr, "fp32 %.0f GMAC/s, read %.1f GB/s\n", ceilings->fp32_multiply_adds / 1e9,
            ceilings->read_bytes / 1e9);
}

ingot_status profile_print_tables(const profile_model *model) {
    fprintf(stderr, "\nprofile %zu: ", model->number);
    cli_print_escaped(stderr, ingot_string_of(model->path));
    if (model->threads > 0) {
        fprintf(stderr, ", -t %" PRId64, model->threads);
    }
    fputs(model->used_device ? ", by the device's events\n"
          : model->used_npu  ? ", on the software NPU; the code fetched is modelled\n"
                             : "\n",
          stderr);
    if (model->ceilings.read_bytes > 0) {
        print_ceilings(&model->ceilings);
    }
    for (profile_phase phase = 0; phase < PROFILE_PHASE_COUNT; phase++) {
        if (model->tokens[phase] > 0) {
            INGOT_TRY(print_phase(model, phase));
        }
    }
    return INGOT_OK;
}
