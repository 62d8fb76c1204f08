/* The registers of the live side: the verdict, the settings, the clock and commissioning. */
#include "dga_kept.h"
#include "dga_live_state.h"
#include "dga_map.h"

#define UNCHANGED UINT32_MAX /* in `all_settings` */

uint32_t dga_live_read(dga_live_register_t reg, uint8_t index)
{
    const dga_verdict_t *const shown = dga_live_shown();
    const dga_monitor_result_t *const result = &shown->result, *const actual = &dga_live.actual.result;
    const bool to_show = actual->alarm == DGA_VERDICT_FAULT || actual->unacknowledged;
    switch (reg) {
    case DGA_REG_LIVE_COUNT:
        return dga_live.reading_count;
    case DGA_REG_LIVE_TIME:
        return dga_live.reading_time;
    case DGA_REG_LIVE_GAS:
        return shown->gas[index];
    case DGA_REG_LIVE_CLASS:
        return result->diagnosis.class_index;
    case DGA_REG_LIVE_FLAGS:
        return result->diagnosis.flags;
    case DGA_REG_LIVE_PROBABILITY:
        return index < DGA_CLASS_COUNT ? result->diagnosis.probability[index] : 0u;
    case DGA_REG_VERDICT:
        return result->verdict;
    case DGA_REG_ALARM:
        return result->alarm;
    case DGA_REG_RISING:
        return result->rising;
    case DGA_REG_REASON:
        return result->reason;
    case DGA_REG_REASON_GAS:
        return result->gas;
    case DGA_REG_REASON_AMOUNT:
        return result->amount;
    case DGA_REG_REASON_DAYS:
        return result->days;
    case DGA_REG_PAPER:
        return result->paper;
    case DGA_REG_ZONE:
        return result->zone;
    case DGA_REG_ALARM_PIN:
        return dga_live.actual.alarm_pin;
    case DGA_REG_HEALTH_PIN:
        return dga_live.actual.health_pin;
    case DGA_REG_DATA_AGE:
        return dga_live.had_fresh ? dga_live.uptime - dga_live.fresh_at : UINT32_MAX;
    case DGA_REG_UNACKNOWLEDGED:
        return actual->unacknowledged;
    case DGA_REG_ALARM_BEGAN:
        return to_show && dga_kept.began_dated ? actual->began : 0u;
    case DGA_REG_ALARM_AGE:
        return to_show ? dga_kept.running - dga_kept.began : UINT32_MAX;
    case DGA_REG_SENSOR_TROUBLE:
        return actual->sensor;
    case DGA_REG_OWN_SENSOR:
        return dga_kept.own_sensor;
    case DGA_REG_LIVE_DATED:
        return dga_live.reading_dated;
    case DGA_REG_CLOCK:
        return dga_live_clock();
    case DGA_REG_FORCE_MINUTES:
        return dga_live.forcing ? (dga_live.forced_until - dga_live.uptime + 59u) / 60u : 0u;
    case DGA_REG_FORCE_VERDICT:
        return dga_live.forced.result.verdict;
    case DGA_REG_FORCE_HEALTH:
        return dga_live.forced.health_pin;
    case DGA_REG_FORCE_GAS:
        return dga_live.forced.gas[index];
    case DGA_REG_FORGET:
    case DGA_REG_ACKNOWLEDGE:
        break;
    }
    return 0;
}

static uint8_t force(uint8_t count, const uint16_t *words)
{
    enum { MINUTES, VERDICT, HEALTH, GAS };
    dga_verdict_t *const forced = &dga_live.forced;
    if (words[MINUTES]) {
        if (count != GAS + 2 * DGA_MONITOR_GAS_COUNT) {
            return DGA_EXCEPTION_ADDRESS;
        }
        const uint8_t verdict = (uint8_t)words[VERDICT];
        const uint8_t alarm = verdict == DGA_VERDICT_NO_DATA ? DGA_VERDICT_NORMAL : verdict;
        forced->result = (dga_monitor_result_t){.verdict = verdict, .alarm = alarm, .reason = DGA_REASON_FORCED};
        for (uint8_t i = 0; i < DGA_MONITOR_GAS_COUNT; i++) {
            forced->gas[i] = dga_join_words(&words[GAS + 2 * i]);
        }
        dga_live_diagnose(forced);
        forced->alarm_pin = verdict == DGA_VERDICT_FAULT;
        forced->health_pin = words[HEALTH] != 0u;
        dga_live.forcing = true;
        dga_live_log(DGA_EVENT_COMMISSIONING, words[MINUTES], verdict, words[HEALTH]);
    }
    dga_live.forced_until = dga_live.uptime + 60u * words[MINUTES];
    return 0;
}

uint8_t dga_live_write(dga_live_writable_t first, uint8_t count, const uint16_t *words)
{
    for (uint8_t done = 0; done < count; done++) {
        switch ((dga_live_writable_t)((uint16_t)first + done)) {
        case DGA_WRITE_CLOCK:
            dga_maker_set_clock(dga_join_words(words));
            break;
        case DGA_WRITE_FORGET:
            dga_live_forget();
            break;
        case DGA_WRITE_ACKNOWLEDGE:
            dga_maker_acknowledge();
            break;
        case DGA_WRITE_FORCE_MINUTES:
            if (force(count, words)) {
                return DGA_EXCEPTION_ADDRESS;
            }
            break;
        case DGA_WRITE_FORCE_VERDICT:
        case DGA_WRITE_FORCE_HEALTH:
        case DGA_WRITE_FORCE_GAS:
            break; /* force() has taken them */
        }
    }
    dga_live_publish(); /* the reply must already show what the write did */
    return first > DGA_WRITE_FORCE_MINUTES ? DGA_EXCEPTION_ADDRESS : 0;
}

