/* Which keys a block of tokens attends to. */
#include "pages.cl"

/* The end of the tokens from `first` on that share its sequence. They see the keys from `start` up
 * to `length`. */
DEVICE uint find_run(const arguments *a, uint first, uint end, uint *start, uint *length) {
    GLOBAL const uint *sequences = AS(uint, a->sequences);
    uint token = first;
    *start = 0xFFFFFFFFu;
    for (*length = 0; token < end && sequences[token] == sequences[first]; token++) {
        if (check_token(a, token)) {
            uint seen = AS(uint, a->positions)[token] + 1;
            *start = min(*start, seen - min(seen, a->window));
            *length = max(*length, seen);
        }
    }
    return token;
}
