#include "cli/inspect/blob/header.h"
#include "cli/inspect/blob/placement.h"
#include "cli/terminal.h"

#include <inttypes.h>

static void print_graph(const placement *self, const placed_graph *graph) {
    fputs("\nPlacement of graph ", stdout);
    cli_print_escaped(stdout, ingot_string_of(graph->name));
    printf(" on %zu columns: %s of control code, ", graph->columns,
           cli_bytes_label(graph->control_bytes).text);
    printf("%s for each execution:\n", cli_bytes_label(graph->submit_bytes).text);
    printf("  %5s %7s %5s %10s %8s %10s %10s  %-21s%s\n", "stage", "columns", "cores", "a core",
           "packets", "moved", "control", "program", "node");
    for (size_t i = graph->first_stage; i < graph->stage_end; i++) {
        const placed_stage *stage = &self->stages[i];
        printf("  %5zu %7zu %5zu %10s %8" PRIu64 " %10s %10s  ", i, stage->columns, stage->cores,
               cli_bytes_label(stage->data_bytes).text, stage->packets,
               cli_bytes_label(stage->bytes_moved).text,
               cli_bytes_label(stage->control_bytes).text);
        cli_print_escaped(stdout, ingot_string_of(stage->program));
        printf("%*s", 21 - (int)ingot_min(strlen(stage->program), 20), "");
        blob_print_line(stage->node);
    }
}

static void print_tiles(const placement *self) {
    puts("Blocks that each core computes, and KiB of buffers in each memory tile:");
    for (size_t row = INGOT_ARRAY_ROW_COUNT - 1; row > INGOT_ARRAY_SHIM_ROW; row--) {
        printf("  row %zu, %-6s", row, row == INGOT_ARRAY_MEMORY_ROW ? "memory" : "cores");
        for (size_t column = 0; column < self->chosen_columns; column++) {
            const placed_tile *tile = &self->layout.tiles[column][row];
            if (tile->bytes > 0) {
                printf(" %5zu", tile->has_program ? tile->jobs : ingot_ceil_div(tile->bytes, 1024));
            } else {
                printf(" %5s", ".");
            }
        }
        putchar('\n');
    }
    printf("  %-13s", "column");
    for (size_t column = 0; column < self->chosen_columns; column++) {
        printf(" %5zu", column);
    }
    putchar('\n');
}

static void print_end(ingot_array_end end) {
    printf(" (%u,%u).%u", end.tile.column, end.tile.row, end.channel);
}

static void print_streams(const ingot_array_streams *streams) {
    enum {
        PER_LINE = 8
    };
    puts("\nStreams, between DMA channels (column,row).channel; row 0 has the shims:");
    for (const ingot_array_stream *stream = streams->items;
         stream < streams->items + streams->count; stream++) {
        putchar(' ');
        print_end(stream->source);
        fputs(" ->", stdout);
        for (size_t i = 0; i < stream->sink_count; i++) {
            fputs(i > 0 && i % PER_LINE == 0 ? "\n            " : "", stdout);
            print_end(stream->sinks[i]);
        }
        putchar('\n');
    }
}

ingot_status placement_print_text(const placement *self) {
    INGOT_TRY(blob_print_header(self->blob));
    for (size_t i = 0; i < self->graph_count; i++) {
        print_graph(self, &self->graphs[i]);
    }
    if (self->stage_count > 0) {
        printf("\nStage %zu (--stage shows another): ", self->chosen_stage);
        blob_print_line(self->stages[self->chosen_stage].node);
        print_tiles(self);
        print_streams(&self->layout.streams);
    }
    return INGOT_OK;
}
