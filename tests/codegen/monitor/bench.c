/* A test bench for the register handlers and the live side: a port whose flash is a file, driven by lines on standard input.
   The flash acts as NOR flash does, can be made to fail, and can lose power in the middle of any operation. The
   unit that it was programming may then read differently each time, until it is erased. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dga_device.h"
#include "dga_maker.h"
#include "dga_proof.h"

#define PAGE_WORDS (DGA_PAGE_SIZE / 4)
#define UNIT_WORDS (DGA_PROGRAM_SIZE / 4)

static uint32_t *flash, *erases;
static uint8_t *unstable; /* for each word */
static uint32_t fuse, erase_fuse, bad_first = 1, bad_last, operations;
static uint32_t micros, sample[9];
static bool alarm_pin, health_pin, sampled;

static uint32_t noise(void)
{
    return (uint32_t)rand() << 16 ^ (uint32_t)rand();
}

/* With error correction, a torn unit reads 0. Without, some of its zeros are missing. */
static uint32_t spoiled(uint32_t word)
{
    return UNIT_WORDS > 1 ? 0 : word | noise();
}

static bool bad(uint32_t page)
{
    return page >= bad_first && page <= bad_last;
}

static bool blows(uint32_t *count)
{
    return *count && --*count == 0;
}

uint32_t dga_port_storage_read(uint32_t offset)
{
    if (offset % 4 || offset >= DGA_PAGE_COUNT * DGA_PAGE_SIZE) {
        abort();
    }
    return unstable[offset / 4] && rand() % 2 ? spoiled(flash[offset / 4]) : flash[offset / 4];
}

bool dga_port_storage_program(uint32_t offset, uint32_t word)
{
    static uint32_t held[UNIT_WORDS];
    held[offset / 4 % UNIT_WORDS] = word;
    if ((offset + 4) % DGA_PROGRAM_SIZE) {
        return true;
    }
    operations++;
    if (bad(offset / DGA_PAGE_SIZE)) {
        return true;
    }
    const bool cut = blows(&fuse), torn = cut && rand() % 2;
    for (uint32_t i = 0, at = offset + 4 - DGA_PROGRAM_SIZE; i < UNIT_WORDS; i++, at += 4) {
        if (dga_port_storage_read(at) != UINT32_MAX) {
            abort();
        }
        flash[at / 4] = torn ? spoiled(held[i]) : held[i];
        unstable[at / 4] = cut && !torn;
    }
    if (cut) {
        _exit(0);
    }
    return true;
}

bool dga_port_storage_erase(uint8_t page)
{
    uint32_t *const words = &flash[page * PAGE_WORDS];
    if (page >= DGA_PAGE_COUNT) {
        abort();
    }
    operations++;
    if (bad(page)) {
        return true;
    }
    const bool cut = blows(&fuse) | blows(&erase_fuse);
    const int odds = 1 + rand() % 100;
    for (uint32_t i = 0; i < PAGE_WORDS; i++) {
        words[i] |= !cut ? UINT32_MAX : rand() % odds ? 0 : noise();
    }
    if (!cut) {
        memset(&unstable[page * PAGE_WORDS], 0, PAGE_WORDS);
    }
    erases[page]++;
    if (cut) {
        _exit(0);
    }
    return true;
}

void dga_port_signal(bool alarm, bool healthy)
{
    alarm_pin = alarm;
    health_pin = healthy;
}

uint32_t dga_port_micros(void)
{
    return micros;
}

bool dga_port_sensor(uint32_t gas[9])
{
    const bool ready = sampled;
    memcpy(gas, sample, sizeof sample);
    sampled = false;
    return ready;
}

static void wait(uint32_t seconds)
{
    do {
        const uint32_t step = seconds < 600 ? seconds : 600;
        micros += step * 1000000u;
        seconds -= step;
        dga_device_poll();
    } while (seconds);
}

static void call_as_maker(uint32_t call, uint32_t value)
{
    dga_verdict_t verdict;
    if (call == 1) {
        dga_maker_set_clock(value);
    } else if (call == 2) {
        dga_maker_acknowledge();
    } else if (call == 3) {
        dga_maker_sensor_fault((uint8_t)value);
    }
    dga_maker_verdict(&verdict);
    printf("%u %u %d %d", verdict.result.verdict, verdict.gas[0], verdict.alarm_pin, verdict.health_pin);
}

int main(int count, char **arguments)
{
    char command;
    uint32_t size, value[128];
    uint16_t words[128];
    flash = mmap(NULL, DGA_PAGE_COUNT * (DGA_PAGE_SIZE + 4 + PAGE_WORDS), PROT_READ | PROT_WRITE, MAP_SHARED,
                 open(arguments[count - 1], O_RDWR), 0);
    erases = &flash[DGA_PAGE_COUNT * PAGE_WORDS];
    unstable = (uint8_t *)&erases[DGA_PAGE_COUNT];
    while (scanf(" %c %u", &command, &size) == 2) {
        for (uint32_t i = 0; i < size; i++) {
            if (scanf("%u", &value[i]) != 1) {
                abort();
            }
            words[i] = (uint16_t)value[i];
        }
        switch (command) {
        case 'i':
            dga_device_init();
            dga_device.follows_line = true;
            break;
        case 'p':
            wait(value[0]);
            break;
        case 't':
            dga_proof.failures = DGA_STATUS_KNOWN_ANSWER_FAILED;
            break;
        case 'r':
            memcpy(sample, value, sizeof sample);
            sampled = true;
            wait(0);
            break;
        case 'w':
            printf("%u", dga_device_write(words[0], (uint16_t)(size - 1), &words[1], false));
            break;
        case 'g':
            printf("%u", dga_device_read((uint16_t)value[0], (uint16_t)value[1], words));
            for (uint32_t i = 0; i < value[1]; i++) {
                printf(" %u", words[i]);
            }
            break;
        case 'm':
            call_as_maker(value[0], value[1]);
            break;
        case 's':
            printf("%d %d %u", alarm_pin, health_pin, operations);
            break;
        case 'b':
            bad_first = value[0], bad_last = value[1];
            break;
        case 'c':
            fuse = value[0], erase_fuse = value[1], srand(value[2]);
            break;
        }
        printf("\n");
        fflush(stdout);
    }
    return 0;
}
