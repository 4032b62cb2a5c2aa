#include "server/completion/scores.h"

#include <math.h>

#define LEAST_LOGPROB (-9999.0F) /* OpenAI's, since JSON has no infinity */

static completion_score *row_of(const completion_scores *scores, size_t row) {
    return scores->items + row * (1 + scores->alternatives);
}

static float logprob_of(const completion_scores *scores, float logit) {
    return isnan(scores->log_total) ? NAN
                                    : fmaxf((float)(logit - scores->log_total), LEAST_LOGPROB);
}

/* `top` descends, and holds logits for now. */
static void insert(completion_score *top, size_t count, completion_score score) {
    size_t place = count - 1;
    for (; place > 0 && score.logprob > top[place - 1].logprob; place--) {
        top[place] = top[place - 1];
    }
    top[place] = score;
}

ingot_status completion_scores_begin_row(completion_scores *scores, const float *logits,
                                         size_t vocabulary) {
    const size_t count = scores->alternatives;
    INGOT_TRY(INGOT_GROW(scores->items, scores->capacity, (scores->rows + 1) * (1 + count)));
    completion_score *top = row_of(scores, scores->rows) + 1;
    for (size_t i = 0; i < count; i++) {
        top[i] = (completion_score){INGOT_NO_TOKEN, -INFINITY};
    }
    float peak = -INFINITY;
    for (size_t id = 0; logits && id < vocabulary; id++) {
        peak = logits[id] > peak ? logits[id] : peak;
        if (count > 0 && logits[id] > top[count - 1].logprob) {
            insert(top, count, (completion_score){(int32_t)id, logits[id]});
        }
    }
    double total = 0;
    for (size_t id = 0; logits && id < vocabulary; id++) {
        total += expf(logits[id] - peak);
    }
    scores->log_total = logits ? peak + log(total) : NAN;
    for (size_t i = 0; i < count; i++) {
        top[i].logprob = logprob_of(scores, top[i].logprob);
    }
    return INGOT_OK;
}

void completion_scores_end_row(completion_scores *scores, int32_t token, float logit) {
    *row_of(scores, scores->rows++) = (completion_score){token, logprob_of(scores, logit)};
}

static ingot_string bytes_of(const ingot_tokenizer *tokenizer, const completion_score *score) {
    ingot_string bytes;
    bytes.data = ingot_tokenizer_bytes(tokenizer, score->token, &bytes.size);
    return bytes;
}

static void put_members(ingot_json_writer *json, const ingot_tokenizer *tokenizer,
                        const completion_score *score) {
    const ingot_string bytes = bytes_of(tokenizer, score);
    ingot_json_put_string(json, "token", bytes);
    ingot_json_put_float(json, "logprob", score->logprob);
    ingot_json_open_array(json, "bytes");
    for (size_t i = 0; i < bytes.size; i++) {
        ingot_json_put_unsigned(json, NULL, (uint8_t)bytes.data[i]);
    }
    ingot_json_close_array(json);
}

void completion_scores_put_for_chat(ingot_json_writer *json, const completion_scores *scores,
                                    const ingot_tokenizer *tokenizer, size_t first) {
    ingot_json_open_object(json, "logprobs");
    ingot_json_open_array(json, "content");
    for (size_t i = first; i < scores->rows; i++) {
        const completion_score *row = row_of(scores, i);
        ingot_json_open_object(json, NULL);
        put_members(json, tokenizer, row);
        ingot_json_open_array(json, "top_logprobs");
        for (size_t j = 1; j <= scores->alternatives && row[j].token != INGOT_NO_TOKEN; j++) {
            ingot_json_open_object(json, NULL);
            put_members(json, tokenizer, &row[j]);
            ingot_json_close_object(json);
        }
        ingot_json_close_array(json);
        ingot_json_close_object(json);
    }
    ingot_json_close_array(json);
    ingot_json_put_null(json, "refusal");
    ingot_json_close_object(json);
}

static void put_pair(ingot_json_writer *json, const ingot_tokenizer *tokenizer,
                     const completion_score *score) {
    ingot_json_put_string(json, NULL, bytes_of(tokenizer, score));
    ingot_json_put_float(json, NULL, score->logprob);
}

/* The token itself is always among them. Parts of characters all read as U+FFFD, and parsers keep a
 * key's last value, so the likeliest comes last. */
static void put_alternatives(ingot_json_writer *json, const ingot_tokenizer *tokenizer,
                             const completion_score *row, size_t count) {
    if (isnan(row->logprob)) {
        ingot_json_put_null(json, NULL);
        return;
    }
    bool is_listed = false;
    for (size_t i = 1; i <= count; i++) {
        is_listed |= row[i].token == row->token;
    }
    ingot_json_open_object(json, NULL);
    if (!is_listed) {
        put_pair(json, tokenizer, row);
    }
    for (size_t i = count; i > 0; i--) {
        if (row[i].token != INGOT_NO_TOKEN) {
            put_pair(json, tokenizer, &row[i]);
        }
    }
    ingot_json_close_object(json);
}

static size_t count_characters(ingot_string text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++) {
        count += ((uint8_t)text.data[i] & 0xC0) != 0x80;
    }
    return count;
}

void completion_scores_put_for_text(ingot_json_writer *json, const completion_scores *scores,
                                    const ingot_tokenizer *tokenizer, size_t first,
                                    size_t *characters) {
    ingot_json_open_object(json, "logprobs");
    ingot_json_open_array(json, "tokens");
    for (size_t i = first; i < scores->rows; i++) {
        ingot_json_put_string(json, NULL, bytes_of(tokenizer, row_of(scores, i)));
    }
    ingot_json_close_array(json);
    ingot_json_open_array(json, "token_logprobs");
    for (size_t i = first; i < scores->rows; i++) {
        ingot_json_put_float(json, NULL, row_of(scores, i)->logprob);
    }
    ingot_json_close_array(json);
    ingot_json_open_array(json, "top_logprobs");
    for (size_t i = first; i < scores->rows; i++) {
        put_alternatives(json, tokenizer, row_of(scores, i), scores->alternatives);
    }
    ingot_json_close_array(json);
    ingot_json_open_array(json, "text_offset");
    for (size_t i = first; i < scores->rows; i++) {
        const completion_score *row = row_of(scores, i);
        ingot_json_put_unsigned(json, NULL, *characters);
        if (i > 0 || row->token != ingot_tokenizer_bos(tokenizer)) {
            *characters += count_characters(bytes_of(tokenizer, row));
        }
    }
    ingot_json_close_array(json);
    ingot_json_close_object(json);
}
