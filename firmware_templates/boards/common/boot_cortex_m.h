/* The part of dga_boot_port.h that is the same on every Cortex-M. Only boot_port.c includes it. */
#ifndef BOOT_CORTEX_M_H
#define BOOT_CORTEX_M_H

#include "cortex_m.h"
#include "dga_boot_port.h"
#include "dga_slots.h"

const uint8_t *dga_boot_port_bytes(uint32_t address)
{
    return (const uint8_t *)(uintptr_t)address;
}

void dga_boot_port_restart(void)
{
    restart();
}

/* Does what a reset does with the vector table at `address`. */
static inline void start_from(uint32_t address)
{
    const uint32_t stack = REG(address + 4u * STACK_VECTOR), start = REG(address + 4u * RESET_VECTOR);
    __asm__ volatile("dsb\n\tisb\n\tmsr msp, %0\n\tbx %1" : : "r"(stack), "r"(start) : "memory");
}

#endif
