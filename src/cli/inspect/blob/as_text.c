#include "backends/npu/protocol/queue.h"
#include "cli/inspect/blob/header.h"
#include "cli/inspect/blob/survey.h"
#include "cli/terminal.h"

#include <inttypes.h>

static void print_graph(const survey *self, surveyed_graph *graph) {
    const ingot_npu_table *table = &graph->table;
    fputs("\nTiling of graph ", stdout);
    cli_print_escaped(stdout, ingot_string_of(name_in(graph, 0)));
    printf(", on %zu cores", self->cores);
    for (size_t i = 0; i < table->symbols.count; i++) {
        fputs(", ", stdout);
        cli_print_escaped(stdout, ingot_string_of(name_in(graph, table->symbols.items[i].name)));
        printf(" = %" PRId64, graph->emitter.values.symbols[i]);
    }
    printf(":\n  %5s %6s %7s %10s %6s %10s  %-18s%s\n", "stage", "tasks", "tiles", "scratchpad",
           "banks", "moved", "kernel", "node");
    for (size_t i = 0; i < table->stages.count; i++) {
        const ingot_npu_stage *stage = &table->stages.items[i];
        const stage_totals *totals = &graph->totals[i];
        short_text kernel = list_kernel_name(&self->blob.code, stage->kernel);
        printf("  %5zu %6" PRIu64 " %7" PRIu64 " %10s %6" PRId64 " %10s  ", graph->first_stage + i,
               totals->tasks, totals->tiles,
               cli_bytes_label((uint64_t)value_in(graph, stage->cmx_bytes)).text,
               value_in(graph, stage->banks),
               totals->fits ? cli_bytes_label(totals->bytes_moved).text : "too large");
        cli_print_escaped(stdout, ingot_string_of(kernel.text));
        printf("%*s", 18 - (int)ingot_min(strlen(kernel.text), 17), "");
        blob_print_line(name_in(graph, stage->name));
    }
}

static void print_region(int64_t offset, int64_t bytes, const char *role, const char *name) {
    printf("  0x%06" PRIx64 " %9" PRId64 "  %-9s", offset, bytes, role);
    blob_print_line(name);
}

static void print_slots(surveyed_graph *graph, const ingot_npu_stage *stage, int64_t bank) {
    for (size_t i = 0; i < stage->slots.count; i++) {
        const ingot_npu_slot *slot = &graph->table.slots.items[stage->slots.first + i];
        uint64_t shift = bank > 0 ? (uint64_t)value_in(graph, stage->bank_bytes) : 0;
        if ((slot->is_resident != 0) == (bank < 0)) {
            print_region((int64_t)((uint64_t)value_in(graph, slot->offset) + shift),
                         value_in(graph, slot->bytes),
                         bank < 0    ? "resident"
                         : bank == 0 ? "bank 0"
                                     : "bank 1",
                         name_in(graph, slot->name));
        }
    }
}

static void print_scratchpad(surveyed_graph *graph, const ingot_npu_stage *stage) {
    int64_t live = value_in(graph, stage->live_bytes);
    int64_t all = value_in(graph, stage->cmx_bytes);
    printf("\nIts scratchpad (CMX) map, of %d bytes a core:\n", INGOT_NPU_CMX_BYTES);
    for (int64_t bank = -1; bank < value_in(graph, stage->banks) && bank < 2; bank++) {
        print_slots(graph, stage, bank);
    }
    if (all > live && live >= 0) {
        print_region(live, all - live, "scratch", "the kernel's own");
    }
}

static void mark(const ingot_npu_table *table, ingot_npu_value term, bool *is_used) {
    if (!ingot_dim_is_number(term) && ingot_dim_index(term) < table->formulas.count) {
        is_used[ingot_dim_index(term)] = true;
    }
}

static ingot_status print_loops(const ingot_npu_table *table, const ingot_npu_stage *stage) {
    static const char *const names[INGOT_NPU_LOOPS] = {"i", "j", "k", "tile"};
    bool *is_used = ingot_alloc(table->formulas.count, sizeof *is_used);
    if (!is_used) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < INGOT_NPU_LOOPS; i++) {
        const ingot_npu_loop *loop = &stage->loops[i];
        const ingot_npu_value parts[] = {loop->first, loop->end, loop->step};
        static const char *const words[] = {" from ", " to ", " by "};
        if (loop->first == 0 && loop->end == 1) {
            continue;
        }
        printf("  for %s", names[i]);
        for (size_t k = 0; k < INGOT_COUNT(parts); k++) {
            fputs(words[k], stdout);
            cli_print_escaped(stdout, ingot_string_of(list_value(table, parts[k]).text));
            mark(table, parts[k], is_used);
        }
        putchar('\n');
    }
    for (size_t i = table->formulas.count; i-- > 0;) {
        const ingot_npu_formula *formula = &table->formulas.items[i];
        if (is_used[i] && formula->operation > INGOT_NPU_INDEX) {
            printf("    %%%zu = ", i);
            blob_print_line(list_formula(table, i).text);
            for (size_t k = 0; k < INGOT_COUNT(formula->operands); k++) {
                mark(table, formula->operands[k], is_used);
            }
        }
    }
    ingot_free(is_used);
    return INGOT_OK;
}

ingot_status survey_print_text(survey *self) {
    INGOT_TRY(blob_print_header(&self->blob));
    for (size_t i = 0; i < self->graph_count; i++) {
        print_graph(self, &self->graphs[i]);
    }
    surveyed_graph *graph = self->chosen_graph;
    if (!graph) {
        return INGOT_OK;
    }
    const ingot_npu_stage *stage = &graph->table.stages.items[self->chosen_stage];
    printf("\nStage %zu (--stage shows another): ", graph->first_stage + self->chosen_stage);
    blob_print_line(name_in(graph, stage->name));
    INGOT_TRY(print_loops(&graph->table, stage));
    print_scratchpad(graph, stage);
    printf("\nIts batch buffer, with the plan's buffer N at the address (N + 1) << %d:\n",
           INGOT_NPU_OFFSET_BITS);
    cli_print_paragraphs(stdout, ingot_buffer_view(&self->listing));
    return INGOT_OK;
}
