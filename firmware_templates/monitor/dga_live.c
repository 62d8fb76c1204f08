/* The live side of a board with the monitor: readings, pins and the clock.
   Whatever a request changes is in flash before the request is answered. */
#include "dga_live.h"

#include <stddef.h>

#include "dga_history.h"
#include "dga_kept.h"
#include "dga_live_state.h"
#include "dga_replay.h"

#define CLOCK_SLACK 60u    /* seconds; a master that keeps the clock right corrects it by less */
#define START_CREDIT 3600u /* seconds that a start earns the budgets, since the time without power is unknown */

dga_live_t dga_live;

static dga_monitor_result_t judged; /* the rule's latest answer, before staleness and the driver's report */
static uint32_t clock_at_start;
static uint8_t faulty; /* gases that the sensor's driver has reported */
static bool self_test_failed, unsaved;
static bool held_pin; /* the log says that the pin was high when the state was lost, so only a person may drop it */
static bool clock_set, clock_dated; /* by a person or the maker's code; or at least from a reading's date */
static bool quiet_start;            /* this start was not logged, and nor is the clock that follows it */
static bool unkept;                 /* what this power-up has brought so far is not worth a write to flash */
static struct {
    uint8_t alarm;
    bool pin, measuring;
} logged;

static uint32_t now(void)
{
    return clock_at_start + dga_live.uptime;
}

static bool too_old(void)
{
    return dga_monitor_stale(&dga_kept.monitor, dga_live.uptime - dga_live.fresh_at);
}

/* Commissioning never hides a real fault. */
const dga_verdict_t *dga_live_shown(void)
{
    return dga_live.forcing && judged.alarm != DGA_VERDICT_FAULT ? &dga_live.forced : &dga_live.actual;
}

void dga_live_diagnose(dga_verdict_t *verdict)
{
    if (self_test_failed) {
        verdict->result.diagnosis = (dga_result_t){.class_index = DGA_NO_CLASS};
        verdict->result.zone = DGA_ZONE_NONE;
    } else {
        dga_monitor_diagnose(verdict->gas, &verdict->result);
    }
}

/* Shows no data, with whatever alarm stands. */
static void await_reading(void)
{
    for (uint8_t i = 0; i < DGA_MONITOR_GAS_COUNT; i++) {
        dga_live.actual.gas[i] = DGA_MISSING;
    }
    dga_live.actual.result.diagnosis = (dga_result_t){.class_index = DGA_NO_CLASS, .flags = DGA_FLAG_MISSING};
    dga_live.actual.result.zone = DGA_ZONE_NONE;
    judged = (dga_monitor_result_t){.verdict = DGA_VERDICT_NO_DATA, .reason = DGA_REASON_STARTED};
    dga_monitor_standing(&dga_kept.monitor, &judged);
    dga_live.had_fresh = false;
}

/* Applies staleness and the driver's report to the rule's answer, and drives the pins. */
static void conclude(void)
{
    dga_verdict_t *const actual = &dga_live.actual;
    dga_monitor_result_t *const result = &actual->result;
    if (held_pin) {
        judged.pin = judged.unacknowledged = 1;
    }
    judged.diagnosis = result->diagnosis;
    judged.zone = result->zone;
    *result = judged;
    if (faulty) {
        result->sensor = DGA_REASON_SENSOR_FAULT;
    }
    if (faulty && result->verdict < DGA_VERDICT_WATCH) {
        result->verdict = DGA_VERDICT_NO_DATA;
        result->reason = DGA_REASON_SENSOR_FAULT;
    } else if (too_old() && result->reason != DGA_REASON_FROZEN) {
        result->verdict = DGA_VERDICT_NO_DATA;
        result->reason = DGA_REASON_STALE;
    }
    const bool healthy = dga_live.had_fresh && !too_old() && !result->sensor && !dga_kept.lost;
    actual->alarm_pin = judged.pin || (dga_live.forcing && dga_live.forced.alarm_pin);
    actual->health_pin = !self_test_failed && (dga_live.forcing ? dga_live.forced.health_pin : healthy);
    dga_port_signal(actual->alarm_pin, actual->health_pin);
}

