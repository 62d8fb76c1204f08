/* Chooses what the log keeps of the readings: each in full, the peaks of those that come close together, and each
   day's highest values. Times called `uptime` are seconds since the start. */
#ifndef DGA_HISTORY_H
#define DGA_HISTORY_H

#include "dga_log.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Takes a reading. Only if it is `attended` do its dates count beyond the budgets. */
void dga_history_add(const dga_entry_t *reading, uint32_t uptime, bool attended);

/* Stores the peaks once they have waited long enough. */
void dga_history_poll(uint32_t uptime);

/* Stores them now. */
void dga_history_flush(uint32_t uptime);

#ifdef __cplusplus
}
#endif

#endif
