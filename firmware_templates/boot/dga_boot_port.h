/* What a board must supply to take updates. Nothing here may need a timer, an interrupt or dga_port_init(). */
#ifndef DGA_BOOT_PORT_H
#define DGA_BOOT_PORT_H

#include "board.h"

#ifdef __cplusplus
extern "C" {
#endif

/* board.h declares board_flash_read(), board_flash_program() and board_flash_erase(), which flash.c defines. The
   rest is in boot_port.c. Both files go into the firmware and, with DGA_BOOT_LOADER defined, into the boot loader.
   A build without a key has no such header, so put all of boot_port.c under #if DGA_UPDATABLE. */

/* Raises the alarm pin if `alarm`, and starts the watchdog with a period of WATCHDOG_SECONDS. */
void dga_boot_port_begin(bool alarm);

void dga_boot_port_feed(void);

/* Where the flash at `address` can be read as memory. */
const uint8_t *dga_boot_port_bytes(uint32_t address);

/* Starts the firmware whose first byte is at `address`, so that interrupts reach it. */
void dga_boot_port_run(uint32_t address);

/* Resets the chip. */
void dga_boot_port_restart(void);

#ifdef __cplusplus
}
#endif

#endif
