/* The low-power runner, as firmware would use it: all memory is static. It reads frames of codes
 * from stdin and writes each frame's results to stdout, for a model of one input and one output.
 *
 *     ingot compile model.onnx --backend lowpower --state cache=next_cache --bare -o model.image
 *     example_stream model.image <frames >results */
#include <ingot/runner.h>
#include <stdio.h>

enum {
    FLASH_BYTES = 16 << 20,
    BUFFER_BYTES = 2 << 20
};

static _Alignas(INGOT_RUNNER_ALIGNMENT) uint8_t flash[FLASH_BYTES];
static _Alignas(INGOT_RUNNER_ALIGNMENT) uint8_t scratch[BUFFER_BYTES];
static _Alignas(INGOT_RUNNER_ALIGNMENT) uint8_t persistent[BUFFER_BYTES];
static _Alignas(INGOT_RUNNER_ALIGNMENT) uint8_t frame[BUFFER_BYTES];
static _Alignas(INGOT_RUNNER_ALIGNMENT) uint8_t result[BUFFER_BYTES];

static int fail(const char *cause) {
    fprintf(stderr, "%s\n", cause);
    return 1;
}

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file) {
        return fail("usage: example_stream IMAGE <frames >results");
    }
    size_t bytes = fread(flash, 1, sizeof flash, file);
    fclose(file);

    ingot_runner runner;
    if (ingot_runner_open(&runner, flash, bytes) != INGOT_OK ||
        ingot_runner_bind(&runner, scratch, sizeof scratch, persistent, sizeof persistent) !=
            INGOT_OK) {
        return fail(runner.error);
    }
    const ingot_runner_needs *needs = ingot_runner_get_needs(&runner);
    const ingot_runner_port *input = ingot_runner_get_port(&runner, 0);
    const ingot_runner_port *output = ingot_runner_get_port(&runner, 1);
    if (needs->input_count != 1 || needs->output_count != 1 || input->bytes > sizeof frame ||
        output->bytes > sizeof result) {
        return fail("expected one input and one output, of at most 2 MiB each");
    }

    ingot_runner_reset(&runner);
    while (fread(frame, input->bytes, 1, stdin) == 1) {
        if (ingot_runner_run(&runner, (const void *[]){frame}, (void *[]){result}) != INGOT_OK) {
            return fail(runner.error);
        }
        fwrite(result, output->bytes, 1, stdout);
    }
    return 0;
}
