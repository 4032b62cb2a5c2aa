#include "cli/inspect/blob/placement.h"

typedef struct reader {
    placement *found;
    int64_t wanted; /* the stage, or -1 for the one that moves the most */
    size_t columns;
    placed_stage stage;
    stage_layout layout;
} reader;

static ingot_status count_queue(reader *self, ingot_string queue) {
    for (size_t transfers = 0, bytes; queue.size > 0;
         queue = (ingot_string){queue.data + bytes, queue.size - bytes}) {
        if (transfers > 0) {
            ingot_npu_command command;
            INGOT_TRY(ingot_npu_decode(queue, true, &command));
            bool moves =
                command.header.type == INGOT_NPU_DMA_IN || command.header.type == INGOT_NPU_DMA_OUT;
            self->stage.bytes_moved += moves ? ingot_npu_reach_of(&command.dma).bytes : 0;
            bytes = command.header.bytes;
            transfers--;
        } else {
            ingot_array_command command;
            INGOT_TRY(ingot_array_decode(queue, self->columns, &command));
            self->stage.packets++;
            bytes = command.header.bytes;
            transfers = command.packet.transfers;
        }
    }
    return INGOT_OK;
}

static void name_program(reader *self, uint32_t id) {
    const ingot_npu_code *code = &self->found->blob->code;
    for (size_t i = 0; i < code->manifest.kernel_count; i++) {
        const ingot_npu_kernel kernel = ingot_npu_kernel_at(code, i);
        if (kernel.id == id) {
            memcpy(self->stage.program, kernel.name, sizeof kernel.name);
        }
    }
}

static void note_at(const ingot_array_command *command, placed_tile *tile) {
    const uint16_t type = command->header.type;
    tile->has_program |= type == INGOT_ARRAY_LOAD;
    for (size_t i = 0; type == INGOT_ARRAY_SET_CHANNEL && i < command->ring.count; i++) {
        const ingot_array_descriptor *buffer = &command->ring.descriptors[i];
        tile->bytes = (uint32_t)ingot_max(tile->bytes, buffer->address + buffer->bytes);
    }
    if (type == INGOT_ARRAY_WRITE &&
        command->write.address == offsetof(ingot_array_parameters, jobs)) {
        memcpy(&tile->jobs, command->write.data, sizeof tile->jobs);
    }
}

static ingot_status end_stage(reader *self) {
    placement *found = self->found;
    placed_stage *stage = &self->stage;
    INGOT_TRY(ingot_array_trace_streams(&self->layout.switches, &self->layout.streams));
    stage->stream_count = self->layout.streams.count;
    INGOT_ARRAY_FOR_TILES (ingot_array_all(self->columns), place) {
        const placed_tile *tile = &self->layout.tiles[place.column][place.row];
        stage->columns = tile->bytes > 0 ? place.column + 1U : stage->columns;
        stage->cores += tile->has_program;
        stage->data_bytes = ingot_max(stage->data_bytes, tile->has_program ? tile->bytes : 0);
    }
    if (self->wanted < 0 ? found->stage_count == 0 ||
                               stage->bytes_moved > found->stages[found->chosen_stage].bytes_moved
                         : (size_t)self->wanted == found->stage_count) {
        found->chosen_stage = found->stage_count;
        found->chosen_columns = self->columns;
        found->layout = self->layout;
    }
    INGOT_TRY(INGOT_GROW(found->stages, found->stage_capacity, found->stage_count + 1));
    found->stages[found->stage_count++] = *stage;
    return INGOT_OK;
}

static ingot_status read_step(reader *self, const ingot_array_recorded_step *step) {
    for (size_t at = sizeof(ingot_npu_batch_header), bytes; at < step->code.size; at += bytes) {
        ingot_array_command command;
        INGOT_TRY(ingot_array_decode((ingot_string){step->code.data + at, step->code.size - at},
                                     self->columns, &command));
        bytes = command.header.bytes;
        INGOT_ARRAY_FOR_TILES (command.tiles, tile) {
            note_at(&command, &self->layout.tiles[tile.column][tile.row]);
        }
        if (command.header.type == INGOT_ARRAY_RESET) {
            self->stage = (placed_stage){.program = "dma"};
            memset(&self->layout, 0, offsetof(stage_layout, streams));
        } else if (command.header.type == INGOT_ARRAY_CONNECT) {
            ingot_array_connect(&self->layout.switches, &command);
        } else if (command.header.type == INGOT_ARRAY_LOAD) {
            name_program(self, command.program);
        } else if (command.header.type == INGOT_ARRAY_QUEUE) {
            INGOT_TRY(
                count_queue(self, (ingot_string){step->code.data + at + bytes, command.length}));
            bytes += command.length;
        }
        self->stage.node = step->node;
        self->stage.control_bytes += bytes;
        INGOT_TRY(command.header.type == INGOT_ARRAY_AWAIT ? end_stage(self) : INGOT_OK);
    }
    return INGOT_OK;
}

static ingot_status read_graph(reader *self, const ingot_array_record *record) {
    placement *found = self->found;
    placed_graph graph = {record->name, record->columns, .first_stage = found->stage_count};
    const char *last_code = NULL; /* code that is new lies after all before it */
    self->columns = record->columns;
    for (size_t i = 0; i < record->step_count; i++) {
        const ingot_array_recorded_step *step = &record->steps[i];
        INGOT_TRY_WITHIN(read_step(self, step), "node '%s'", step->node);
        graph.submit_bytes +=
            offsetof(ingot_npu_start, arguments) + step->argument_count * sizeof(uint64_t);
        if (!last_code || step->code.data > last_code) {
            graph.control_bytes += step->code.size;
            last_code = step->code.data;
        }
    }
    graph.stage_end = found->stage_count;
    INGOT_TRY(INGOT_GROW(found->graphs, found->graph_capacity, found->graph_count + 1));
    found->graphs[found->graph_count++] = graph;
    return INGOT_OK;
}

ingot_status placement_read(const inspect_blob_settings *settings, placement *self) {
    if (settings->shapes->count > 0) {
        return cli_fail_usage("--shape: control code is for the sizes that `compile` was given");
    }
    reader all = {self, .wanted = settings->stage};
    for (ingot_stream_reader in = {self->blob->data[INGOT_NPU_TILING_TABLE], false};
         in.rest.size > 0;) {
        ingot_array_record record;
        ingot_status status = ingot_array_read_record(&in, &record);
        status = status == INGOT_OK ? read_graph(&all, &record) : status;
        ingot_free(record.steps);
        INGOT_TRY(status);
    }
    return settings->stage < (int64_t)self->stage_count
               ? INGOT_OK
               : cli_fail_usage("--stage: the blob has %zu stages", self->stage_count);
}

void placement_free(placement *self) {
    ingot_free(self->graphs);
    ingot_free(self->stages);
}