/* ---- Storing ---- */

void dga_live_save(bool in_log)
{
    dga_kept.clock = now();
    dga_kept.unlogged = !in_log;
    dga_kept_save();
    unsaved = false;
}

/* Fills an entry with the verdict and the gases that hold now. */
static void describe(dga_entry_t *entry, uint32_t time, bool trusted_time)
{
    const dga_monitor_result_t *const result = &dga_live.actual.result;
    const uint8_t codes[] = {result->verdict, result->alarm, result->rising,
                             result->reason,  result->gas,   result->paper};
    entry->time = time;
    entry->codes = DGA_EVENT_READING;
    for (uint8_t i = 0; i < sizeof codes; i++) {
        entry->codes = entry->codes << 4 | codes[i];
    }
    entry->amount = result->amount;
    entry->marks = (uint8_t)((trusted_time && time >= DGA_FIRST_DATE ? DGA_MARK_DATED : 0u) |
                             (result->pin ? DGA_MARK_PIN : 0u) | (logged.measuring ? 0u : DGA_MARK_OUTAGE));
    entry->zone = result->zone;
    entry->days = result->days;
    entry->class_code = dga_class_code(result->diagnosis.class_index);
    entry->count = 1;
    for (uint8_t i = 0; i < DGA_MONITOR_GAS_COUNT; i++) {
        entry->value[i] = dga_live.actual.gas[i];
    }
}

/* `said` replaces the first three gases, unless it is NULL. */
DGA_OWN_FRAME static void log_event(uint8_t event, uint32_t time, bool trusted_time, const uint32_t *said)
{
    dga_entry_t entry;
    describe(&entry, time, trusted_time);
    for (uint8_t i = 0; said && i < 3u; i++) {
        entry.value[i] = said[i];
    }
    for (uint8_t i = 0; event == DGA_EVENT_NAME && i < DGA_NAME_BYTES; i++) {
        entry.value[i / 4u] = entry.value[i / 4u] << 8 | (uint8_t)dga_kept.name[i];
    }
    dga_log_append(event, &entry);
}

void dga_live_log(uint8_t event, uint32_t first, uint32_t second, uint32_t third)
{
    const uint32_t said[] = {first, second, third};
    log_event(event, now(), clock_dated, said);
}

/* A fault and its pin are stored at once. What a master could make flap without unlocking waits for its budget. */
static void store_changes(uint32_t time, bool trusted_time)
{
    const bool changed = judged.alarm != logged.alarm;
    const bool grave = changed && (judged.alarm == DGA_VERDICT_FAULT || logged.alarm == DGA_VERDICT_FAULT);
    if (grave || judged.pin != logged.pin || (changed && dga_budget_spend(DGA_BUDGET_WATCH))) {
        logged.alarm = judged.alarm;
        logged.pin = judged.pin;
        dga_live_save(true);
        dga_history_flush(dga_live.uptime);
        log_event(DGA_EVENT_VERDICT, time, trusted_time, NULL);
    }

    const uint8_t cause = too_old() ? DGA_REASON_STALE : dga_live.actual.result.sensor;
    if (logged.measuring ? cause && dga_budget_spend(DGA_BUDGET_HEALTH) : !cause && dga_live.had_fresh) {
        logged.measuring = !cause;
        dga_live_log(DGA_EVENT_HEALTH, cause, faulty, 0);
        dga_live_save(true);
    }
    if (unsaved && !unkept && dga_budget_spend(DGA_BUDGET_STATE)) {
        dga_live_save(true);
    }
}

