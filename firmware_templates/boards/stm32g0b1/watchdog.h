/* The independent watchdog. Once it runs, only a reset stops it. */
#ifndef WATCHDOG_H
#define WATCHDOG_H

#include "board.h"

#define IWDG_KR REG(0x40003000u)
#define IWDG_PR REG(0x40003004u)
#define IWDG_RLR REG(0x40003008u)
#define IWDG_SR REG(0x4000300Cu)
enum { KEY_START = 0xCCCC, KEY_OPEN = 0x5555, KEY_FEED = 0xAAAA };
#define IWDG_POLLS 400000u /* 75 ms or more at 16 MHz; its registers take five of its slow ticks to change */

static inline void feed_watchdog(void)
{
    IWDG_KR = KEY_FEED;
}

static inline void start_watchdog(void)
{
    IWDG_KR = KEY_START;
    IWDG_KR = KEY_OPEN;
    IWDG_PR = 5; /* about 32 kHz / 128 */
    IWDG_RLR = WATCHDOG_SECONDS * 250u;
    POLL_UNTIL(IWDG_SR == 0u, IWDG_POLLS)
    feed_watchdog();
}

#endif
