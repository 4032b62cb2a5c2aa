#include "backends/backend.h"
#include "backends/npu/driver/device.h"
#include "base/cpu.h"
#include "base/cpu_budget.h"
#include "base/pool.h"
#include "cli/backend_choice.h"
#include "cli/command.h"
#include "cli/json_output.h"
#include "cli/model_options.h"

#include <stdio.h>

static struct {
    bool json;
    bool ceilings;
    int64_t threads;
} settings;

static const cli_option options[] = {
    {NULL, "json", NULL, "print JSON", .flag = &settings.json},
    {NULL, "ceilings", NULL, "measure the CPU's peak rates of arithmetic and of reading memory",
     .flag = &settings.ceilings},
    {"t", "threads", "N", "CPU threads (default: all that affinity and the quota allow)",
     .integer = &settings.threads, .min = 1, .max = INGOT_MAX_THREADS},
    {0},
};

static void print_ceilings_text(const ingot_cpu_ceilings *ceilings) {
    printf("\nCeilings:\n");
    printf("  int8       %.0f GMAC/s\n", ceilings->int8_multiply_adds / 1e9);
    if (ceilings->amx_multiply_adds > 0) {
        printf("  int8, AMX  %.0f GMAC/s\n", ceilings->amx_multiply_adds / 1e9);
    }
    printf("  fp32       %.0f GMAC/s\n", ceilings->fp32_multiply_adds / 1e9);
    printf("  read       %.1f GB/s\n", ceilings->read_bytes / 1e9);
}

static void print_ceilings_json(ingot_json_writer *json, const ingot_cpu_ceilings *ceilings) {
    ingot_json_open_object(json, "ceilings");
    ingot_json_put_real(json, "int8_gmacs", ceilings->int8_multiply_adds / 1e9);
    ingot_json_put_real(json, "amx_int8_gmacs", ceilings->amx_multiply_adds / 1e9);
    ingot_json_put_real(json, "fp32_gmacs", ceilings->fp32_multiply_adds / 1e9);
    ingot_json_put_real(json, "read_gbs", ceilings->read_bytes / 1e9);
    ingot_json_close_object(json);
}

typedef struct gpu_kind {
    const char *backend;
    const char *title;
    const char *standing; /* NULL once it is proven on hardware */
} gpu_kind;

static const gpu_kind gpu_kinds[] = {{"opencl", "OpenCL", NULL},
                                     {"cuda", "CUDA", INGOT_CUDA_STANDING}};

/* In the order of the ingot_tensor_cores flags. */
static const char *const core_names[] = {"int8", "f16", "bf16", "fp8", "nvfp4"};

/* Opens the first usable device from `*index` on. NULL after the last; the last error says why. */
static ingot_backend *open_gpu(const gpu_kind *kind, int64_t *index) {
    for (;; ++*index) {
        ingot_backend *backend;
        if (cli_probe_gpu(kind->backend, *index, &backend) != INGOT_LIMIT) {
            return backend;
        }
        fprintf(stderr, "ingot: warning: %s device %d: %s\n", kind->title, (int)*index,
                ingot_last_error());
    }
}

static const char *describe_fp16(const ingot_gpu_info *info) {
    return info->has_half_arithmetic ? "half tensors, and half sums where safe"
                                     : "runs as hybrid, since the device has no half arithmetic";
}

static void print_cores_text(uint32_t cores) {
    if (cores == 0) {
        return;
    }
    printf("  tensor cores");
    for (size_t i = 0; i < INGOT_COUNT(core_names); i++) {
        if (cores >> i & 1) {
            printf(" %s", core_names[i]);
        }
    }
    printf("\n");
}

