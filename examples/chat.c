/* Asks a language model one question, and streams the answer.
 *
 *     chat model.gguf 'Why is the sky blue?' */
#include <ingot/llm.h>

#include <stdio.h>

static bool print_text(void *user, const char *text, size_t size) {
    (void)user;
    return fwrite(text, 1, size, stdout) == size && fflush(stdout) == 0; /* false cancels */
}

static ingot_status answer(ingot_session *session, const char *question) {
    const ingot_chat_message message = {.role = "user", .content = question};
    const ingot_generation generation = {
        .struct_size = sizeof generation,
        .messages = &message,
        .message_count = 1,
        .max_tokens = 512,
        .on_text = print_text,
    };
    return ingot_session_generate(session, &generation);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s MODEL QUESTION\n", argv[0]);
        return 2;
    }
    ingot_model *model = NULL;
    ingot_session *session = NULL;
    ingot_status status = ingot_model_open(argv[1], NULL, &model);
    if (status == INGOT_OK) {
        status = ingot_session_create(model, NULL, &session);
    }
    if (status == INGOT_OK) {
        status = answer(session, argv[2]);
    }
    if (status == INGOT_OK) {
        putchar('\n');
    } else {
        fprintf(stderr, "%s\n", ingot_last_error());
    }
    ingot_session_free(session);
    ingot_model_free(model);
    return status == INGOT_OK ? 0 : 1;
}