void dga_live_publish(void)
{
    if (dga_live.forcing && dga_live.uptime >= dga_live.forced_until) {
        dga_live.forcing = false;
        dga_live_log(DGA_EVENT_COMMISSIONING, 0, 0, 0);
    }
    conclude();
    store_changes(now(), clock_dated);
    dga_history_poll(dga_live.uptime);
}

void dga_live_commit(uint8_t event, uint32_t first, uint32_t second, uint32_t third)
{
    conclude();
    logged.alarm = judged.alarm;
    logged.pin = judged.pin;
    dga_live_save(false);
    dga_live_log(event, first, second, third);
    dga_live_save(true);
}

/* ---- What the rest of the firmware calls ---- */

void dga_live_init(dga_line_t *line)
{
    const bool restored = dga_kept_open();
    dga_monitor_power_up(&dga_kept.monitor);
    dga_budget_earn(START_CREDIT);
    clock_at_start = dga_kept.clock;
    if (dga_kept.brief < DGA_BRIEF_STARTS) {
        dga_kept.brief++;
    }
    if (dga_kept.baud) {
        *line = (dga_line_t){dga_kept.baud, dga_kept.address, dga_kept.parity};
    }
    dga_entry_t last;
    const bool any = dga_log_last_event(&last), follow = any && !dga_kept.lost;
    held_pin = any && dga_kept.lost && (last.marks & DGA_MARK_PIN);
    await_reading();
    conclude();

    /* The log goes on from its last event, so a change of verdict that a power cut kept out of it is logged now. */
    logged.measuring = !any || !(last.marks & DGA_MARK_OUTAGE);
    logged.alarm = follow ? dga_entry_alarm(&last) : judged.alarm;
    logged.pin = follow ? (last.marks & DGA_MARK_PIN) != 0u : judged.pin;
    store_changes(now(), false);

    /* A device that is switched on for each reading would soon push its alarms out of the log. */
    quiet_start = !dga_kept.unlogged && !dga_budget_spend(DGA_BUDGET_STARTS);
    if (!quiet_start) {
        dga_live_log(DGA_EVENT_START, restored, dga_kept.lost, dga_kept.unlogged);
    }
    if (!quiet_start && !dga_kept.lost) {
        dga_live_save(true);
    }
}

void dga_live_poll(uint32_t uptime, bool trusted)
{
    const uint32_t passed = uptime - dga_live.uptime;
    if (passed) {
        dga_live.uptime = uptime;
        dga_kept.running += passed;
        dga_monitor_elapse(&dga_kept.monitor, passed);
        dga_budget_earn(passed);
    }
    if (uptime >= DGA_SAMPLE_GAP) {
        dga_kept.brief = 0;
        unkept = false;
    }
    if (self_test_failed == trusted) {
        self_test_failed = !trusted;
        dga_live_diagnose(&dga_live.actual);
        dga_live_diagnose(&dga_live.forced);
        dga_live_log(DGA_EVENT_SELF_TEST, trusted, 0, 0);
    } else if (!passed && uptime) {
        return;
    }
    dga_live_publish();
}

static uint32_t hash_of(const uint32_t gas[DGA_MONITOR_GAS_COUNT])
{
    uint32_t hash = 2166136261u; /* FNV-1a, by words */
    for (uint8_t i = 0; i < DGA_MONITOR_GAS_COUNT; i++) {
        hash = (hash ^ gas[i]) * 16777619u;
    }
    return hash;
}

/* Whether a reading from the bus is the last sample again. Equal values may as well be a steady arc or a frozen
   sensor, so it is taken for one only if this master repeats every sample, and until it has outlasted the one before. */
