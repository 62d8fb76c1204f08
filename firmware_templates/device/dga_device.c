#include "dga_device.h"

#include "dga.h"
#include "dga_live.h"
#include "dga_proof.h"

#if DGA_FEATURES & DGA_FEATURE_MONITOR
#include "dga_replay.h"
#else
#define dga_replay_self_test() true
#endif

#if DGA_UPDATABLE
#include "dga_update.h"
#else
#define dga_update_status() 0u
#endif

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SECOND 1000000u
#define SELF_TEST_PERIOD 40000u /* microseconds between slices */
#define ALL_GASES 9u

typedef const DGA_MAP_ROM dga_register_t *entry_t;

dga_device_t dga_device;

/* When the present second began, by dga_port_micros(). A virtual board moves it back to let hours pass quickly. */
uint32_t dga_second_began;

static uint32_t uptime, last_slice;
static uint8_t unlock_seconds;

void dga_device_init(void)
{
    const dga_line_t defaults = {DGA_DEFAULT_BAUD, DGA_DEFAULT_ADDRESS, DGA_DEFAULT_PARITY};
    dga_second_began = dga_port_micros();
    dga_device.line = defaults;
    dga_live_init(&dga_device.line); /* first, since a standing alarm's pin cannot wait for the self-test */
    while (dga_proof.self_tests == 0u) {
        dga_proof_step();
    }
    /* Only now, since a master may be using its scratch state later. */
    if (dga_may_classify() && !dga_replay_self_test()) {
        dga_proof.failures |= DGA_STATUS_KNOWN_ANSWER_FAILED;
    }
    dga_live_poll(0, dga_proof.failures == 0u);
}

static void poll_sensor(void)
{
    uint32_t gas[ALL_GASES];
    for (uint8_t i = 0; i < ALL_GASES; i++) {
        gas[i] = DGA_MISSING;
    }
    if (dga_port_sensor(gas)) {
        (void)dga_live_reading(0, gas, DGA_FROM_SENSOR);
    }
}

uint32_t dga_device_poll(void)
{
    const uint32_t now = dga_port_micros();
    /* Signed, so that a timer that slips back a little does not pass for one that has wrapped. */
    while ((int32_t)(now - dga_second_began) >= (int32_t)SECOND) {
        dga_second_began += SECOND;
        uptime++;
        if (unlock_seconds) {
            unlock_seconds--;
        }
    }
    if (now - last_slice >= SELF_TEST_PERIOD || dga_proof.hurried) {
        last_slice = now;
        dga_proof_step();
    }
    dga_live_poll(uptime, dga_proof.failures == 0u);
    poll_sensor();
    return uptime;
}

uint16_t dga_device_status(void)
{
    return (uint16_t)(dga_proof.failures | dga_live_status() | dga_update_status() |
                      (unlock_seconds ? DGA_STATUS_UNLOCKED : 0u));
}

/* Returns the entry that holds the word at `offset`, searching from `entry` on, or null. */
static entry_t find(entry_t entry, uint16_t offset)
{
    for (; entry < dga_registers + COUNT(dga_registers) && entry->address <= offset; entry++) {
        if (offset - entry->address < entry->size) {
            return entry;
        }
    }
    return (entry_t)0;
}

