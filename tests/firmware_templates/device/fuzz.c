/* Usage: fuzz FRAMES. After each burst of damaged and odd frames, the slave must answer a good one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"
#include "dga.h"
#include "dga_device.h"

static uint8_t frame[320];
static uint32_t size;

static uint32_t below(uint32_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32) % limit;
}

static uint16_t crc(const uint8_t *bytes, uint32_t count)
{
    uint16_t value = 0xFFFF;
    while (count--) {
        value ^= *bytes++;
        for (int bit = 0; bit < 8; bit++) {
            value = value >> 1 ^ (value & 1 ? 0xA001 : 0);
        }
    }
    return value;
}

static void byte(uint32_t value)
{
    frame[size++] = (uint8_t)value;
}

static void word(uint32_t value)
{
    byte(value >> 8), byte(value);
}

static void add_crc(void)
{
    const uint16_t value = crc(frame, size);
    byte(value), byte(value >> 8);
}

static uint32_t any_address(void)
{
    const dga_register_t run = dga_registers[below(sizeof dga_registers / sizeof *dga_registers)];
    const uint32_t start = run.address + (run.array ? 0 : below(run.size >> run.wide) << run.wide);
    return below(16) ? start + !below(8) : below(2) ? 0xFFFF - below(130) : below(0x10000);
}

static uint32_t any_count(void)
{
    return below(16) ? below(below(4) ? 24 : 130) : below(0x10000);
}

static void add_write(void)
{
    const uint32_t whole[][2] = {
        {DGA_REG_UNLOCK, 1},        {DGA_REG_ADDRESS, 1},      {DGA_REG_TEST_TAG, 1 + 2 * DGA_GAS_COUNT * below(13)},
        {DGA_REG_READING_TIME, 20}, {DGA_REG_REPLAY_STEP, 22}, {DGA_REG_FORCE_MINUTES, 21},
    };
    const uint32_t pick = below(24), at = pick < 6 ? whole[pick][0] : any_address();
    const uint32_t count = pick < 6 ? whole[pick][1] : any_count();
    word(at), word(count), byte(2 * count);
    for (uint32_t i = 0; i < count && i < 130; i++) {
        word(at == DGA_REG_UNLOCK ? DGA_UNLOCK_KEY * below(2) : below(2) ? below(3) : below(0x10000));
    }
}

static void make_frame(void)
{
    static const uint8_t functions[] = {3, 4, 6, 8, 16, 16, 23, 23, 43};
    size = 0;
    byte(below(8) ? dga_device.line.address : below(2) ? 0 : below(256));
    byte(below(16) ? functions[below(sizeof functions)] : below(256));
    switch (frame[1]) {
    case 8:
        word(below(24)), word(below(4) ? 0 : below(0x10000));
        break;
    case 23:
        word(any_address()), word(any_count()), add_write();
        break;
    case 16:
        add_write();
        break;
    case 43:
        byte(below(8) ? 14 : below(256)), byte(below(6)), byte(below(2) ? below(8) : below(256));
        break;
    default:
        word(any_address()), word(any_count());
    }
    const uint32_t damage = below(16);
    if (damage == 0) {
        size = below(size);
    }
    for (const uint32_t longer = damage == 1 ? below(300) : 0; size < longer;) {
        byte(below(256));
    }
    if (damage == 2) {
        frame[below(size)] = (uint8_t)below(256);
    }
    add_crc();
    if (damage == 3) {
        frame[below(size)] ^= (uint8_t)(1 << below(8));
    }
    if (damage == 4) {
        size = below(size);
    }
}

static void pause(void)
{
    bench_wait(40000000u / dga_device.line.baud + 3000u);
}

static void ask(uint8_t function, uint16_t first, uint16_t second)
{
    size = bench_sent_count = 0;
    byte(dga_device.line.address), byte(function), word(first), word(second), add_crc();
    bench_arrive(frame, size, 0, true);
    pause();
}

int main(int count, char **arguments)
{
    const long frames = atol(arguments[1]);
    long outcomes[5] = {0};
    bench_start();
    for (long done = 0; done < frames;) {
        bool muted = false;
        for (uint32_t burst = 1 + below(8); burst && done < frames; burst--, done++) {
            make_frame();
            muted |= memmem(frame, size, "\x08\x00\x04", 3) != NULL;
            const uint32_t cut = below(8) ? size : below(size + 1);
            bench_sent_count = 0;
            bench_arrive(frame, cut, below(64) ? 0 : (uint8_t)(1 + below(2)), below(8));
            bench_wait(cut < size ? below(6000) : 0);
            bench_arrive(frame + cut, size - cut, 0, true);
            if (below(8)) {
                pause();
            }
            if (bench_sent_count && (bench_sent_count > 512 || crc(bench_sent, bench_sent_count))) {
                /* Two replies can follow one another, and each has its own CRC. */
                uint32_t first = 5;
                while (first < bench_sent_count && crc(bench_sent, first)) {
                    first++;
                }
                if (first >= bench_sent_count) {
                    return printf("frame %ld got a malformed reply\n", done), 1;
                }
            }
            if (bench_sent_count) {
                outcomes[bench_sent[1] & 0x80 ? bench_sent[2] : 0]++;
            }
        }
        pause();
        if (!below(16)) {
            dga_device_poll();
        }
        if (muted) {
            ask(8, 1, 0);
        }
        ask(4, DGA_REG_SIGNATURE, 2);
        if (bench_sent_count != 9 ||
            memcmp(bench_sent + 1,
                   "\x04\x04"
                   "DGAF",
                   6) ||
            crc(bench_sent, 9)) {
            return printf("no good answer after frame %ld\n", done), 1;
        }
    }
    printf("%ld %ld %ld %ld %ld\n", outcomes[0], outcomes[1], outcomes[2], outcomes[3], outcomes[4]);
    return 0;
}
