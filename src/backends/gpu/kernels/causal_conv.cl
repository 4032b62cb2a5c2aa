/* x is a token, and y a block of channels, of which an item has CHANNELS. All tokens run at once,
 * so a second launch, with `keeps_past`, then moves the last inputs of each sequence into its
 * state. */
typedef uint shared;

#define FOR_CHANNELS(i, channel)                                                                   \
    UNROLL                                                                                         \
    for (uint i = 0, channel = GROUP_Y * CHANNELS * ITEMS + ITEM; i < CHANNELS;                    \
         i++, channel += ITEMS)                                                                    \
        if (channel < a->channels)

/* One token's channels. They are ABSENT, and read as zeros, before its sequence starts. */
typedef struct source {
    tensor values;
    ulong first;
} source;

DEVICE ulong past_at(const arguments *a, uint row, uint tap) {
    return ((ulong)row * (a->taps - 1) + tap) * a->channels;
}

/* The input that lies `distance` before the group's token, in the same sequence. */
DEVICE source find_source(const arguments *a, uint row, uint distance) {
    source found = {a->input, 0};
    uint token = GROUP_X;
    for (; distance > 0; distance--) {
        if (AS(uint, a->positions)[token] == 0) {
            found.values.type = ABSENT;
            return found;
        }
        while (token > 0 && AS(uint, a->sequences)[token - 1] != row) {
            token--;
        }
        if (token-- == 0) {
            found.values = a->state;
            found.first = past_at(a, row, a->taps - 1 - distance);
            return found;
        }
    }
    found.first = (ulong)token * a->channels;
    return found;
}

DEVICE float read_source(source from, uint channel) {
    return exists(from.values) ? load(from.values, from.first + channel) : 0;
}

DEVICE void convolve(const arguments *a, uint row) {
    float sums[CHANNELS] = {0};
    for (uint tap = 0; tap < a->taps; tap++) {
        source from = find_source(a, row, a->taps - 1 - tap);
        FOR_CHANNELS(i, channel) {
            sums[i] += read_source(from, channel) * load(a->weight, tap * a->channels + channel);
        }
    }
    FOR_CHANNELS(i, channel) {
        store(a->output, (ulong)GROUP_X * a->channels + channel,
              a->silu ? sums[i] / (1 + exp(-sums[i])) : sums[i]);
    }
}

/* Oldest first, so each is read before it is overwritten. */
DEVICE void keep_past(const arguments *a, uint row) {
    for (uint later = GROUP_X + 1; later < a->tokens; later++) {
        if (AS(uint, a->sequences)[later] == row) {
            return;
        }
    }
    for (uint tap = 0; tap + 1 < a->taps; tap++) {
        source from = find_source(a, row, a->taps - 2 - tap);
        FOR_CHANNELS(i, channel) {
            AS(float, a->state)[past_at(a, row, tap) + channel] = read_source(from, channel);
        }
    }
}

DEVICE void run(const arguments *a, LOCAL shared *unused) {
    uint row = AS(uint, a->sequences)[GROUP_X];
    if (row >= a->rows) {
        report(a->faults, a->step, INGOT_FAULT_STATE);
    } else if (a->keeps_past) {
        keep_past(a, row);
    } else {
        convolve(a, row);
    }
}