uint32_t dga_identity_read(dga_identity_register_t reg, uint8_t index)
{
    switch (reg) {
    case DGA_REG_SIGNATURE:
        return DGA_SIGNATURE;
    case DGA_REG_MAP_VERSION:
        return DGA_MAP_VERSION;
    case DGA_REG_FEATURES:
        return DGA_FEATURES | DGA_FEATURE_MAKER | DGA_FEATURE_IMAGE | (DGA_UPDATABLE ? DGA_FEATURE_UPDATE : 0u) |
               (dga_device.follows_line ? DGA_FEATURE_LINE : 0u);
    case DGA_REG_MODEL_ID:
        return index ? DGA_MODEL_ID_LOW : DGA_MODEL_ID_HIGH;
    case DGA_REG_GAS_COUNT:
        return DGA_GAS_COUNT;
    case DGA_REG_GAS_MASK:
        return DGA_GAS_MASK;
    case DGA_REG_CLASS_COUNT:
        return DGA_CLASS_COUNT;
    case DGA_REG_CPU:
        return DGA_CPU_CODE;
    case DGA_REG_EXPECTED_CRC:
        return DGA_CONSTANTS_CRC;
    case DGA_REG_MEASURED_CRC:
        return dga_proof.measured_crc;
    case DGA_REG_STATUS:
        return dga_device_status();
    case DGA_REG_RESET_CAUSE:
        return dga_device.reset_cause;
    case DGA_REG_UPTIME:
        return uptime;
    case DGA_REG_STACK_USED:
        return dga_device.stack_used;
    case DGA_REG_STACK_SIZE:
        return dga_device.stack_size;
    case DGA_REG_SELF_TESTS:
        return dga_proof.self_tests;
    case DGA_REG_BUS_MESSAGES:
        return dga_device.counters[DGA_BUS_MESSAGES];
    case DGA_REG_BUS_ERRORS:
        return dga_device.counters[DGA_BUS_ERRORS];
    case DGA_REG_EXCEPTIONS:
        return dga_device.counters[DGA_EXCEPTIONS];
    case DGA_REG_SLAVE_MESSAGES:
        return dga_device.counters[DGA_SLAVE_MESSAGES];
    case DGA_REG_UNANSWERED:
        return dga_device.counters[DGA_UNANSWERED];
    case DGA_REG_OVERRUNS:
        return dga_device.counters[DGA_OVERRUNS];
    case DGA_REG_BOARD:
        return DGA_TEXT(dga_text_board, index);
    case DGA_REG_FIRMWARE_VERSION:
        return DGA_TEXT(dga_text_firmware_version, index);
    case DGA_REG_CLASS_NAMES:
        return DGA_TEXT(dga_text_class_names, index);
    }
    return 0;
}

uint32_t dga_codes_read(dga_codes_register_t reg, uint8_t index)
{
    switch (reg) {
    case DGA_REG_CLASS_CODES:
        return dga_class_code(index);
    case DGA_REG_LIVE_CLASS_CODE:
        return dga_class_code((uint8_t)dga_live_read(DGA_REG_LIVE_CLASS, 0));
    }
    return 0;
}

uint32_t dga_line_read(dga_line_register_t reg, uint8_t index)
{
    (void)index;
    switch (reg) {
    case DGA_REG_UNLOCK:
        return unlock_seconds;
    case DGA_REG_ADDRESS:
        return dga_device.line.address;
    case DGA_REG_BAUD:
        return dga_device.line.baud;
    case DGA_REG_PARITY:
        return dga_device.line.parity;
    }
    return 0;
}

uint32_t dga_input_read(dga_input_register_t reg, uint8_t index)
{
    (void)index;
    switch (reg) {
    case DGA_REG_READING_TIME:
    case DGA_REG_READING_GAS:
        break;
    }
    return DGA_MISSING;
}

/* Nothing changes between two calls of dga_device_poll(), so the words of one request belong together. */
uint8_t dga_device_read(uint16_t address, uint16_t count, uint16_t *words)
{
    entry_t entry = dga_registers;
    for (uint16_t offset = (uint16_t)(address - DGA_BASE_ADDRESS); count; count--, offset++) {
        entry = find(entry, offset);
        if (!entry) {
            return DGA_EXCEPTION_ADDRESS;
        }
        if (words) {
            const unsigned word = (unsigned)(offset - entry->address), wide = entry->wide, element = word >> wide;
            const uint16_t reg = (uint16_t)(entry->address + (entry->array ? 0u : element << wide));
            const uint32_t value = dga_map_read(entry->handler, reg, entry->array ? (uint8_t)element : 0u);
            *words++ = (uint16_t)(wide && word % 2u == 0u ? value >> 16 : value);
        }
    }
    return 0;
}

