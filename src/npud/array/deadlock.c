/* Telling who waits for what, when nothing in the array moves. */
#include "npud/array/array.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MOST_NAMED = 3 /* of each kind */
};

typedef struct report {
    char text[sizeof((npud_control){0}.cause)];
    size_t count;
} report;

static INGOT_PRINTF(2) void add(report *self, const char *pattern, ...) {
    if (self->count++ >= MOST_NAMED) {
        return;
    }
    char line[96];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(line, sizeof line, pattern, arguments);
    va_end(arguments);
    const size_t used = strlen(self->text);
    snprintf(self->text + used, sizeof self->text - used, "%s%s", used > 0 ? "; " : "", line);
}

/* One stuck core soon stops all the others, so they are grouped by their lock, lest it be lost
 * among them. */
static void add_programs(npud_array *self, report *waits) {
    struct {
        ingot_array_tile first;
        ingot_array_tile last;
        unsigned count;
    } groups[INGOT_ARRAY_MOST_LOCKS] = {0};
    INGOT_ARRAY_FOR_TILES (ingot_array_all(self->columns_used), place) {
        const npud_tile *tile = npud_tile_at(self, place);
        if (tile->program && tile->awaited >= 0) {
            if (groups[tile->awaited].count++ == 0) {
                groups[tile->awaited].first = place;
            }
            groups[tile->awaited].last = place;
        }
    }
    for (size_t lock = 0; lock < INGOT_COUNT(groups); lock++) {
        const ingot_array_tile first = groups[lock].first;
        const ingot_array_tile last = groups[lock].last;
        if (groups[lock].count == 1) {
            add(waits, "core (%u,%u) waits for lock %zu", first.column, first.row, lock);
        } else if (groups[lock].count > 1) {
            add(waits, "%u cores from (%u,%u) to (%u,%u) wait for lock %zu", groups[lock].count,
                first.column, first.row, last.column, last.row, lock);
        }
    }
}

static void add_queues(npud_array *self, report *waits) {
    for (uint8_t column = 0; column < (uint8_t)self->columns_used; column++) {
        for (size_t is_outbound = 0; is_outbound < 2; is_outbound++) {
            const size_t channels = ingot_array_kind_of(INGOT_ARRAY_SHIM_ROW).channels;
            for (ingot_array_end end = {{column, INGOT_ARRAY_SHIM_ROW}, 0}; end.channel < channels;
                 end.channel++) {
                if (npud_is_ready(self, end, is_outbound)) {
                    add(waits, "shim (%u,0) has packets to %s on channel %u", column,
                        is_outbound ? "send" : "receive", end.channel);
                }
            }
        }
    }
}

static void add_channel(npud_array *self, ingot_array_end end, bool is_outbound, report *waits) {
    const npud_channel *channel = npud_channel_at(self, end, is_outbound);
    if (channel->count > 0 && !npud_is_ready(self, end, is_outbound)) {
        add(waits, "DMA %s %u of tile (%u,%u) waits for lock %u", is_outbound ? "out" : "in",
            end.channel, end.tile.column, end.tile.row,
            channel->descriptors[channel->next].acquires);
    }
}

/* Those that hold up a packet come first. Any idle channel waits for a full buffer, so of the
 * sources only those count that a shim waits for. */
static void add_streams(npud_array *self, report *waits) {
    const ingot_array_stream *end = self->streams.items + self->streams.count;
    for (const ingot_array_stream *stream = self->streams.items; stream < end; stream++) {
        for (size_t i = 0; npud_is_ready(self, stream->source, true) && i < stream->sink_count;
             i++) {
            add_channel(self, stream->sinks[i], false, waits);
        }
    }
    for (const ingot_array_stream *stream = self->streams.items; stream < end; stream++) {
        if (stream->sinks->tile.row == INGOT_ARRAY_SHIM_ROW &&
            npud_is_ready(self, *stream->sinks, false)) {
            add_channel(self, stream->source, true, waits);
        }
    }
}

ingot_status npud_check_end(npud_array *self) {
    report programs = {0};
    report queues = {0};
    add_programs(self, &programs);
    add_queues(self, &queues);
    if (programs.count + queues.count == 0) {
        return INGOT_OK;
    }
    report channels = {0};
    add_streams(self, &channels);
    const report *const all[] = {&programs, &channels, &queues};
    char text[sizeof programs.text] = "";
    for (size_t i = 0, used = 0; i < INGOT_COUNT(all); i++, used = strlen(text)) {
        if (all[i]->count > 0) {
            snprintf(text + used, sizeof text - used, "%s%.300s", used > 0 ? "; " : "",
                     all[i]->text);
        }
        if (all[i]->count > MOST_NAMED) {
            used = strlen(text);
            snprintf(text + used, sizeof text - used, ", and %zu more", all[i]->count - MOST_NAMED);
        }
    }
    return ingot_fail(INGOT_DEVICE_FAILED, "deadlock: %s", text);
}
