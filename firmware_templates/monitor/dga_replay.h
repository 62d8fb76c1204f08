/* Replays a history on a state of its own, which is never stored, logged or put on a pin. */
#ifndef DGA_REPLAY_H
#define DGA_REPLAY_H

#include "dga.h"

/* The live side supplies this. A fresh start copies its settings. */
const dga_monitor_t *dga_live_monitor(void);

#endif
