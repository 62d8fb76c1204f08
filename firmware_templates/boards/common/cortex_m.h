/* What every Cortex-M has. */
#ifndef CORTEX_M_H
#define CORTEX_M_H

#include "board.h"

#define SYSTICK_CTRL REG(0xE000E010u)
#define SYSTICK_LOAD REG(0xE000E014u)
#define SYSTICK_VAL REG(0xE000E018u)
#define NVIC_ENABLE(irq) (REG(0xE000E100u + 4u * ((irq) / 32u)) = BIT((irq) % 32u))
#define VTOR REG(0xE000ED08u)
#define AIRCR REG(0xE000ED0Cu)

/* A port may define these before it includes this file. */
#ifndef BOARD_RESET
#define BOARD_RESET board_start
#endif
#ifndef BOARD_NMI
#define BOARD_NMI restart
#endif
#ifndef BOARD_AFTER_WFI
#define BOARD_AFTER_WFI "nop\n\tnop\n\tnop" /* the STM32F405 can skip what follows a sleep (erratum 2.1.3) */
#endif

/* Places in the vector table. */
enum { STACK_VECTOR, RESET_VECTOR, NMI_VECTOR, FAULT_VECTOR, SYSTICK_VECTOR = 15, FIRST_IRQ_VECTOR };

typedef union {
    void (*handler)(void);
    const void *stack;
} vector_t;

#define VECTOR_TABLE __attribute__((section(".vectors"), used)) const vector_t board_vectors[]
#define CORE_VECTORS                                                                                       \
    [STACK_VECTOR] = {.stack = dga_stack_top}, [RESET_VECTOR] = {BOARD_RESET}, [NMI_VECTOR] = {BOARD_NMI}, \
    [FAULT_VECTOR] = {restart}

/* Masks interrupts, and returns what restore_interrupts() needs. */
__attribute__((always_inline)) static inline uint32_t mask_interrupts(void)
{
    uint32_t before;
    __asm__ volatile("mrs %0, primask\n\tcpsid i" : "=r"(before) : : "memory");
    return before;
}

__attribute__((always_inline)) static inline void restore_interrupts(uint32_t before)
{
    __asm__ volatile("msr primask, %0" : : "r"(before) : "memory");
}

/* A masked interrupt still ends the sleep, so one that comes just after the test is not slept through. */
static inline void sleep_unless(volatile bool *woken)
{
    const uint32_t before = mask_interrupts();
    if (!*woken) {
        __asm__ volatile("dsb\n\twfi\n\t" BOARD_AFTER_WFI : : : "memory");
    }
    *woken = false;
    restore_interrupts(before);
}

/* After a fault, a reset is the quickest way to release the RS-485 line and return to service. */
static inline void restart(void)
{
    __asm__ volatile("dsb" : : : "memory");
    AIRCR = 0x05FA0004u;
    for (;;) {
    }
}

#endif
