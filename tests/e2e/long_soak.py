"""`make test-soak`: ten minutes of 64 clients on the demo model."""

import time

import soak

MINUTES = 10
MOST_GROWTH = 0.01  # from the peak of the first half to that of the second


def test_64_clients(ingot, quantized, demo_folder):
    start = None
    memory = []

    def is_over(_, server):
        nonlocal start
        start = start or time.monotonic()
        if time.monotonic() - start >= 60 * (len(memory) + 1):
            memory.append(soak.resident_megabytes(server))
        return len(memory) == MINUTES

    sizes = {"requests": 160, "words": 300, "cache_tokens": 3072, "patience": 10, "threads": 2}
    counts = soak.run(ingot, quantized(demo_folder, "nvfp4"), 64, is_over, **sizes)
    print(f"\n{dict(counts)}\nresident MB after each minute: {[round(size, 1) for size in memory]}")
    assert max(memory[MINUTES // 2 :]) <= max(memory[: MINUTES // 2]) * (1 + MOST_GROWTH)
