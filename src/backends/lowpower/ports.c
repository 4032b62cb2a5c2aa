/* Which of the plan's steps the runner takes, and which become its ports. */
#include "backends/fallbacks.h"
#include "backends/lowpower/compiler.h"
#include "graph/ops/fixed_point.h"

#include <string.h>

typedef struct chooser {
    lowpower_compiler *compiler;
    const ingot_plan *plan;
    size_t next_step;
    const ingot_tensor **sources; /* by buffer: the input that the host would cast to it */
    size_t *decoded;              /* by buffer: the codes that the host would make it of, from 1 */
    size_t *pending;              /* by port: the codes of a state's next value, from 1 */
    uint32_t *assignments;        /* by port: the node that writes that */
} chooser;

size_t lowpower_kernel_number(ingot_kernel_id kernel) {
#define ID(name, member, words) INGOT_KERNEL_##name,
    static const ingot_kernel_id ids[] = {INGOT_IMAGE_KERNELS(ID)};
    size_t number = 0;
    while (number < INGOT_COUNT(ids) && ids[number] != kernel) {
        number++;
    }
    return number;
}

/* Of the buffer that one of the step's pointers leads to. */
static size_t buffer_at(const ingot_step *step, const void *member) {
    const ingot_relocation *relocation = step->relocations;
    while (relocation->offset != (size_t)((const char *)member - (const char *)&step->args)) {
        relocation++;
    }
    return (size_t)relocation->buffer_or_size;
}

/* NULL unless the buffer is the caller's memory. */
static const ingot_tensor *bound_tensor(const chooser *self, size_t buffer) {
    return buffer < self->plan->buffer_count &&
                   self->plan->buffers[buffer].kind == INGOT_BUFFER_BOUND
               ? self->compiler->program->source->graph
                     ->tensors[self->plan->buffers[buffer].tensors[0]]
               : NULL;
}

/* `coding` has no scale for elements that the model has as they are. */
static void add_port(chooser *self, const ingot_tensor *tensor, size_t buffer,
                     ingot_coding coding) {
    lowpower_compiler *compiler = self->compiler;
    lowpower_port *port = &compiler->ports[compiler->port_count++];
    *port = (lowpower_port){tensor, buffer, {.type = coding.type, .zero = coding.zero}};
    memcpy(&port->stored.scale_bits, &coding.scale, sizeof coding.scale);
    compiler->places[buffer].port = compiler->port_count;
    compiler->places[buffer].bytes =
        ingot_tensor_elements(tensor, NULL) * ingot_type_size(coding.type);
}

static void add_step(chooser *self, const ingot_step *step) {
    lowpower_compiler *compiler = self->compiler;
    for (size_t i = 0; i < step->relocation_count; i++) {
        size_t buffer = (size_t)step->relocations[i].buffer_or_size;
        const ingot_tensor *bound = bound_tensor(self, buffer);
        lowpower_place *place = &compiler->places[buffer];
        if (bound && place->port == 0) {
            add_port(self, bound, buffer, (ingot_coding){.type = bound->type});
        }
        place->first_step = place->is_used ? place->first_step : compiler->step_count;
        place->last_step = compiler->step_count;
        place->is_used = true;
    }
    compiler->steps[compiler->step_count++] = *step;
}

static void add_copy(chooser *self, uint32_t node, size_t from, size_t to) {
    const size_t bytes = self->compiler->places[to].bytes;
    const ingot_step copy = {
        .action = INGOT_STEP_LAUNCHES,
        .kernel = INGOT_KERNEL_rearrange,
        .node = node,
        .grid = {(ingot_dim)ingot_ceil_div(bytes, INGOT_TILE_ELEMENTS), 1},
        .args.rearrange = {.walk = {1, {bytes}, .strides = {{1}, {1}}}, .element_bytes = 1},
        .relocations = {{offsetof(ingot_rearrange_args, input), true, (int64_t)from},
                        {offsetof(ingot_rearrange_args, output), true, (int64_t)to}},
        .relocation_count = 2,
    };
    add_step(self, &copy);
}

