/* Unicode normalization forms C and D. */
#ifndef INGOT_TEXT_NFC_H
#define INGOT_TEXT_NFC_H

#include "base/string.h"

/* `text` is valid UTF-8. `normalized` is `text` itself or a view of `storage`, which is reused. */
ingot_status ingot_nfc(ingot_string text, ingot_buffer *storage, ingot_string *normalized);
ingot_status ingot_nfd(ingot_string text, ingot_buffer *storage, ingot_string *normalized);

#endif
