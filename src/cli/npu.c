#include "backends/npu/code/keys.h"
#include "cli/command.h"
#include "cli/npu/actions.h"

#include <stdio.h>
#include <string.h>

static const char *action;
static npu_settings settings = {.band = INGOT_NPU_NORMAL};

static const cli_option options[] = {
    {NULL, "json", NULL, "print JSON", .flag = &settings.json},
    {"n", "count", "N",
     "top: screens (default: until Ctrl-C on a terminal, else 1); ping: jobs (default 1000)",
     .integer = &settings.count, .min = 1, .max = 10000000},
    {NULL, "interval", "MS",
     "top: between samples (default 500); ping: the mean pause between jobs (default none)",
     .real = &settings.interval_ms, .max = 60000},
    {NULL, "band", NULL, "ping: the jobs' band (default normal)", .choice = &settings.band,
     .choices = ingot_npu_band_names},
    {0},
};

static ingot_status print_key(void) {
    ingot_npu_signer signer;
    INGOT_TRY(ingot_npu_own_signer(&signer));
    printf(settings.json ? "{\"key\": \"%s\"}\n" : "%s\n", ingot_npu_format_key(signer.key).text);
    return INGOT_OK;
}

static ingot_status run(void) {
    if (strcmp(action, "top") == 0) {
        return npu_top(&settings);
    }
    if (strcmp(action, "ping") == 0) {
        return npu_ping(&settings);
    }
    return strcmp(action, "key") == 0
               ? print_key()
               : cli_fail_usage("ACTION: expected top, ping or key, found '%s'", action);
}

const cli_command cli_npu_command = {
    .name = "npu",
    .summary = "Look at the software NPU: its queues, clients and load",
    .description = "`top` shows the device that ingot-npud serves at INGOT_NPU_SOCKET, or at its "
                   "default socket. `ping` times empty jobs there, or on a private device. `key` "
                   "prints the public key that signs your blobs, for others' trusted.keys.",
    .operands = {{"ACTION", "top, ping or key", .text = &action}},
    .options = options,
    .example = "ingot npu top\ningot npu ping --band realtime --interval 10",
    .run = run,
};
