#include "bench.h"

#include <assert.h>
#include <string.h>

#include "dga_device.h"
#include "dga_rtu.h"

#define POLL_MICROS 500u

uint8_t bench_sent[1024];
uint32_t bench_sent_count, bench_sent_at, bench_now = 0xFFF00000u; /* the clock wraps within every test */
dga_line_t bench_line, bench_sent_line;
uint32_t bench_sample[9];
bool bench_echo, bench_sampled;
uint32_t bench_storage[DGA_PAGE_COUNT * DGA_PAGE_SIZE / 4u];

static bool driving;

uint32_t dga_port_micros(void)
{
    return bench_now;
}

void dga_port_open(const dga_line_t *line)
{
    bench_line = *line;
}

void dga_port_drive(bool on)
{
    assert(on != driving);
    driving = on;
    bench_sent_at = on ? bench_now : bench_sent_at;
}

void dga_port_send(uint8_t byte)
{
    assert(driving && bench_sent_count < sizeof bench_sent);
    bench_sent[bench_sent_count++] = byte;
    bench_sent_line = bench_line;
    if (bench_echo) {
        bench_arrive(&byte, 1, DGA_BYTE_GOOD, false);
    }
}

bool dga_port_sensor(uint32_t gas[9])
{
    const bool sampled = bench_sampled;
    if (sampled) {
        memcpy(gas, bench_sample, sizeof bench_sample);
    }
    bench_sampled = false;
    return sampled;
}

uint32_t dga_port_storage_read(uint32_t offset)
{
    return bench_storage[offset / 4u];
}

bool dga_port_storage_program(uint32_t offset, uint32_t word)
{
    bench_storage[offset / 4u] &= word;
    return true;
}

bool dga_port_storage_erase(uint8_t page)
{
    memset(&bench_storage[page * DGA_PAGE_SIZE / 4u], 0xFF, DGA_PAGE_SIZE);
    return true;
}

void dga_port_signal(bool alarm, bool healthy)
{
}

void bench_start(void)
{
    dga_device_init();
    dga_rtu_init();
}

/* Bytes arrive back to back. Unless `polled`, the main loop is busy meanwhile. */
void bench_arrive(const uint8_t *bytes, uint32_t count, uint8_t fault, bool polled)
{
    for (uint32_t i = 0; i < count; i++) {
        bench_now += 11000000u / bench_line.baud;
        dga_rtu_received(bytes[i], fault, bench_now);
        if (polled) {
            dga_rtu_poll();
        }
    }
}

void bench_wait(uint32_t micros)
{
    for (uint32_t waited = 0; waited < micros; waited += POLL_MICROS) {
        dga_rtu_poll();
        bench_now += POLL_MICROS;
    }
}
