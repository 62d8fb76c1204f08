/* The STM32G0B1's part of the boot loader, which runs at the 16 MHz that a reset leaves. */
#include "dga_map.h"

#if DGA_UPDATABLE
#define BOARD_NMI board_flash_nmi
#include "boot_cortex_m.h"
#include "pins.h"
#include "watchdog.h"

void dga_boot_port_begin(bool alarm)
{
    set_pin_mode(ALARM_PIN, MODE_OUTPUT);
    set_pin(ALARM_PIN, alarm);
    start_watchdog();
}

void dga_boot_port_feed(void)
{
    feed_watchdog();
}

void dga_boot_port_run(uint32_t address)
{
    VTOR = address;
    start_from(address);
}

#ifdef DGA_BOOT_LOADER
VECTOR_TABLE = {CORE_VECTORS};
#endif
#endif
