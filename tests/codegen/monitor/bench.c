/* A test bench for the live side: a port whose flash is a file, driven by lines on standard input.
   The flash acts as NOR flash does, can be made to fail, and can lose power in the middle of any operation. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dga_live.h"
#include "dga_map.h"

#define PAGE_WORDS (DGA_PAGE_SIZE / 4)

static uint32_t *flash, *erases;
static uint32_t fuse, erase_fuse, bad_first = 1, bad_last, operations;
static bool alarm_pin, health_pin;

static uint32_t noise(void)
{
    return (uint32_t)rand() << 16 ^ (uint32_t)rand();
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
    return flash[offset / 4];
}

bool dga_port_storage_program(uint32_t offset, uint32_t word)
{
    operations++;
    if (bad(offset / DGA_PAGE_SIZE)) {
        return true;
    }
    if (dga_port_storage_read(offset) != UINT32_MAX) {
        abort();
    }
    const bool cut = blows(&fuse);
    flash[offset / 4] = cut && rand() % 4 ? word | noise() : word;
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

static uint8_t handler_of(uint16_t address)
{
    const dga_register_t *entry = dga_registers;
    while (address >= entry->address + entry->size) {
        entry++;
    }
    return entry->handler;
}

int main(int count, char **arguments)
{
    dga_line_t line = {19200, 1, DGA_PARITY_EVEN};
    char command;
    uint32_t size, value[128];
    uint16_t words[128];
    flash = mmap(NULL, DGA_PAGE_COUNT * (DGA_PAGE_SIZE + 4), PROT_READ | PROT_WRITE, MAP_SHARED,
                 open(arguments[count - 1], O_RDWR), 0);
    erases = &flash[DGA_PAGE_COUNT * PAGE_WORDS];
    while (scanf(" %c %u", &command, &size) == 2) {
        for (uint32_t i = 0; i < size; i++) {
            if (scanf("%u", &value[i]) != 1) {
                abort();
            }
            words[i] = (uint16_t)value[i];
        }
        switch (command) {
        case 'i':
            dga_live_init(&line);
            break;
        case 'p':
            dga_live_poll(value[0], value[1]);
            break;
        case 'r':
            dga_live_reading(value[0], &value[1], DGA_FROM_BUS);
            break;
        case 'w':
            printf("%u", dga_map_write(handler_of(words[0]), words[0], (uint8_t)(size - 1), &words[1]));
            break;
        case 'l':
            dga_live_save_line(&(dga_line_t){value[0], (uint8_t)value[1], (uint8_t)value[2]});
            break;
        case 'g':
            for (uint8_t i = 0; i < value[1]; i++) {
                printf("%u ", dga_map_read(handler_of(words[0]), words[0], i));
            }
            break;
        case 's':
            printf("%u %d %d %u %u %u %u", dga_live_status(), alarm_pin, health_pin, operations, line.baud,
                   line.address, line.parity);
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
