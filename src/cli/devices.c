#include "base/cpu.h"
#include "base/cpu_budget.h"
#include "cli/command.h"
#include "cli/json_writer.h"
#include "ingot/cpu.h"

#include <stdio.h>

static struct { bool json; } settings;

static const cli_option options[] = {
    {NULL, "json", NULL, "print JSON", .flag = &settings.json},
    {0},
};

static void print_text(const ingot_backend *cpu, ingot_cpu_budget budget) {
    printf("processor  %s\n", ingot_cpu_brand().text);
    printf("kernels    %s (this processor runs up to %s)\n", ingot_cpu_isa(cpu),
           ingot_isa_name(ingot_isa_detect()));
    printf("threads    %zu (affinity allows %zu, ", ingot_cpu_threads(cpu), budget.affinity);
    if (budget.quota) {
        printf("the CPU quota %zu)\n", budget.quota);
    } else {
        printf("and there is no CPU quota)\n");
    }
    printf("\nBackends:\n");
    const ingot_backend_info *info;
    for (size_t i = 0; (info = ingot_backend_list(i)); i++) {
        printf("  %-10s %s\n", info->name, info->summary);
    }
}

static ingot_status print_json(const ingot_backend *cpu, ingot_cpu_budget budget) {
    cli_json json;
    INGOT_TRY(cli_json_start(&json, true));
    cli_json_open_object(&json, NULL);
    cli_json_open_object(&json, "cpu");
    cli_json_text(&json, "name", ingot_cpu_brand().text);
    cli_json_text(&json, "isa", ingot_cpu_isa(cpu));
    cli_json_text(&json, "best_isa", ingot_isa_name(ingot_isa_detect()));
    cli_json_unsigned(&json, "threads", ingot_cpu_threads(cpu));
    cli_json_unsigned(&json, "affinity", budget.affinity);
    cli_json_real(&json, "quota", budget.quota ? (double)budget.quota : __builtin_inf());
    cli_json_close_object(&json);
    cli_json_open_array(&json, "backends");
    const ingot_backend_info *info;
    for (size_t i = 0; (info = ingot_backend_list(i)); i++) {
        char version[40];
        snprintf(version, sizeof version, "%u.%u.%u", info->version.major, info->version.minor,
                 info->version.patch);
        cli_json_open_object(&json, NULL);
        cli_json_text(&json, "name", info->name);
        cli_json_text(&json, "version", version);
        cli_json_text(&json, "summary", info->summary);
        cli_json_close_object(&json);
    }
    cli_json_close_array(&json);
    cli_json_close_object(&json);
    return cli_json_finish(&json);
}

static ingot_status run(void) {
    ingot_backend *cpu;
    INGOT_TRY(ingot_backend_create("cpu", NULL, &cpu));
    ingot_cpu_budget budget = ingot_cpu_budget_read("");
    ingot_status status = INGOT_OK;
    if (settings.json) {
        status = print_json(cpu, budget);
    } else {
        print_text(cpu, budget);
    }
    ingot_backend_free(cpu);
    return status;
}

const cli_command cli_devices_command = {
    .name = "devices",
    .summary = "Show the backends, and the kernels and threads chosen for this machine",
    .description = "The environment variable INGOT_ISA caps the instruction set: scalar, avx2, "
                   "avx512 or avx512vnni.",
    .options = options,
    .example = "ingot devices --json",
    .run = run,
};
