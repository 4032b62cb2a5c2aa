/* Where two operands have an index of a box; see ingot_walk. The box is padded to the full rank. */

DEVICE void walk(const arguments *a, uint index, uint *places) {
    places[0] = a->starts[0];
    places[1] = a->starts[1];
    UNROLL
    for (int axis = INGOT_MAX_RANK - 1; axis >= 0; axis--) {
        if (a->shape[axis] != 1) {
            places[0] += index % a->shape[axis] * a->first_strides[axis];
            places[1] += index % a->shape[axis] * a->second_strides[axis];
            index /= a->shape[axis];
        }
    }
}
