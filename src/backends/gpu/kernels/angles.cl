/* An item takes one angle. Not every device has doubles, so the angle is a sum of floats, each
 * exact, and the rotations by them are composed. */

typedef uint shared;

DEVICE void turn(float angle, float *cosine, float *sine) {
    float c = cos(angle);
    float s = sin(angle);
    float turned = *cosine * c - *sine * s;
    *sine = *sine * c + *cosine * s;
    *cosine = turned;
}

DEVICE void run(const arguments *a, LOCAL shared *unused) {
    if (INDEX >= a->count) {
        return;
    }
    int position = AS(int, a->positions)[INDEX / a->pairs];
    float frequency = load(a->frequencies, INDEX % a->pairs);
    float cosine = 1;
    float sine = 0;
    for (uint part = 0; part < 4; part++) {
        float steps = (float)(position & (part < 2 ? 0x00FFFFFF : ~0x00FFFFFF));
        float rounded = steps * frequency;
        turn(part % 2 == 0 ? rounded : fma(steps, frequency, -rounded), &cosine, &sine);
    }
    ulong place = (ulong)(INDEX / a->pairs) * 2 * a->pairs + INDEX % a->pairs;
    store(a->output, place, cosine);
    store(a->output, place + a->pairs, sine);
}
