#include "cli/hub/name.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '-' || character == '_' ||
           character == '.';
}

/* Returns what follows the word, or NULL if there is no valid one. */
static const char *read_word(const char *text, char word[HUB_MAX_WORD + 1]) {
    size_t length = 0;
    for (; length < HUB_MAX_WORD && is_word_character(text[length]); length++) {
        word[length] = text[length];
    }
    word[length] = '\0';
    /* The cache joins owner and repository with "--". */
    bool valid = length > 0 && !strchr(".-", word[0]) && !strchr(".-", word[length - 1]) &&
                 !strstr(word, "--") && !strstr(word, "..");
    return valid ? text + length : NULL;
}

bool hub_parse_name(const char *text, hub_name *name) {
    text = read_word(text, name->owner);
    if (!text || *text != '/') {
        return false;
    }
    text = read_word(text + 1, name->repo);
    if (!text || ingot_string_ends_with(ingot_string_of(name->repo), ".git")) {
        return false;
    }
    name->selector = *text == ':' ? text + 1 : NULL;
    return name->selector ? hub_is_safe_path(ingot_string_of(name->selector)) : *text == '\0';
}

bool hub_is_safe_path(ingot_string path) {
    if (path.size >= PATH_MAX) {
        return false;
    }
    size_t start = 0;
    for (size_t i = 0; i <= path.size; i++) {
        if (i == path.size || path.data[i] == '/') {
            ingot_string part = {path.data + start, i - start};
            if (part.size == 0 || ingot_string_is(part, ".") || ingot_string_is(part, "..")) {
                return false;
            }
            start = i + 1;
        } else if (iscntrl((unsigned char)path.data[i])) {
            return false;
        }
    }
    return true;
}

bool hub_is_hash(const char *text, size_t digits) {
    return text && strspn(text, "0123456789abcdef") == digits && text[digits] == '\0';
}
