/* The backend "lowpower": it prepares an image, and stands in for the firmware that runs it. */
#include "backends/lowpower/compiler.h"
#include "backends/lowpower/program.h"
#include "graph/ops/fixed_point.h"
#include "ingot/lowpower.h"

#include <math.h>
#include <string.h>

enum {
    DEFAULT_CLOCK_MHZ = 200,
    MOST_STEPS = 16384 /* laying out the scratch takes their square */
};

typedef struct lowpower_backend {
    ingot_cpu_device cpu; /* packs the weights */
    int64_t frames_per_second;
    int64_t clock_mhz;
} lowpower_backend;

static ingot_status create(ingot_backend *backend, const ingot_config *configs) {
    lowpower_backend *self = (lowpower_backend *)backend;
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_LOWPOWER_FPS), .integer = &self->frames_per_second, .max = 1000000},
        {INGOT_KEY(INGOT_LOWPOWER_CLOCK_MHZ), .integer = &self->clock_mhz, .min = 1, .max = 100000},
        {0},
    };
    self->clock_mhz = DEFAULT_CLOCK_MHZ;
    backend->is_fixed_point = true;
    return ingot_cpu_create_with(backend, configs, rules);
}

static ingot_status check_graph(const ingot_program_source *source) {
    const ingot_dims *dims = &source->graph->dims;
    if (source->graph->as_subgraph) {
        return ingot_fail(INGOT_UNSUPPORTED, "the low-power runner has no branches or loops");
    }
    if (source->debug.on_output) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "the low-power runner shows no layers; the NPU's target "
                          "fixed does, and has the same arithmetic");
    }
    for (size_t i = 0; i < dims->count; i++) {
        if (dims->entries[i].formula->kind <= INGOT_FORMULA_MEASURED) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "the low-power runner's memory is static, and the size '%s' is not "
                              "fixed; --shape fixes an input's",
                              dims->entries[i].name);
        }
    }
    return INGOT_OK;
}

static ingot_status check_rate(const lowpower_backend *backend, lowpower_compiler *compiler) {
    const ingot_step *longest = compiler->steps;
    double cycles = 0;
    double most = 0;
    for (const ingot_step *step = compiler->steps; step < compiler->steps + compiler->step_count;
         step++) {
        const double own = lowpower_count_cycles(step);
        cycles += own;
        longest = own > most ? step : longest;
        most = fmax(most, own);
    }
    compiler->header.kilocycles = (uint32_t)fmin(ceil(cycles / 1000), UINT32_MAX);
    double hertz = (double)backend->clock_mhz * 1e6;
    if (cycles * (double)backend->frames_per_second <= hertz) {
        return INGOT_OK;
    }
    return ingot_fail(INGOT_LIMIT,
                      "%lld frames a second cannot be met: a frame takes a modelled %.0f cycles of "
                      "a Cortex-M4, so %lld MHz give %.4g and the rate needs %.0f MHz; node '%s' "
                      "takes %.0f%% of them",
                      (long long)backend->frames_per_second, cycles, (long long)backend->clock_mhz,
                      hertz / cycles, ceil(cycles * (double)backend->frames_per_second / 1e6),
                      ingot_cpu_node_of(compiler->program, longest)->info.name,
                      100 * most / cycles);
}

static ingot_status compile(const lowpower_backend *backend, const ingot_program_source *source,
                            ingot_cpu_program *planned, lowpower_compiler *compiler,
                            ingot_pages *image) {
    INGOT_TRY(ingot_cpu_program_plan(planned, &backend->cpu, source,
                                     (ingot_plan_options){.isa = backend->cpu.isa}));
    if (planned->plan.step_count > MOST_STEPS) {
        return ingot_fail(INGOT_LIMIT, "it has %zu steps, and an image at most %d",
                          planned->plan.step_count, MOST_STEPS);
    }
    INGOT_TRY(lowpower_choose_steps(compiler));
    INGOT_TRY(check_rate(backend, compiler));
    INGOT_TRY(lowpower_plan_scratch(compiler));
    INGOT_TRY(ingot_cpu_program_load(planned));
    return lowpower_write_image(compiler, image);
}

static ingot_status start_runner(ingot_lowpower_program *self) {
    ingot_runner *runner = &self->runner;
    ingot_status status = ingot_runner_open(runner, self->image.data, self->image.size);
    INGOT_TRY(status == INGOT_OK ? status : ingot_fail(status, "%s", runner->error));
    const ingot_runner_needs *needs = ingot_runner_get_needs(runner);
    const size_t ports = ingot_image_port_count(needs);
    void *scratch = ingot_arena_alloc(&self->memory, needs->scratch_bytes, 1);
    uint8_t *persistent = ingot_arena_alloc(&self->memory, needs->persistent_bytes, 1);
    self->tensors = ingot_arena_alloc(&self->memory, ports, sizeof *self->tensors);
    self->elements = ingot_arena_alloc(&self->memory, ports, sizeof *self->elements);
    if (!scratch || !persistent || !self->tensors || !self->elements) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < ports; i++) {
        const ingot_runner_port *port = ingot_runner_get_port(runner, i);
        self->tensors[i] =
            ingot_graph_find_tensor(self->graph, ingot_runner_port_name(runner, port));
        self->elements[i] = self->tensors[i]->kind == INGOT_TENSOR_STATE
                                ? persistent + port->offset
                                : ingot_arena_alloc(&self->memory, port->bytes, 1);
        INGOT_TRY(self->elements[i] ? INGOT_OK : ingot_fail_memory());
    }
    return ingot_runner_bind(runner, scratch, needs->scratch_bytes, persistent,
                             needs->persistent_bytes);
}

