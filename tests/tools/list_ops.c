/* Prints docs/ops.md from the tables that the library itself uses. */
#include "backends/gpu/op_limits.h"
#include "formats/onnx/import.h"
#include "graph/op.h"
#include "plan/plan.h"

#include <stdio.h>
#include <string.h>

static void print_word(const char *word, size_t *column) {
    if (*column + strlen(word) > 96) {
        putchar('\n');
        *column = 0;
    }
    *column += (size_t)printf("%s`%s`", *column ? " " : "", word);
}

int main(void) {
    puts("# Ops\n\n`build/tests/list_ops` writes this page.\n\n## ONNX operators\n\n"
         "Each becomes one or several of Ingot's ops. [ONNX models](onnx.md#limits) has the "
         "limits.\n");
    size_t column = 0;
    for (size_t i = 0; onnx_operator_name(i); i++) {
        print_word(onnx_operator_name(i), &column);
    }
    puts("\n\n## Ingot's ops\n\n"
         "Every backend runs every op in every type that it takes. `reference` runs the op's "
         "definition, which\n"
         "is plain C on one thread. `cpu` has vector kernels on all threads for the forms below, "
         "and `npu` runs\nthe same kernels. `opencl` and `cuda` run "
         "those forms on the device within its own limits, and the rest on the CPU.\n"
         "It takes a fused op if it takes all of the parts. The types in its column are the first "
         "input's; weights of any\n"
         "format count as f32.\n\n"
         "| Op | `cpu` | `opencl`, `cuda` |\n|---|---|---|");
    for (size_t i = 0; ingot_op_at(i); i++) {
        const char *forms = ingot_kernel_forms(ingot_op_at(i));
        ingot_buffer limits = {0};
        if (ingot_gpu_write_limits(ingot_op_at(i), &limits) != INGOT_OK) {
            return 1;
        }
        if (forms || limits.size > 0) {
            const char *otherwise = ingot_op_at(i)->evaluate ? "on the CPU" : "fused";
            printf("| `%s` | %s | %s |\n", ingot_op_at(i)->name, forms ? forms : "the definition",
                   limits.size > 0 ? limits.data : otherwise);
        }
        ingot_buffer_free(&limits);
    }
    puts("\nFor other forms and for the following ops the CPU runs the definition, unless a fusion "
         "takes them in:\n");
    column = 0;
    for (size_t i = 0; ingot_op_at(i); i++) {
        if (!ingot_kernel_forms(ingot_op_at(i))) {
            print_word(ingot_op_at(i)->name, &column);
        }
    }
    putchar('\n');
    return 0;
}
