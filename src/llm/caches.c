#include "llm/caches.h"

#include "base/size.h"
#include "dtype/dtype.h"

size_t ingot_ring_pages(size_t window, size_t chunk) {
    /* The first query's window may begin at a page's last slot. */
    return window == 0 ? 0 : ingot_ceil_div(window + chunk - 2, INGOT_PAGE_TOKENS) + 1;
}

bool ingot_cache_unit_bytes(const ingot_cache_port *port, size_t *bytes) {
    const ingot_shape shape = ingot_tensor_shape(port->state);
    size_t elements = 1;
    bool fits = true;
    for (size_t axis = 1; axis < shape.rank; axis++) {
        fits &= ingot_size_mul(elements, (size_t)shape.dims[axis], &elements);
    }
    return fits && ingot_type_bytes(ingot_tensor_type(port->state), elements, bytes);
}

static ingot_status make_rings(ingot_caches *caches) {
    const ingot_model *model = caches->model;
    const size_t width = caches->pages.width;
    const size_t ring =
        ingot_min(ingot_ring_pages((size_t)model->ports.window, model->info.chunk), width);
    if (ring == 0) {
        return INGOT_OK;
    }
    caches->ring_pages = ring;
    caches->window_table = ingot_alloc(caches->pages.sequences * width, sizeof(int32_t));
    if (!caches->window_table) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < caches->pages.sequences * width; i++) {
        caches->window_table[i] = (int32_t)(i / width * ring + i % width % ring);
    }
    return INGOT_OK;
}

static ingot_status size_bindings(ingot_caches *caches, size_t *total) {
    const ingot_llm_ports *ports = &caches->model->ports;
    const size_t sequences = caches->pages.sequences;
    const size_t units_by_kind[] = {[INGOT_CACHE_PAGES] = caches->pages.capacity,
                                    [INGOT_CACHE_WINDOW_PAGES] = sequences * caches->ring_pages,
                                    [INGOT_CACHE_SEQUENCES] = sequences};
    for (size_t i = 0; i < ports->cache_count; i++) {
        const ingot_cache_port *port = &ports->caches[i];
        const size_t units = units_by_kind[port->kind];
        ingot_binding *binding = &caches->bindings[i];
        *binding = (ingot_binding){port->state, .shape = ingot_tensor_shape(port->state)};
        binding->shape.dims[0] = (ingot_dim)units;
        size_t unit;
        if (!ingot_cache_unit_bytes(port, &unit) || !ingot_size_mul(unit, units, &binding->bytes) ||
            !ingot_size_add(*total, binding->bytes, total)) {
            return ingot_fail_memory();
        }
    }
    return INGOT_OK;
}

ingot_status ingot_caches_init(ingot_caches *caches, ingot_model *model, ingot_cache_sizes sizes,
                               ingot_binding *bindings) {
    *caches = (ingot_caches){model, .bindings = bindings};
    size_t total = 0;
    INGOT_TRY(
        ingot_page_table_init(&caches->pages, sizes.sequences, sizes.context, sizes.pool_tokens));
    INGOT_TRY(make_rings(caches));
    INGOT_TRY(size_bindings(caches, &total));
    INGOT_TRY(ingot_pages_alloc(total, false, &caches->memory));
    uint8_t *next = caches->memory.data;
    for (size_t i = 0; i < model->ports.cache_count; i++) {
        bindings[i].data = next;
        next += bindings[i].bytes;
        INGOT_TRY(ingot_context_lend(model->context, bindings[i].data, bindings[i].bytes, false));
    }
    return INGOT_OK;
}

void ingot_caches_free(ingot_caches *caches) {
    for (size_t i = 0; caches->model && i < caches->model->ports.cache_count; i++) {
        ingot_context_reclaim(caches->model->context, caches->bindings[i].data, false);
    }
    ingot_pages_free(&caches->memory);
    ingot_pages_free(&caches->staging);
    ingot_free(caches->window_table);
    ingot_page_table_free(&caches->pages);
}

static ingot_status copy_page(ingot_caches *caches, size_t from, size_t to) {
    ingot_context *context = caches->model->context;
    for (size_t i = 0; i < caches->model->ports.cache_count; i++) {
        if (caches->model->ports.caches[i].kind != INGOT_CACHE_PAGES) {
            continue;
        }
        void *state = caches->bindings[i].data;
        const size_t bytes = caches->bindings[i].bytes / caches->pages.capacity;
        INGOT_TRY(ingot_pages_fit(bytes, &caches->staging));
        INGOT_TRY(
            ingot_context_read_state(context, state, from * bytes, caches->staging.data, bytes));
        INGOT_TRY(
            ingot_context_write_state(context, state, to * bytes, caches->staging.data, bytes));
    }
    return INGOT_OK;
}

ingot_status ingot_caches_claim(ingot_caches *caches, size_t sequence, size_t position) {
    ingot_page_table *pages = &caches->pages;
    int32_t shared;
    INGOT_TRY(ingot_page_table_claim(pages, sequence, position, &shared));
    if (shared < 0) {
        return INGOT_OK;
    }
    int32_t *entry = ingot_page_table_row(pages, sequence) + position / INGOT_PAGE_TOKENS;
    ingot_status status = copy_page(caches, (size_t)shared, (size_t)*entry);
    if (status != INGOT_OK) {
        ingot_page_table_unclaim(pages, sequence, shared);
    }
    return status;
}
