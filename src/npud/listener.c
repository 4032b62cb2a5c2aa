#include "base/channel.h"
#include "base/file.h"
#include "npud/server.h"

#include <libgen.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whoever can rename what is in the folder could take the device's place. */
static ingot_status prepare_folder(struct sockaddr_un address) {
    const char *folder = dirname(address.sun_path);
    struct stat info;
    INGOT_TRY(ingot_make_folders(folder));
    if (stat(folder, &info) != 0) {
        return ingot_fail_errno(folder, "read");
    }
    return info.st_uid == geteuid() || info.st_uid == 0
               ? INGOT_OK
               : ingot_fail(INGOT_IO_ERROR, "%s belongs to user %u", folder, info.st_uid);
}

static ingot_status clear_place(const char *path) {
    struct stat info;
    int channel;
    if (lstat(path, &info) != 0) {
        return INGOT_OK;
    }
    if (!S_ISSOCK(info.st_mode)) {
        return ingot_fail(INGOT_IO_ERROR, "%s exists, and is no socket", path);
    }
    INGOT_TRY(ingot_channel_connect(path, &channel));
    if (channel >= 0) {
        ingot_close(&channel);
        return ingot_fail(INGOT_IO_ERROR, "a device is already listening at %s", path);
    }
    return unlink(path) == 0 ? INGOT_OK : ingot_fail_errno(path, "replace");
}

ingot_status npud_listen(const char *path, int *listener) {
    struct sockaddr_un address;
    umask(S_IRWXG | S_IRWXO);
    INGOT_TRY(ingot_channel_address(path, &address));
    INGOT_TRY(prepare_folder(address));
    INGOT_TRY(clear_place(path));
    *listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listens = *listener >= 0 &&
                   bind(*listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                   chmod(path, S_IRUSR | S_IWUSR) == 0 && listen(*listener, SOMAXCONN) == 0;
    return listens ? INGOT_OK : ingot_fail_errno(path, "listen");
}