static bool sent_again(uint32_t hash)
{
    if (hash != dga_kept.last_sent) {
        dga_kept.habit = dga_kept.repeats ? (uint8_t)(dga_kept.habit + (dga_kept.habit < DGA_HABIT_SAMPLES)) : 0u;
        dga_kept.usual_repeats = dga_kept.repeats;
        dga_kept.repeats = 0;
        dga_kept.last_sent = hash;
        return false;
    }
    if (dga_live.reading_count && dga_kept.brief) { /* so it is not switched on for each reading */
        dga_kept.brief = 0;
        unsaved = true;
    }
    if (dga_kept.repeats < DGA_MOST_REPEATS) {
        dga_kept.repeats++;
    }
    const bool too_slow_for_the_rule = now() - dga_kept.monitor.time >= DGA_SAMPLE_GAP;
    return too_slow_for_the_rule && dga_kept.habit == DGA_HABIT_SAMPLES && dga_kept.repeats < DGA_MOST_REPEATS &&
           dga_kept.repeats <= dga_kept.usual_repeats + 1u;
}

/* Saves the state, and adds the latest reading to the history if it `counts`. `unkept` ends if it is worth a write. */
DGA_OWN_FRAME static void keep_reading(uint32_t hash, bool attended, bool counts)
{
    dga_entry_t entry;
    describe(&entry, dga_live.reading_time, dga_live.reading_dated);
    unkept = unkept && !dga_history_worth(&entry, hash);

    /* The state goes first: the alarm matters more than its record. */
    if (unsaved && !unkept && (dga_budget_spend(DGA_BUDGET_STATE) || attended)) {
        dga_live_save(true);
    }
    if (counts) {
        dga_history_add(&entry, dga_live.uptime, attended, unkept);
    }
}

uint8_t dga_live_reading(uint32_t time, const uint32_t gas[9], dga_source_t source)
{
    dga_monitor_t *const monitor = &dga_kept.monitor;
    const bool own = source == DGA_FROM_SENSOR, attended = source == DGA_FROM_UNLOCKED_BUS, untimed = time == 0u;
    if (!own && dga_kept.own_sensor && !dga_kept.bus_readings) {
        return DGA_EXCEPTION_FAILED;
    }
    unsaved = unsaved || (own && !dga_kept.own_sensor);
    dga_kept.own_sensor = dga_kept.own_sensor || own;
    const uint32_t hash = hash_of(gas);
    const bool woken = dga_kept.brief == DGA_BRIEF_STARTS && dga_live.reading_count == 0u; /* for this reading */
    const bool copy = !own && sent_again(hash) && untimed && !attended && !woken;
    if (!clock_set && time >= DGA_FIRST_DATE) {
        clock_at_start = time - dga_live.uptime; /* better than no clock at all */
        clock_dated = true;
    }
    const uint32_t taken_at = copy ? monitor->time : untimed ? now() : time;
    const bool dated = (!untimed || clock_dated) && taken_at >= DGA_FIRST_DATE;
    dga_live.reading_time = taken_at;
    dga_live.reading_dated = dated;
    dga_live.reading_count++;
    monitor->fresh = own || (woken && untimed);
    monitor->faulty = own ? faulty : 0u;
    for (uint8_t i = 0; i < DGA_MONITOR_GAS_COUNT; i++) {
        dga_live.actual.gas[i] = monitor->faulty >> i & 1 ? DGA_MISSING : gas[i];
    }
    dga_live_diagnose(&dga_live.actual);

    const uint8_t alarm = judged.alarm;
    const uint32_t began = judged.began;
    const bool taken = dga_monitor_judge(monitor, taken_at, gas, &judged);
    if (judged.began != began || (judged.alarm == DGA_VERDICT_FAULT && alarm != DGA_VERDICT_FAULT)) {
        dga_kept.began = dga_kept.running;
        dga_kept.began_dated = dated;
    }
    if (taken) {
        dga_kept.stamped_here = untimed;
    }
    if (taken && judged.verdict != DGA_VERDICT_NO_DATA) {
        dga_live.had_fresh = true;
        dga_live.fresh_at = dga_live.uptime;
    }
    conclude();

    unsaved = unsaved || judged.save || (woken && taken);
    unkept = (woken || unkept) && !attended;
    keep_reading(hash, attended, taken || (judged.sensor && !copy));
    store_changes(taken_at, dated);
    return 0;
}

