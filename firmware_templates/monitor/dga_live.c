/* The live side of a board with the monitor: readings, pins, the clock, commissioning, and what is stored.
   Whatever a request changes is in flash before the request is answered. */
#include "dga_live.h"

#include "dga.h"
#include "dga_log.h"
#include "dga_map.h"
#include "dga_replay.h"
#include "dga_store.h"

#define DAY 86400u
#define SAVE_SECONDS 3000u /* readings closer than this share a save, which bounds the wear */
#define RETRY_SECONDS 60u  /* the same gases within this time, with no time of their own, are a request sent again */

/* All that outlives a power cut, besides the log. */
static struct {
    dga_monitor_t monitor;
    uint32_t address, baud, parity; /* zero until line settings are saved */
    uint32_t clock;                 /* when this was saved */
    uint32_t history_day;           /* one more than the day of the latest reading in the history */
} kept;

typedef struct {
    uint32_t gas[DGA_MONITOR_GAS_COUNT];
    dga_monitor_result_t result;
} view_t;

static dga_journal_t journal;
static view_t actual, forced;
static uint32_t uptime, clock_at_start, reading_count, reading_time, saved_time, fresh_at, forced_until;
static bool self_test_failed, clock_set, stamped_here, had_fresh, forcing, forced_health;
static struct {
    uint8_t verdict, alarm, rising;
    bool stale;
} logged;

static uint32_t now(void)
{
    return clock_at_start + uptime;
}

static bool stale(void)
{
    return !had_fresh || actual.result.reason == DGA_REASON_STALE;
}

/* Commissioning never hides a real fault. */
static const view_t *shown(void)
{
    return forcing && actual.result.alarm != DGA_VERDICT_FAULT ? &forced : &actual;
}

static bool alarm_pin(void)
{
    return shown()->result.alarm == DGA_VERDICT_FAULT;
}

static bool health_pin(void)
{
    return !self_test_failed && (forcing ? forced_health : !stale());
}

static void diagnose(view_t *view)
{
    if (self_test_failed) {
        view->result.diagnosis = (dga_result_t){.class_index = DGA_NO_CLASS};
        view->result.zone = DGA_ZONE_NONE;
    } else {
        dga_monitor_diagnose(view->gas, &view->result);
    }
}

/* Shows no data, with whatever alarm stands. */
static void await_reading(void)
{
    for (uint8_t i = 0; i < DGA_MONITOR_GAS_COUNT; i++) {
        actual.gas[i] = DGA_MISSING;
    }
    dga_monitor_judge(&kept.monitor, 0, actual.gas, &actual.result);
    actual.result.diagnosis = (dga_result_t){.class_index = DGA_NO_CLASS, .flags = DGA_FLAG_MISSING};
    actual.result.zone = DGA_ZONE_NONE;
    actual.result.reason = DGA_REASON_STARTED;
    had_fresh = false;
}

/* ---- Storing ---- */

static void save(void)
{
    kept.clock = now();
    saved_time = kept.monitor.time;
    dga_journal_append(&journal, &kept);
}

static void apply(const dga_entry_t *entry)
{
    const uint32_t *const value = entry->value;
    const uint32_t event = entry->codes >> 24;
    if (event == DGA_EVENT_SETTING && value[0] < DGA_SETTING_COUNT) {
        kept.monitor.setting[value[0]] = value[1];
    } else if (event == DGA_EVENT_LINE) {
        kept.address = value[0];
        kept.baud = value[1];
        kept.parity = value[2];
    } else if (event == DGA_EVENT_FORGET) {
        dga_monitor_forget(&kept.monitor);
    } else if (event != DGA_EVENT_CLOCK) {
        return;
    }
    save();
}

/* Logs an event, then applies it. If the power fails in between, the next start applies it from the log. */
static void record(dga_log_t log, uint8_t event, uint32_t first, uint32_t second, uint32_t third)
{
    const uint32_t value[DGA_LOG_GAS_COUNT] = {first, second, third};
    dga_entry_t entry;
    dga_log_fill(&entry, event, now(), &actual.result, value);
    dga_log_append(log, &entry);
    apply(&entry);
}

static void record_reading(dga_log_t log, uint8_t event, uint32_t time)
{
    dga_entry_t entry;
    dga_log_fill(&entry, event, time, &actual.result, actual.gas);
    dga_log_append(log, &entry);
}

/* Applies staleness, drives the pins and logs a change of verdict. Returns whether the alarm or the rise changed. */
static bool publish(uint32_t time)
{
    dga_monitor_result_t *const result = &actual.result;
    const bool too_old = dga_monitor_stale(&kept.monitor, uptime - fresh_at);
    if (too_old) {
        result->verdict = DGA_VERDICT_NO_DATA;
        result->reason = DGA_REASON_STALE;
    }
    dga_port_signal(alarm_pin(), health_pin());

    const bool alarm_changed = result->alarm != logged.alarm || result->rising != logged.rising;
    const bool is_stale = result->reason == DGA_REASON_STALE;
    if (alarm_changed || is_stale != logged.stale) {
        record_reading(DGA_LOG_EVENTS, DGA_EVENT_VERDICT, time);
    } else if (result->verdict != logged.verdict) {
        record_reading(DGA_LOG_HISTORY, DGA_EVENT_VERDICT, time);
    }
    logged.verdict = result->verdict;
    logged.alarm = result->alarm;
    logged.rising = result->rising;
    logged.stale = is_stale;
    return alarm_changed;
}

