/* Text to ids: runs a tokenizer's parts in order. */
#include "text/tokenizer_parts.h"

#include "text/chat.h"
#include "text/utf8.h"

enum {
    MAX_TEXT_BYTES =
        1 << 30, /* marking spaces may triple it, and BPE counts a word's bytes in 32 bits */
    FIRST_TRIAL_BYTES = 256 << 10,
    UNSETTLED_TOKENS = 4096, /* at the end of a text's start, which what follows might change */
};

typedef struct encoder {
    const ingot_tokenizer *tokenizer;
    ingot_token_list *tokens;
    const ingot_jinja_range *plain; /* those not yet passed */
    size_t plain_count;
    ingot_normalizer_scratch normalizer;
    ingot_word_sink words;
    ingot_bpe_scratch bpe;
    ingot_unigram_scratch unigram;
    ingot_buffer wordpiece;
} encoder;

typedef ingot_status text_stage(encoder *state, ingot_string text);

/* Matches must come in ascending order. */
static bool must_stay_plain(encoder *state, const ingot_token_match *match) {
    while (state->plain_count > 0 && state->plain->end <= match->start) {
        state->plain++;
        state->plain_count--;
    }
    return state->plain_count > 0 && state->plain->start < match->end;
}

/* Emits the tokens of `added` that are in `text`, and hands what lies between to `next_stage`. */
static ingot_status encode_around(encoder *state, const ingot_added_tokens *added,
                                  ingot_string text, text_stage *next_stage) {
    size_t done = 0;
    ingot_token_match match = {0};
    while (ingot_added_tokens_find(added, text, match.end, &match)) {
        const ingot_token *token = &state->tokenizer->vocabulary.tokens[match.id];
        if (token->kind == INGOT_TOKEN_CONTROL && must_stay_plain(state, &match)) {
            continue;
        }
        if (ingot_token_match_fit(&match, token->matching, text, done)) {
            INGOT_TRY(next_stage(state, (ingot_string){text.data + done, match.start - done}));
            INGOT_TRY(ingot_token_list_append(state->tokens, match.id));
            done = match.end;
        }
    }
    return next_stage(state, (ingot_string){text.data + done, text.size - done});
}

static ingot_status encode_word(void *user, ingot_string word) {
    encoder *state = user;
    const ingot_tokenizer *tokenizer = state->tokenizer;
    if (word.size >= UINT32_MAX) {
        return ingot_fail(INGOT_LIMIT, "a word grows to 4 GiB when it is normalized");
    }
    switch (tokenizer->model) {
    case INGOT_WORDS_BY_UNIGRAM:
        return ingot_unigram_encode(&tokenizer->unigram, word, &state->unigram, state->tokens);
    case INGOT_WORDS_BY_WORDPIECE:
        return ingot_wordpiece_encode(&tokenizer->wordpiece, word, &state->wordpiece,
                                      state->tokens);
    default:
        return ingot_bpe_encode(&tokenizer->bpe, word, &state->bpe, state->tokens);
    }
}

static ingot_status split_into_words(encoder *state, ingot_string text) {
    return ingot_split(&state->tokenizer->splitter, text, &state->words);
}

static ingot_status normalize(encoder *state, ingot_string text) {
    INGOT_TRY(ingot_normalize(&state->tokenizer->normalizer, &state->normalizer, &text));
    return encode_around(state, &state->tokenizer->found_in_normalized_text, text,
                         split_into_words);
}

