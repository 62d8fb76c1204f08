/* The watchdog. Once it runs, it can be neither stopped nor changed. */
#ifndef WATCHDOG_H
#define WATCHDOG_H

#include "board.h"

#define WATCHDOG_START REG(0x40010000u)
#define WATCHDOG_TICKS REG(0x40010504u)
#define WATCHDOG_RELOAD REG(0x40010600u)

static inline void start_watchdog(void)
{
    WATCHDOG_TICKS = WATCHDOG_SECONDS * 32768u;
    WATCHDOG_START = 1;
}

static inline void feed_watchdog(void)
{
    WATCHDOG_RELOAD = 0x6E524635u;
}

#endif
