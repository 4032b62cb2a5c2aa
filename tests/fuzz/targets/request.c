/* Requests to a server in this process, over loopback. An input is "METHOD PATH", any lines of
 * headers, an empty line and the body. */
#include "fuzz/fuzz.h"

#include "base/file.h"
#include "base/json.h"
#include "ingot/cpu.h"
#include "ingot/files.h"
#include "server/server.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void unpack(const char *fixture, const char *folder) {
    ingot_buffer files = {0};
    fuzz_require(ingot_file_read(fixture, SIZE_MAX, &files) == INGOT_OK);
    fuzz_write_files(folder, ingot_buffer_view(&files), NULL);
    ingot_buffer_free(&files);
}

static ingot_status add_encoder(server_state *server, const char *name, const char *path,
                                server_encoder *encoder) {
    ingot_context *context;
    INGOT_TRY(ingot_context_create(fuzz_cpu(), NULL, &context));
    INGOT_TRY(ingot_context_load(context, path, NULL));
    encoder->graph = ingot_context_graph(context, 0);
    INGOT_TRY(server_encoder_open(encoder, path));
    return server_add_encoder(server, name, path, encoder);
}

static ingot_status start(server_state **server) {
    static server_encoder encoders[2];
    static ingot_model *model;
    const server_settings settings = {"127.0.0.1", .queue = 4, .idle_seconds = 1};
    const ingot_config configs[] = {{INGOT_CPU_THREADS, {.integer = 1}}, {0}};
    ingot_scheduler_options sizes = {.parallel = 2, .cache_tokens = 512, .sharers = 1};
    unpack(INGOT_FUZZ_FOLDER "/served/chat", "../chat");
    unpack(INGOT_FUZZ_FOLDER "/served/encoders", "../encoders");
    INGOT_TRY(server_create(&settings, server));
    INGOT_TRY(ingot_model_open("../chat", configs, &model));
    INGOT_TRY(server_add_language_model(*server, "chat", "../chat", model, &sizes));
    INGOT_TRY(add_encoder(*server, "embed", "../encoders/embed.onnx", &encoders[0]));
    INGOT_TRY(add_encoder(*server, "rerank", "../encoders/rerank.onnx", &encoders[1]));
    return server_start(*server);
}

/* False if the input's own headers would leave the server waiting for more. */
static bool frame(ingot_string input, ingot_buffer *request) {
    const size_t head_size = ingot_string_find(input, "\n\n", 0);
    const size_t body_start = head_size < input.size ? head_size + 2 : input.size;
    const size_t line_size = ingot_string_find(input, "\n", 0);
    ingot_buffer_format(request, "%.*s HTTP/1.1\nConnection: close%.*s\n", (int)line_size,
                        input.data, (int)(head_size - line_size), input.data + line_size);
    if (strcasestr(request->data, "-length") || strcasestr(request->data, "-encoding")) {
        return false;
    }
    ingot_buffer_format(request, "Host: localhost\nContent-Length: %zu\n\n",
                        input.size - body_start);
    return fuzz_ok(ingot_buffer_append(request, input.data + body_start, input.size - body_start));
}

/* libFuzzer's timer interrupts any call that waits. */
static ingot_status exchange(int client, const server_state *server, ingot_string request,
                             ingot_buffer *response) {
    const uint16_t port = (uint16_t)strtoul(strrchr(server_url(server), ':') + 1, NULL, 10);
    const struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    if (TEMP_FAILURE_RETRY(connect(client, (const struct sockaddr *)&address, sizeof address))) {
        return ingot_fail_errno(server_url(server), "connect to");
    }
    ssize_t size = 0;
    for (size_t sent = 0; sent < request.size && size >= 0; sent += (size_t)size) {
        size = TEMP_FAILURE_RETRY(send(client, request.data + sent, request.size - sent, 0));
    }
    char block[4096];
    while ((size = TEMP_FAILURE_RETRY(recv(client, block, sizeof block, 0))) > 0) {
        INGOT_TRY(ingot_buffer_append(response, block, (size_t)size));
    }
    return INGOT_OK;
}

/* No request is the server's fault, and what it calls JSON is. */
static void check(ingot_string response) {
    const size_t head_size = ingot_string_find(response, "\r\n\r\n", 0);
    if (ingot_string_find(response, "Content-Type: application/json\r", 0) >= head_size ||
        head_size + 4 >= response.size) {
        return;
    }
    ingot_arena arena = {0};
    const ingot_json *body;
    const ingot_string text = {response.data + head_size + 4, response.size - head_size - 4};
    fuzz_require(ingot_json_parse(&arena, text, &body) != INGOT_BAD_FILE);
    ingot_arena_free(&arena);
    ingot_error_set("%.*s", INGOT_STRING_ARGS(text));
    fuzz_ok(ingot_string_starts_with(response, "HTTP/1.1 200") ? INGOT_OK : INGOT_BAD_ARGUMENT);
    fuzz_require(!ingot_string_starts_with(response, "HTTP/1.1 5") ||
                 strstr(ingot_last_error(), "out of memory"));
}

void fuzz_request(ingot_string input) {
    static server_state *server;
    fuzz_require(server || start(&server) == INGOT_OK);
    ingot_buffer request = {0};
    ingot_buffer response = {0};
    if (frame(input, &request)) {
        const int client = socket(AF_INET, SOCK_STREAM, 0);
        fuzz_require(exchange(client, server, ingot_buffer_view(&request), &response) == INGOT_OK);
        close(client);
        check(ingot_buffer_view(&response));
    }
    ingot_buffer_free(&request);
    ingot_buffer_free(&response);
}