/* The codes are written where the caller wants them, unless they lie elsewhere already. */
static void give_output(chooser *self, const ingot_step *step, const ingot_tensor *output,
                        size_t codes, ingot_coding coding) {
    lowpower_compiler *compiler = self->compiler;
    size_t buffer = lowpower_is_in_scratch(compiler, codes) ? codes : compiler->place_count++;
    add_port(self, output, buffer, coding);
    if (buffer != codes) {
        add_copy(self, step->node, codes, buffer);
    }
}

static bool take_conversion(chooser *self, const ingot_step *step, const ingot_node *node) {
    const size_t from = buffer_at(step, &step->args.codes.input);
    const size_t to = buffer_at(step, &step->args.codes.output);
    const ingot_tensor *source =
        bound_tensor(self, from) ? bound_tensor(self, from) : self->sources[from];
    const ingot_tensor *output = bound_tensor(self, to);
    const bool is_given = source && source->kind != INGOT_TENSOR_OUTPUT;
    ingot_coding coding;
    if (step->kernel == INGOT_KERNEL_to_floats) {
        self->sources[to] = source;
        return is_given && !output;
    }
    if (!ingot_coding_of(node, &coding)) {
        return false;
    }
    if (step->kernel == INGOT_KERNEL_quantize_linear && is_given && !output) {
        add_port(self, source, to, coding);
    } else if (step->kernel == INGOT_KERNEL_dequantize_linear && output) {
        give_output(self, step, output, from, coding);
    } else if (step->kernel == INGOT_KERNEL_dequantize_linear) {
        self->decoded[to] = from + 1;
    }
    return step->kernel == INGOT_KERNEL_dequantize_linear || (is_given && !output);
}

static size_t count_ports_of(const lowpower_compiler *compiler, const ingot_tensor *tensor) {
    size_t count = 0;
    for (size_t i = 0; i < compiler->port_count; i++) {
        count += compiler->ports[i].tensor == tensor;
    }
    return count;
}

/* The passes have brought the new value to the coding in which the state is read, if it has one. */
static bool take_assignment(chooser *self, const ingot_step *step, const ingot_node *node) {
    const lowpower_compiler *compiler = self->compiler;
    size_t codes = self->decoded[buffer_at(step, &step->args.rearrange.input)];
    for (size_t i = 0; codes != 0 && i < compiler->port_count; i++) {
        if (compiler->ports[i].tensor == node->inputs[0]->state &&
            compiler->ports[i].stored.scale_bits != 0 &&
            count_ports_of(compiler, compiler->ports[i].tensor) == 1) {
            self->pending[i] = codes - 1 == compiler->ports[i].buffer ? 0 : codes;
            self->assignments[i] = step->node;
            return true;
        }
    }
    return false;
}

static bool reads_host_floats(const chooser *self, const ingot_step *step) {
    bool found = false;
    for (size_t i = 0; i < step->relocation_count; i++) {
        size_t buffer = (size_t)step->relocations[i].buffer_or_size;
        found |= self->sources[buffer] || self->decoded[buffer] != 0;
    }
    return found;
}

static bool take_step(chooser *self, const ingot_step *step, const ingot_node *node) {
    if (step->action != INGOT_STEP_LAUNCHES) {
        return false;
    }
    if (step->kernel == INGOT_KERNEL_quantize_linear || step->kernel == INGOT_KERNEL_to_floats ||
        step->kernel == INGOT_KERNEL_dequantize_linear) {
        return take_conversion(self, step, node);
    }
    if (node->op == &ingot_op_assign) {
        return take_assignment(self, step, node);
    }
    bool fits = lowpower_kernel_number(step->kernel) < INGOT_IMAGE_KERNEL_COUNT &&
                !reads_host_floats(self, step);
    if (fits) {
        add_step(self, step);
    }
    return fits;
}

