#include "cli/graph/input_list.h"

#include "cli/text_input.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static const char blanks[] = " \t";

typedef struct line_reader {
    cli_input_list *list;
    const ingot_graph *graph;
    const char *rest;
} line_reader;

typedef struct places {
    char beside_list[PATH_MAX];
    char from_here[PATH_MAX];
} places;

static bool is_file(const char *path) {
    return ingot_path_exists(path) && !ingot_path_is_folder(path);
}

/* A list that was written on Windows has backslashes. */
static bool exists_as_is_or_with_slashes(char *path) {
    if (is_file(path)) {
        return true;
    }
    for (char *backslash = path; (backslash = strchr(backslash, '\\'));) {
        *backslash = '/';
    }
    return is_file(path);
}

/* Leaves `found` NULL if there is no such file. */
static ingot_status locate(const line_reader *self, ingot_string name, const char **found) {
    places at;
    const char *list = self->list->path;
    const char *slash = name.size > 0 && name.data[0] == '/' ? NULL : strrchr(list, '/');
    if (name.size + strlen(list) >= PATH_MAX) {
        return INGOT_OK;
    }
    snprintf(at.beside_list, PATH_MAX, "%.*s%.*s", slash ? (int)(slash + 1 - list) : 0, list,
             (int)name.size, name.data);
    snprintf(at.from_here, PATH_MAX, "%.*s", (int)name.size, name.data);
    bool is_beside = exists_as_is_or_with_slashes(at.beside_list);
    bool is_here = exists_as_is_or_with_slashes(at.from_here);
    if (is_beside && is_here && !ingot_path_same_file(at.beside_list, at.from_here)) {
        return ingot_fail(INGOT_BAD_FILE,
                          "'%.*s' is both a file beside the list and another in the current "
                          "folder; give a full path",
                          INGOT_STRING_ARGS(name));
    }
    if (is_beside || is_here) {
        *found =
            ingot_arena_format(&self->list->arena, "%s", is_beside ? at.beside_list : at.from_here);
        return *found ? INGOT_OK : ingot_fail_memory();
    }
    return INGOT_OK;
}

/* For a message: the words up to the first with an extension, or else the first alone. */
static ingot_string likely_path(const char *start) {
    for (const char *word = start; *word; word += strspn(word, blanks)) {
        const char *end = word + strcspn(word, blanks);
        bool has_extension = false;
        for (; word < end; word++) {
            has_extension = *word == '.' || (has_extension && *word != '/' && *word != '\\');
        }
        if (has_extension) {
            return (ingot_string){start, (size_t)(end - start)};
        }
    }
    return (ingot_string){start, strcspn(start, blanks)};
}

/* A path is quoted, or takes as many words as it needs to name a file. The last takes the rest. */
static ingot_status take_path(line_reader *self, bool is_last, const char **path) {
    const char *start = self->rest + strspn(self->rest, blanks);
    const char *closing = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
    ingot_string name = {start + (closing != NULL), closing ? (size_t)(closing - start - 1) : 0};
    ingot_string shown = is_last ? ingot_string_of(start) : likely_path(start);
    if (closing || is_last) {
        INGOT_TRY(locate(self, closing ? name : shown, path));
        name = closing ? name : *path ? shown : name;
    }
    while (!closing && !*path && start[name.size] && name.size < PATH_MAX) {
        name.size += strspn(start + name.size, blanks);
        name.size += strcspn(start + name.size, blanks);
        INGOT_TRY(locate(self, name, path));
    }
    if (!*path) {
        return ingot_fail(INGOT_IO_ERROR,
                          "there is no file '%.*s', beside the list or in the current folder",
                          INGOT_STRING_ARGS(closing ? name : shown));
    }
    self->rest = closing ? closing + 1 : start + name.size;
    self->rest += strspn(self->rest, blanks);
    return INGOT_OK;
}

