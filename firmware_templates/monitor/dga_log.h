/* The log: two journals, so that routine entries never push an alarm or a change of settings out. */
#ifndef DGA_LOG_H
#define DGA_LOG_H

#include "dga.h"
#include "dga_codes.h"
#include "dga_map.h"

/* The first pages hold the monitor's state, as many again the events, and the rest the history. */
#define DGA_STATE_PAGES (DGA_PAGE_COUNT < 8 ? 2 : DGA_PAGE_COUNT / 4)

typedef enum { DGA_LOG_EVENTS, DGA_LOG_HISTORY } dga_log_t;

typedef struct {
    uint32_t time;
    uint32_t codes;  /* from the top: event in 8 bits; verdict, alarm, rising, reason, gas and paper in 4 each */
    uint32_t amount; /* of the reason */
    uint32_t detail; /* from the top: the reason's days in 16 bits, then a byte each for zone and class */
    uint32_t model;  /* low half of the identity of the model that gave the class */
    uint32_t value[DGA_LOG_GAS_COUNT]; /* the gases, or what the event says */
} dga_entry_t;

void dga_log_open(void);

/* Fills an entry from the verdict at that time, and the first DGA_LOG_GAS_COUNT of `value`. */
void dga_log_fill(dga_entry_t *entry, uint8_t event, uint32_t time, const dga_monitor_result_t *result,
                  const uint32_t *value);

void dga_log_append(dga_log_t log, const dga_entry_t *entry);

/* Copies the newest event if it was written after the record with this sequence number. */
bool dga_log_event_after(uint32_t sequence, dga_entry_t *entry);

bool dga_log_failed(void);

#endif
