#include "cli/profile.h"

#include "base/file.h"
#include "cli/graph/network.h"
#include "cli/profile/table.h"
#include "cli/profile/trace.h"
#include "cli/terminal.h"

static profile_recording recording;
static const char *trace_path;

/* Finds a bad path before the work instead of after it. Opening a pipe would end its reader. */
static ingot_status check_destination(const char *path, const char *model_path) {
    if (path[0] == '\0') {
        return cli_fail_usage("option --profile: the path is empty");
    }
    if (ingot_path_same_file(path, model_path)) {
        return cli_fail_usage("--profile would replace the model %s", model_path);
    }
    if (!ingot_path_exists(path) || ingot_path_is_folder(path)) {
        ingot_output_file *trial;
        INGOT_TRY(ingot_output_open(path, &trial));
        ingot_output_discard(trial);
    }
    return INGOT_OK;
}

ingot_status cli_profile_model(const char *path, const cli_model_settings *settings,
                               ingot_profiler *profiler) {
    INGOT_TRY(check_destination(settings->profile, path));
    trace_path = settings->profile;
    return profile_add_model(&recording, path, settings->threads, !cli_is_network(path), profiler);
}

static ingot_status measure_ceilings(profile_model *model) {
    const ingot_config configs[] = {{INGOT_CPU_THREADS, {.integer = model->threads}}, {0}};
    ingot_backend *cpu;
    INGOT_TRY(ingot_backend_create("cpu", configs, &cpu));
    model->ceilings.struct_size = sizeof model->ceilings;
    ingot_status status = ingot_cpu_measure_ceilings(cpu, &model->ceilings);
    ingot_backend_free(cpu);
    return status;
}

/* The times are worth having without them, so a failure is only a warning. */
static void find_ceilings(profile_model *model) {
    if (model->used_device || model->used_npu) {
        return;
    }
    for (const profile_model *other = recording.models; other != model; other = other->next) {
        if (other->threads == model->threads && other->ceilings.read_bytes > 0) {
            model->ceilings = other->ceilings;
            return;
        }
    }
    if (measure_ceilings(model) != INGOT_OK) {
        ingot_logger logger = cli_logger(false);
        ingot_log(&logger, INGOT_LOG_WARNING, "%s", ingot_last_error());
    }
}

static ingot_status report(void) {
    if (recording.out_of_memory) {
        return ingot_fail(INGOT_NO_MEMORY, "out of memory for the profile");
    }
    INGOT_TRY(cli_flush_stdout()); /* on a terminal, the results come first */
    INGOT_TRY(profile_write_trace(&recording, trace_path));
    for (profile_model *model = recording.models; model; model = model->next) {
        find_ceilings(model);
        INGOT_TRY(profile_print_tables(model));
    }
    if (recording.steps_left_out > 0) {
        fprintf(stderr,
                "\nThe trace holds the first %zu steps and leaves out %zu. The tables count all.\n",
                recording.slice_count, recording.steps_left_out);
    }
    return INGOT_OK;
}

ingot_status cli_profile_finish(ingot_status status) {
    if (status == INGOT_OK && recording.models) {
        status = report();
    }
    profile_free(&recording);
    return status;
}
