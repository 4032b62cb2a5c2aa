/* For people: long strings and arrays are cut short. */
#include "base/size.h"
#include "cli/inspect/contents.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <string.h>

enum {
    NAME_WIDTH = 48,
    SHOWN_BYTES = 60,
    SHOWN_ITEMS = 6
};

static void print_name(ingot_string name) {
    printf("  ");
    cli_print_escaped(stdout, name);
    printf("%*s", (int)(NAME_WIDTH - ingot_min(name.size, NAME_WIDTH - 1)), "");
}

static void print_quoted(ingot_string text) {
    size_t shown = ingot_min(text.size, SHOWN_BYTES);
    while (shown > 0 && shown < text.size && (text.data[shown] & 0xC0) == 0x80) {
        shown--; /* not inside a character */
    }
    putchar('"');
    cli_print_escaped(stdout, (ingot_string){text.data, shown});
    putchar('"');
    if (shown < text.size) {
        printf("... (%zu bytes)", text.size);
    }
}

static void close_list(char bracket, size_t count) {
    if (count > SHOWN_ITEMS) {
        printf(", ...%c (%zu items)", bracket, count);
    } else {
        putchar(bracket);
    }
}

static void print_gguf_item(const ingot_gguf_entry *entry, size_t index) {
    uint64_t wide;
    if (entry->kind == INGOT_GGUF_STRING) {
        print_quoted(entry->strings[index]);
    } else if (entry->kind == INGOT_GGUF_BOOL) {
        printf("%s", ingot_gguf_integer_at(entry, index) ? "true" : "false");
    } else if (entry->kind == INGOT_GGUF_F32 || entry->kind == INGOT_GGUF_F64) {
        printf("%.7g", ingot_gguf_real_at(entry, index));
    } else if (inspect_read_u64(entry, index, &wide)) {
        printf("%" PRIu64, wide);
    } else {
        printf("%" PRId64, ingot_gguf_integer_at(entry, index));
    }
}

static void print_gguf_value(const ingot_gguf_entry *entry) {
    if (!entry->is_array) {
        print_gguf_item(entry, 0);
        return;
    }
    putchar('[');
    for (size_t i = 0; i < ingot_min(entry->count, SHOWN_ITEMS); i++) {
        printf("%s", i > 0 ? ", " : "");
        print_gguf_item(entry, i);
    }
    close_list(']', entry->count);
}

static void print_json_value(const ingot_json *value) {
    switch (value->kind) {
    case INGOT_JSON_NULL:
        printf("null");
        break;
    case INGOT_JSON_BOOL:
        printf("%s", value->boolean ? "true" : "false");
        break;
    case INGOT_JSON_INTEGER:
        printf("%" PRId64, value->integer);
        break;
    case INGOT_JSON_REAL:
        printf("%.7g", value->real);
        break;
    case INGOT_JSON_STRING:
        print_quoted(value->string);
        break;
    case INGOT_JSON_ARRAY:
    case INGOT_JSON_OBJECT:
        putchar(value->kind == INGOT_JSON_ARRAY ? '[' : '{');
        for (size_t i = 0; i < ingot_min(value->count, SHOWN_ITEMS); i++) {
            printf("%s", i > 0 ? ", " : "");
            if (value->kind == INGOT_JSON_OBJECT) {
                print_quoted(value->items[i].key);
                printf(": ");
            }
            print_json_value(&value->items[i]);
        }
        close_list(value->kind == INGOT_JSON_ARRAY ? ']' : '}', value->count);
    }
}

static void print_summary(const inspect_contents *contents) {
    printf("Path:           ");
    cli_print_escaped(stdout, ingot_string_of(contents->model.path));
    if (contents->model.gguf) {
        printf("\nFormat:         GGUF version %u\n", contents->model.gguf->version);
    } else {
        size_t files = contents->model.safetensors->shard_count;
        printf("\nFormat:         safetensors, %zu file%s\n", files, files == 1 ? "" : "s");
    }
    if (contents->architecture.data) {
        printf("Architecture:   ");
        cli_print_escaped(stdout, contents->architecture);
        putchar('\n');
    }
    printf("Parameters:     %s\n", cli_count_label(contents->all.elements).text);
    printf("Size:           %s\n", cli_bytes_label(contents->file_bytes).text);
    if (contents->all.elements > 0) {
        printf("Bits a weight:  %.2f\n", inspect_bits_per_weight(&contents->all));
    }
    if (contents->default_context > 0) {
        const ingot_memory_estimate *memory = &contents->memory;
        printf("Memory:         about %s, and %s for each token of context\n",
               cli_bytes_label(memory->weight_bytes + memory->state_bytes).text,
               cli_bytes_label(memory->token_bytes).text);
        printf("Context:        %zu tokens by default here, of %zu\n", contents->default_context,
               memory->trained_context);
    }
    for (size_t i = 0; i < contents->type_count; i++) {
        const inspect_total *type = &contents->types[i];
        printf("%-16s%-8s %9s in %zu tensor%s%s\n", i == 0 ? "Types:" : "", type->type_name,
               cli_bytes_label(type->bytes).text, type->tensors, type->tensors == 1 ? "" : "s",
               type->supported ? "" : " (not supported)");
    }
}

static void print_metadata(const inspect_contents *contents) {
    if (contents->model.gguf || contents->metadata) {
        printf("\nMetadata:\n");
    }
    for (size_t i = 0; contents->model.gguf && i < contents->model.gguf->entry_count; i++) {
        print_name(ingot_string_of(contents->model.gguf->entries[i].key));
        print_gguf_value(&contents->model.gguf->entries[i]);
        putchar('\n');
    }
    for (size_t i = 0; contents->metadata && i < contents->metadata->count; i++) {
        print_name(contents->metadata->items[i].key);
        print_json_value(&contents->metadata->items[i]);
        putchar('\n');
    }
}

static void print_tensor(const ingot_stored_tensor *tensor) {
    print_name(ingot_string_of(tensor->name));
    printf("%-8s %9s  [", tensor->type_name, cli_bytes_label(tensor->bytes).text);
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        printf("%s%zu", axis > 0 ? ", " : "", tensor->shape[axis]);
    }
    printf("]\n");
}

void inspect_print_text(const inspect_contents *contents) {
    print_summary(contents);
    print_metadata(contents);
    printf("\nTensors:%s\n", contents->tensors->count == 0 ? " none" : "");
    for (size_t i = 0; i < contents->tensors->count; i++) {
        print_tensor(&contents->tensors->items[i]);
    }
}
