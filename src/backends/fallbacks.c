#include "backends/fallbacks.h"

#include <string.h>

enum {
    MOST_CAUSES = 8 /* in one message */
};

/* The nodes that fall back, by their cause. */
typedef struct fallbacks {
    struct {
        const char *text;
        const char *first_node;
        size_t count;
    } causes[MOST_CAUSES];
    size_t cause_count;
    size_t count;
    ingot_arena arena;
} fallbacks;

/* The cause is the last error. */
static ingot_status note(const ingot_node *node, fallbacks *found) {
    size_t i = 0;
    while (i < found->cause_count && strcmp(found->causes[i].text, ingot_last_error()) != 0) {
        i++;
    }
    found->count++;
    if (i == MOST_CAUSES) {
        return INGOT_OK;
    }
    if (i == found->cause_count) {
        found->causes[found->cause_count++].first_node = node->info.name;
        found->causes[i].text = ingot_arena_format(&found->arena, "%s", ingot_last_error());
    }
    found->causes[i].count++;
    return found->causes[i].text ? INGOT_OK : ingot_fail_memory();
}

static ingot_status report(const ingot_program_source *source, const ingot_logger *logger,
                           const fallbacks *found) {
    ingot_buffer text = {0};
    ingot_status status = INGOT_OK;
    for (size_t i = 0; status == INGOT_OK && i < found->cause_count; i++) {
        status = ingot_buffer_format(&text, "%s%s (%zu, from '%.80s')", i > 0 ? "; " : "",
                                     found->causes[i].text, found->causes[i].count,
                                     found->causes[i].first_node);
    }
    if (status == INGOT_OK && !source->options.falls_back) {
        status = ingot_fail(INGOT_UNSUPPORTED, "the device cannot run %zu of the nodes: %s",
                            found->count, text.data);
    } else if (status == INGOT_OK) {
        ingot_log(logger, INGOT_LOG_WARNING, "the CPU runs %zu of the nodes of '%s': %s",
                  found->count, source->graph->name, text.data);
    }
    ingot_buffer_free(&text);
    return status;
}

/* `holds_data` is by tensor id, and is set here for the outputs. */
static bool reads_data(const ingot_node *node, bool *holds_data) {
    bool reads = false;
    for (size_t i = 0; i < node->input_count; i++) {
        reads |= holds_data[node->inputs[i]->id] || ingot_tensor_is_bound(node->inputs[i]);
    }
    for (size_t i = 0; i < node->output_count; i++) {
        holds_data[node->outputs[i]->id] = reads;
    }
    return reads;
}

ingot_status ingot_place_nodes(const ingot_program_source *source, const ingot_logger *logger,
                               ingot_node_placer place, void *user) {
    fallbacks found = {0};
    bool *holds_data = ingot_arena_alloc(&found.arena, source->graph->tensor_count, sizeof(bool));
    ingot_status status = holds_data ? INGOT_OK : ingot_fail_memory();
    for (size_t i = 0; status == INGOT_OK && i < source->schedule.count; i++) {
        const ingot_node *node = source->schedule.items[i];
        if (place(user, i, reads_data(node, holds_data)) != INGOT_OK) {
            status = note(node, &found);
        }
    }
    status = status == INGOT_OK && found.count > 0 ? report(source, logger, &found) : status;
    ingot_arena_free(&found.arena);
    return status;
}