static ingot_status place_node(void *user, size_t index, bool reads_data) {
    (void)reads_data; /* there is no host to do the bookkeeping */
    chooser *self = user;
    const ingot_node *node = self->compiler->program->source->schedule.items[index];
    bool fits = true;
    for (; self->next_step < self->plan->step_count &&
           self->plan->steps[self->next_step].node == index;
         self->next_step++) {
        fits &= take_step(self, &self->plan->steps[self->next_step], node);
    }
    return fits ? INGOT_OK
                : ingot_fail(INGOT_UNSUPPORTED, "%s: %s", node->op->name,
                             node->obstacle ? node->obstacle
                                            : "the runner has no kernel for this form");
}

/* Whether another state is still to take this one's old codes. */
static bool is_awaited(const chooser *self, size_t port) {
    bool found = false;
    for (size_t i = 0; i < self->compiler->port_count; i++) {
        found |= i != port && self->pending[i] == self->compiler->ports[port].buffer + 1;
    }
    return found;
}

/* States are written last, when all have been read. */
static ingot_status write_states(chooser *self) {
    const lowpower_compiler *compiler = self->compiler;
    const lowpower_port *left = NULL;
    for (bool has_written = true; has_written;) {
        has_written = false;
        left = NULL;
        for (size_t i = 0; i < compiler->port_count; i++) {
            if (self->pending[i] != 0 && !is_awaited(self, i)) {
                add_copy(self, self->assignments[i], self->pending[i] - 1,
                         compiler->ports[i].buffer);
                self->pending[i] = 0;
                has_written = true;
            }
            left = self->pending[i] != 0 ? &compiler->ports[i] : left;
        }
    }
    return left ? ingot_fail(INGOT_UNSUPPORTED, "the state '%s' only changes places with others",
                             left->tensor->name)
                : INGOT_OK;
}

/* So that the others keep their numbers. */
static void add_unread_inputs(chooser *self, const ingot_graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const ingot_tensor *input = graph->inputs.items[i];
        if (input->kind == INGOT_TENSOR_INPUT && count_ports_of(self->compiler, input) == 0) {
            add_port(self, input, self->compiler->place_count++,
                     (ingot_coding){.type = input->type});
        }
    }
}

ingot_status lowpower_choose_steps(lowpower_compiler *compiler) {
    const ingot_plan *plan = &compiler->program->plan;
    ingot_arena *arena = &compiler->arena;
    const ingot_graph *graph = compiler->program->source->graph;
    const size_t most_places = plan->buffer_count + plan->step_count + graph->inputs.count;
    chooser self = {
        compiler,
        plan,
        .sources = ingot_arena_alloc(arena, plan->buffer_count, sizeof *self.sources),
        .decoded = ingot_arena_alloc(arena, plan->buffer_count, sizeof *self.decoded),
        .pending = ingot_arena_alloc(arena, most_places, sizeof *self.pending),
        .assignments = ingot_arena_alloc(arena, most_places, sizeof *self.assignments),
    };
    compiler->steps = ingot_arena_alloc(arena, plan->step_count, sizeof *compiler->steps);
    compiler->ports = ingot_arena_alloc(arena, most_places, sizeof *compiler->ports);
    compiler->places = ingot_arena_alloc(arena, most_places, sizeof *compiler->places);
    if (!self.sources || !self.decoded || !self.pending || !self.assignments || !compiler->steps ||
        !compiler->ports || !compiler->places) {
        return ingot_fail_memory();
    }
    for (; compiler->place_count < plan->buffer_count; compiler->place_count++) {
        compiler->places[compiler->place_count].bytes =
            (size_t)plan->buffers[compiler->place_count].bytes;
    }
    ingot_program_source strict = *compiler->program->source;
    strict.options.falls_back = false;
    INGOT_TRY(ingot_place_nodes(&strict, NULL, place_node, &self));
    add_unread_inputs(&self, graph);
    return write_states(&self);
}
