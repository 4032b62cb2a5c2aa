#include "base/file.h"
#include "support/check.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void assert_holds(const char *path, const char *text) {
    ingot_buffer contents = {0};
    assert_ok(ingot_file_read(path, strlen(text), &contents));
    assert_string_equal(contents.data, text);
    ingot_buffer_free(&contents);
}

static void reading_names_the_path_and_the_cause(void **state) {
    (void)state;
    ingot_buffer contents = {0};
    assert_fails(ingot_file_read(test_write_text("four", "1234"), 3, &contents), INGOT_LIMIT,
                 "four: larger than the limit of 3");
    assert_fails(ingot_file_read(test_path("absent"), 9, &contents), INGOT_IO_ERROR,
                 "absent: cannot open: No such file");
    assert_fails(ingot_file_read(test_path("."), 9, &contents), INGOT_IO_ERROR, "Is a directory");
    ingot_buffer_free(&contents);
    assert_holds(test_write_text("empty", ""), "");
}

static void only_regular_files_are_mapped(void **state) {
    (void)state;
    ingot_mapping mapping;
    assert_int_equal(mkfifo(test_path("fifo"), 0600), 0);
    assert_fails(ingot_file_map(test_path("fifo"), &mapping), INGOT_IO_ERROR, "not a regular file");
    assert_ok(ingot_file_map(test_write_text("empty", ""), &mapping));
    assert_null(mapping.data);
}

static void released_pages_stay_readable(void **state) {
    (void)state;
    static char bytes[200000];
    memset(bytes, 'x', sizeof bytes);
    ingot_mapping mapping;
    assert_ok(ingot_file_map(test_write_file("large", bytes, sizeof bytes), &mapping));
    ingot_file_release_pages(mapping.data + 1, mapping.size - 1);
    assert_memory_equal(mapping.data, bytes, sizeof bytes);
    ingot_file_unmap(&mapping);
}

static void output_replaces_a_file_only_at_the_commit(void **state) {
    (void)state;
    const char *path = test_write_text("folder/out", "old");
    ingot_output_file *kept;
    ingot_output_file *dropped;
    assert_ok(ingot_output_open(path, &kept));
    assert_ok(ingot_output_open(path, &dropped));
    assert_ok(ingot_output_write(kept, "new", 3));
    assert_ok(ingot_output_write(dropped, "bad", 3));
    ingot_output_discard(dropped);
    assert_holds(path, "old");
    assert_ok(ingot_output_commit(kept));
    assert_holds(path, "new");
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(test_path("folder")), 0); /* so no temporary file was left */
}

static void a_replaced_file_keeps_its_links_and_permissions(void **state) {
    (void)state;
    const char *target = test_write_text("private", "old");
    assert_int_equal(chmod(target, 0600), 0);
    assert_int_equal(symlink(target, test_path("link")), 0);
    ingot_output_file *file;
    assert_ok(ingot_output_open(test_path("link"), &file));
    assert_ok(ingot_output_write(file, "new", 3));
    assert_ok(ingot_output_commit(file));
    assert_holds(target, "new");
    assert_true(ingot_path_same_file(test_path("link"), target));
    struct stat info;
    assert_int_equal(stat(target, &info), 0);
    assert_int_equal(info.st_mode & ACCESSPERMS, 0600);
}

static void any_valid_name_can_be_replaced(void **state) {
    (void)state;
    char name[NAME_MAX + 2] = "";
    memset(name, 'n', NAME_MAX);
    const char *path = test_write_text(name, "old");
    ingot_output_file *file;
    assert_ok(ingot_output_open(path, &file));
    assert_ok(ingot_output_finish(file, ingot_output_write(file, "new", 3)));
    assert_holds(path, "new");
    name[NAME_MAX] = 'n';
    assert_fails(ingot_output_open(test_path(name), &file), INGOT_IO_ERROR, "name too long");
    assert_fails(ingot_output_open("", &file), INGOT_IO_ERROR, "cannot create");
}

static void a_failed_write_is_reported(void **state) {
    (void)state;
    ingot_output_file *file;
    assert_fails(ingot_output_open(test_path("absent/out"), &file), INGOT_IO_ERROR,
                 "cannot create");
    assert_ok(ingot_output_open("/dev/full", &file));
    assert_ok(ingot_output_write(file, "x", 1));
    assert_fails(ingot_output_commit(file), INGOT_IO_ERROR, "No space left");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_names_the_path_and_the_cause),
        cmocka_unit_test(only_regular_files_are_mapped),
        cmocka_unit_test(released_pages_stay_readable),
        cmocka_unit_test(output_replaces_a_file_only_at_the_commit),
        cmocka_unit_test(a_replaced_file_keeps_its_links_and_permissions),
        cmocka_unit_test(any_valid_name_can_be_replaced),
        cmocka_unit_test(a_failed_write_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
