/* Checking an image, and telling what it needs. */
#include "backends/lowpower/runner/format.h"

enum {
    MOST_PORTS = UINT16_MAX - INGOT_IN_PORT
};

static ingot_status refuse(ingot_runner *runner, ingot_status status, const char *cause) {
    runner->error = cause;
    runner->image = NULL;
    return status;
}

/* Four bits at a time, since a table for eight would take a kilobyte. */
uint32_t ingot_image_checksum(const ingot_image_header *header) {
    static const uint32_t remainders[16] = {
        0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4,
        0x4DB26158, 0x5005713C, 0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C,
        0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C,
    };
    const uint8_t *bytes = (const uint8_t *)header;
    uint32_t remainder = UINT32_MAX;
    for (size_t i = offsetof(ingot_image_header, needs); i < header->bytes; i++) {
        remainder ^= bytes[i];
        remainder = remainder >> 4 ^ remainders[remainder & 15];
        remainder = remainder >> 4 ^ remainders[remainder & 15];
    }
    return ~remainder;
}

/* An image ends with a NUL, so a name that starts within it ends there too. */
static bool has_sound_ports(const ingot_runner *runner) {
    const ingot_image_header *header = ingot_image_header_of(runner);
    const ingot_runner_needs *needs = &header->needs;
    bool is_sound =
        needs->input_count <= MOST_PORTS && needs->output_count <= MOST_PORTS &&
        needs->state_count <= MOST_PORTS && runner->image[header->bytes - 1] == 0 &&
        ingot_image_port_count(needs) * sizeof(ingot_runner_port) <= header->bytes - sizeof *header;
    const ingot_runner_port *port;
    for (size_t i = 0; is_sound && (port = ingot_runner_get_port(runner, i)); i++) {
        is_sound = port->name < header->bytes && port->rank <= INGOT_RUNNER_MAX_RANK &&
                   (i < (size_t)needs->input_count + needs->output_count ||
                    (uint64_t)port->offset + port->bytes <= needs->persistent_bytes);
    }
    return is_sound;
}

static bool is_sound_step(const ingot_runner *runner, const ingot_image_step *step) {
#define WORDS(name, member, words) words,
    static const uint8_t word_counts[] = {INGOT_IMAGE_KERNELS(WORDS)};
    const ingot_image_header *header = ingot_image_header_of(runner);
    size_t room = header->bytes - (size_t)((const uint8_t *)step - runner->image);
    bool is_sound =
        room >= sizeof *step && step->kernel < INGOT_IMAGE_KERNEL_COUNT &&
        step->name < header->bytes && step->word_count == word_counts[step->kernel] &&
        step->address_count <= step->word_count &&
        (step->word_count + step->address_count) * sizeof(uint32_t) <= room - sizeof *step;
    for (size_t i = 0; is_sound && i < step->address_count; i++) {
        const ingot_image_address *address = &ingot_image_addresses_of(step)[i];
        is_sound = address->word < step->word_count &&
                   address->region <
                       INGOT_IN_PORT + header->needs.input_count + header->needs.output_count;
    }
    return is_sound;
}

static bool has_sound_steps(const ingot_runner *runner) {
    const ingot_image_step *step = ingot_image_first_step(runner);
    size_t left = ingot_image_header_of(runner)->step_count;
    for (; left > 0 && is_sound_step(runner, step); left--) {
        step = ingot_image_next_step(step);
    }
    return left == 0;
}

ingot_status ingot_runner_open(ingot_runner *runner, const void *image, size_t bytes) {
    const ingot_image_header *header = image;
    runner->image = image;
    runner->scratch = runner->persistent = NULL;
    runner->error = "";
    if (!image || (uintptr_t)image % INGOT_RUNNER_ALIGNMENT != 0) {
        return refuse(runner, INGOT_BAD_ARGUMENT, "the image is not aligned to 8 bytes");
    }
    bool has_magic = bytes >= sizeof *header;
    for (size_t i = 0; has_magic && i < sizeof header->magic; i++) {
        has_magic = header->magic[i] == INGOT_IMAGE_MAGIC[i];
    }
    if (!has_magic) {
        return refuse(runner, INGOT_BAD_FILE,
                      "it is no low-power image; `ingot compile --backend lowpower` writes one");
    }
    if (header->version != INGOT_IMAGE_VERSION) {
        return refuse(runner, INGOT_UNSUPPORTED,
                      "the image is of a later version than this runner");
    }
    if (header->bytes > bytes) {
        return refuse(runner, INGOT_BAD_FILE, "the image is truncated");
    }
    if (header->bytes < sizeof *header || ingot_image_checksum(header) != header->checksum) {
        return refuse(runner, INGOT_BAD_FILE, "the image is damaged: it fails its checksum");
    }
    return has_sound_ports(runner) && has_sound_steps(runner)
               ? INGOT_OK
               : refuse(runner, INGOT_BAD_FILE, "the image is malformed");
}

const ingot_runner_needs *ingot_runner_get_needs(const ingot_runner *runner) {
    return runner->image ? &ingot_image_header_of(runner)->needs : NULL;
}

const ingot_runner_port *ingot_runner_get_port(const ingot_runner *runner, size_t index) {
    const ingot_image_header *header = ingot_image_header_of(runner);
    return header && index < ingot_image_port_count(&header->needs)
               ? (const ingot_runner_port *)(header + 1) + index
               : NULL;
}

const char *ingot_runner_port_name(const ingot_runner *runner, const ingot_runner_port *port) {
    return (const char *)runner->image + port->name;
}
