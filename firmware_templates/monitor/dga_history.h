/* Chooses what the log keeps of the readings: each in full, the peaks of those that come close together, and each
   day's highest values. Times called `uptime` are seconds since the start. */
#ifndef DGA_HISTORY_H
#define DGA_HISTORY_H

#include "dga_log.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For a device that is switched on for each reading, and so cannot wait: whether this one is worth writing, with the
   state. It is if its date is a sample's time after the last, or if a gas has jumped. With no date to go by, each is,
   as far as the life of the flash allows. `hash` is of its gases. */
bool dga_history_worth(const dga_entry_t *reading, uint32_t hash);

/* Takes a reading. Only if it is `attended` do its dates count beyond the budgets. One that is `unkept` only joins
   the peaks. */
void dga_history_add(const dga_entry_t *reading, uint32_t uptime, bool attended, bool unkept);

/* Stores the peaks once they have waited long enough. */
void dga_history_poll(uint32_t uptime);

/* Stores them now. */
void dga_history_flush(uint32_t uptime);

#ifdef __cplusplus
}
#endif

#endif