DGA_OWN_FRAME static uint8_t check_write(uint16_t offset, uint16_t count, const uint16_t *words, uint8_t access)
{
    uint8_t refusal = 0;
    entry_t entry = dga_registers;
    for (uint16_t done = 0; done < count; done = (uint16_t)(done + 1u + entry->wide)) {
        const uint16_t at = (uint16_t)(offset + done);
        entry = find(entry, at);
        if (!entry || (entry->access & access) != access) {
            return DGA_EXCEPTION_ADDRESS;
        }
        const bool wide = entry->wide;
        if (wide && ((at - entry->address) % 2 != 0 || count - done < 2)) {
            return DGA_EXCEPTION_ADDRESS;
        }
        const uint32_t value = wide ? dga_join_words(words + done) : words[done];
        if ((entry->access & DGA_ACCESS_LOCKED) && !unlock_seconds) {
            refusal = DGA_EXCEPTION_FAILED;
        } else if (!refusal && (value < dga_limits[entry->limits].low || value > dga_limits[entry->limits].high)) {
            refusal = DGA_EXCEPTION_VALUE;
        }
    }
    return refusal;
}

static bool uart_can_do(const dga_line_t *line)
{
    for (uint8_t i = 0; i < COUNT(dga_baud_rates); i++) {
        if (dga_baud_rates[i] == line->baud) {
            return (DGA_PARITY_MASK >> line->parity & 1u) != 0u;
        }
    }
    return false;
}

uint8_t dga_line_write(dga_line_writable_t first, uint8_t count, const uint16_t *words)
{
    dga_line_t line = dga_device.line;
    uint8_t seconds = unlock_seconds;
    for (uint16_t at = (uint16_t)first; count; count--, at++, words++) {
        if (at != DGA_WRITE_UNLOCK && !dga_device.follows_line) {
            return DGA_EXCEPTION_ADDRESS;
        }
        switch ((dga_line_writable_t)at) {
        case DGA_WRITE_UNLOCK:
            if (*words != 0u && *words != DGA_UNLOCK_KEY) {
                return DGA_EXCEPTION_VALUE;
            }
            seconds = *words ? DGA_UNLOCK_SECONDS : 0u;
            break;
        case DGA_WRITE_ADDRESS:
            line.address = (uint8_t)*words;
            break;
        case DGA_WRITE_BAUD:
            line.baud = dga_join_words(words);
            break;
        case DGA_WRITE_PARITY:
            line.parity = (uint8_t)*words;
            break;
        }
    }
    if (!dga_same_line(&line, &dga_device.line)) {
        if (!uart_can_do(&line)) {
            return DGA_EXCEPTION_VALUE;
        }
        dga_live_save_line(&line);
        dga_device.line = line;
    }
    unlock_seconds = seconds;
    return 0;
}

static uint8_t write_reading(uint8_t count, const uint16_t *words)
{
    uint32_t gas[ALL_GASES];
    if (count != 2u + 2u * ALL_GASES) {
        return DGA_EXCEPTION_ADDRESS;
    }
    for (uint8_t i = 0; i < ALL_GASES; i++) {
        gas[i] = dga_join_words(words + 2 + 2 * i);
    }
    return dga_live_reading(dga_join_words(words), gas, unlock_seconds ? DGA_FROM_UNLOCKED_BUS : DGA_FROM_BUS);
}

uint8_t dga_input_write(dga_input_writable_t first, uint8_t count, const uint16_t *words)
{
    switch (first) {
    case DGA_WRITE_READING_TIME:
        return write_reading(count, words);
    case DGA_WRITE_READING_GAS:
        break;
    }
    return DGA_EXCEPTION_ADDRESS;
}

uint8_t dga_device_write(uint16_t address, uint16_t count, const uint16_t *words, bool broadcast)
{
    const uint16_t offset = (uint16_t)(address - DGA_BASE_ADDRESS);
    const uint8_t access = DGA_ACCESS_WRITE | (broadcast ? DGA_ACCESS_BROADCAST : 0u);
    const uint8_t refusal = count ? check_write(offset, count, words, access) : DGA_EXCEPTION_VALUE;
    return refusal ? refusal : dga_map_write(find(dga_registers, offset)->handler, offset, (uint8_t)count, words);
}
