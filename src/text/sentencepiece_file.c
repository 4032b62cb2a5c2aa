#include "text/sentencepiece_file.h"

#include "formats/protobuf.h"
#include "text/sentencepiece.h"

#include <inttypes.h>
#include <string.h>

/* Field numbers, by message. */
enum {
    MODEL_PIECE = 1,
    MODEL_TRAINER = 2,
    MODEL_NORMALIZER = 3,

    PIECE_TEXT = 1,
    PIECE_SCORE = 2,
    PIECE_TYPE = 3,

    TRAINER_MODEL_TYPE = 3,
    TRAINER_SPACE_AS_SUFFIX = 24,
    TRAINER_UNKNOWN_ID = 40,
    TRAINER_BOS_ID = 41,
    TRAINER_EOS_ID = 42,
    TRAINER_PADDING_ID = 43,

    NORMALIZER_CHARACTER_MAP = 2,
    NORMALIZER_PREFIXES_SPACE = 3,
    NORMALIZER_SQUEEZES_SPACES = 4,
    NORMALIZER_MARKS_SPACES = 5,
};

enum {
    UNIGRAM = 1,
    BPE = 2,
    MAX_FILE_BYTES = 128 << 20,
};

/* Looks up fields by number. A missing one gives its default, and the last of several counts. */
typedef struct reader {
    ingot_string message;
    bool *is_malformed;
} reader;

static ingot_proto_field find_field(reader from, uint32_t number) {
    ingot_proto_field found = {.payload = ingot_string_of("")};
    ingot_proto_field field;
    while (ingot_proto_next(&from.message, &field, from.is_malformed)) {
        if (field.number == number) {
            found = field;
        }
    }
    return found;
}

static int64_t integer_at(reader from, uint32_t number, int64_t otherwise) {
    ingot_proto_field field = find_field(from, number);
    return field.is_varint ? (int64_t)field.integer : otherwise;
}

static reader message_at(reader from, uint32_t number) {
    return (reader){find_field(from, number).payload, from.is_malformed};
}

static ingot_status fail_format(void) {
    return ingot_fail(INGOT_BAD_FILE, "expected a SentencePiece model; a tokenizer of another "
                                      "kind needs its tokenizer.json");
}

static ingot_status load_piece(ingot_tokenizer *tokenizer, reader piece) {
    size_t id = tokenizer->score_count++;
    ingot_string score = find_field(piece, PIECE_SCORE).payload;
    if (score.size == sizeof *tokenizer->scores) {
        memcpy(&tokenizer->scores[id], score.data, score.size);
    }
    ingot_token_kind kind;
    INGOT_TRY_WITHIN(ingot_kind_of_piece(integer_at(piece, PIECE_TYPE, INGOT_PIECE_NORMAL), &kind),
                     "token %zu", id);
    ingot_string spelling = find_field(piece, PIECE_TEXT).payload;
    return ingot_vocabulary_define(&tokenizer->vocabulary, (int64_t)id, spelling, kind);
}

static ingot_status load_pieces(ingot_tokenizer *tokenizer, reader model) {
    size_t count = ingot_proto_count(model.message, MODEL_PIECE);
    if (count == 0) {
        return fail_format();
    }
    tokenizer->scores = ingot_alloc(count, sizeof *tokenizer->scores);
    if (!tokenizer->scores) {
        return ingot_fail_memory();
    }
    tokenizer->vocabulary.alphabet = INGOT_ALPHABET_SENTENCEPIECE;
    ingot_proto_field field;
    while (ingot_proto_next(&model.message, &field, model.is_malformed)) {
        if (field.number == MODEL_PIECE) {
            INGOT_TRY(load_piece(tokenizer, (reader){field.payload, model.is_malformed}));
        }
    }
    return INGOT_OK;
}

