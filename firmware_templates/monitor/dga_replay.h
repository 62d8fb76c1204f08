/* Runs replays and trials on a state of its own, which is never stored, logged or put on a pin. */
#ifndef DGA_REPLAY_H
#define DGA_REPLAY_H

#include "dga.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The live side supplies this. A fresh start copies its settings. */
const dga_monitor_t *dga_live_monitor(void);

/* Returns whether the monitor gets its known answers right. It overwrites the scratch state. */
bool dga_replay_self_test(void);

/* Lends the scratch state's memory, of sizeof(dga_monitor_t) bytes, for use before the first request. */
void *dga_replay_lend(void);

#ifdef __cplusplus
}
#endif

#endif