/* ---- Settings ---- */

static uint32_t place(uint32_t address)
{
    return address < DGA_MORE_SETTINGS ? (address - DGA_REG_WATCH_H2) / 2u
                                       : (address - DGA_MORE_SETTINGS) / 2u + DGA_RELEASED_SETTINGS;
}

/* A value in `all_settings` must suit the setting's own register. That lies in the first run to end after it. */
static bool within_limits(uint32_t setting, uint32_t value)
{
    const DGA_MAP_ROM dga_register_t *entry = dga_registers;
    while (entry->handler != DGA_HANDLER_SETTINGS || place(entry->address) + entry->size / 2u <= setting) {
        entry++;
    }
    return value >= dga_limits[entry->limits].low && value <= dga_limits[entry->limits].high;
}

/* Not static, so that its large frame is off the stack before the verdict is published. */
uint8_t dga_live_change_settings(uint32_t first, uint8_t count, const uint16_t *words)
{
    uint32_t *const setting = dga_kept.monitor.setting;
    uint32_t other[DGA_SETTING_COUNT];
    for (uint32_t i = 0; i < DGA_SETTING_COUNT; i++) {
        const uint32_t value = i - first < count / 2u ? dga_join_words(&words[2u * (i - first)]) : UNCHANGED;
        if (value != UNCHANGED && !within_limits(i, value)) {
            return DGA_EXCEPTION_VALUE;
        }
        other[i] = value == UNCHANGED ? setting[i] : value;
    }
    if (!dga_monitor_settle(setting, other)) {
        return DGA_EXCEPTION_VALUE;
    }

    for (uint32_t i = 0; i < count / 2u; i++) { /* a watch limit follows its fault limit only if it was not written */
        const uint32_t value = dga_join_words(&words[2u * i]);
        if (value != UNCHANGED && value != other[first + i]) {
            return DGA_EXCEPTION_VALUE;
        }
    }

    const uint32_t at = DGA_SETTING_REQUIRED_GASES - first;
    bool changed = !dga_kept.gases_chosen && at < count / 2u && dga_join_words(&words[2u * at]) != UNCHANGED;
    dga_kept.gases_chosen = dga_kept.gases_chosen || changed;
    for (uint8_t i = 0; i < DGA_SETTING_COUNT; i++) {
        const uint32_t before = setting[i];
        changed = changed || before != other[i];
        setting[i] = other[i];
        other[i] = before;
    }
    if (changed) {
        dga_live_save(false);
        for (uint8_t i = 0; i < DGA_SETTING_COUNT; i++) {
            if (setting[i] != other[i]) {
                dga_live_log(DGA_EVENT_SETTING, i, setting[i], other[i]);
            }
        }
        dga_live_save(true);
    }
    return 0;
}

/* The settings lie in the order of the monitor's array, so these two need no switch. */
uint32_t dga_settings_read(dga_settings_register_t reg, uint8_t index)
{
    (void)index;
    return dga_kept.monitor.setting[place(reg)];
}

uint8_t dga_settings_write(dga_settings_writable_t first, uint8_t count, const uint16_t *words)
{
    const uint8_t refusal = dga_live_change_settings(place(first), count, words);
    dga_live_publish();
    return refusal;
}

uint32_t dga_setup_read(dga_setup_register_t reg, uint8_t index)
{
    switch (reg) {
    case DGA_REG_NAME:
        return (uint32_t)(uint8_t)dga_kept.name[2 * index] << 8 | (uint8_t)dga_kept.name[2 * index + 1];
    case DGA_REG_BUS_READINGS:
        return dga_kept.bus_readings;
    case DGA_REG_ALL_SETTINGS:
        return dga_kept.monitor.setting[index];
    }
    return 0;
}

static uint8_t rename_unit(uint8_t count, const uint16_t *words)
{
    bool changed = false, ended = false;
    for (uint8_t i = 0; i < DGA_NAME_BYTES; i++) {
        const char letter = (char)(ended || i / 2u >= count ? 0 : words[i / 2u] >> (i % 2u ? 0 : 8));
        ended = letter == '\0';
        changed = changed || letter != dga_kept.name[i];
        dga_kept.name[i] = letter;
    }
    if (changed) {
        dga_live_commit(DGA_EVENT_NAME, 0, 0, 0);
    }
    return 0;
}

uint8_t dga_setup_write(dga_setup_writable_t first, uint8_t count, const uint16_t *words)
{
    switch (first) {
    case DGA_WRITE_NAME:
        return rename_unit(count, words);
    case DGA_WRITE_BUS_READINGS:
        if (dga_kept.bus_readings != (words[0] != 0u)) {
            dga_kept.bus_readings = words[0] != 0u;
            dga_live_commit(DGA_EVENT_SOURCE, words[0], 0, 0);
        }
        return 0;
    case DGA_WRITE_ALL_SETTINGS:
        return dga_settings_write(DGA_WRITE_WATCH_H2, count, words);
    }
    return DGA_EXCEPTION_ADDRESS;
}
