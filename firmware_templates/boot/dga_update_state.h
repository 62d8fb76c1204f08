/* How far an update has come. The firmware and the boot loader pass this to each other through two pages of flash.

   A record is the state's words, then their complements. Programming only clears bits and erasing only sets them, so a
   record that a power cut left unfinished never passes. A page is erased just before its first record, and never while
   it holds the newest. A boot loader is never replaced, so this layout is fixed for good. */
#ifndef DGA_UPDATE_STATE_H
#define DGA_UPDATE_STATE_H

#include <stdbool.h>
#include <stdint.h>

#include "dga_slots.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint32_t sequence;
    uint32_t tag;     /* the host's number for the image */
    uint32_t release; /* the image's, once its header has been read */
    uint32_t status;  /* the DGA_STATUS_ bits of the old firmware, when it handed over */
    uint16_t pages;   /* that the image fills, or that must be restored */
    uint16_t step;    /* of the phase, the first that is not known to be done */
    uint8_t phase;    /* DGA_PHASE_ */
    uint8_t outcome;  /* DGA_OUTCOME_ */
    uint8_t unlogged; /* the firmware has yet to log the outcome */
    uint8_t alarm;    /* the boot loader must raise the alarm pin */
} dga_update_state_t;

extern dga_update_state_t dga_update_state;

/* Loads the newest record. Without one the state is idle. */
void dga_update_load(void);

/* Appends the state and reads it back. Returns false if the flash holds it nowhere. */
bool dga_update_save(void);

/* Starts a phase from its first step, and saves. An outcome other than DGA_OUTCOME_NONE is to be logged. */
bool dga_update_enter(uint8_t phase, uint8_t outcome);

/* Programs erased flash, and reads it back. `size` is in bytes, and a multiple of DGA_CHUNK_UNIT. */
bool dga_update_program(uint32_t address, const uint32_t *words, uint32_t size);

/* Whether these bytes of the run slot equal the copy that the boot loader keeps of the old firmware. */
bool dga_update_restored(uint32_t offset, uint32_t size);

/* The release in the header of the image that is installed. */
uint32_t dga_update_running_release(void);

/* MCUboot stores major, minor and revision from the lowest byte up. This orders them so that releases compare. */
static inline uint32_t dga_release_of(uint32_t version)
{
    return version << 24 | (version & 0xFF00u) << 8 | version >> 16;
}

#ifdef __cplusplus
}
#endif

#endif
