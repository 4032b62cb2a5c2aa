#include "cli/bench/sweep.h"

#include "cli/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool read_number(const char **text, int64_t *number) {
    char *end;
    bool is_digit = isdigit((unsigned char)**text);
    *number = strtoll(*text, &end, 10);
    *text = end;
    return is_digit && *number <= INT32_MAX;
}

static bool skip(const char **text, char character) {
    bool found = **text == character;
    *text += found;
    return found;
}

typedef struct progression {
    int64_t first;
    int64_t last;
    int64_t step;
    bool multiplies;
} progression;

static bool read_item(const char **text, progression *item) {
    *item = (progression){.step = 1};
    bool valid = read_number(text, &item->first);
    item->last = item->first;
    if (valid && skip(text, '-')) {
        valid = read_number(text, &item->last);
        item->multiplies = skip(text, '*');
        if (valid && (item->multiplies || skip(text, '+'))) {
            valid = read_number(text, &item->step);
        }
    }
    bool advances = item->multiplies ? item->first > 0 && item->step > 1 : item->step > 0;
    return valid && advances && item->first <= item->last && (**text == ',' || **text == '\0');
}

static ingot_status append(const char *option, int64_t value, bench_sweep *sweep) {
    if (sweep->count == BENCH_MAX_VALUES) {
        return cli_fail_usage("%s takes at most %d values", option, BENCH_MAX_VALUES);
    }
    sweep->values[sweep->count++] = value;
    return INGOT_OK;
}

static ingot_status parse_list(const bench_sweep_rule *rule, const char *list, bench_sweep *sweep) {
    const char *text = list;
    do {
        progression item;
        if (!read_item(&text, &item) || item.first < rule->min || item.last > rule->max) {
            return cli_fail_usage("%s: expected numbers from %" PRId64 " to %" PRId64
                                  ", as in 64,128 or 1-8+1 or 64-512*2, found '%s'",
                                  rule->option, rule->min, rule->max, list);
        }
        for (int64_t value = item.first; value <= item.last;
             value = item.multiplies ? value * item.step : value + item.step) {
            INGOT_TRY(append(rule->option, value, sweep));
        }
    } while (skip(&text, ','));
    return INGOT_OK;
}

ingot_status bench_parse_sweep(const bench_sweep_rule *rule, const cli_texts *texts,
                               bench_sweep *sweep) {
    sweep->values[0] = rule->fallback;
    sweep->count = texts->count == 0 ? 1 : 0;
    for (size_t i = 0; i < texts->count; i++) {
        INGOT_TRY(parse_list(rule, texts->items[i], sweep));
    }
    return INGOT_OK;
}

static ingot_status parse_choice(const char *option, const char *const *choices, ingot_string name,
                                 bench_sweep *sweep) {
    for (int64_t i = 0; choices[i]; i++) {
        if (strlen(choices[i]) == name.size && strncasecmp(choices[i], name.data, name.size) == 0) {
            return append(option, i, sweep);
        }
    }
    ingot_buffer known = {0};
    ingot_status status = cli_format_choices(&(cli_option){.choices = choices}, &known);
    if (status == INGOT_OK) {
        status = cli_fail_usage("%s: expected one of %s, found '%.*s'", option, known.data,
                                INGOT_STRING_ARGS(name));
    }
    ingot_buffer_free(&known);
    return status;
}

ingot_status bench_parse_choices(const char *option, const char *const *choices,
                                 const cli_texts *texts, bench_sweep *sweep) {
    sweep->values[0] = 0;
    sweep->count = texts->count == 0 ? 1 : 0;
    for (size_t i = 0; i < texts->count; i++) {
        const char *text = texts->items[i];
        do {
            ingot_string name = {text, strcspn(text, ",")};
            INGOT_TRY(parse_choice(option, choices, name, sweep));
            text += name.size;
        } while (skip(&text, ','));
    }
    return INGOT_OK;
}
