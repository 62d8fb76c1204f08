#include "dga_history.h"

#include "dga_kept.h"
#include "dga_port.h"

#define DAY (24u * 3600u)
#define NOTABLE_SHIFT 2u /* a quarter above the stored value is more than a sensor's noise */
#define FOLLOWED 5u      /* readings that are kept from a jump on: enough to confirm it, or to show it as a spike */

static dga_entry_t *const stored = &dga_loaded;
static uint32_t stored_at, previous_at; /* uptimes of the latest entry and the latest reading */
static uint32_t previous_time;
static bool had_reading, attended_now;

static bool afford(uint8_t budget)
{
    return dga_budget_spend(budget) || attended_now;
}

/* Keeps each gas's highest value, the later time, and the verdict of the gravest reading. */
static void merge(dga_entry_t *peaks, const dga_entry_t *reading)
{
    const dga_entry_t before = *peaks;
    if (before.count == 0u || dga_entry_verdict(reading) >= dga_entry_verdict(&before)) {
        *peaks = *reading;
    }
    if (before.count == 0u) {
        return;
    }
    const uint32_t count = (uint32_t)before.count + reading->count;
    peaks->count = (uint16_t)(count < UINT16_MAX ? count : UINT16_MAX);
    peaks->time = reading->time > before.time ? reading->time : before.time;
    peaks->marks = (uint8_t)((peaks->marks & ~DGA_MARK_DATED) | (before.marks & reading->marks & DGA_MARK_DATED));
    for (uint8_t i = 0; i < DGA_MONITOR_GAS_COUNT; i++) {
        /* DGA_MISSING wraps to 0, below every measurement. */
        peaks->value[i] = reading->value[i] + 1u > before.value[i] + 1u ? reading->value[i] : before.value[i];
    }
}

/* The day's entry is worked out from the stored readings, so a power cut cannot lose a part of it. */
static void close_day(uint32_t time)
{
    const uint32_t first = time - time % DAY, last = first < UINT32_MAX - DAY ? first + DAY - 1u : UINT32_MAX;
    dga_entry_t highest;
    highest.count = 0;
    for (uint32_t position = 0; dga_log_next_reading(&position, first, last, stored);) {
        merge(&highest, stored);
    }
    if (highest.count) {
        dga_log_append(DGA_EVENT_DAY, &highest);
    }
}

void dga_history_flush(uint32_t uptime)
{
    if (dga_unstored.count == 0u) {
        return;
    }
    if (dga_log_last_reading(stored) && stored->time / DAY != dga_unstored.time / DAY && afford(DGA_BUDGET_DAYS)) {
        close_day(stored->time);
    }
    dga_log_append(DGA_EVENT_READING, &dga_unstored);
    dga_unstored.count = 0;
    stored_at = uptime;
}

/* Whether the unstored peaks have waited long enough. If so, it charges their write to the budget. */
static bool overdue(uint32_t uptime)
{
    const bool due = dga_unstored.count && uptime - stored_at >= DGA_LOG_GAP;
    if (due) {
        (void)dga_budget_spend(DGA_BUDGET_READINGS);
    }
    return due;
}

void dga_history_poll(uint32_t uptime)
{
    if (overdue(uptime)) {
        dga_history_flush(uptime);
    }
}

static bool well_after(uint32_t time, uint32_t earlier)
{
    return time > earlier && time - earlier >= DGA_LOG_GAP;
}

/* Whether a gas has jumped above its watch limit. The transformer may trip and take the power with it. */
static bool notable(const dga_entry_t *reading)
{
    for (uint8_t i = 0; i < DGA_FAULT_GAS_COUNT; i++) {
        const uint32_t value = reading->value[i], was = stored->value[i] == DGA_MISSING ? 0u : stored->value[i];
        if (value != DGA_MISSING && value > dga_kept.monitor.setting[DGA_SETTING_WATCH_H2 + i] && value > was &&
            value - was > was >> NOTABLE_SHIFT) {
            return true;
        }
    }
    return false;
}

bool dga_history_worth(const dga_entry_t *reading, uint32_t hash)
{
    if (!dga_log_last_reading(stored)) {
        return true;
    }
    if (notable(reading)) {
        dga_kept.to_follow = FOLLOWED;
    }
    const bool following = dga_kept.to_follow != 0u;
    dga_kept.to_follow = (uint8_t)(dga_kept.to_follow - following);
    if (reading->marks & DGA_MARK_DATED && reading->time > stored->time) {
        return reading->time - stored->time >= DGA_SAMPLE_GAP || (following && dga_budget_spend(DGA_BUDGET_JUMPS));
    }
    if (dga_kept.blind < DGA_BLIND_STARTS) {
        dga_kept.blind++;
        return true;
    }
    /* Starts cannot be counted without a write, so they are drawn by lot. */
    return ((hash >> 8) + dga_port_micros()) % DGA_BLIND_ODDS == 0u ||
           (following && dga_budget_spend(DGA_BUDGET_JUMPS));
}

void dga_history_add(const dga_entry_t *reading, uint32_t uptime, bool attended, bool unkept)
{
    if (unkept) {
        merge(&dga_unstored, reading);
        return;
    }
    const bool first = !dga_log_last_reading(stored) || !had_reading;
    attended_now = attended || first; /* no master can switch the power */
    const uint32_t time = reading->time;

    /* Time that the device saw pass always earns an entry. Dates and jumps do so only within the budget. */
    const bool waited = first || uptime - previous_at >= DGA_LOG_GAP;
    const bool later = !first && well_after(time, stored->time);
    const bool dated_apart = !first && well_after(time, previous_time) && (later || well_after(stored->time, time));
    const bool next_day = dga_unstored.count && time / DAY > dga_unstored.time / DAY;
    const bool wanted = waited || dated_apart || later || next_day || notable(reading);
    const bool store = wanted && (afford(DGA_BUDGET_READINGS) || waited);

    if (store && (waited || dated_apart || next_day)) {
        dga_history_flush(uptime);
    }
    merge(&dga_unstored, reading);
    if (store || overdue(uptime)) {
        dga_history_flush(uptime);
    }
    had_reading = true;
    attended_now = false;
    previous_at = uptime;
    previous_time = time;
}
