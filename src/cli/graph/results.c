#include "cli/graph/results.h"

#include "cli/graph/samples.h"
#include "formats/npy.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_STEM = 200
};

/* A name comes from the model, and must not steer the path. */
static char *as_file_name(ingot_arena *arena, const char *name) {
    char *text = ingot_arena_format(arena, "%.*s", LONGEST_STEM, name[0] ? name : "_");
    for (char *letter = text; letter && *letter; letter++) {
        *letter = (char)(isascii(*letter) && isalnum(*letter) ? *letter : '_');
    }
    return text;
}

/* The name as it is, with %XX for what could steer the path, so that no two graphs share one. */
static char *as_folder_name(ingot_arena *arena, const char *name) {
    char *text = ingot_arena_alloc(arena, strlen(name) + 1, sizeof "%XX");
    char *end = text;
    for (const char *letter = name; text && *letter; letter++) {
        unsigned char byte = (unsigned char)*letter;
        bool is_plain = !iscntrl(byte) && !strchr(letter == name ? "%/\\." : "%/\\", byte);
        end += snprintf(end, sizeof "%XX", is_plain ? "%c" : "%%%02X", byte);
    }
    return text;
}

void cli_results_free(cli_results *results) {
    ingot_string_map_free(&results->stems);
    ingot_arena_free(&results->arena);
    results->stems = (ingot_string_map){0};
}

ingot_status cli_results_begin(cli_results *results, const char *root, const char *graph,
                               size_t index) {
    cli_results_free(results);
    const char *inner = graph ? as_folder_name(&results->arena, graph) : "";
    results->folder = inner ? ingot_arena_format(&results->arena, "%s/%s%sResult_%zu", root, inner,
                                                 graph ? "/" : "", index)
                            : NULL;
    return results->folder ? ingot_make_folders(results->folder) : ingot_fail_memory();
}

ingot_status cli_results_reserve(cli_results *results, const char *name, const char **stem) {
    const char *plain = as_file_name(&results->arena, name);
    uint32_t uses = 0;
    if (!plain) {
        return ingot_fail_memory();
    }
    ingot_string_map_get(&results->stems, ingot_string_of(plain), &uses);
    INGOT_TRY(ingot_string_map_put(&results->stems, ingot_string_of(plain), ++uses));
    *stem = uses == 1 ? plain : ingot_arena_format(&results->arena, "%s.%u", plain, uses);
    return *stem ? INGOT_OK : ingot_fail_memory();
}

static ingot_status write_value(const cli_results *results, ingot_arena *arena, const char *stem,
                                ingot_value value, ingot_buffer *header) {
    bool keeps_type =
        results->as_npy ? ingot_npy_description(value.type) != NULL : results->as_native;
    const char *path = ingot_arena_format(arena, "%s/%s%s", results->folder, stem,
                                          results->as_npy      ? ".npy"
                                          : results->as_native ? "_native.raw"
                                                               : ".raw");
    ingot_output_file *file;
    INGOT_TRY(path ? cli_convert(arena, keeps_type ? value.type : INGOT_TYPE_F32, &value)
                   : ingot_fail_memory());
    INGOT_TRY(results->as_npy ? ingot_npy_format_header(header, value.type, value.rank, value.shape)
                              : INGOT_OK);
    INGOT_TRY(ingot_output_open(path, &file));
    ingot_status status = ingot_output_write(file, header->data, header->size);
    return ingot_output_finish(
        file, status == INGOT_OK ? ingot_output_write(file, value.data, ingot_value_bytes(&value))
                                 : status);
}

ingot_status cli_results_write(cli_results *results, const char *stem, ingot_value value) {
    ingot_arena arena = {0};
    ingot_buffer header = {0};
    ingot_status status = write_value(results, &arena, stem, value, &header);
    ingot_buffer_free(&header);
    ingot_arena_free(&arena);
    return status;
}
