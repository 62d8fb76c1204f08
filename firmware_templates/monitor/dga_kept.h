/* All that outlives a power cut besides the log, and the budgets that bound the wear of flash. */
#ifndef DGA_KEPT_H
#define DGA_KEPT_H

#include "dga_codes.h"
#include "dga_monitor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One record, so that a power cut leaves all of a change or none. It has no padding, and no size in it depends on the
   model. A change to it, or to dga_monitor_t, needs a new DGA_KEPT_VERSION and a conversion in dga_kept_open(). */
typedef struct {
    dga_monitor_t monitor;
    uint32_t baud;                     /* zero until line settings are saved */
    uint32_t clock;                    /* when this was saved */
    uint32_t running;                  /* seconds with the power on */
    uint32_t began;                    /* `running` when the latest fault began */
    uint32_t credit[DGA_BUDGET_COUNT]; /* in seconds */
    uint32_t last_sent;                /* hash of the latest gases from the bus */
    uint32_t blind;                    /* power-ups that were kept with no date to go by */
    char name[DGA_NAME_BYTES + 1u];
    uint8_t address, parity;
    bool bus_readings;              /* the setting */
    bool own_sensor;                /* dga_port_sensor() has returned a sample */
    bool stamped_here;              /* the latest reading took its time from the device's clock */
    bool began_dated;               /* the clock held a date when the latest fault began */
    bool lost;                      /* a state was found that could not be read, and nobody has acknowledged that */
    bool unlogged;                  /* the latest change is not yet in the log */
    bool gases_chosen;              /* `required_gases` has been written, so it no longer follows the model */
    uint8_t brief;                  /* starts in a row that lasted less than a sample, up to DGA_BRIEF_STARTS */
    uint8_t to_follow;              /* readings of such starts that are still to be kept, after a jump */
    uint8_t repeats, usual_repeats; /* how often the bus has repeated the latest gases, and those before */
    uint8_t habit;                  /* samples in a row that it has repeated, up to DGA_HABIT_SAMPLES */
    uint8_t spare;
} dga_kept_t;

extern dga_kept_t dga_kept;

/* Opens the log. Then loads the newest state, converts that of 0.1.0, or starts afresh and returns false. */
bool dga_kept_open(void);

void dga_kept_save(void);

bool dga_kept_failed(void);

/* Adds time that has passed to every budget, up to its ceiling. */
void dga_budget_earn(uint32_t seconds);

/* Takes one write out of a DGA_BUDGET_. Returns false if there was not enough. */
bool dga_budget_spend(uint8_t budget);

#ifdef __cplusplus
}
#endif

#endif
