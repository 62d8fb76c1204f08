/* Helpers for ports. */
#ifndef BOARD_H
#define BOARD_H

#include "dga_map.h"
#include "dga_port.h"
#include "dga_rtu.h"

#ifdef __cplusplus
extern "C" {
#endif

#define REG(address) (*(volatile uint32_t *)(uintptr_t)(address))
#define BIT(number) ((uint32_t)1 << (number))

#define WATCHDOG_SECONDS 8u /* the longest reply takes 2.4 s at 1200 baud, and the longest erase 2 s */
#define TICK_MICROS 50000u
#define BYTE_TIMEOUT 100000u /* microseconds; ten characters at 1200 baud */

/* Waits until `done`, or for `micros`. */
#define WAIT_UNTIL(done, micros)                                                                       \
    for (const uint32_t began = dga_port_micros(); !(done) && dga_port_micros() - began < (micros);) { \
    }

/* The same before the timer runs: it gives up after `polls` tries, of at least three cycles each. */
#define POLL_UNTIL(done, polls)                              \
    for (uint32_t left = (polls); left && !(done); left--) { \
    }

/* For code that runs while flash cannot be read. It may call only its like, and dga_rtu_received(). */
#define IN_RAM __attribute__((section(".ramtext"), noinline))

/* For dga_port_serial(), from a chip's identifier that lies lowest word first. */
static inline uint8_t copy_serial(uint8_t *serial, uint32_t address, uint8_t bytes)
{
    for (uint8_t at = 0; at < bytes; at++) {
        serial[bytes - 1u - at] = (uint8_t)(REG(address + (at & ~3u)) >> at % 4u * 8u);
    }
    return bytes;
}

/* A chip's own flash by address, where its folder has a flash.c. These need no timer, interrupt or dga_port_init(), so
   a boot loader can use them too. Programming takes one unit of DGA_PROGRAM_SIZE bytes, and erasing one page. A word
   that error correction cannot recover reads 0, if board_flash_nmi() handles the interrupt on a chip that raises one. */
uint32_t board_flash_read(uint32_t address);
bool board_flash_program(uint32_t address, const uint32_t *words);
bool board_flash_erase(uint32_t address);
void board_flash_nmi(void);

/* Where a chip needs work done before memory is used: does it, and goes on to board_start(). */
void board_reset(void);

/* Prepares memory and calls main(). The stack pointer must be at dga_stack_top. */
void board_start(void);

extern uint8_t dga_stack_top[];

#ifdef __cplusplus
}
#endif

#endif
