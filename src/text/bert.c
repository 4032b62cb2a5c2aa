#include "text/bert.h"

ingot_status ingot_bert_add_normalizer(ingot_normalizer *normalizer, ingot_bert_options options) {
    const struct {
        bool wanted;
        ingot_normalizer_kind kind;
    } steps[] = {
        {options.cleans, INGOT_NORMALIZE_CLEAN},
        {options.pads_ideographs, INGOT_NORMALIZE_PAD_IDEOGRAPHS},
        {options.drops_accents, INGOT_NORMALIZE_NFD},
        {options.drops_accents, INGOT_NORMALIZE_DROP_ACCENTS},
        {options.lowercases, INGOT_NORMALIZE_LOWERCASE},
    };
    for (size_t i = 0; i < INGOT_COUNT(steps); i++) {
        if (steps[i].wanted) {
            ingot_normalizer_step step = {.kind = steps[i].kind};
            INGOT_TRY(ingot_normalizer_add(normalizer, step));
        }
    }
    return INGOT_OK;
}

ingot_status ingot_bert_add_splitter(ingot_splitter *splitter) {
    INGOT_TRY(ingot_splitter_add_white_space(splitter));
    ingot_split_step punctuation = {.pattern = ingot_string_of(INGOT_PUNCTUATION)};
    return ingot_splitter_add(splitter, punctuation);
}
