/* The table, and the routes that only describe the server. */
#include "server/routes.h"

#include "base/embed.h"

#include <string.h>

INGOT_EMBED_FILE(page, INGOT_PAGE_FOLDER "/index.html")
INGOT_EMBED_FILE(script, INGOT_PAGE_FOLDER "/chat.js")
INGOT_EMBED_FILE(style, INGOT_PAGE_FOLDER "/chat.css")

static ingot_status send_file(server_exchange *exchange, const char *start, const char *end) {
    return ingot_buffer_append(&exchange->response, start, (uintptr_t)end - (uintptr_t)start);
}

static ingot_status send_page(server_exchange *exchange) {
    return send_file(exchange, page_start, page_end);
}

static ingot_status send_script(server_exchange *exchange) {
    return send_file(exchange, script_start, script_end);
}

static ingot_status send_style(server_exchange *exchange) {
    return send_file(exchange, style_start, style_end);
}

static ingot_status report_health(server_exchange *exchange) {
    for (size_t i = 0; i < exchange->server->model_count; i++) {
        if (exchange->server->models[i].is_lost) {
            return server_refuse(exchange, HTTP_UNAVAILABLE, "device_failed",
                                 "a model's device has failed; restart the server");
        }
    }
    return ingot_buffer_format(&exchange->response, "{\"status\":\"ok\"}");
}

static ingot_status report_metrics(server_exchange *exchange) {
    return server_metrics_format(exchange->server, &exchange->response);
}

static void put_model(ingot_json_writer *json, const server_state *server,
                      const server_model *model) {
    ingot_json_open_object(json, NULL);
    ingot_json_put_text(json, "id", model->name);
    ingot_json_put_text(json, "object", "model");
    ingot_json_put_integer(json, "created", server->started);
    ingot_json_put_text(json, "owned_by", "ingot");
    ingot_json_put_text(json, "task",
                        model->task == SERVER_GENERATES ? "generate"
                        : model->task == SERVER_EMBEDS  ? "embed"
                                                        : "rerank");
    ingot_json_put_unsigned(json, "max_model_len", model->context);
    ingot_json_close_object(json);
}

static ingot_status list_models(server_exchange *exchange) {
    ingot_json_writer json;
    INGOT_TRY(ingot_json_start_in(&json, &exchange->response));
    ingot_json_open_object(&json, NULL);
    ingot_json_put_text(&json, "object", "list");
    ingot_json_open_array(&json, "data");
    for (size_t i = 0; i < exchange->server->model_count; i++) {
        put_model(&json, exchange->server, &exchange->server->models[i]);
    }
    ingot_json_close_array(&json);
    ingot_json_close_object(&json);
    return ingot_json_finish(&json);
}

static ingot_status describe_model(server_exchange *exchange) {
    INGOT_TRY(server_find_model(exchange, ingot_string_of(exchange->rest)));
    ingot_json_writer json;
    INGOT_TRY(ingot_json_start_in(&json, &exchange->response));
    put_model(&json, exchange->server, exchange->model);
    return ingot_json_finish(&json);
}

static const server_route routes[] = {
    {"POST", "/v1/chat/completions", .handle = server_complete_chat},
    {"POST", "/v1/completions", .handle = server_complete_text},
    {"POST", "/v1/embeddings", .handle = server_embed},
    {"POST", "/v1/rerank", .handle = server_rerank},
    {"POST", "/tokenize", .handle = server_tokenize},
    {"POST", "/detokenize", .handle = server_detokenize},
    {"GET", "/v1/models", .handle = list_models},
    {"GET", "/v1/models/*", .handle = describe_model},
    {"GET", "/metrics", report_metrics, .content_type = "text/plain; version=0.0.4; charset=utf-8"},
    {"GET", "/health", report_health, .needs_no_key = true},
    {"GET", "/", send_page, "text/html; charset=utf-8", .needs_no_key = true},
    {"GET", "/chat.js", send_script, "text/javascript; charset=utf-8", .needs_no_key = true},
    {"GET", "/chat.css", send_style, "text/css; charset=utf-8", .needs_no_key = true},
};

const server_route *server_find_route(server_exchange *exchange, const char *path) {
    for (const server_route *route = routes; route < routes + INGOT_COUNT(routes); route++) {
        const size_t size = strcspn(route->path, "*");
        if (strncmp(path, route->path, size) == 0 && (route->path[size] == '*' || !path[size])) {
            exchange->rest = path + size;
            return route;
        }
    }
    return NULL;
}
