#include "cli/profile/trace.h"

#include "cli/json_output.h"

#include <stdio.h>

static const char *const kind_names[] = {
    [INGOT_STEP_OTHER] = "other",
    [INGOT_STEP_MATMUL] = "matmul",
    [INGOT_STEP_ATTENTION] = "attention",
};

typedef struct trace {
    ingot_json_writer json;
    uint64_t origin_ns;
} trace;

static void open_on_track(ingot_json_writer *json, const profile_model *model, uint64_t track,
                          const char *type, const char *name) {
    ingot_json_open_object(json, NULL);
    ingot_json_put_text(json, "ph", type);
    ingot_json_put_text(json, "name", name);
    ingot_json_put_unsigned(json, "pid", model->number);
    ingot_json_put_unsigned(json, "tid", track);
}

static void open_event(ingot_json_writer *json, const profile_model *model, const char *type,
                       const char *name) {
    open_on_track(json, model, model->number, type, name);
}

/* Each of an NPU's cores has a track, and below it one for its DMA. */
static uint64_t track_of(const profile_model *model, uint64_t core, bool is_dma) {
    return model->number * 1000 + core * 2 + is_dma;
}

static void close_arguments_and_event(ingot_json_writer *json) {
    ingot_json_close_object(json);
    ingot_json_close_object(json);
}

static void write_names(ingot_json_writer *json, const profile_model *model) {
    open_event(json, model, "M", "process_name");
    ingot_json_open_object(json, "args");
    ingot_json_put_text(json, "name", model->path);
    close_arguments_and_event(json);
    for (size_t i = 0; i < 2 * model->npu_cores; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s %zu", i % 2 ? "DMA" : "core", i / 2);
        open_on_track(json, model, track_of(model, i / 2, i % 2), "M", "thread_name");
        ingot_json_open_object(json, "args");
        ingot_json_put_text(json, "name", name);
        close_arguments_and_event(json);
    }
}

/* The format counts microseconds. */
static void write_times(trace *out, uint64_t start_ns, uint64_t duration_ns) {
    ingot_json_put_real(&out->json, "ts", (double)(start_ns - out->origin_ns) / 1e3);
    ingot_json_put_real(&out->json, "dur", (double)duration_ns / 1e3);
}

static void write_span(trace *out, const profile_slice *first, const profile_slice *last) {
    write_times(out, first->start_ns, last->start_ns + last->duration_ns - first->start_ns);
}

static void write_activities(trace *out, const profile_slice *slice) {
    const profile_model *model = slice->model;
    for (size_t i = 0; i < slice->activity_count; i++) {
        const ingot_step_activity *activity =
            &model->recording->activities[slice->first_activity + i];
        open_on_track(&out->json, model, track_of(model, activity->core, activity->is_dma), "X",
                      model->steps[slice->step].label);
        ingot_json_put_text(&out->json, "cat", activity->is_dma ? "dma" : "tile");
        write_times(out, activity->start_ns, activity->duration_ns);
        ingot_json_open_object(&out->json, "args");
        ingot_json_put_unsigned(&out->json, activity->is_dma ? "bytes_moved" : "code_bytes_fetched",
                                activity->bytes);
        close_arguments_and_event(&out->json);
    }
}

static void write_step(trace *out, const profile_slice *slice) {
    ingot_json_writer *json = &out->json;
    const profile_step *step = &slice->model->steps[slice->step];
    open_event(json, slice->model, "X", step->label);
    ingot_json_put_text(json, "cat", kind_names[step->kind]);
    write_span(out, slice, slice);
    ingot_json_open_object(json, "args");
    ingot_json_put_text(json, "node", step->node);
    ingot_json_put_text(json, "op", step->op);
    ingot_json_put_text(json, "kernel", step->kernel);
    ingot_json_put_unsigned(json, "rows", slice->rows);
    if (step->kind != INGOT_STEP_OTHER) {
        ingot_json_put_unsigned(json, "multiply_adds", slice->multiply_adds);
        ingot_json_put_unsigned(json, "bytes_read", slice->bytes_read);
        ingot_json_put_text(json, "ceiling", profile_ceiling_names[slice->ceiling]);
    }
    if (slice->launches > 0) {
        ingot_json_put_unsigned(json, "launches", slice->launches);
        ingot_json_put_unsigned(json, "bytes_moved", slice->bytes_moved);
    }
    if (slice->model->used_npu) {
        ingot_json_put_unsigned(json, "bytes_moved", slice->bytes_moved);
        ingot_json_put_unsigned(json, "code_bytes_fetched", slice->code_bytes_fetched);
    }
    close_arguments_and_event(json);
    write_activities(out, slice);
}

static void write_execution(trace *out, const profile_slice *slices, size_t count) {
    ingot_json_writer *json = &out->json;
    open_event(json, slices->model, "X", profile_phase_names[slices->phase]);
    ingot_json_put_text(json, "cat", "execution");
    write_span(out, &slices[0], &slices[count - 1]);
    ingot_json_open_object(json, "args");
    ingot_json_put_unsigned(json, "tokens", slices->rows);
    close_arguments_and_event(json);
    for (size_t i = 0; i < count; i++) {
        write_step(out, &slices[i]);
    }
}

static ingot_status write_recording(const profile_recording *recording, ingot_output_file *file) {
    const profile_slice *slices = recording->slices;
    trace out = {.origin_ns = recording->slice_count > 0 ? slices[0].start_ns : 0};
    ingot_json_writer *json = &out.json;
    INGOT_TRY(cli_json_start_in_file(json, file));
    ingot_json_open_object(json, NULL);
    ingot_json_open_array(json, "traceEvents");
    for (const profile_model *model = recording->models; model; model = model->next) {
        write_names(json, model);
    }
    for (size_t first = 0, end = 1; first < recording->slice_count; end++) {
        if (end == recording->slice_count || slices[end].step == 0) {
            write_execution(&out, &slices[first], end - first);
            first = end;
        }
    }
    ingot_json_close_array(json);
    ingot_json_open_object(json, "otherData");
    ingot_json_put_unsigned(json, "steps_left_out", recording->steps_left_out);
    ingot_json_close_object(json);
    ingot_json_close_object(json);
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
