/* An item takes one channel through all the tokens. */
typedef uint shared;

DEVICE void run(const arguments *a, LOCAL shared *unused) {
    const uint channels = a->count;
    for (uint token = 0; INDEX < channels && token < a->tokens; token++) {
        uint row = AS(uint, a->sequences)[token];
        if (row >= a->rows) {
            report(a->faults, a->step, INGOT_FAULT_STATE);
            return;
        }
        GLOBAL float *past = AS(float, a->state) + (ulong)row * (a->taps - 1) * channels + INDEX;
        bool is_first = AS(uint, a->positions)[token] == 0;
        ulong place = (ulong)token * channels + INDEX;
        float sum = 0;
        for (uint tap = 0; tap < a->taps; tap++) {
            float x = tap + 1 == a->taps ? load(a->input, place)
                      : is_first         ? 0
                                         : past[tap * channels];
            sum += x * load(a->weight, tap * channels + INDEX);
            if (tap > 0) {
                past[(tap - 1) * channels] = x;
            }
        }
        store(a->output, place, a->silu ? sum / (1 + exp(-sum)) : sum);
    }
}
