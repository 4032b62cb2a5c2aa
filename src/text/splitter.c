#include "text/splitter.h"

#include "text/utf8.h"
#include "text/vocabulary.h"

#include <string.h>

ingot_status ingot_split_step_set_scheme(ingot_split_step *step, ingot_string name) {
    step->prefix_only_at_start = ingot_string_is(name, "first");
    step->prefix_space = step->prefix_only_at_start || ingot_string_is(name, "always");
    if (!step->prefix_space && !ingot_string_is(name, "never")) {
        return ingot_fail(
            INGOT_UNSUPPORTED,
            "the prepend scheme '%.*s' is not supported; expected always, first or never",
            INGOT_STRING_ARGS(name));
    }
    return INGOT_OK;
}

const char *ingot_split_step_scheme(const ingot_split_step *step) {
    if (!step->prefix_space) {
        return "never";
    }
    return step->prefix_only_at_start ? "first" : "always";
}

ingot_status ingot_splitter_add(ingot_splitter *splitter, ingot_split_step step) {
    if (splitter->step_count == INGOT_MAX_SPLIT_STEPS) {
        return ingot_fail(INGOT_LIMIT, "more than %d splitting steps", INGOT_MAX_SPLIT_STEPS);
    }
    if (step.pattern.data) {
        step.pattern.data =
            ingot_arena_text(&splitter->arena, step.pattern.data, step.pattern.size);
        if (!step.pattern.data) {
            return ingot_fail_memory();
        }
        INGOT_TRY(ingot_pattern_compile(step.pattern, step.literal,
                                        &splitter->patterns[splitter->step_count]));
    }
    splitter->steps[splitter->step_count++] = step;
    return INGOT_OK;
}

ingot_status ingot_splitter_add_white_space(ingot_splitter *splitter) {
    ingot_split_step step = {.pattern = ingot_string_of("\\s+"), .behavior = INGOT_SPLIT_REMOVED};
    return ingot_splitter_add(splitter, step);
}

void ingot_splitter_free(ingot_splitter *splitter) {
    for (size_t i = 0; i < splitter->step_count; i++) {
        ingot_pattern_free(splitter->patterns[i]);
    }
    ingot_arena_free(&splitter->arena);
    *splitter = (ingot_splitter){0};
}

/* One step's walk over its text, as a series of segments: matches and the gaps between them. */
typedef struct walk {
    const ingot_splitter *splitter;
    size_t step;
    ingot_word_sink *sink;
    ingot_string text;
    size_t start; /* of the piece being gathered */
    size_t end;   /* of its latest segment */
    bool ends_in_match;
} walk;

static ingot_status run_step(const ingot_splitter *splitter, size_t step, ingot_string text,
                             ingot_word_sink *sink);

static bool segments_join(ingot_split_behavior behavior, bool first_matches, bool second_matches) {
    switch (behavior) {
    case INGOT_SPLIT_MERGED_WITH_PREVIOUS:
        return !first_matches && second_matches;
    case INGOT_SPLIT_MERGED_WITH_NEXT:
        return first_matches && !second_matches;
    case INGOT_SPLIT_CONTIGUOUS:
        return first_matches == second_matches;
    default:
        return false;
    }
}

static ingot_status finish_piece(walk *at) {
    ingot_string piece = {at->text.data + at->start, at->end - at->start};
    at->start = at->end;
    if (at->ends_in_match && at->splitter->steps[at->step].behavior == INGOT_SPLIT_REMOVED) {
        return INGOT_OK;
    }
    return run_step(at->splitter, at->step + 1, piece, at->sink);
}

static ingot_status add_segment(walk *at, size_t end, bool matches) {
    const ingot_split_step *step = &at->splitter->steps[at->step];
    matches = matches != step->inverted;
    if (!segments_join(step->behavior, at->ends_in_match, matches)) {
        INGOT_TRY(finish_piece(at));
    }
    at->end = end;
    at->ends_in_match = matches;
    return INGOT_OK;
}

static ingot_status walk_matches(walk *at) {
    const ingot_pattern *pattern = at->splitter->patterns[at->step];
    for (size_t from = 0; from < at->text.size;) {
        ingot_pattern_match match;
        INGOT_TRY(ingot_pattern_search(pattern, at->sink->searcher, at->text, from, &match));
        if (!match.found) {
            break;
        }
        if (match.start > at->end) {
            INGOT_TRY(add_segment(at, match.start, false));
        } else if (match.end == at->end && match.end > 0) {
            from += ingot_utf8_at(at->text, from).size; /* empty, and touching the last match */
            continue;
        }
        INGOT_TRY(add_segment(at, match.end, true));
        from = match.end > 0 ? match.end : ingot_utf8_at(at->text, 0).size;
    }
    if (at->end < at->text.size) {
        INGOT_TRY(add_segment(at, at->text.size, false));
    }
    return finish_piece(at);
}

static bool needs_prefix(const ingot_split_step *step, ingot_string text,
                         const ingot_word_sink *sink) {
    if (!step->prefix_space || (step->prefix_only_at_start && text.data != sink->text_start)) {
        return false;
    }
    bool starts_with_mark = step->marks_spaces && ingot_string_starts_with(text, INGOT_SPACE_MARK);
    return text.data[0] != ' ' && !starts_with_mark;
}

/* Writes the piece with the step's spelling of a space, which also goes first if `prefixed`. */
static ingot_status rewrite(const ingot_split_step *step, bool prefixed, ingot_string text,
                            ingot_buffer *output) {
    ingot_string space = ingot_string_of(step->marks_spaces ? INGOT_SPACE_MARK : " ");
    output->size = 0;
    if (prefixed) {
        INGOT_TRY(ingot_buffer_append(output, space.data, space.size));
    }
    for (;;) {
        const char *next_space = memchr(text.data, ' ', text.size);
        if (!next_space) {
            return ingot_buffer_append(output, text.data, text.size);
        }
        size_t size = (size_t)(next_space - text.data);
        INGOT_TRY(ingot_buffer_append(output, text.data, size));
        INGOT_TRY(ingot_buffer_append(output, space.data, space.size));
        text = (ingot_string){next_space + 1, text.size - size - 1};
    }
}

static ingot_status run_step(const ingot_splitter *splitter, size_t step, ingot_string text,
                             ingot_word_sink *sink) {
    if (text.size == 0) {
        return INGOT_OK;
    }
    if (step == splitter->step_count) {
        return sink->take(sink->user, text);
    }
    bool prefixed = needs_prefix(&splitter->steps[step], text, sink);
    if (prefixed || splitter->steps[step].marks_spaces) {
        INGOT_TRY(rewrite(&splitter->steps[step], prefixed, text, &sink->rewritten));
        text = ingot_buffer_view(&sink->rewritten);
    }
    if (!splitter->patterns[step]) {
        return run_step(splitter, step + 1, text, sink);
    }
    return walk_matches(&(walk){.splitter = splitter, .step = step, .sink = sink, .text = text});
}

ingot_status ingot_split(const ingot_splitter *splitter, ingot_string text, ingot_word_sink *sink) {
    return run_step(splitter, 0, text, sink);
}
