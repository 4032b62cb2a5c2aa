/* Prints the best class of an image.
 *
 *     example_classify resnet18.onnx photo.ppm
 *
 * The model may be a context binary. The image is a binary PPM of 224 by 224 pixels, as ImageMagick
 * writes with `convert photo.jpg -resize 224x224! photo.ppm`. */
#include <ingot/files.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 224
};

static void check(ingot_status status) {
    if (status != INGOT_OK) {
        fprintf(stderr, "error: %s\n", ingot_last_error());
        exit(EXIT_FAILURE);
    }
}

/* Into planes of red, green and blue, normalized as ImageNet's models expect. */
static bool read_image(const char *path, float planes[3][SIDE * SIDE]) {
    static const char header[] = "P6\n224 224\n255\n";
    static const float means[] = {0.485F, 0.456F, 0.406F};
    static const float deviations[] = {0.229F, 0.224F, 0.225F};
    static struct {
        char header[sizeof header - 1];
        uint8_t pixels[SIDE * SIDE][3];
    } image;
    FILE *file = fopen(path, "rb");
    if (!file) {
        return false;
    }
    bool is_whole = fread(&image, sizeof image, 1, file) == 1;
    fclose(file);
    for (int color = 0; color < 3; color++) {
        for (int i = 0; i < SIDE * SIDE; i++) {
            planes[color][i] =
                ((float)image.pixels[i][color] / 255 - means[color]) / deviations[color];
        }
    }
    return is_whole && memcmp(image.header, header, sizeof image.header) == 0;
}

int main(int argc, char **argv) {
    static float planes[3][SIDE * SIDE];
    if (argc != 3 || !read_image(argv[2], planes)) {
        fputs("usage: example_classify MODEL IMAGE.ppm, of 224 by 224 pixels\n", stderr);
        return EXIT_FAILURE;
    }
    ingot_backend *backend;
    ingot_context *context;
    check(ingot_backend_create("auto", NULL, &backend));
    check(ingot_context_create(backend, NULL, &context));
    check(ingot_context_load(context, argv[1], NULL));

    ingot_graph *graph = ingot_context_graph(context, 0);
    const ingot_tensor *output = ingot_graph_output_at(graph, 0);
    const ingot_binding bindings[] = {
        {ingot_graph_input_at(graph, 0), planes, sizeof planes,
         .shape = INGOT_SHAPE(1, 3, SIDE, SIDE)},
        {output, .bytes = INGOT_GRAPH_MEMORY},
    };
    ingot_binding result;
    check(ingot_graph_execute(graph, bindings, 2));
    check(ingot_graph_result(graph, output, &result));

    const float *scores = result.data;
    size_t best = 0;
    for (size_t i = 1; i < result.bytes / sizeof *scores; i++) {
        best = scores[i] > scores[best] ? i : best;
    }
    printf("class %zu\n", best);

    ingot_context_free(context);
    ingot_backend_free(backend);
    return EXIT_SUCCESS;
}
