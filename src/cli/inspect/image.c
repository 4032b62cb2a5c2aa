#include "cli/inspect/image.h"

#include "backends/lowpower/program.h"
#include "cli/json_output.h"
#include "cli/terminal.h"

#include <string.h>

static const char *kernel_of(const ingot_image_step *step) {
#define NAME(name, member, words) #name,
    static const char *const names[] = {INGOT_IMAGE_KERNELS(NAME)};
    return names[step->kernel];
}

static const char *role_of(const ingot_runner *runner, size_t port) {
    const ingot_runner_needs *needs = ingot_runner_get_needs(runner);
    return port < needs->input_count                         ? "input"
           : port < needs->input_count + needs->output_count ? "output"
                                                             : "state";
}

static const char *type_of(const ingot_runner_port *port) {
    const char *name = ingot_type_name((ingot_type)port->type);
    return name ? name : "?";
}

static float scale_of(const ingot_runner_port *port) {
    float scale;
    memcpy(&scale, &port->scale_bits, sizeof scale);
    return scale;
}

static void print_name(const ingot_runner *runner, uint32_t name) {
    cli_print_escaped(stdout, ingot_string_of((const char *)runner->image + name));
}

static void print_text(const ingot_runner *runner) {
    const ingot_image_header *header = ingot_image_header_of(runner);
    printf("Low-power image, version %u\n  image       %u bytes\n", header->version, header->bytes);
    printf("  scratch     %u bytes; the live tensors take at most %u\n",
           header->needs.scratch_bytes, header->least_scratch_bytes);
    printf("  persistent  %u bytes\n", header->needs.persistent_bytes);
    printf("  a frame     %u kilocycles on a Cortex-M4, modelled\n", header->kilocycles);
    printf("\nPorts:\n  %-7s%-5s%9s %14s %7s  %s\n", "role", "type", "bytes", "scale", "zero",
           "name");
    const ingot_runner_port *port;
    for (size_t i = 0; (port = ingot_runner_get_port(runner, i)); i++) {
        printf("  %-7s%-5s%9u %14.9g %7d  ", role_of(runner, i), type_of(port), port->bytes,
               scale_of(port), port->zero);
        print_name(runner, port->name);
        for (size_t axis = 0; axis < port->rank; axis++) {
            printf("%s%u", axis == 0 ? " " : "x", port->dims[axis]);
        }
        putchar('\n');
    }
    printf("\nSteps:\n");
    const ingot_image_step *step = ingot_image_first_step(runner);
    for (size_t i = 0; i < header->step_count; i++, step = ingot_image_next_step(step)) {
        printf("  %4zu  %-18s", i, kernel_of(step));
        print_name(runner, step->name);
        putchar('\n');
    }
}

static void put_ports(ingot_json_writer *json, const ingot_runner *runner) {
    const ingot_runner_port *port;
    ingot_json_open_array(json, "ports");
    for (size_t i = 0; (port = ingot_runner_get_port(runner, i)); i++) {
        ingot_json_open_object(json, NULL);
        ingot_json_put_text(json, "name", ingot_runner_port_name(runner, port));
        ingot_json_put_text(json, "role", role_of(runner, i));
        ingot_json_put_text(json, "type", type_of(port));
        ingot_json_put_unsigned(json, "bytes", port->bytes);
        ingot_json_put_real(json, "scale", scale_of(port));
        ingot_json_put_integer(json, "zero", port->zero);
        ingot_json_open_array(json, "shape");
        for (size_t axis = 0; axis < port->rank; axis++) {
            ingot_json_put_unsigned(json, NULL, port->dims[axis]);
        }
        ingot_json_close_array(json);
        ingot_json_close_object(json);
    }
    ingot_json_close_array(json);
}

static ingot_status print_json(const ingot_runner *runner) {
    const ingot_image_header *header = ingot_image_header_of(runner);
    ingot_json_writer json;
    INGOT_TRY(cli_json_start(&json, true));
    ingot_json_open_object(&json, NULL);
    ingot_json_put_text(&json, "format", "low-power image");
    ingot_json_put_unsigned(&json, "version", header->version);
    ingot_json_put_unsigned(&json, "image_bytes", header->bytes);
    ingot_json_put_unsigned(&json, "scratch_bytes", header->needs.scratch_bytes);
    ingot_json_put_unsigned(&json, "live_bytes", header->least_scratch_bytes);
    ingot_json_put_unsigned(&json, "persistent_bytes", header->needs.persistent_bytes);
    ingot_json_put_unsigned(&json, "modelled_kilocycles", header->kilocycles);
    put_ports(&json, runner);
    ingot_json_open_array(&json, "steps");
    const ingot_image_step *step = ingot_image_first_step(runner);
    for (size_t i = 0; i < header->step_count; i++, step = ingot_image_next_step(step)) {
        ingot_json_open_object(&json, NULL);
        ingot_json_put_text(&json, "kernel", kernel_of(step));
        ingot_json_put_text(&json, "node", (const char *)runner->image + step->name);
        ingot_json_close_object(&json);
    }
    ingot_json_close_array(&json);
    ingot_json_close_object(&json);
    return cli_json_finish(&json);
}

ingot_status inspect_image(const char *path, bool as_json) {
    ingot_mapping file;
    ingot_runner runner;
    INGOT_TRY(ingot_file_map(path, &file));
    ingot_status status = ingot_runner_open(&runner, file.data, file.size);
    if (status != INGOT_OK) {
        status = ingot_fail(status, "%s: %s", path, runner.error);
    } else if (as_json) {
        status = print_json(&runner);
    } else {
        print_text(&runner);
    }
    ingot_file_unmap(&file);
    return status;
}
