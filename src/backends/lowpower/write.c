/* The image's bytes. runner/format.h has their order. */
#include "backends/lowpower/compiler.h"
#include "base/stream.h"

enum {
    IMAGE_GRAIN = 64
};

typedef struct image_writer {
    lowpower_compiler *compiler;
    ingot_stream_writer records;
    ingot_stream_writer names;
    size_t names_start;
    size_t *port_numbers; /* in the image, by the compiler's */
} image_writer;

static uint32_t put_name(image_writer *self, const char *name) {
    size_t offset = self->names_start + self->names.bytes.size;
    ingot_put_bytes(&self->names, name, strlen(name) + 1);
    return (uint32_t)offset;
}

static size_t count_words(const ingot_step *step) {
#define WORDS(name, member, words) words,
    static const size_t counts[] = {INGOT_IMAGE_KERNELS(WORDS)};
    return counts[lowpower_kernel_number(step->kernel)];
}

static const char *name_of(const lowpower_compiler *compiler, const ingot_step *step) {
    return ingot_cpu_node_of(compiler->program, step)->info.name;
}

static bool is_constant(const lowpower_compiler *compiler, size_t buffer) {
    return compiler->places[buffer].is_used && compiler->places[buffer].port == 0 &&
           !lowpower_is_in_scratch(compiler, buffer);
}

/* Gives the constants their offsets, and returns the image's size. */
static size_t measure(image_writer *self) {
    const lowpower_compiler *compiler = self->compiler;
    size_t bytes = sizeof compiler->header + compiler->port_count * sizeof(ingot_runner_port);
    size_t name_bytes = 0;
    for (size_t i = 0; i < compiler->port_count; i++) {
        name_bytes += strlen(compiler->ports[i].tensor->name) + 1;
    }
    for (const ingot_step *step = compiler->steps; step < compiler->steps + compiler->step_count;
         step++) {
        bytes += sizeof(ingot_image_step) +
                 (count_words(step) + step->relocation_count) * sizeof(uint32_t);
        name_bytes += strlen(name_of(compiler, step)) + 1;
    }
    self->names_start = bytes;
    bytes += name_bytes;
    for (size_t i = 0; i < compiler->place_count; i++) {
        if (is_constant(compiler, i)) {
            compiler->places[i].offset = ingot_round_up(bytes, INGOT_RUNNER_ALIGNMENT);
            bytes = compiler->places[i].offset + compiler->places[i].bytes;
        }
    }
    return ingot_round_up(bytes + 1, IMAGE_GRAIN);
}

static ingot_status put_port(image_writer *self, lowpower_port *port) {
    ingot_runner_needs *needs = &self->compiler->header.needs;
    lowpower_place *place = &self->compiler->places[port->buffer];
    const ingot_tensor *tensor = port->tensor;
    if (place->bytes > INT32_MAX - (size_t)needs->persistent_bytes - INGOT_RUNNER_ALIGNMENT) {
        return ingot_fail(INGOT_LIMIT, "'%s' takes %zu bytes, and an image has 2 GiB", tensor->name,
                          place->bytes);
    }
    self->port_numbers[place->port - 1] = ingot_image_port_count(needs);
    if (tensor->kind == INGOT_TENSOR_STATE) {
        place->offset = port->stored.offset = needs->persistent_bytes;
        needs->persistent_bytes += (uint32_t)ingot_round_up(place->bytes, INGOT_RUNNER_ALIGNMENT);
        needs->state_count++;
    } else {
        ++*(tensor->kind == INGOT_TENSOR_INPUT ? &needs->input_count : &needs->output_count);
    }
    port->stored.name = put_name(self, tensor->name);
    port->stored.bytes = (uint32_t)place->bytes;
    port->stored.rank = (uint32_t)tensor->shape.rank;
    for (size_t axis = 0; axis < tensor->shape.rank; axis++) {
        port->stored.dims[axis] = (uint32_t)tensor->shape.dims[axis];
    }
    ingot_put_bytes(&self->records, &port->stored, sizeof port->stored);
    return INGOT_OK;
}

static ingot_status put_ports_of(image_writer *self, const ingot_tensor *tensor) {
    for (size_t i = 0; i < self->compiler->port_count; i++) {
        INGOT_TRY(self->compiler->ports[i].tensor == tensor
                      ? put_port(self, &self->compiler->ports[i])
                      : INGOT_OK);
    }
    return INGOT_OK;
}

