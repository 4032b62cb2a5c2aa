/* Reading the members of tokenizer.json's parts. Any object may be NULL. */
#ifndef INGOT_TEXT_JSON_MEMBERS_H
#define INGOT_TEXT_JSON_MEMBERS_H

#include "base/json.h"
#include "ingot/tokenizer.h"

bool ingot_member_is(const ingot_json *object, const char *key, const char *text);
bool ingot_member_flag(const ingot_json *object, const char *key, bool otherwise);

/* Both fail if the member is missing or of another kind. */
ingot_status ingot_member_array(const ingot_json *object, const char *key,
                                const ingot_json **array);
ingot_status ingot_member_string(const ingot_json *object, const char *key, ingot_string *string);

typedef ingot_status ingot_part_loader(ingot_tokenizer *tokenizer, const ingot_json *part);

/* Loads the items of the array at `key`, in order. */
ingot_status ingot_load_each_part(ingot_tokenizer *tokenizer, const ingot_json *object,
                                  const char *key, ingot_part_loader *load_part);

/* Refuses a part by its "type", and names the types that would do. */
ingot_status ingot_fail_part_type(const ingot_json *part, const char *supported);

/* Of a Metaspace, as a pre-tokenizer or as a decoder. */
ingot_status ingot_check_space_mark(const ingot_json *part);

#endif
