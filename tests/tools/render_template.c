/* Renders templates for the comparison with Jinja2.
 *
 * Usage: render_template JOBS.json, an array of {"template": "...", "variables": {...}}.
 * Prints a line for each job: the status, the text or the error in hex, and the ends of the
 * ranges that came from the variables. Plain roles are trusted. */
#include "text/jinja/jinja.h"

#include <stdio.h>

static void run_job(ingot_string source, const ingot_json *data) {
    ingot_jinja_template *compiled;
    ingot_jinja_output output = {0};
    ingot_status status = ingot_jinja_compile(source, &compiled);
    if (status == INGOT_OK) {
        ingot_jinja_variables variables = {.data = data, .trust_plain_roles = true};
        status = ingot_jinja_render(compiled, &variables, &output);
    }
    ingot_string text =
        status == INGOT_OK ? ingot_buffer_view(&output.text) : ingot_string_of(ingot_last_error());
    static const char hex[] = "0123456789abcdef";
    printf("%d,", status);
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        putchar(hex[byte >> 4]);
        putchar(hex[byte & 15]);
    }
    for (size_t i = 0; i < output.data_range_count; i++) {
        printf(",%zu:%zu", output.data_ranges[i].start, output.data_ranges[i].end);
    }
    printf("\n");
    ingot_jinja_output_free(&output);
    ingot_jinja_free(compiled);
}

static ingot_status run_jobs(ingot_arena *arena, const char *path) {
    const ingot_json *jobs;
    INGOT_TRY(ingot_json_read_file(arena, path, &jobs));
    if (!ingot_json_is(jobs, INGOT_JSON_ARRAY)) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected an array of jobs", path);
    }
    for (size_t i = 0; i < jobs->count; i++) {
        const ingot_json *source = ingot_json_get(&jobs->items[i], "template");
        if (!ingot_json_is(source, INGOT_JSON_STRING)) {
            return ingot_fail(INGOT_BAD_FILE, "%s: job %zu has no template", path, i);
        }
        run_job(source->string, ingot_json_get(&jobs->items[i], "variables"));
    }
    return INGOT_OK;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: render_template JOBS.json\n");
        return 2;
    }
    ingot_arena arena = {0};
    ingot_status status = run_jobs(&arena, argv[1]);
    ingot_arena_free(&arena);
    if (status != INGOT_OK) {
        fprintf(stderr, "%s\n", ingot_last_error());
        return 1;
    }
    return 0;
}