/* ---- What the rest of the firmware calls ---- */

void dga_live_init(dga_line_t *line)
{
    dga_journal_open(&journal, DGA_TAG('S', DGA_MONITOR_STATE_VERSION, sizeof kept), 0, DGA_STATE_PAGES);
    dga_log_open();
    const bool restored = dga_journal_load(&journal, &kept);
    if (!restored) {
        dga_monitor_init(&kept.monitor, false);
    }
    clock_at_start = kept.clock;
    saved_time = kept.monitor.time;

    dga_entry_t entry;
    if (dga_log_event_after(journal.sequence, &entry)) {
        apply(&entry);
    }
    if (kept.baud) {
        *line = (dga_line_t){kept.baud, (uint8_t)kept.address, (uint8_t)kept.parity};
    }

    await_reading();
    logged.alarm = actual.result.alarm;
    logged.rising = actual.result.rising;
    dga_port_signal(alarm_pin(), false);
    record(DGA_LOG_HISTORY, DGA_EVENT_START, restored, 0, 0);
}

void dga_live_poll(uint32_t seconds, bool trusted)
{
    uptime = seconds;
    if (self_test_failed == trusted) {
        self_test_failed = !trusted;
        diagnose(&actual);
        diagnose(&forced);
        record(DGA_LOG_EVENTS, DGA_EVENT_SELF_TEST, trusted, 0, 0);
    }
    if (forcing && uptime >= forced_until) {
        forcing = false;
        record(DGA_LOG_EVENTS, DGA_EVENT_COMMISSIONING, 0, 0, 0);
    }
    publish(now());
}

uint8_t dga_live_reading(uint32_t time, const uint32_t gas[9], dga_source_t source)
{
    (void)source;
    const bool untimed = time == 0;
    bool again = untimed && reading_count && now() - reading_time < RETRY_SECONDS;
    for (uint8_t i = 0; i < DGA_MONITOR_GAS_COUNT; i++) {
        if (gas[i] != actual.gas[i]) {
            again = false;
        }
        actual.gas[i] = gas[i];
    }
    if (!untimed && !clock_set) {
        clock_at_start = time - uptime; /* better than no clock at all */
    }
    if (!again) {
        reading_time = untimed ? now() : time;
    }
    reading_count++;

    diagnose(&actual);
    const bool taken = dga_monitor_judge(&kept.monitor, reading_time, actual.gas, &actual.result);
    const bool fresh = taken && actual.result.verdict != DGA_VERDICT_NO_DATA;
    if (taken) {
        stamped_here = untimed;
    }
    if (fresh) {
        had_fresh = true;
        fresh_at = uptime;
    }
    const bool alarm_changed = publish(reading_time);
    const bool new_day = fresh && reading_time / DAY + 1 != kept.history_day;
    if (new_day) {
        kept.history_day = reading_time / DAY + 1;
        record_reading(DGA_LOG_HISTORY, DGA_EVENT_READING, reading_time);
    }
    if (alarm_changed || new_day || (taken && reading_time - saved_time >= SAVE_SECONDS)) {
        save();
    }
    return 0;
}

const char *dga_live_name(void)
{
    return "";
}

bool dga_live_alarm(void)
{
    return actual.result.alarm == DGA_VERDICT_FAULT;
}

void dga_live_flush(void)
{
    save();
}

void dga_live_log_update(uint8_t outcome, uint32_t release, uint32_t detail)
{
    record(DGA_LOG_EVENTS, DGA_EVENT_UPDATE, outcome, release, detail);
}

void dga_live_save_line(const dga_line_t *line)
{
    record(DGA_LOG_EVENTS, DGA_EVENT_LINE, line->address, line->baud, line->parity);
}

uint16_t dga_live_status(void)
{
    return (uint16_t)((journal.failed || dga_log_failed() ? DGA_STATUS_STORAGE_FAILED : 0) |
                      (stale() ? DGA_STATUS_STALE : 0) | (forcing ? DGA_STATUS_COMMISSIONING : 0) |
                      (clock_set ? 0 : DGA_STATUS_CLOCK_NOT_SET));
}

/* ---- Registers ---- */

const dga_monitor_t *dga_live_monitor(void)
{
    return &kept.monitor;
}