static void print_gpus_text(const gpu_kind *kind) {
    ingot_backend *backend;
    int64_t index = 0;
    for (; (backend = open_gpu(kind, &index)); index++) {
        const ingot_gpu_info *info = ingot_gpu_get_info(backend);
        printf("\n%s device %d: %s%s\n", kind->title, (int)index, info->name,
               info->is_cpu ? " (a CPU)" : "");
        if (kind->standing) {
            printf("  kernels      %s\n", kind->standing);
        }
        printf("  driver       %s %s\n", info->platform, info->driver_version);
        printf("  memory       %.1f GB\n", (double)info->memory_bytes / 1e9);
        printf("  fp16         %s\n", describe_fp16(info));
        printf("  int8         %s\n", info->has_integer_dots ? "dot products" : "through floats");
        print_cores_text(info->tensor_cores);
        for (size_t hint = 0; cli_hint_names[hint]; hint++) {
            printf("  hint %-7s %s\n", cli_hint_names[hint], info->hint_effects[hint]);
        }
        printf("  priority     %s\n", info->priority_effect);
        ingot_backend_free(backend);
    }
    if (index == 0) {
        printf("\n%s: %s\n", kind->title, ingot_last_error());
    }
}

static void print_gpus_json(ingot_json_writer *json, const gpu_kind *kind) {
    ingot_backend *backend;
    ingot_json_open_array(json, kind->backend);
    for (int64_t index = 0; (backend = open_gpu(kind, &index)); index++) {
        const ingot_gpu_info *info = ingot_gpu_get_info(backend);
        ingot_json_open_object(json, NULL);
        ingot_json_put_unsigned(json, "index", (uint64_t)index);
        ingot_json_put_text(json, "name", info->name);
        ingot_json_put_text(json, "kind", info->is_cpu ? "cpu" : "gpu");
        ingot_json_put_text(json, "platform", info->platform);
        ingot_json_put_text(json, "driver", info->driver_version);
        ingot_json_put_unsigned(json, "memory", info->memory_bytes);
        ingot_json_put_text(json, "fp16", describe_fp16(info));
        ingot_json_open_array(json, "tensor_cores");
        for (size_t i = 0; i < INGOT_COUNT(core_names); i++) {
            if (info->tensor_cores >> i & 1) {
                ingot_json_put_text(json, NULL, core_names[i]);
            }
        }
        ingot_json_close_array(json);
        ingot_json_open_object(json, "hints");
        for (size_t hint = 0; cli_hint_names[hint]; hint++) {
            ingot_json_put_text(json, cli_hint_names[hint], info->hint_effects[hint]);
        }
        ingot_json_close_object(json);
        ingot_json_put_text(json, "priority", info->priority_effect);
        ingot_json_close_object(json);
        ingot_backend_free(backend);
    }
    ingot_json_close_array(json);
}

static void print_npu_text(void) {
    ingot_npu_device device;
    if (ingot_npu_open_device(NULL, NULL, &device) == INGOT_OK) {
        printf("\nNPU: a software device of %u cores at %s\n", device.status.cores,
               device.socket.data);
    } else {
        printf("\nNPU: no shared software device is running; --backend npu starts a private one\n");
    }
    ingot_npu_close_device(&device);
}

static void print_npu_json(ingot_json_writer *json) {
    ingot_npu_device device;
    bool is_running = ingot_npu_open_device(NULL, NULL, &device) == INGOT_OK;
    ingot_json_open_object(json, "npu");
    ingot_json_put_text(json, "kind", "software");
    ingot_json_put_text(json, "socket", is_running ? device.socket.data : NULL);
    ingot_json_put_unsigned(json, "cores", device.status.cores);
    ingot_json_close_object(json);
    ingot_npu_close_device(&device);
}

