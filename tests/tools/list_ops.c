/* Prints docs/ops.md from the tables that the library itself uses. */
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
         "Both backends run every op in every type that it takes. `reference` runs the op's "
         "definition, which\n"
         "is plain C on one thread. `cpu` has vector kernels on all threads for these:\n\n"
         "| Op | Types and forms |\n|---|---|");
    for (size_t i = 0; ingot_op_at(i); i++) {
        if (ingot_kernel_forms(ingot_op_at(i))) {
            printf("| `%s` | %s |\n", ingot_op_at(i)->name, ingot_kernel_forms(ingot_op_at(i)));
        }
    }
    puts("\nFor other forms and for the following ops it runs the definition, unless a fusion "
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
