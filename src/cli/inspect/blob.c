#include "cli/inspect/blob/survey.h"

bool inspect_is_blob(const char *path) {
    ingot_mapping file;
    bool is_blob = !ingot_path_is_folder(path) && ingot_file_map(path, &file) == INGOT_OK;
    if (is_blob) {
        is_blob = ingot_npu_is_elf(file);
        ingot_file_unmap(&file);
    }
    return is_blob;
}

ingot_status inspect_blob(const char *path, const inspect_blob_settings *settings) {
    ingot_mapping file;
    survey found = {0};
    INGOT_TRY(ingot_file_map(path, &file));
    ingot_status status = survey_blob(file, settings, &found);
    if (status == INGOT_OK) {
        status = settings->json ? survey_print_json(&found) : survey_print_text(&found);
    } else {
        status = ingot_fail_within(status, "%s", path);
    }
    survey_free(&found);
    ingot_file_unmap(&file);
    return status;
}