static void print_text(const ingot_backend *cpu, ingot_cpu_budget budget,
                       const ingot_cpu_ceilings *ceilings) {
    printf("processor  %s\n", ingot_cpu_brand().text);
    printf("kernels    %s (this processor runs up to %s)\n", ingot_cpu_isa(cpu),
           ingot_isa_name(ingot_isa_detect()));
    printf("threads    %zu (affinity allows %zu, ", ingot_cpu_threads(cpu), budget.affinity);
    if (budget.quota) {
        printf("the CPU quota %zu)\n", budget.quota);
    } else {
        printf("and there is no CPU quota)\n");
    }
    if (settings.ceilings) {
        print_ceilings_text(ceilings);
    }
    printf("\nBackends:\n");
    const ingot_backend_info *info;
    for (size_t i = 0; (info = ingot_backend_list(i)); i++) {
        printf("  %-10s %s\n", info->name, info->summary);
    }
    if (!settings.ceilings) {
        for (size_t i = 0; i < INGOT_COUNT(gpu_kinds); i++) {
            print_gpus_text(&gpu_kinds[i]);
        }
        print_npu_text();
    }
}

static ingot_status print_json(const ingot_backend *cpu, ingot_cpu_budget budget,
                               const ingot_cpu_ceilings *ceilings) {
    ingot_json_writer json;
    INGOT_TRY(cli_json_start(&json, true));
    ingot_json_open_object(&json, NULL);
    ingot_json_open_object(&json, "cpu");
    ingot_json_put_text(&json, "name", ingot_cpu_brand().text);
    ingot_json_put_text(&json, "isa", ingot_cpu_isa(cpu));
    ingot_json_put_text(&json, "best_isa", ingot_isa_name(ingot_isa_detect()));
    ingot_json_put_unsigned(&json, "threads", ingot_cpu_threads(cpu));
    ingot_json_put_unsigned(&json, "affinity", budget.affinity);
    ingot_json_put_real(&json, "quota", budget.quota ? (double)budget.quota : __builtin_inf());
    ingot_json_close_object(&json);
    if (settings.ceilings) {
        print_ceilings_json(&json, ceilings);
    } else {
        for (size_t i = 0; i < INGOT_COUNT(gpu_kinds); i++) {
            print_gpus_json(&json, &gpu_kinds[i]);
        }
        print_npu_json(&json);
    }
    ingot_json_open_array(&json, "backends");
    const ingot_backend_info *info;
    for (size_t i = 0; (info = ingot_backend_list(i)); i++) {
        char version[40];
        snprintf(version, sizeof version, "%u.%u.%u", info->version.major, info->version.minor,
                 info->version.patch);
        ingot_json_open_object(&json, NULL);
        ingot_json_put_text(&json, "name", info->name);
        ingot_json_put_text(&json, "version", version);
        ingot_json_put_text(&json, "summary", info->summary);
        ingot_json_close_object(&json);
    }
    ingot_json_close_array(&json);
    ingot_json_close_object(&json);
    return cli_json_finish(&json);
}

static ingot_status describe(ingot_backend *cpu) {
    ingot_cpu_budget budget = ingot_cpu_budget_read("");
    ingot_cpu_ceilings ceilings = {.struct_size = sizeof ceilings};
    if (settings.ceilings) {
        INGOT_TRY(ingot_cpu_measure_ceilings(cpu, &ceilings));
    }
    if (settings.json) {
        return print_json(cpu, budget, &ceilings);
    }
    print_text(cpu, budget, &ceilings);
    return INGOT_OK;
}

static ingot_status run(void) {
    const ingot_config configs[] = {{INGOT_CPU_THREADS, {.integer = settings.threads}}, {0}};
    ingot_backend *cpu;
    INGOT_TRY(ingot_backend_create("cpu", configs, &cpu));
    ingot_status status = describe(cpu);
    ingot_backend_free(cpu);
    return status;
}

const cli_command cli_devices_command = {
    .name = "devices",
    .summary = "Show the backends, and the kernels and threads chosen for this machine",
    .description = "The environment variable INGOT_ISA caps the instruction set: scalar, avx2, "
                   "avxvnni, avx512, avx512vnni or amx; on AArch64, scalar, neon, dotprod or i8mm. "
                   "The ceilings are those of that set and of -t.",
    .options = options,
    .example = "ingot devices --ceilings -t 2 --json",
    .run = run,
};
