/* The log in flash: readings, days and events, each in a journal of its own so that no kind pushes another out. */
#ifndef DGA_LOG_H
#define DGA_LOG_H

#include "dga_codes.h"
#include "dga_map.h"
#include "dga_monitor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The first pages hold the monitor's state, and the rest the log: see dga_pages.h. */
#define DGA_STATE_PAGES (DGA_PAGE_COUNT < 8u ? 2u : DGA_PAGE_COUNT / 4u)

typedef struct {
    uint32_t time;
    uint32_t codes;  /* from the top: event in 8 bits; verdict, alarm, rising, reason, gas and paper in 4 each */
    uint32_t amount; /* of the reason */
    uint8_t marks;   /* DGA_MARK_ bits */
    uint8_t zone;
    uint16_t days; /* of the reason */
    uint16_t class_code;
    uint16_t count;                        /* of the readings whose highest values these are */
    uint32_t value[DGA_MONITOR_GAS_COUNT]; /* the gases, or what the event says */
} dga_entry_t;

static inline uint8_t dga_entry_verdict(const dga_entry_t *entry)
{
    return (uint8_t)(entry->codes >> 20 & 0xFu);
}

static inline uint8_t dga_entry_alarm(const dga_entry_t *entry)
{
    return (uint8_t)(entry->codes >> 16 & 0xFu);
}

/* The peaks of the readings that are not yet stored, with which a download begins. Its count is 0 if there are none. */
extern dga_entry_t dga_unstored;

/* Room to load an entry into, since the log lies at the deepest point of the stack. An append may overwrite it. */
extern dga_entry_t dga_loaded;

/* Writes the entry as one of DGA_EVENT_, which chooses the journal. */
void dga_log_append(uint8_t event, dga_entry_t *entry);

/* Each returns the newest of its kind, or false. */
bool dga_log_last_event(dga_entry_t *entry);
bool dga_log_last_reading(dga_entry_t *entry);

/* Gives each stored reading with a time from `first` to `last`, in no order. Start with `*position` at 0. */
bool dga_log_next_reading(uint32_t *position, uint32_t first, uint32_t last, dga_entry_t *entry);

bool dga_log_failed(void);

#ifdef __cplusplus
}
#endif

#endif
