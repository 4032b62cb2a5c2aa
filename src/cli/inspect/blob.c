#include "cli/inspect/blob/placement.h"
#include "cli/inspect/blob/survey.h"

static ingot_status show_tiling(const ingot_npu_blob *blob, const inspect_blob_settings *settings) {
    survey found = {.blob = *blob};
    ingot_status status = survey_blob(settings, &found);
    if (status == INGOT_OK) {
        status = settings->json ? survey_print_json(&found) : survey_print_text(&found);
    }
    survey_free(&found);
    return status;
}

static ingot_status show_placement(const ingot_npu_blob *blob,
                                   const inspect_blob_settings *settings) {
    placement found = {.blob = blob};
    ingot_status status = placement_read(settings, &found);
    if (status == INGOT_OK) {
        status = settings->json ? placement_print_json(&found) : placement_print_text(&found);
    }
    placement_free(&found);
    return status;
}

static ingot_status show(ingot_mapping file, const inspect_blob_settings *settings) {
    ingot_npu_blob blob;
    INGOT_TRY(ingot_npu_read_blob(file, &blob));
    INGOT_TRY(ingot_npu_verify_blob(&blob));
    INGOT_TRY(ingot_npu_check_code(&blob.code));
    return ingot_npu_target_of(blob.code.manifest.target) == INGOT_NPU_TILE
               ? show_placement(&blob, settings)
               : show_tiling(&blob, settings);
}

ingot_status inspect_blob(const char *path, const inspect_blob_settings *settings) {
    ingot_mapping file;
    INGOT_TRY(ingot_file_map(path, &file));
    ingot_status status = show(file, settings);
    ingot_file_unmap(&file);
    return status == INGOT_OK ? INGOT_OK : ingot_fail_within(status, "%s", path);
}