/* In the order in which the graph declares them. */
static ingot_status put_ports(image_writer *self) {
    const ingot_graph *graph = self->compiler->program->source->graph;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        INGOT_TRY(put_ports_of(self, graph->inputs.items[i]));
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        INGOT_TRY(put_ports_of(self, graph->outputs.items[i]));
    }
    for (size_t id = 0; id < graph->tensor_count; id++) {
        bool is_state = graph->tensors[id]->kind == INGOT_TENSOR_STATE;
        INGOT_TRY(is_state ? put_ports_of(self, graph->tensors[id]) : INGOT_OK);
    }
    return INGOT_OK;
}

static uint16_t region_of(const image_writer *self, size_t buffer) {
    const lowpower_compiler *compiler = self->compiler;
    size_t port = compiler->places[buffer].port;
    if (port == 0) {
        return is_constant(compiler, buffer) ? INGOT_IN_IMAGE : INGOT_IN_SCRATCH;
    }
    return compiler->ports[port - 1].tensor->kind == INGOT_TENSOR_STATE
               ? INGOT_IN_PERSISTENT
               : (uint16_t)(INGOT_IN_PORT + self->port_numbers[port - 1]);
}

static ingot_status put_step(image_writer *self, const ingot_step *step) {
    const lowpower_compiler *compiler = self->compiler;
    const ingot_image_step record = {(uint32_t)lowpower_kernel_number(step->kernel),
                                     put_name(self, name_of(compiler, step)),
                                     {(uint32_t)step->grid[0], (uint32_t)step->grid[1]},
                                     (uint32_t)count_words(step),
                                     (uint32_t)step->relocation_count};
    int64_t words[sizeof step->args / sizeof(int64_t)];
    ingot_image_address addresses[INGOT_MAX_RELOCATIONS];
    memcpy(words, &step->args, sizeof words);
    for (size_t i = 0; i < step->relocation_count; i++) {
        size_t buffer = (size_t)step->relocations[i].buffer_or_size;
        addresses[i] = (ingot_image_address){
            (uint16_t)(step->relocations[i].offset / sizeof *words), region_of(self, buffer)};
        words[addresses[i].word] = (int64_t)compiler->places[buffer].offset;
    }
    ingot_put_bytes(&self->records, &record, sizeof record);
    for (size_t i = 0; i < record.word_count; i++) {
        int32_t word = (int32_t)words[i];
        if (word != words[i]) {
            return ingot_fail(INGOT_LIMIT, "node '%s': a size of %lld does not fit 32 bits",
                              name_of(compiler, step), (long long)words[i]);
        }
        ingot_put_bytes(&self->records, &word, sizeof word);
    }
    ingot_put_bytes(&self->records, addresses, step->relocation_count * sizeof *addresses);
    return INGOT_OK;
}

static ingot_status write_image(image_writer *self, ingot_pages *image) {
    lowpower_compiler *compiler = self->compiler;
    const size_t bytes = measure(self);
    if (bytes > INT32_MAX) {
        return ingot_fail(INGOT_LIMIT, "the image would take %zu bytes, and may have 2 GiB", bytes);
    }
    INGOT_TRY(put_ports(self));
    for (size_t i = 0; i < compiler->step_count; i++) {
        INGOT_TRY(put_step(self, &compiler->steps[i]));
    }
    INGOT_TRY(self->records.status);
    INGOT_TRY(self->names.status);
    INGOT_TRY(ingot_pages_alloc(bytes, true, image));
    ingot_image_header *header = memcpy(image->data, &compiler->header, sizeof *header);
    memcpy(header + 1, ingot_buffer_view(&self->records.bytes).data, self->records.bytes.size);
    memcpy(image->data + self->names_start, ingot_buffer_view(&self->names.bytes).data,
           self->names.bytes.size);
    for (size_t i = 0; i < compiler->place_count; i++) {
        if (is_constant(compiler, i) && compiler->places[i].bytes > 0) {
            memcpy(image->data + compiler->places[i].offset, compiler->program->addresses[i],
                   compiler->places[i].bytes);
        }
    }
    memcpy(header->magic, INGOT_IMAGE_MAGIC, sizeof header->magic);
    header->version = INGOT_IMAGE_VERSION;
    header->bytes = (uint32_t)bytes;
    header->step_count = (uint32_t)compiler->step_count;
    header->checksum = ingot_image_checksum(header);
    return INGOT_OK;
}

ingot_status lowpower_write_image(lowpower_compiler *compiler, ingot_pages *image) {
    image_writer self = {compiler,
                         .port_numbers = ingot_arena_alloc(&compiler->arena, compiler->port_count,
                                                           sizeof *self.port_numbers)};
    ingot_status status = self.port_numbers ? write_image(&self, image) : ingot_fail_memory();
    ingot_buffer_free(&self.records.bytes);
    ingot_buffer_free(&self.names.bytes);
    return status;
}
