#include "text/splitter.h"

#include "text/utf8.h"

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

static ingot_status run_step(const ingot_splitter *splitter, size_t step, ingot_string text,
                             ingot_word_sink *sink) {
    if (text.size == 0) {
        return INGOT_OK;
    }
    if (step == splitter->step_count) {
        return sink->take(sink->user, text);
    }
    if (splitter->steps[step].prefix_space && text.data[0] != ' ') {
        sink->prefixed.size = 0;
        INGOT_TRY(ingot_buffer_append(&sink->prefixed, " ", 1));
        INGOT_TRY(ingot_buffer_append(&sink->prefixed, text.data, text.size));
        text = ingot_buffer_view(&sink->prefixed);
    }
    if (!splitter->patterns[step]) {
        return run_step(splitter, step + 1, text, sink);
    }
    return walk_matches(&(walk){.splitter = splitter, .step = step, .sink = sink, .text = text});
}

ingot_status ingot_split(const ingot_splitter *splitter, ingot_string text, ingot_word_sink *sink) {
    return run_step(splitter, 0, text, sink);
}
