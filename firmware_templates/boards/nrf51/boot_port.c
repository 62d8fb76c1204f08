/* The nRF51's part of the boot loader. A Cortex-M0 cannot move its vector table, so this one passes interrupts on. */
#include "dga_map.h"

#if DGA_UPDATABLE
#define BOARD_RESET board_reset
#include "boot_cortex_m.h"
#include "pins.h"
#include "watchdog.h"

void dga_boot_port_begin(bool alarm)
{
    set_pin(ALARM_PIN, alarm);
    GPIO_OUTPUTS = BIT(ALARM_PIN);
    start_watchdog();
}

void dga_boot_port_feed(void)
{
    feed_watchdog();
}

void dga_boot_port_run(uint32_t address)
{
    start_from(address);
}

#ifdef DGA_BOOT_LOADER
/* Calls the firmware's handler for the exception under way. The boot loader itself enables none. */
static void pass_on(void)
{
    uint32_t number;
    __asm__ volatile("mrs %0, ipsr" : "=r"(number));
    ((const vector_t *)(DGA_RUN_SLOT + DGA_HEADER_SIZE))[number].handler();
}

/* A fault restarts the chip from here, since it may come while the run slot is half written. */
VECTOR_TABLE = {CORE_VECTORS, [FAULT_VECTOR + 1 ... FIRST_IRQ_VECTOR + 31] = {pass_on}};
#endif
#endif