static ingot_status load_trainer(ingot_tokenizer *tokenizer, reader trainer,
                                 int32_t own_roles[INGOT_ROLE_COUNT]) {
    static const struct {
        uint32_t field;
        int32_t otherwise;
    } roles[INGOT_ROLE_COUNT] = {
        [INGOT_ROLE_UNKNOWN] = {TRAINER_UNKNOWN_ID, 0},
        [INGOT_ROLE_BOS] = {TRAINER_BOS_ID, 1},
        [INGOT_ROLE_EOS] = {TRAINER_EOS_ID, 2},
        [INGOT_ROLE_PADDING] = {TRAINER_PADDING_ID, INGOT_NO_TOKEN},
    };
    int64_t type = integer_at(trainer, TRAINER_MODEL_TYPE, UNIGRAM);
    if (type != UNIGRAM && type != BPE) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "expected the model type %d (Unigram) or %d (BPE), found %" PRId64,
                          UNIGRAM, BPE, type);
    }
    if (integer_at(trainer, TRAINER_SPACE_AS_SUFFIX, false)) {
        return ingot_fail(INGOT_UNSUPPORTED, "treat_whitespace_as_suffix is not supported");
    }
    tokenizer->model = type == BPE ? INGOT_WORDS_BY_BPE : INGOT_WORDS_BY_UNIGRAM;
    for (size_t role = 0; role < INGOT_ROLE_COUNT; role++) {
        int64_t id = integer_at(trainer, roles[role].field, roles[role].otherwise);
        bool is_absent = id == INGOT_NO_TOKEN && role != INGOT_ROLE_UNKNOWN;
        if (!is_absent && (uint64_t)id >= tokenizer->vocabulary.count) {
            return ingot_fail(INGOT_BAD_FILE, "%s: expected an id below %zu, found %" PRId64,
                              ingot_token_roles[role].variable, tokenizer->vocabulary.count, id);
        }
        own_roles[role] = (int32_t)id;
    }
    return INGOT_OK;
}

static ingot_status load_rules(ingot_tokenizer *tokenizer, reader normalizer,
                               const ingot_json *config) {
    if (!integer_at(normalizer, NORMALIZER_MARKS_SPACES, true)) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected escape_whitespaces to be set");
    }
    ingot_sentencepiece_rules rules = {
        .character_map = find_field(normalizer, NORMALIZER_CHARACTER_MAP).payload,
        .squeezes_spaces = integer_at(normalizer, NORMALIZER_SQUEEZES_SPACES, true),
        .prefixes_space = integer_at(normalizer, NORMALIZER_PREFIXES_SPACE, true) &&
                          ingot_json_flag(ingot_json_get(config, "add_prefix_space"), true),
    };
    if (rules.prefixes_space && !ingot_json_flag(ingot_json_get(config, "legacy"), true)) {
        rules.prepend_scheme = ingot_string_of("first");
    }
    return ingot_sentencepiece_add_rules(tokenizer, &rules);
}

/* Other classes shift the ids or add tokens, in code that only transformers has. */
static ingot_status check_class(const ingot_json *config) {
    const char *name = ingot_json_text(ingot_json_get(config, "tokenizer_class"));
    if (name && !ingot_string_starts_with(ingot_string_of(name), "LlamaTokenizer") &&
        !ingot_string_starts_with(ingot_string_of(name), "GemmaTokenizer")) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "the tokenizer_class '%s' needs a tokenizer.json; only LlamaTokenizer "
                          "and GemmaTokenizer do without",
                          name);
    }
    return INGOT_OK;
}

static ingot_status load_model(ingot_tokenizer *tokenizer, ingot_string bytes,
                               const ingot_json *config, int32_t own_roles[INGOT_ROLE_COUNT]) {
    bool is_malformed = false;
    reader model = {bytes, &is_malformed};
    reader trainer = message_at(model, MODEL_TRAINER);
    reader normalizer = message_at(model, MODEL_NORMALIZER);
    /* These two come last, so a file without them has been cut short. */
    if (is_malformed || trainer.message.size == 0 || normalizer.message.size == 0) {
        return fail_format();
    }
    INGOT_TRY(check_class(config));
    INGOT_TRY(load_pieces(tokenizer, model));
    INGOT_TRY(load_trainer(tokenizer, trainer, own_roles));
    INGOT_TRY(load_rules(tokenizer, normalizer, config));
    if (is_malformed) {
        return fail_format();
    }
    return ingot_sentencepiece_use_scores(tokenizer, own_roles[INGOT_ROLE_UNKNOWN]);
}

ingot_status ingot_sentencepiece_load_file(ingot_tokenizer *tokenizer, const char *path,
                                           const ingot_json *config,
                                           int32_t own_roles[INGOT_ROLE_COUNT]) {
    ingot_buffer contents = {0};
    ingot_status status = ingot_file_read(path, MAX_FILE_BYTES, &contents);
    if (status == INGOT_OK) {
        status = load_model(tokenizer, ingot_buffer_view(&contents), config, own_roles);
        if (status != INGOT_OK) {
            ingot_error_prefix("%s", path);
        }
    }
    ingot_buffer_free(&contents);
    return status;
}
