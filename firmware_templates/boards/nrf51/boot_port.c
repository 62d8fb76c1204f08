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
/* Jumps to the firmware's handler for the exception under way, and takes none of its stack. The boot loader itself
   enables no interrupt. */
__attribute__((naked)) static void pass_on(void)
{
    __asm__ volatile("mrs r0, ipsr\n\t"
                     "lsls r0, r0, #2\n\t"
                     "ldr r1, =%c0\n\t"
                     "ldr r0, [r1, r0]\n\t"
                     "bx r0\n\t"
                     ".ltorg"
                     :
                     : "i"(DGA_RUN_SLOT + DGA_HEADER_SIZE));
}

/* A fault restarts the chip from here, since it may come while the run slot is half written. */
VECTOR_TABLE = {CORE_VECTORS, [FAULT_VECTOR + 1 ... FIRST_IRQ_VECTOR + 31] = {pass_on}};
#endif
#endif
