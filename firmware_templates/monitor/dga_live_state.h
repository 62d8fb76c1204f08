/* What dga_live.c shares with dga_live_registers.c. A maker's code uses dga_maker.h instead. */
#ifndef DGA_LIVE_STATE_H
#define DGA_LIVE_STATE_H

#include "dga_maker.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Small fields come first, where a Cortex-M0 reaches them in one instruction. */
typedef struct {
    bool had_fresh, reading_dated, forcing;
    uint32_t uptime, reading_count, reading_time;
    uint32_t fresh_at, forced_until; /* uptimes: of the latest valid reading, and of the end of commissioning */
    dga_verdict_t actual, forced;    /* the pins of `actual` are the real ones */
} dga_live_t;

extern dga_live_t dga_live;

/* The verdict to show, which commissioning may have forced. */
const dga_verdict_t *dga_live_shown(void);

/* Fills in the class and the zone, unless the self-test has failed. */
void dga_live_diagnose(dga_verdict_t *verdict);

/* Brings the verdict, the pins and the log up to date. */
void dga_live_publish(void);

uint32_t dga_live_clock(void);

void dga_live_forget(void);

/* Applies `count` words to the settings from place `first` on: all of them, or none. Returns an exception, or 0. */
uint8_t dga_live_change_settings(uint32_t first, uint8_t count, const uint16_t *words);

/* Logs one of DGA_EVENT_, with what it says. */
void dga_live_log(uint8_t event, uint32_t first, uint32_t second, uint32_t third);

/* Saves and logs what a person or the maker's code has just changed in dga_kept. */
void dga_live_commit(uint8_t event, uint32_t first, uint32_t second, uint32_t third);

/* A change to dga_kept is saved, then logged, then saved again: call this with false before logging it, and with true
   after. The next start reports a power cut in between, and the second copy outlives damage to the first. */
void dga_live_save(bool in_log);

#ifdef __cplusplus
}
#endif

#endif
