/* Replays a history on a state of its own, which is never stored, logged or put on a pin. */
#ifndef DGA_REPLAY_H
#define DGA_REPLAY_H

#include "dga.h"

/* Takes the whole request block. A fresh start copies its settings from `live`. Returns 0 or an exception code. */
uint8_t dga_replay_write(uint16_t address, uint8_t count, const uint16_t *words, const dga_monitor_t *live);

/* The registers from DGA_REG_REPLAY_STEP to DGA_REG_REPLAY_PROBABILITY. */
uint32_t dga_replay_read(uint16_t reg);

/* The registers from DGA_REG_VERDICT to DGA_REG_ZONE, for any result. */
uint32_t dga_result_read(const dga_monitor_result_t *result, uint16_t reg);

#endif
