#include "cli/profile/trace.h"

#include "cli/json_writer.h"

static const char *const kind_names[] = {
    [INGOT_STEP_OTHER] = "other",
    [INGOT_STEP_MATMUL] = "matmul",
    [INGOT_STEP_ATTENTION] = "attention",
};

typedef struct trace {
    cli_json json;
    uint64_t origin_ns;
} trace;

static void open_event(cli_json *json, const profile_model *model, const char *type,
                       const char *name) {
    cli_json_open_object(json, NULL);
    cli_json_text(json, "ph", type);
    cli_json_text(json, "name", name);
    cli_json_unsigned(json, "pid", model->number);
    cli_json_unsigned(json, "tid", model->number);
}

static void close_arguments_and_event(cli_json *json) {
    cli_json_close_object(json);
    cli_json_close_object(json);
}

static void write_process_name(cli_json *json, const profile_model *model) {
    open_event(json, model, "M", "process_name");
    cli_json_open_object(json, "args");
    cli_json_text(json, "name", model->path);
    close_arguments_and_event(json);
}

/* The format counts microseconds. */
static void write_span(trace *out, const profile_slice *first, const profile_slice *last) {
    uint64_t duration_ns = last->start_ns + last->duration_ns - first->start_ns;
    cli_json_real(&out->json, "ts", (double)(first->start_ns - out->origin_ns) / 1e3);
    cli_json_real(&out->json, "dur", (double)duration_ns / 1e3);
}

static void write_step(trace *out, const profile_slice *slice) {
    cli_json *json = &out->json;
    const profile_step *step = &slice->model->steps[slice->step];
    open_event(json, slice->model, "X", step->label);
    cli_json_text(json, "cat", kind_names[step->kind]);
    write_span(out, slice, slice);
    cli_json_open_object(json, "args");
    cli_json_text(json, "node", step->node);
    cli_json_text(json, "op", step->op);
    cli_json_text(json, "kernel", step->kernel);
    cli_json_unsigned(json, "rows", slice->rows);
    if (step->kind != INGOT_STEP_OTHER) {
        cli_json_unsigned(json, "multiply_adds", slice->multiply_adds);
        cli_json_unsigned(json, "bytes_read", slice->bytes_read);
        cli_json_text(json, "ceiling", profile_ceiling_names[slice->ceiling]);
    }
    close_arguments_and_event(json);
}

static void write_execution(trace *out, const profile_slice *slices, size_t count) {
    cli_json *json = &out->json;
    open_event(json, slices->model, "X", profile_phase_names[slices->phase]);
    cli_json_text(json, "cat", "execution");
    write_span(out, &slices[0], &slices[count - 1]);
    cli_json_open_object(json, "args");
    cli_json_unsigned(json, "tokens", slices->rows);
    close_arguments_and_event(json);
    for (size_t i = 0; i < count; i++) {
        write_step(out, &slices[i]);
    }
}

static ingot_status write_recording(const profile_recording *recording, ingot_output_file *file) {
    const profile_slice *slices = recording->slices;
    trace out = {.origin_ns = recording->slice_count > 0 ? slices[0].start_ns : 0};
    cli_json *json = &out.json;
    INGOT_TRY(cli_json_start_in_file(json, file));
    cli_json_open_object(json, NULL);
    cli_json_open_array(json, "traceEvents");
    for (const profile_model *model = recording->models; model; model = model->next) {
        write_process_name(json, model);
    }
    for (size_t first = 0, end = 1; first < recording->slice_count; end++) {
        if (end == recording->slice_count || slices[end].step == 0) {
            write_execution(&out, &slices[first], end - first);
            first = end;
        }
    }
    cli_json_close_array(json);
    cli_json_open_object(json, "otherData");
    cli_json_unsigned(json, "steps_left_out", recording->steps_left_out);
    cli_json_close_object(json);
    cli_json_close_object(json);
    return cli_json_finish(json);
}

ingot_status profile_write_trace(const profile_recording *recording, const char *path) {
    ingot_output_file *file;
    INGOT_TRY(ingot_output_open(path, &file));
    ingot_status status = write_recording(recording, file);
    if (status != INGOT_OK) {
        ingot_output_discard(file);
        return status;
    }
    return ingot_output_commit(file);
}
