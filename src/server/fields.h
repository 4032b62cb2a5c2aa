/* Reading the members of a request. One that is missing or null leaves its variable alone. */
#ifndef INGOT_SERVER_FIELDS_H
#define INGOT_SERVER_FIELDS_H

#include "server/exchange.h"

#define field_fail(exchange, name, ...)                                                            \
    (server_blame(exchange, name, ingot_fail(INGOT_BAD_ARGUMENT, __VA_ARGS__)), INGOT_BAD_ARGUMENT)

/* `value` may be NULL, or of any kind. */
bool field_is_word(const ingot_json *value, const char *word);

/* `value` is NULL if it is missing. */
ingot_status field_of_kind(server_exchange *exchange, const ingot_json *object, const char *name,
                           ingot_json_kind kind, const ingot_json **value);
ingot_status field_required(server_exchange *exchange, const ingot_json *object, const char *name,
                            ingot_json_kind kind, const ingot_json **value);

ingot_status field_flag(server_exchange *exchange, const ingot_json *object, const char *name,
                        bool *value);

/* Of the request itself. */
ingot_status field_number(server_exchange *exchange, const char *name, double least, double most,
                          double *value);
ingot_status field_integer(server_exchange *exchange, const char *name, int64_t least, int64_t most,
                           int64_t *value);

/* A text or an array of token ids, or an array of up to `most` of either. */
ingot_status field_inputs(server_exchange *exchange, const char *name, size_t most,
                          const ingot_json **inputs, size_t *count);

/* Appends an array of ids, which the exchange's model must have. */
ingot_status field_tokens(server_exchange *exchange, const char *name, const ingot_json *array,
                          ingot_token_list *tokens);

#endif
