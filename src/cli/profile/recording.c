#include "cli/profile/recording.h"

#include "base/size.h"
#include "base/string.h"

#include <string.h>

const char *const profile_phase_names[PROFILE_PHASE_COUNT] = {"prefill", "decode", "run"};

const char *const profile_ceiling_names[PROFILE_CEILING_COUNT] = {
    [INGOT_CEILING_NONE] = "none",
    [INGOT_CEILING_FP32] = "fp32",
    [INGOT_CEILING_INT8] = "int8",
    [INGOT_CEILING_AMX] = "amx",
};

static const char *keep_text(ingot_arena *arena, const char *text) {
    return ingot_arena_text(arena, text, strlen(text));
}

/* "blk.7.ffn_up.weight" has the role "ffn_up". */
static ingot_string role_of(const char *weight) {
    if (ingot_string_starts_with(ingot_string_of(weight), "blk.")) {
        weight += strlen("blk.");
        weight += strspn(weight, "0123456789.");
    }
    return (ingot_string){weight, strcspn(weight, ".")};
}

/* Matmuls go by their weights, and other steps by their kernel. NULL if memory runs out. */
static const char *make_label(ingot_arena *arena, const ingot_step_event *event) {
    const char *label = event->weight_count == 0 ? keep_text(arena, event->kernel) : "";
    for (size_t i = 0; label && i < event->weight_count; i++) {
        ingot_string role = role_of(event->weights[i]);
        label = ingot_arena_format(arena, "%s%s%.*s", label, i == 0 ? "" : "+",
                                   INGOT_STRING_ARGS(role));
    }
    return label;
}

/* Copies a step's names on its first run, as they go with the model. NULL if memory runs out. */
static profile_step *find_step(profile_model *model, const ingot_step_event *event) {
    ingot_arena *arena = &model->recording->arena;
    if (!model->steps) {
        model->steps = ingot_arena_alloc(arena, event->step_count, sizeof *model->steps);
        if (!model->steps) {
            return NULL;
        }
        model->step_count = event->step_count;
    }
    profile_step *step = &model->steps[event->step];
    if (!step->label) {
        step->label = make_label(arena, event);
        step->node = keep_text(arena, event->node);
        step->op = keep_text(arena, event->op);
        step->kernel = keep_text(arena, event->kernel);
        step->kind = event->kind;
    }
    return step->label && step->node && step->op && step->kernel ? step : NULL;
}

static ingot_status add_slice(profile_model *model, const ingot_step_event *event) {
    profile_recording *recording = model->recording;
    size_t activities = recording->activity_count + event->activity_count;
    if (recording->steps_left_out > 0 || recording->slice_count == PROFILE_MAX_SLICES ||
        activities > PROFILE_MAX_ACTIVITIES) {
        recording->steps_left_out++;
        return INGOT_OK;
    }
    INGOT_TRY(INGOT_GROW(recording->slices, recording->slice_capacity, recording->slice_count + 1));
    INGOT_TRY(INGOT_GROW(recording->activities, recording->activity_capacity, activities));
    recording->slices[recording->slice_count++] = (profile_slice){
        .model = model,
        .step = event->step,
        .rows = event->rows,
        .start_ns = event->start_ns,
        .duration_ns = event->duration_ns,
        .multiply_adds = event->multiply_adds,
        .bytes_read = event->bytes_read,
        .bytes_moved = event->bytes_moved,
        .launches = event->launches,
        .code_bytes_fetched = event->code_bytes_fetched,
        .first_activity = recording->activity_count,
        .activity_count = event->activity_count,
        .ceiling = event->ceiling,
        .phase = model->phase,
    };
    for (size_t i = 0; i < event->activity_count; i++) {
        recording->activities[recording->activity_count++] = event->activities[i];
        model->npu_cores = ingot_max(model->npu_cores, (size_t)event->activities[i].core + 1);
    }
    return INGOT_OK;
}

static profile_model *add_model(profile_recording *recording, const char *path, int64_t threads,
                                bool has_tokens) {
    profile_model *model = ingot_arena_alloc(&recording->arena, 1, sizeof *model);
    const char *kept_path = keep_text(&recording->arena, path);
    if (!model || !kept_path) {
        return NULL;
    }
    *model = (profile_model){.recording = recording,
                             .number = 1,
                             .path = kept_path,
                             .threads = threads,
                             .has_tokens = has_tokens};
    profile_model **end = &recording->models;
    for (; *end; end = &(*end)->next) {
        model->number++;
    }
    return *end = model;
}

/* Each graph of a file has its own steps. NULL if memory runs out. */
static profile_model *find_graph(profile_model *model, const char *graph) {
    while (model && model->graph && strcmp(model->graph, graph) != 0) {
        if (!model->next_graph) {
            model->next_graph =
                add_model(model->recording, model->path, model->threads, model->has_tokens);
        }
        model = model->next_graph;
    }
    if (model && !model->graph) {
        model->graph = keep_text(&model->recording->arena, graph);
    }
    return model && model->graph ? model : NULL;
}

static void record_step(void *user, const ingot_step_event *event) {
    profile_model *model = find_graph(user, event->graph);
    if (!model) {
        ((profile_model *)user)->recording->out_of_memory = true;
        return;
    }
    model->used_device |= event->is_on_device;
    model->used_npu |= event->is_on_npu;
    if (event->step == 0) { /* a language model starts with a row for each token */
        model->phase = !model->has_tokens ? PROFILE_RUN
                       : event->rows == 1 ? PROFILE_DECODE
                                          : PROFILE_PREFILL;
        model->tokens[model->phase] += model->has_tokens ? event->rows : 1;
    }
    profile_step *step = find_step(model, event);
    if (!step || add_slice(model, event) != INGOT_OK) {
        model->recording->out_of_memory = true;
        return;
    }
    profile_totals *totals = &step->totals[model->phase];
    totals->calls++;
    totals->duration_ns += event->duration_ns;
    totals->multiply_adds[event->ceiling] += event->multiply_adds;
    totals->bytes_read += event->bytes_read;
    totals->bytes_moved += event->bytes_moved;
    totals->code_bytes_fetched += event->code_bytes_fetched;
}

ingot_status profile_add_model(profile_recording *recording, const char *path, int64_t threads,
                               bool has_tokens, ingot_profiler *profiler) {
    profile_model *model = add_model(recording, path, threads, has_tokens);
    if (!model) {
        return ingot_fail_memory();
    }
    *profiler = (ingot_profiler){sizeof *profiler, record_step, model};
    return INGOT_OK;
}

void profile_free(profile_recording *recording) {
    ingot_free(recording->slices);
    ingot_free(recording->activities);
    ingot_arena_free(&recording->arena);
    *recording = (profile_recording){0};
}
