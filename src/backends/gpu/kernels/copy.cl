/* Moves an element from `input` to `output`. Floats may be stored as halves on either side. */

DEVICE void copy_element(const arguments *a, ulong from, ulong to) {
    if (a->element_bytes == 4 &&
        (a->input.type == INGOT_TYPE_F16 || a->output.type == INGOT_TYPE_F16)) {
        store(a->output, to, load(a->input, from));
    } else if (a->element_bytes == 8) {
        AS(ulong, a->output)[to] = AS(ulong, a->input)[from];
    } else if (a->element_bytes == 4) {
        AS(uint, a->output)[to] = AS(uint, a->input)[from];
    } else if (a->element_bytes == 2) {
        AS(ushort, a->output)[to] = AS(ushort, a->input)[from];
    } else {
        a->output.data[to] = a->input.data[from];
    }
}
