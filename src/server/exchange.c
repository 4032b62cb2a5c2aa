#include "server/exchange.h"

#include "server/fields.h"

#include <stdio.h>
#include <string.h>

static bool is_our_fault(ingot_status status) {
    return status == INGOT_NO_MEMORY || status == INGOT_IO_ERROR || status == INGOT_DEVICE_FAILED ||
           status == INGOT_TIMED_OUT;
}

/* The server's folders are none of a client's business. */
static void hide_path(const server_model *model) {
    char message[INGOT_MAX_ERROR_BYTES];
    snprintf(message, sizeof message, "%s", ingot_last_error());
    if (model && ingot_string_starts_with(ingot_string_of(message), model->path) &&
        message[strlen(model->path)] == ':') {
        ingot_error_set("%s%s", model->name, message + strlen(model->path));
    }
}

ingot_status server_blame(server_exchange *exchange, const char *field, ingot_status status) {
    if (status == INGOT_OK || is_our_fault(status)) {
        return status;
    }
    hide_path(exchange->model);
    exchange->parameter = field;
    return ingot_fail_within(status, "%s", field);
}

static const char *type_of(server_http_status status) {
    switch (status) {
    case HTTP_UNAUTHORIZED:
        return "authentication_error";
    case HTTP_FORBIDDEN:
        return "permission_error";
    case HTTP_TOO_MANY_REQUESTS:
        return "rate_limit_error";
    default:
        return status >= HTTP_INTERNAL_ERROR ? "server_error" : "invalid_request_error";
    }
}

ingot_status server_write_error(server_exchange *exchange, ingot_status status) {
    if (exchange->status == HTTP_OK) {
        exchange->status = is_our_fault(status) ? HTTP_INTERNAL_ERROR : HTTP_BAD_REQUEST;
    }
    if (exchange->status == HTTP_INTERNAL_ERROR) {
        ingot_log(&exchange->server->settings.logger, INGOT_LOG_WARNING, "%s", ingot_last_error());
    }
    hide_path(exchange->model);
    ingot_json_writer json;
    INGOT_TRY(ingot_json_start_in(&json, &exchange->response));
    ingot_json_open_object(&json, NULL);
    ingot_json_open_object(&json, "error");
    ingot_json_put_text(&json, "message", ingot_last_error());
    ingot_json_put_text(&json, "type", type_of(exchange->status));
    ingot_json_put_text(&json, "param", exchange->parameter);
    ingot_json_put_text(&json, "code", exchange->code);
    ingot_json_close_object(&json);
    ingot_json_close_object(&json);
    return ingot_json_finish(&json);
}

ingot_status server_find_model(server_exchange *exchange, ingot_string name) {
    char known[INGOT_MAX_ERROR_BYTES / 2] = "";
    for (size_t i = 0; i < exchange->server->model_count; i++) {
        server_model *model = &exchange->server->models[i];
        if (ingot_string_is(name, model->name)) {
            exchange->model = model;
            return INGOT_OK;
        }
        const size_t size = strlen(known);
        snprintf(known + size, sizeof known - size, "%s'%s'", i > 0 ? ", " : "", model->name);
    }
    exchange->parameter = "model";
    return server_refuse(exchange, HTTP_NOT_FOUND, "model_not_found",
                         "there is no model '%.*s'; this server has %s", INGOT_STRING_ARGS(name),
                         known);
}

ingot_status server_choose_model(server_exchange *exchange, unsigned tasks) {
    const ingot_json *name;
    INGOT_TRY(field_of_kind(exchange, exchange->request, "model", INGOT_JSON_STRING, &name));
    if (name && name->string.size > 0) {
        INGOT_TRY(server_find_model(exchange, name->string));
    }
    for (size_t i = 0; !exchange->model && i < exchange->server->model_count; i++) {
        exchange->model =
            exchange->server->models[i].task & tasks ? &exchange->server->models[i] : NULL;
    }
    if (exchange->model && exchange->model->task & tasks) {
        return INGOT_OK;
    }
    const char *task = tasks == SERVER_EMBEDS    ? "embed text"
                       : tasks == SERVER_RERANKS ? "rerank"
                                                 : "generate text";
    return exchange->model
               ? field_fail(exchange, "model", "'%s' does not %s", exchange->model->name, task)
               : server_refuse(exchange, HTTP_NOT_FOUND, "model_not_found",
                               "none of this server's models can %s", task);
}

ingot_status server_alloc(server_exchange *exchange, size_t count, size_t item_size,
                          void *address) {
    void *memory = ingot_arena_alloc(&exchange->arena, count, item_size);
    memcpy(address, &memory, sizeof memory);
    return memory ? INGOT_OK : ingot_fail_memory();
}

ingot_status server_create_job(server_exchange *exchange, const server_job_kind *kind,
                               size_t size) {
    INGOT_TRY(server_alloc(exchange, 1, size, &exchange->job));
    exchange->job->kind = kind;
    exchange->job->model = exchange->model;
    exchange->job->places = 1;
    return INGOT_OK;
}