static ingot_status prepare(ingot_backend *backend, const ingot_program_source *source,
                            void *program) {
    const lowpower_backend *own = (const lowpower_backend *)backend;
    ingot_lowpower_program *self = program;
    INGOT_TRY(check_graph(source));
    ingot_cpu_program planned = {0};
    lowpower_compiler compiler = {.program = &planned};
    ingot_status status = compile(own, source, &planned, &compiler, &self->image);
    ingot_arena_free(&compiler.arena);
    ingot_cpu_program_release(&planned);
    INGOT_TRY(status);
#define TAKE_KERNEL(name, member, words)                                                           \
    self->kernels[INGOT_IMAGE_##name] = ingot_kernels_for(own->cpu.isa)[INGOT_KERNEL_##name];
    INGOT_IMAGE_KERNELS(TAKE_KERNEL)
    self->graph = source->graph;
    ingot_log(&backend->logger, INGOT_LOG_INFO,
              "lowpower: %u bytes of scratch, %u persistent, and a modelled %u kilocycles a frame",
              compiler.header.needs.scratch_bytes, compiler.header.needs.persistent_bytes,
              compiler.header.kilocycles);
    return start_runner(self);
}

static void release(void *program) {
    ingot_lowpower_program *self = program;
    ingot_arena_free(&self->memory);
    ingot_pages_free(&self->image);
}

/* Between the caller's values and a port's codes. A state's floats hold its codes exactly. */
static void convert(const ingot_lowpower_program *self, size_t index,
                    const ingot_arguments *arguments, bool to_codes) {
    const ingot_runner_port *port = ingot_runner_get_port(&self->runner, index);
    const ingot_tensor *tensor = self->tensors[index];
    const ingot_value reals = ingot_value_of(tensor, arguments->data[tensor->id], NULL);
    const ingot_value codes = {self->elements[index], (ingot_type)port->type, .count = reals.count};
    ingot_coding coding = {codes.type, .zero = port->zero};
    memcpy(&coding.scale, &port->scale_bits, sizeof coding.scale);
    if (coding.scale == 0) {
        ingot_copy_elements(to_codes ? &codes : &reals, 0, to_codes ? &reals : &codes, 0,
                            reals.count);
        return;
    }
    for (size_t i = 0; i < reals.count; i++) {
        if (to_codes) {
            ingot_set_integer(&codes, i,
                              ingot_round_to_code(coding, (float)ingot_real_at(&reals, i)));
        } else {
            ingot_set_real(&reals, i,
                           (float)(ingot_integer_at(&codes, i) - coding.zero) * coding.scale);
        }
    }
}

static ingot_status execute(void *program, const ingot_arguments *arguments) {
    ingot_lowpower_program *self = program;
    const ingot_runner_needs *needs = ingot_runner_get_needs(&self->runner);
    for (size_t i = 0; i < ingot_image_port_count(needs); i++) {
        if (self->tensors[i]->kind != INGOT_TENSOR_OUTPUT) {
            convert(self, i, arguments, true);
        }
    }
    ingot_status status =
        ingot_runner_run_with(&self->runner, self->kernels, (const void *const *)self->elements,
                              self->elements + needs->input_count);
    INGOT_TRY(status == INGOT_OK ? status : ingot_fail(status, "%s", self->runner.error));
    for (size_t i = needs->input_count; i < ingot_image_port_count(needs); i++) {
        convert(self, i, arguments, false);
    }
    return INGOT_OK;
}

size_t ingot_lowpower_image_bytes(ingot_mapping file) {
    ingot_image_header header;
    if (file.size < sizeof header ||
        memcmp(file.data, INGOT_IMAGE_MAGIC, sizeof header.magic) != 0) {
        return 0;
    }
    memcpy(&header, file.data, sizeof header);
    return ingot_max(header.bytes, sizeof header);
}

static ingot_status write_prefix(const ingot_binary_parts *parts, ingot_output_file *file) {
    if (parts->program_count != 1) {
        return ingot_fail(INGOT_UNSUPPORTED, "a low-power image holds one graph, not %zu",
                          parts->program_count);
    }
    const ingot_lowpower_program *self = parts->programs[0];
    return ingot_output_write(file, self->image.data, ingot_image_header_of(&self->runner)->bytes);
}

const ingot_backend_class ingot_lowpower_backend = {
    .info = {"lowpower", "an always-on runner in static memory, here in software", {0, 1, 0}},
    .backend_bytes = sizeof(lowpower_backend),
    .program_bytes = sizeof(ingot_lowpower_program),
    .create = create,
    .write_prefix = write_prefix,
    .prepare = prepare,
    .release = release,
    .execute = execute,
};
