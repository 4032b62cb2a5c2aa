#include "cli/json_output.h"

#include <stdio.h>

/* main() checks stdout. */
static ingot_status print(void *user, const char *text, size_t size) {
    (void)user;
    fwrite(text, 1, size, stdout);
    return INGOT_OK;
}

static ingot_status write_to_file(void *file, const char *text, size_t size) {
    return ingot_output_write(file, text, size);
}

ingot_status cli_json_start(ingot_json_writer *json, bool indented) {
    return ingot_json_start(json, print, NULL, indented);
}

ingot_status cli_json_start_in_file(ingot_json_writer *json, ingot_output_file *file) {
    return ingot_json_start(json, write_to_file, file, false);
}

ingot_status cli_json_finish(ingot_json_writer *json) {
    INGOT_TRY(ingot_json_finish(json));
    return json->indented ? INGOT_OK : json->sink(json->user, "\n", 1);
}