/* Takes a leading "name:=" and gives that input's index, or leaves it as it is. */
static ingot_status take_name(line_reader *self, size_t *index, size_t *named) {
    const char *sign = strstr(self->rest, ":=");
    ingot_string name = {self->rest, sign ? (size_t)(sign - self->rest) : 0};
    while (name.size > 0 && strchr(blanks, name.data[name.size - 1])) {
        name.size--;
    }
    for (size_t i = 0; sign && i < self->graph->inputs.count; i++) {
        if (ingot_string_is(name, self->graph->inputs.items[i]->name)) {
            *index = i;
            ++*named;
            self->rest = sign + strlen(":=");
            return INGOT_OK;
        }
    }
    if (sign && strcspn(name.data, blanks) >= name.size) {
        return ingot_fail(INGOT_BAD_FILE, "the model has no input '%.*s'; its first is '%s'",
                          INGOT_STRING_ARGS(name), self->graph->inputs.items[0]->name);
    }
    return INGOT_OK;
}

static ingot_status read_line(line_reader *self, const char **paths) {
    size_t count = self->graph->inputs.count;
    size_t named = 0;
    for (size_t entry = 0; entry < count; entry++) {
        size_t index = entry;
        if (!*self->rest) {
            return ingot_fail(INGOT_BAD_FILE, "the model has %zu inputs, and the line names %zu",
                              count, entry);
        }
        INGOT_TRY(take_name(self, &index, &named));
        if (paths[index] || (named != 0 && named != entry + 1)) {
            return ingot_fail(INGOT_BAD_FILE, "name each input once, or none of them");
        }
        INGOT_TRY(take_path(self, entry + 1 == count, &paths[index]));
    }
    if (*self->rest && *self->rest != '#') {
        return ingot_fail(INGOT_BAD_FILE,
                          "the model has %zu inputs, and the line goes on with '%.200s'", count,
                          self->rest);
    }
    return INGOT_OK;
}

static ingot_status add_sample(cli_input_list *list, const ingot_graph *graph, size_t number,
                               const char *line) {
    const char **paths = ingot_arena_alloc(&list->arena, graph->inputs.count, sizeof *paths);
    INGOT_TRY(paths ? INGOT_GROW(list->samples, list->capacity, list->count + 1)
                    : ingot_fail_memory());
    INGOT_TRY_WITHIN(read_line(&(line_reader){list, graph, line}, paths), "%s:%zu", list->path,
                     number);
    list->samples[list->count++] = (cli_sample){number, paths};
    return INGOT_OK;
}

static ingot_status read_lines(cli_input_list *list, const ingot_graph *graph, ingot_buffer *text) {
    if (text->size > 0 && strlen(text->data) != text->size) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected a list of file names, found binary data",
                          list->path);
    }
    for (size_t start = 0, number = 1; start < text->size; number++) {
        char *line = text->data + start;
        size_t length = strcspn(line, "\r\n");
        start += length + (line[length] == '\r' && line[length + 1] == '\n' ? 2 : 1);
        while (length > 0 && strchr(blanks, line[length - 1])) {
            length--;
        }
        line[length] = '\0';
        line += strspn(line, blanks);
        if (*line && *line != '#' && *line != '%') {
            INGOT_TRY(add_sample(list, graph, number, line));
        }
    }
    if (graph->inputs.count == 0) {
        return add_sample(list, graph, 1, "");
    }
    return list->count > 0 ? INGOT_OK
                           : ingot_fail(INGOT_BAD_FILE, "%s: it lists no sample", list->path);
}

/* Standard input can be read only once, and `compare` wants the list for two graphs. */
static ingot_status read_text(const char *path, ingot_buffer *text) {
    static ingot_buffer piped;
    if (strcmp(path, "-") != 0) {
        return cli_read_text(path, text);
    }
    INGOT_TRY(piped.data ? INGOT_OK : cli_read_text(path, &piped));
    return ingot_buffer_append(text, piped.data, piped.size);
}

ingot_status cli_read_input_list(const char *path, const ingot_graph *graph, cli_input_list *list) {
    ingot_buffer text = {0};
    list->path = path;
    ingot_status status = read_text(path, &text);
    status = status == INGOT_OK ? read_lines(list, graph, &text) : status;
    ingot_buffer_free(&text);
    return status;
}

void cli_input_list_free(cli_input_list *list) {
    ingot_free(list->samples);
    ingot_arena_free(&list->arena);
}
