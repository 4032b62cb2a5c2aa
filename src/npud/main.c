/* ingot-npud: the software NPU. */
#include "backends/npu/driver/device.h"
#include "backends/npu/protocol/control_code.h"
#include "base/cpu_budget.h"
#include "base/process.h"
#include "base/size.h"
#include "npud/server.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    EXIT_WRONG_USAGE = 2,
    DEFAULT_HANG_MS = 2000,
    LEAST_HANG_MS = 100,
    MOST_HANG_MS = 3600000
};

static const char usage[] =
    "Usage: ingot-npud [--socket PATH] [--cores N] [--array 4x5|4x8] [--hang-timeout MS]\n"
    "\n"
    "A software NPU that this user's programs share, through `--backend npu`. It runs machine "
    "code\n"
    "on this machine's processors, and drives no vendor's hardware. `ingot npu top` shows its "
    "load.\n"
    "\n"
    "  --socket PATH      default: INGOT_NPU_SOCKET, or $XDG_RUNTIME_DIR/ingot-npu/socket, or\n"
    "                     /tmp/ingot-npu-UID/socket\n"
    "  -t, --cores N      default: all that affinity and the quota allow\n"
    "  --array 4x5|4x8    the cores of its tile array, which those run too (default 4x8)\n"
    "  --hang-timeout MS  fail a context whose cores end no command for this long (default 2000)\n";

static ingot_status read_number(const char *option, long least, long most, uint64_t *number) {
    char *end;
    long given = strtol(optarg, &end, 10);
    *number = (uint64_t)given;
    return end != optarg && *end == '\0' && given >= least && given <= most
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_ARGUMENT, "option %s: expected %ld to %ld, found '%s'",
                            option, least, most, optarg);
}

static ingot_status read_options(int argc, char **argv, npud_settings *settings,
                                 const char **socket) {
    static const struct option options[] = {
        {"socket", required_argument, NULL, 's'},
        {"cores", required_argument, NULL, 't'},
        {"array", required_argument, NULL, 'a'},
        {"hang-timeout", required_argument, NULL, 'w'},
        {"private", no_argument, NULL, 'p'}, /* for the driver, which passes a channel */
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    uint64_t hang_ms = DEFAULT_HANG_MS;
    for (int option; (option = getopt_long(argc, argv, ":t:h", options, NULL)) != -1;) {
        switch (option) {
        case 's':
            *socket = optarg;
            break;
        case 't':
            INGOT_TRY(read_number("--cores", 1, INGOT_NPU_MAX_CORES, &settings->cores));
            break;
        case 'a':
            if ((settings->columns = ingot_array_columns_of(optarg)) == 0) {
                return ingot_fail(INGOT_BAD_ARGUMENT,
                                  "option --array: expected 4x5 or 4x8, found '%s'", optarg);
            }
            break;
        case 'w':
            INGOT_TRY(read_number("--hang-timeout", LEAST_HANG_MS, MOST_HANG_MS, &hang_ms));
            break;
        case 'p':
            settings->is_private = true;
            break;
        case 'h':
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        case 'V':
            printf("ingot-npud %d.%d.%d\n", INGOT_VERSION_MAJOR, INGOT_VERSION_MINOR,
                   INGOT_VERSION_PATCH);
            exit(EXIT_SUCCESS);
        default:
            return ingot_fail(INGOT_BAD_ARGUMENT, "option '%s' %s", argv[optind - 1],
                              option == ':' ? "needs a value" : "is unknown");
        }
    }
    settings->hang_ns = hang_ms * 1000000;
    return optind == argc
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_ARGUMENT, "unexpected argument '%s'", argv[optind]);
}

static ingot_status serve_at(const char *path, npud_settings *settings) {
    INGOT_TRY(npud_listen(path, &settings->source));
    fprintf(stderr, "ingot-npud: a software NPU of %zu cores listens at %s\n", settings->cores,
            path);
    ingot_status status = npud_serve(settings);
    unlink(path);
    return status;
}

static ingot_status serve(const char *socket, npud_settings *settings) {
    npud_hold_signals();
    if (settings->is_private) {
        return npud_serve(settings);
    }
    ingot_buffer path = {0};
    ingot_status status = socket ? INGOT_OK : ingot_npu_default_socket(&path);
    if (status == INGOT_OK) {
        status = serve_at(socket ? socket : ingot_buffer_view(&path).data, settings);
    }
    ingot_buffer_free(&path);
    return status;
}

int main(int argc, char **argv) {
    npud_settings settings = {
        INGOT_INHERITED_FILE,
        .cores = ingot_min(ingot_cpu_budget_read("").threads, INGOT_NPU_MAX_CORES),
        .columns = INGOT_ARRAY_MOST_COLUMNS,
    };
    const char *socket = NULL;
    if (read_options(argc, argv, &settings, &socket) != INGOT_OK) {
        fprintf(stderr, "ingot-npud: %s\nTry `ingot-npud --help`.\n", ingot_last_error());
        return EXIT_WRONG_USAGE;
    }
    if (serve(socket, &settings) != INGOT_OK) {
        fprintf(stderr, "ingot-npud: %s\n", ingot_last_error());
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