void dga_live_save_line(const dga_line_t *line)
{
    dga_kept.address = line->address;
    dga_kept.baud = line->baud;
    dga_kept.parity = line->parity;
    dga_live_commit(DGA_EVENT_LINE, line->address, line->baud, line->parity);
}

void dga_live_forget(void)
{
    dga_monitor_forget(&dga_kept.monitor);
    dga_kept.lost = dga_kept.began_dated = held_pin = false;
    dga_kept.last_sent = dga_kept.repeats = 0;
    await_reading();
    dga_live_commit(DGA_EVENT_FORGET, 0, 0, 0);
}

void dga_live_log_update(uint8_t outcome, uint32_t release, uint32_t detail)
{
    dga_live_log(DGA_EVENT_UPDATE, outcome, release, detail);
}

uint16_t dga_live_status(void)
{
    return (uint16_t)((dga_kept_failed() || dga_log_failed() ? DGA_STATUS_STORAGE_FAILED : 0u) |
                      (!dga_live.had_fresh || too_old() ? DGA_STATUS_STALE : 0u) |
                      (dga_live.forcing ? DGA_STATUS_COMMISSIONING : 0u) | (clock_set ? 0u : DGA_STATUS_CLOCK_NOT_SET) |
                      (dga_kept.lost ? DGA_STATUS_STATE_LOST : 0u) |
                      (dga_live.actual.result.sensor ? DGA_STATUS_SENSOR_FAULT : 0u));
}

uint32_t dga_live_clock(void)
{
    return now();
}

bool dga_live_alarm(void)
{
    return judged.pin;
}

void dga_live_flush(void)
{
    dga_history_flush(dga_live.uptime);
    if (!dga_kept.lost) {
        dga_live_save(true);
    }
}

const dga_monitor_t *dga_live_monitor(void)
{
    return &dga_kept.monitor;
}

const char *dga_live_name(void)
{
    return dga_kept.name;
}

/* ---- What the maker's code calls, and the registers too ---- */

void dga_maker_verdict(dga_verdict_t *verdict)
{
    *verdict = *dga_live_shown();
    verdict->alarm_pin = dga_live.actual.alarm_pin;
    verdict->health_pin = dga_live.actual.health_pin;
}

void dga_maker_set_clock(uint32_t time)
{
    const uint32_t before = now();
    const bool was_dated = clock_dated, small = time - before + CLOCK_SLACK < 2u * CLOCK_SLACK;
    /* The rule must see no gap where there was none. But a clock that stood still without power did miss one. */
    if (dga_kept.stamped_here && (clock_dated || before < DGA_FIRST_DATE)) {
        dga_kept.monitor.time += time - before;
    }
    clock_at_start = time - dga_live.uptime;
    const bool routine = clock_set ? small : quiet_start && dga_live.uptime < CLOCK_SLACK;
    clock_set = clock_dated = true;
    if (!routine) {
        dga_history_flush(dga_live.uptime);
        dga_live_commit(DGA_EVENT_CLOCK, before, was_dated, 0);
    }
}

void dga_maker_acknowledge(void)
{
    if (judged.pin || judged.unacknowledged || dga_kept.lost) {
        const bool lost = dga_kept.lost, alarm = judged.pin || judged.unacknowledged;
        dga_kept.lost = held_pin = false;
        dga_monitor_acknowledge(&dga_kept.monitor);
        dga_monitor_standing(&dga_kept.monitor, &judged);
        dga_live_commit(DGA_EVENT_ACKNOWLEDGE, alarm, lost, 0);
    }
}

void dga_maker_sensor_fault(uint8_t gases)
{
    if (gases != faulty) {
        faulty = gases;
        dga_live_publish();
    }
}
