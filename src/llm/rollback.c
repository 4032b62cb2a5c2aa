#include "llm/rollback.h"

#include "base/size.h"

#include <string.h>

static bool is_recurrent(const ingot_caches *caches) {
    const ingot_llm_ports *ports = &caches->model->ports;
    bool found = false;
    for (size_t i = 0; i < ports->cache_count; i++) {
        found |= ports->caches[i].kind == INGOT_CACHE_SEQUENCES;
    }
    return found;
}

bool ingot_caches_can_forget(const ingot_caches *caches) {
    return is_recurrent(caches) ||
           (caches->ring_pages > 0 && caches->ring_pages < caches->pages.width);
}

/* Whether the rings hold all that the token after `length` others sees. */
static bool holds_window(const ingot_caches *caches, size_t lost, size_t length) {
    return lost == 0 || length + 1 >= lost + (size_t)caches->model->ports.window;
}

/* Of cache `index`, for one sequence. */
static size_t row_bytes(const ingot_caches *caches, size_t index) {
    bool is_paged = caches->model->ports.caches[index].kind == INGOT_CACHE_PAGES;
    return is_paged ? 0 : caches->bindings[index].bytes / caches->pages.sequences;
}

/* A ring that has not come round is in use only from its start. */
static size_t marked_bytes(const ingot_progress *progress, size_t index) {
    const ingot_caches *caches = progress->caches;
    size_t bytes = row_bytes(caches, index);
    if (caches->model->ports.caches[index].kind != INGOT_CACHE_WINDOW_PAGES) {
        return bytes;
    }
    size_t pages = ingot_ceil_div(progress->mark.length, INGOT_PAGE_TOKENS);
    return bytes / caches->ring_pages * ingot_min(pages, caches->ring_pages);
}

/* Between the mark's copy and the states of `sequence`. */
static ingot_status copy_marked(ingot_progress *progress, size_t sequence, bool restores) {
    const ingot_caches *caches = progress->caches;
    ingot_context *context = caches->model->context;
    uint8_t *copy = progress->copy.data;
    for (size_t i = 0; i < caches->model->ports.cache_count; i++) {
        void *state = caches->bindings[i].data;
        size_t offset = sequence * row_bytes(caches, i);
        size_t bytes = marked_bytes(progress, i);
        INGOT_TRY(restores ? ingot_context_write_state(context, state, offset, copy, bytes)
                           : ingot_context_read_state(context, state, offset, copy, bytes));
        copy += bytes;
    }
    return INGOT_OK;
}

static size_t copy_bytes(const ingot_progress *progress) {
    size_t bytes = 0;
    for (size_t i = 0; i < progress->caches->model->ports.cache_count; i++) {
        bytes += marked_bytes(progress, i);
    }
    return bytes;
}

/* Fills the mark's copy from `source`, which may be the same sequence. */
static ingot_status save(ingot_progress *progress, const ingot_progress *source) {
    const size_t bytes = copy_bytes(progress);
    INGOT_TRY(ingot_pages_fit(bytes, &progress->copy));
    if (source->is_saved && source->mark.length == progress->mark.length) {
        memcpy(progress->copy.data, source->copy.data, bytes);
        progress->mark.lost = source->mark.lost;
    } else {
        INGOT_TRY(copy_marked(progress, source->sequence, false));
        progress->mark.lost = source->now.lost;
    }
    progress->is_saved = true;
    return INGOT_OK;
}

static ingot_status restore(ingot_progress *progress) {
    INGOT_TRY(progress->must_restore ? copy_marked(progress, progress->sequence, true) : INGOT_OK);
    progress->must_restore = false;
    return INGOT_OK;
}

void ingot_progress_free(ingot_progress *progress) {
    ingot_pages_free(&progress->copy);
}

ingot_status ingot_progress_advance(ingot_progress *progress) {
    ingot_caches *caches = progress->caches;
    INGOT_TRY(restore(progress));
    size_t pages = progress->now.length / INGOT_PAGE_TOKENS + 1;
    size_t lost = progress->now.lost;
    if (caches->ring_pages > 0 && pages > caches->ring_pages) {
        lost = ingot_max(lost, (pages - caches->ring_pages) * INGOT_PAGE_TOKENS);
    }
    if (progress->mark.length > 0 && !progress->is_saved &&
        !holds_window(caches, lost, progress->mark.length)) {
        INGOT_TRY(save(progress, progress));
    }
    INGOT_TRY(ingot_caches_claim(caches, progress->sequence, progress->now.length));
    progress->now = (ingot_extent){progress->now.length + 1, lost};
    return INGOT_OK;
}

static void drop_mark(ingot_progress *progress) {
    progress->mark = (ingot_extent){0};
    progress->is_saved = false;
}

static bool cuts_in_place(const ingot_progress *progress, size_t length) {
    return !progress->must_restore && !is_recurrent(progress->caches) &&
           holds_window(progress->caches, progress->now.lost, length);
}

size_t ingot_progress_reach(const ingot_progress *progress, size_t length) {
    if (length >= progress->now.length || cuts_in_place(progress, length)) {
        return ingot_min(length, progress->now.length);
    }
    return length >= progress->mark.length ? progress->mark.length : 0;
}

void ingot_progress_cut(ingot_progress *progress, size_t length) {
    if (length >= progress->now.length) {
        return;
    }
    if (length < progress->mark.length) {
        drop_mark(progress);
    }
    if (cuts_in_place(progress, length)) {
        progress->now.length = length;
    } else {
        progress->now = progress->mark;
        progress->must_restore = progress->is_saved;
    }
    ingot_page_table_trim(&progress->caches->pages, progress->sequence, progress->now.length);
}

ingot_status ingot_progress_fork(ingot_progress *progress, const ingot_progress *source,
                                 size_t length) {
    progress->mark.length = length;
    ingot_status status = copy_bytes(progress) > 0 ? save(progress, source) : INGOT_OK;
    if (status != INGOT_OK) {
        drop_mark(progress);
        return status;
    }
    progress->now = progress->mark;
    progress->must_restore = progress->is_saved;
    ingot_page_table_share(&progress->caches->pages, progress->sequence, source->sequence, length);
    return INGOT_OK;
}

ingot_status ingot_progress_mark(ingot_progress *progress) {
    INGOT_TRY(restore(progress));
    drop_mark(progress);
    progress->mark = progress->now;
    if (progress->now.length == 0 || !is_recurrent(progress->caches)) {
        return INGOT_OK;
    }
    ingot_status status = save(progress, progress);
    if (status != INGOT_OK) {
        drop_mark(progress);
    }
    return status;
}
