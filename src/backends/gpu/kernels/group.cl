/* Sums and maxima over a group. All of its items must call these, and all get the result. */

DEVICE float group_sum(LOCAL float *parts, float own) {
    BARRIER();
    parts[ITEM] = own;
    BARRIER();
    float sum = 0;
    for (uint i = 0; i < ITEMS; i++) {
        sum += parts[i];
    }
    return sum;
}

/* NaN wins. */
DEVICE float larger(float a, float b) {
    return a > b || a != a ? a : b;
}

DEVICE float group_largest(LOCAL float *parts, float own) {
    BARRIER();
    parts[ITEM] = own;
    BARRIER();
    float largest = parts[0];
    for (uint i = 1; i < ITEMS; i++) {
        largest = larger(largest, parts[i]);
    }
    return largest;
}
