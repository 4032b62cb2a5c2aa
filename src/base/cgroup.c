#include "base/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void ingot_cgroup_numbers(const char *folder, const char *name, long long *numbers, size_t count) {
    char path[PATH_MAX];
    char line[64] = "";
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path;
    FILE *file = fits ? fopen(path, "re") : NULL;
    if (file) {
        if (!fgets(line, sizeof line, file)) {
            line[0] = '\0';
        }
        fclose(file);
    }
    char *rest = line;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = strtoll(rest, &rest, 10);
    }
}

size_t ingot_tighter_limit(size_t a, size_t b) {
    return a == 0 || (b != 0 && b < a) ? b : a;
}

/* Every ancestor's limit binds too. Going up also finds a container's own group, which is mounted
 * as the root though /proc may give the host's path for it. */
static size_t limit_of_group(const char *root, const char *group, bool unified,
                             const ingot_cgroup_controller *controller) {
    char folder[PATH_MAX];
    char mount[64];
    snprintf(mount, sizeof mount, "/sys/fs/cgroup%s%s", unified ? "" : "/",
             unified ? "" : controller->name);
    if (snprintf(folder, sizeof folder, "%s%s%s", root, mount, group) >= (int)sizeof folder) {
        return 0;
    }
    char *below_mount = folder + strlen(root) + strlen(mount);
    size_t limit = controller->limit_of_folder(folder, unified);
    for (char *slash = strrchr(below_mount, '/'); slash; slash = strrchr(below_mount, '/')) {
        *slash = '\0';
        limit = ingot_tighter_limit(limit, controller->limit_of_folder(folder, unified));
    }
    return limit;
}

static bool lists(char *controllers, const char *wanted) {
    for (char *name = strsep(&controllers, ","); name; name = strsep(&controllers, ",")) {
        if (strcmp(name, wanted) == 0) {
            return true;
        }
    }
    return false;
}

/* Lines are "ID:CONTROLLERS:GROUP"; version 2 has one, with no controllers. */
size_t ingot_cgroup_limit(const char *root, const ingot_cgroup_controller *controller) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    if (!file) {
        return 0;
    }
    size_t limit = 0;
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        char *group = strsep(&rest, "\n");
        bool unified = controllers && controllers[0] == '\0';
        if (group && (unified || lists(controllers, controller->name))) {
            limit = ingot_tighter_limit(limit, limit_of_group(root, group, unified, controller));
        }
    }
    fclose(file);
    return limit;
}
