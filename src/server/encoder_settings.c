#include "server/encoder_settings.h"

#include "base/file.h"
#include "base/json.h"

#include <math.h>
#include <string.h>

enum {
    USUAL_CONTEXT = 512,
    LONGEST_CONTEXT = 1 << 17 /* a larger model_max_length means that none was set */
};

static ingot_status find_folder(ingot_arena *arena, const char *path, const char **folder) {
    const char *slash = strrchr(path, '/');
    for (size_t up = 0; up < 2; up++) {
        *folder = ingot_arena_format(arena, "%.*s%s", slash ? (int)(slash - path) : 1,
                                     slash ? path : ".", up ? "/.." : "");
        const char *file = *folder ? ingot_arena_format(arena, "%s/tokenizer.json", *folder) : NULL;
        if (!file || ingot_path_exists(file)) {
            return file ? INGOT_OK : ingot_fail_memory();
        }
    }
    return ingot_fail(INGOT_BAD_FILE,
                      "an encoder needs a tokenizer.json in its folder or in the one above");
}

static ingot_status read_context(server_encoder *e, const char *folder) {
    const ingot_json *model;
    const ingot_json *tokenizer;
    INGOT_TRY(ingot_json_read_optional(&e->arena, folder, "config.json", &model));
    INGOT_TRY(ingot_json_read_optional(&e->arena, folder, "tokenizer_config.json", &tokenizer));
    double positions = INFINITY;
    double length = INFINITY;
    ingot_json_number(ingot_json_get(model, "max_position_embeddings"), &positions);
    ingot_json_number(ingot_json_get(tokenizer, "model_max_length"), &length);
    positions -= fmod(positions, 256) == 2 ? 2 : 0; /* RoBERTa's 514 start at the third */
    const double least = fmin(positions, length);
    e->context = least >= 8 && least <= LONGEST_CONTEXT ? (size_t)least : USUAL_CONTEXT;
    return INGOT_OK;
}

static ingot_status read_pooling(server_encoder *e, const char *folder) {
    static const char *const keys[] = {[SERVER_POOLING_MEAN] = "pooling_mode_mean_tokens",
                                       [SERVER_POOLING_FIRST] = "pooling_mode_cls_token",
                                       [SERVER_POOLING_LAST] = "pooling_mode_lasttoken"};
    static const char *const modes[] = {NULL, "mean", "cls", "lasttoken"};
    const ingot_json *settings;
    INGOT_TRY(ingot_json_read_optional(&e->arena, folder, "1_Pooling/config.json", &settings));
    const char *mode = ingot_json_text(ingot_json_get(settings, "pooling_mode"));
    for (e->pooling = SERVER_POOLING_MEAN; e->pooling <= SERVER_POOLING_LAST; e->pooling++) {
        if (!settings || ingot_json_flag(ingot_json_get(settings, keys[e->pooling]), false) ||
            (mode && strcmp(mode, modes[e->pooling]) == 0)) {
            return INGOT_OK;
        }
    }
    return ingot_fail(INGOT_UNSUPPORTED, "1_Pooling/config.json: expected pooling by the mean, the "
                                         "first token or the last");
}

ingot_status server_encoder_read_settings(server_encoder *e, const char *path) {
    const char *folder;
    INGOT_TRY(find_folder(&e->arena, path, &folder));
    INGOT_TRY(ingot_tokenizer_open(folder, &e->tokenizer));
    INGOT_TRY(read_context(e, folder));
    return e->pooling == SERVER_POOLING_AS_PUBLISHED ? read_pooling(e, folder) : INGOT_OK;
}
