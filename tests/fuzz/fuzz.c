#include "fuzz/fuzz.h"

#include "base/file.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROW(name, mutator) {#name, fuzz_##name, mutator},
static const fuzz_target targets[] = {FUZZ_TARGETS(ROW)};

static char scratch[4096];

static void remove_scratch(void) {
    fuzz_empty_folder(scratch);
    rmdir(scratch);
}

static void enter_scratch(void) {
    const char *parent = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/ingot-fuzz-XXXXXX", parent ? parent : P_tmpdir);
    fuzz_require(mkdtemp(scratch) && chdir(scratch) == 0);
    atexit(remove_scratch);
    fuzz_require(ingot_make_folders("run") == INGOT_OK && chdir("run") == 0);
}

const fuzz_target *fuzz_start(const char *name) {
    enter_scratch();
    fuzz_require(freopen("/dev/null", "w", stdout));
    signal(SIGPIPE, SIG_IGN);
    setenv("INGOT_NPUD", INGOT_TEST_NPUD, true);
    setenv("INGOT_NPU_SOCKET", "", true);
    setenv("INGOT_NPU_KEYS", scratch, true);
    for (size_t i = 0; name && i < INGOT_COUNT(targets); i++) {
        if (strcmp(targets[i].name, name) == 0) {
            return &targets[i];
        }
    }
    fuzz_fail("the name of a target");
}

void fuzz_run(const fuzz_target *target, ingot_string input) {
    ingot_error_set("%s", "");
    target->run(input);
    fuzz_empty_folder(".");
}

void fuzz_fail(const char *what) {
    fprintf(stderr, "expected %s; the last error is \"%s\"\n", what, ingot_last_error());
    abort();
}

bool fuzz_ok(ingot_status status) {
    fuzz_require(status == INGOT_OK || ingot_last_error()[0] != '\0');
    if (status != INGOT_OK && getenv("INGOT_FUZZ_VERBOSE")) {
        fprintf(stderr, "refused: %s\n", ingot_last_error());
    }
    return status == INGOT_OK;
}

#if defined(__clang__) && defined(INGOT_INSTRUMENTED) /* only its sanitizer reports this */
void __ubsan_get_current_report_data(const char **kind, const char **message, const char **file,
                                     unsigned *line, unsigned *column, char **address);
void __ubsan_on_report(void);

/* Adding zero to NULL, as in the end of an empty array, is defined in C2y and has always worked.
 * Every other report is a finding. */
__attribute__((visibility("default"))) void __ubsan_on_report(void) {
    const char *kind;
    const char *message;
    const char *file;
    unsigned line;
    unsigned column;
    char *address;
    __ubsan_get_current_report_data(&kind, &message, &file, &line, &column, &address);
    if (strcmp(kind, "nullptr-with-offset") != 0) {
        fprintf(stderr, "%s:%u: runtime error: %s\n", file, line, message);
        abort();
    }
}
#endif
