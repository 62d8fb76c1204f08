/* A chip for the boot loader and the firmware on this computer. Its flash loses power on demand, and in mid-operation.
   With units of 8 bytes it has error correction: a unit takes one write, and a torn one reads as zero or as erased. */
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "dga_boot_port.h"
#include "dga_device.h"
#include "dga_proof.h"
#include "dga_update.h"
#include "dga_update_state.h"

enum { POWER_CUT = -1, RESET = -2, MISUSE = -3 };
enum { FRESH, WRITTEN, TORN };

/* What outlives the power. chip.py has the same fields. */
typedef struct {
    uint8_t *flash, *units;
    uint32_t origin, size;
    uint32_t operations, rare_operations; /* the rare ones are erases, and writes outside the slots */
    uint32_t cut_at, rare_cut_at, seed;
    uint32_t dead_page;      /* the address of a page that takes no writes, or 0 */
    uint32_t protected_page; /* likewise, of one that cannot be erased either */
    uint32_t cut_phase, alarm, boot_alarm, boot_began;
    uint32_t tests_at_alarm; /* self-tests that had ended when the pin last rose */
    uint32_t run_slot_erases;
} world_t;

int boot_main(void);

static world_t *world;
static jmp_buf power;
static uint32_t micros;
static bool in_boot_loader;

static uint8_t noise(void)
{
    return (uint8_t)(rand_r(&world->seed) >> 8);
}

static void require(bool holds)
{
    if (!holds) {
        longjmp(power, MISUSE);
    }
}

/* Returns whether the power fails during this operation. */
static bool begin_operation(uint32_t address, bool erase)
{
    const bool run_slot = address - DGA_RUN_SLOT < DGA_SLOT_SIZE;
    const bool spare_slot = address - DGA_SPARE_SLOT < DGA_SLOT_SIZE + DGA_PAGE_SIZE;
    const bool storage = address - DGA_STORAGE_ORIGIN < DGA_PAGE_COUNT * DGA_PAGE_SIZE;
    require(address - DGA_UPDATE_PAGES < 2u * DGA_PAGE_SIZE || spare_slot || (in_boot_loader ? run_slot : storage));
    require(!in_boot_loader || world->boot_began);
    const bool rare = erase || !(run_slot || spare_slot);
    world->cut_phase = dga_update_state.phase;
    world->operations++;
    world->run_slot_erases += erase && run_slot;
    world->rare_operations += rare;
    return world->operations == world->cut_at || (rare && world->rare_operations == world->rare_cut_at);
}

uint32_t board_flash_read(uint32_t address)
{
    uint32_t word;
    require(address % 4u == 0u && address - world->origin < world->size);
    memcpy(&word, world->flash + (address - world->origin), 4);
    return word;
}

bool board_flash_program(uint32_t address, const uint32_t *words)
{
    const bool cut = begin_operation(address, false);
    uint8_t *bytes = world->flash + (address - world->origin);
    uint8_t *unit = world->units + (address - world->origin) / DGA_PROGRAM_SIZE;
    const uint8_t look = noise() % 4u;

    require(address % DGA_PROGRAM_SIZE == 0u && *unit != WRITTEN);
    if (address - address % DGA_PAGE_SIZE != world->dead_page && (DGA_PROGRAM_SIZE == 4u || *unit == FRESH)) {
        for (uint32_t at = 0; at < DGA_PROGRAM_SIZE; at++) {
            const uint8_t unfinished = !cut || look == 0u ? 0u : look == 1u ? 0xFFu : noise();
            bytes[at] &= (uint8_t)(words[at / 4u] >> at % 4u * 8u) | unfinished;
        }
        if (cut && look == 2u && DGA_PROGRAM_SIZE == 8u) {
            memset(bytes, 0, DGA_PROGRAM_SIZE);
        }
        *unit = cut ? TORN : WRITTEN;
    }
    if (cut) {
        longjmp(power, POWER_CUT);
    }
    return true;
}

bool board_flash_erase(uint32_t address)
{
    const bool cut = begin_operation(address, true);
    const uint8_t rarity = noise() % 8u; /* of the bytes that a cut leaves changed */
    uint8_t *bytes = world->flash + (address - world->origin);

    require(address % DGA_PAGE_SIZE == 0u);
    if (address == world->protected_page) {
        return false;
    }
    for (uint32_t at = 0; at < DGA_PAGE_SIZE; at++) {
        bytes[at] |= !cut || rarity == 7u ? 0xFFu : noise() % (1u << rarity) == 0u ? noise() : 0u;
    }
    memset(world->units + (address - world->origin) / DGA_PROGRAM_SIZE, cut ? TORN : FRESH,
           DGA_PAGE_SIZE / DGA_PROGRAM_SIZE);
    if (cut) {
        longjmp(power, POWER_CUT);
    }
    return true;
}

uint32_t dga_port_storage_read(uint32_t offset)
{
    return board_flash_read(DGA_STORAGE_ORIGIN + offset);
}

bool dga_port_storage_program(uint32_t offset, uint32_t word)
{
    static uint32_t unit[DGA_PROGRAM_SIZE / 4u];
    unit[offset % DGA_PROGRAM_SIZE / 4u] = word;
    return (offset + 4u) % DGA_PROGRAM_SIZE != 0u ||
           board_flash_program(DGA_STORAGE_ORIGIN + offset + 4u - DGA_PROGRAM_SIZE, unit);
}

bool dga_port_storage_erase(uint8_t page)
{
    return board_flash_erase(DGA_STORAGE_ORIGIN + page * DGA_PAGE_SIZE);
}

uint32_t dga_port_micros(void)
{
    return micros++;
}

bool dga_port_sensor(uint32_t gas[9])
{
    (void)gas;
    return false;
}

void dga_port_signal(bool alarm, bool healthy)
{
    (void)healthy;
    if (alarm && !world->alarm) {
        world->tests_at_alarm = dga_proof.self_tests;
    }
    world->alarm = alarm;
}

void dga_boot_port_begin(bool alarm)
{
    world->boot_began = true;
    world->boot_alarm = world->alarm = alarm;
}

void dga_boot_port_feed(void)
{
}

const uint8_t *dga_boot_port_bytes(uint32_t address)
{
    return world->flash + (address - world->origin);
}

void dga_boot_port_run(uint32_t address)
{
    require(address == DGA_RUN_SLOT + DGA_HEADER_SIZE);
    in_boot_loader = false;
}

void dga_boot_port_restart(void)
{
    longjmp(power, RESET);
}

/* Each of these returns 0, a Modbus exception code, or what stopped the chip. */
#define WHILE_POWERED        \
    switch (setjmp(power)) { \
    case POWER_CUT:          \
        return POWER_CUT;    \
    case RESET:              \
        return RESET;        \
    case MISUSE:             \
        return MISUSE;       \
    }

int chip_start(world_t *outside)
{
    world = outside;
    world->alarm = world->boot_began = false;
    in_boot_loader = true;
    WHILE_POWERED
    boot_main();
    dga_update_init();
    dga_device_init();
    return 0;
}

int chip_poll(uint32_t seconds)
{
    WHILE_POWERED
    micros += seconds * 1000000u;
    dga_update_poll(dga_device_poll());
    return 0;
}

int chip_write(uint16_t address, uint16_t count, const uint16_t *words)
{
    WHILE_POWERED
    return dga_device_write(address, count, words, false);
}

int chip_read(uint16_t address, uint16_t count, uint16_t *words)
{
    WHILE_POWERED
    return dga_device_read(address, count, words);
}