static ingot_status encode_whole(const ingot_tokenizer *tokenizer, ingot_string text,
                                 const ingot_jinja_range *plain, size_t plain_count,
                                 ingot_token_list *tokens) {
    INGOT_TRY(ingot_utf8_check(text));
    encoder state = {
        .tokenizer = tokenizer,
        .tokens = tokens,
        .plain = plain,
        .plain_count = plain_count,
        .words = {.take = encode_word, .user = &state, .text_start = text.data},
    };
    INGOT_TRY(ingot_searcher_create(&state.words.searcher));
    ingot_status status = encode_around(&state, &tokenizer->found_in_raw_text, text, normalize);
    ingot_searcher_free(state.words.searcher);
    ingot_buffer_free(&state.words.rewritten);
    ingot_normalizer_scratch_free(&state.normalizer);
    ingot_unigram_scratch_free(&state.unigram);
    ingot_buffer_free(&state.wordpiece);
    ingot_bpe_scratch_free(&state.bpe);
    return status;
}

static bool is_far_beyond(size_t count, size_t context) {
    return count > context + UNSETTLED_TOKENS;
}

const char *ingot_token_count_qualifier(size_t count, size_t context) {
    return is_far_beyond(count, context) ? "at least " : "";
}

/* The first `size` bytes, and the rest of a character that they cut. */
static ingot_string start_of(ingot_string text, size_t size) {
    while (size < text.size && ((uint8_t)text.data[size] & 0xC0) == 0x80) {
        size++;
    }
    return (ingot_string){text.data, size};
}

/* Tries starts of doubling length, so the work follows the context and not the text, even where all
 * of it is one word. A text that fits takes at most twice as long. */
ingot_status ingot_tokenizer_encode_ranges(const ingot_tokenizer *tokenizer, ingot_string text,
                                           const ingot_jinja_range *plain, size_t plain_count,
                                           size_t context, ingot_token_list *tokens) {
    if (text.size > MAX_TEXT_BYTES) {
        return ingot_fail(INGOT_LIMIT, "expected at most %d bytes of text, found %zu",
                          MAX_TEXT_BYTES, text.size);
    }
    const size_t count_before = tokens->count;
    for (size_t size = FIRST_TRIAL_BYTES; context > 0 && size <= text.size / 2; size *= 2) {
        INGOT_TRY(encode_whole(tokenizer, start_of(text, size), plain, plain_count, tokens));
        if (is_far_beyond(tokens->count - count_before, context + 1)) { /* a BOS may be dropped */
            return INGOT_OK;
        }
        tokens->count = count_before;
    }
    return encode_whole(tokenizer, text, plain, plain_count, tokens);
}

ingot_status ingot_text_encode(const ingot_tokenizer *tokenizer, ingot_string text, uint32_t flags,
                               size_t context, ingot_token_list *tokens) {
    bool add_special = flags & INGOT_ENCODE_ADD_SPECIAL;
    if (add_special && tokenizer->opening_id != INGOT_NO_TOKEN) {
        INGOT_TRY(ingot_token_list_append(tokens, tokenizer->opening_id));
    }
    ingot_jinja_range everything = {0, text.size};
    size_t plain_count = flags & INGOT_ENCODE_PARSE_SPECIAL ? 0 : 1;
    INGOT_TRY(
        ingot_tokenizer_encode_ranges(tokenizer, text, &everything, plain_count, context, tokens));
    if (add_special && tokenizer->closing_id != INGOT_NO_TOKEN) {
        INGOT_TRY(ingot_token_list_append(tokens, tokenizer->closing_id));
    }
    return INGOT_OK;
}

ingot_status ingot_tokenizer_encode(const ingot_tokenizer *tokenizer, const char *text, size_t size,
                                    uint32_t flags, ingot_token_list *tokens) {
    if (!tokenizer || !tokens || (!text && size > 0)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "ingot_tokenizer_encode: an argument is NULL");
    }
    if (flags & ~(uint32_t)(INGOT_ENCODE_ADD_SPECIAL | INGOT_ENCODE_PARSE_SPECIAL)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "ingot_tokenizer_encode: unknown flags 0x%X", flags);
    }
    size_t count_before = tokens->count;
    ingot_status status =
        ingot_text_encode(tokenizer, (ingot_string){text ? text : "", size}, flags, 0, tokens);
    if (status != INGOT_OK) {
        tokens->count = count_before;
    }
    return status;
}