uint32_t dga_live_read(dga_live_register_t reg, uint8_t index)
{
    const view_t *const view = shown();
    switch (reg) {
    case DGA_REG_LIVE_COUNT:
        return reading_count;
    case DGA_REG_LIVE_TIME:
        return reading_time;
    case DGA_REG_LIVE_GAS:
        return view->gas[index];
    case DGA_REG_LIVE_CLASS:
        return view->result.diagnosis.class_index;
    case DGA_REG_LIVE_FLAGS:
        return view->result.diagnosis.flags;
    case DGA_REG_LIVE_PROBABILITY:
        return index < DGA_CLASS_COUNT ? view->result.diagnosis.probability[index] : 0;
    case DGA_REG_VERDICT:
        return view->result.verdict;
    case DGA_REG_ALARM:
        return view->result.alarm;
    case DGA_REG_RISING:
        return view->result.rising;
    case DGA_REG_REASON:
        return view->result.reason;
    case DGA_REG_REASON_GAS:
        return view->result.gas;
    case DGA_REG_REASON_AMOUNT:
        return view->result.amount;
    case DGA_REG_REASON_DAYS:
        return view->result.days;
    case DGA_REG_PAPER:
        return view->result.paper;
    case DGA_REG_ZONE:
        return view->result.zone;
    case DGA_REG_ALARM_PIN:
        return alarm_pin();
    case DGA_REG_HEALTH_PIN:
        return health_pin();
    case DGA_REG_DATA_AGE:
        return had_fresh ? uptime - fresh_at : UINT32_MAX;
    case DGA_REG_CLOCK:
        return now();
    case DGA_REG_FORCE_MINUTES:
        return forcing ? (forced_until - uptime + 59) / 60 : 0;
    case DGA_REG_FORCE_VERDICT:
        return forced.result.verdict;
    case DGA_REG_FORCE_HEALTH:
        return forced_health;
    case DGA_REG_FORCE_GAS:
        return forced.gas[index];
    case DGA_REG_FORGET:
        break;
    }
    return 0;
}

static void set_clock(uint32_t time)
{
    const uint32_t before = now();
    clock_at_start = time - uptime;
    clock_set = true;
    if (stamped_here) {
        kept.monitor.time += time - before; /* so that the rule sees no gap where there was none */
    }
    record(DGA_LOG_EVENTS, DGA_EVENT_CLOCK, before, 0, 0);
}

static uint8_t force(uint8_t count, const uint16_t *words)
{
    enum { MINUTES, VERDICT, HEALTH, GAS };
    const bool whole = count == GAS + 2 * DGA_MONITOR_GAS_COUNT;
    if (words[MINUTES] && !whole) {
        return DGA_EXCEPTION_VALUE;
    }
    if (words[MINUTES]) {
        const uint8_t verdict = (uint8_t)words[VERDICT];
        const uint8_t alarm = verdict == DGA_VERDICT_NO_DATA ? DGA_VERDICT_NORMAL : verdict;
        forced.result = (dga_monitor_result_t){.verdict = verdict, .alarm = alarm, .reason = DGA_REASON_FORCED};
        for (uint8_t i = 0; i < DGA_MONITOR_GAS_COUNT; i++) {
            forced.gas[i] = dga_join_words(&words[GAS + 2 * i]);
        }
        diagnose(&forced);
        forced_health = words[HEALTH];
        forcing = true;
        record(DGA_LOG_EVENTS, DGA_EVENT_COMMISSIONING, words[MINUTES], verdict, forced_health);
    }
    forced_until = uptime + 60u * words[MINUTES];
    return 0;
}

static void forget(void)
{
    record(DGA_LOG_EVENTS, DGA_EVENT_FORGET, 0, 0, 0);
    await_reading();
}

uint8_t dga_live_write(dga_live_writable_t first, uint8_t count, const uint16_t *words)
{
    uint8_t exception = DGA_EXCEPTION_VALUE;
    switch (first) {
    case DGA_WRITE_CLOCK:
        set_clock(dga_join_words(words));
        if (count > DGA_WRITE_FORGET - DGA_WRITE_CLOCK) {
            forget();
        }
        exception = 0;
        break;
    case DGA_WRITE_FORGET:
        forget();
        exception = 0;
        break;
    case DGA_WRITE_FORCE_MINUTES:
        exception = force(count, words);
        break;
    case DGA_WRITE_FORCE_VERDICT:
    case DGA_WRITE_FORCE_HEALTH:
    case DGA_WRITE_FORCE_GAS:
        break;
    }
    dga_live_poll(uptime, !self_test_failed); /* the reply must already show what the write did */
    return exception;
}

/* The settings lie in the order of the monitor's array, so these two need no switch. */
static uint32_t position(uint32_t address)
{
    return address < DGA_MORE_SETTINGS ? (address - DGA_REG_WATCH_H2) / 2
                                       : (address - DGA_MORE_SETTINGS) / 2 + DGA_RELEASED_SETTINGS;
}

uint32_t dga_settings_read(dga_settings_register_t reg, uint8_t index)
{
    (void)index;
    return kept.monitor.setting[position(reg)];
}

uint8_t dga_settings_write(dga_settings_writable_t first, uint8_t count, const uint16_t *words)
{
    for (uint8_t at = 0; at < count; at += 2) {
        const uint32_t index = position((uint32_t)first + at), value = dga_join_words(&words[at]);
        const uint32_t before = kept.monitor.setting[index];
        if (value != before) {
            record(DGA_LOG_EVENTS, DGA_EVENT_SETTING, index, value, before);
        }
    }
    dga_live_poll(uptime, !self_test_failed);
    return 0;
}
