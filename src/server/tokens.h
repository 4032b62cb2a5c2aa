#ifndef INGOT_SERVER_TOKENS_H
#define INGOT_SERVER_TOKENS_H

#include "server/exchange.h"

/* The bytes of the exchange's model's tokens, in its arena. */
ingot_status server_decode(server_exchange *exchange, const int32_t *ids, size_t count,
                           ingot_string *text);

#endif
