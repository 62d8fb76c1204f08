/* The live side of a board too small for the monitor: it classifies each reading, and stores the line settings. */
#include "dga.h"
#include "dga_live.h"
#include "dga_map.h"

#define ALL_GASES 9u

/* Pages 0 and 1 take turns to hold one record, so that a power cut leaves the earlier one. Its words are the format
   and a sequence number, the baud rate, parity and address, and last the complement of their sum. */
enum { HEADER, BAUD, SETTINGS, CHECK, RECORD_WORDS };
#define FORMAT 0x4C0100u

static uint32_t live_count, live_time, live_gas[ALL_GASES];
static dga_result_t result;
static bool may_diagnose, storage_failed;
static uint8_t sequence; /* of the newest record, which is in page sequence % 2 */

static uint32_t check_of(const uint32_t *record)
{
    return ~(record[HEADER] + record[BAUD] + record[SETTINGS]);
}

static bool load(uint8_t page, uint32_t *record)
{
    for (uint8_t i = 0; i < RECORD_WORDS; i++) {
        record[i] = dga_port_storage_read(page * DGA_PAGE_SIZE + 4u * i);
    }
    return record[HEADER] >> 8 == FORMAT && record[CHECK] == check_of(record);
}

static void forget_diagnosis(void)
{
    const dga_result_t none = {{0}, DGA_NO_CLASS, 0};
    result = none;
}

void dga_live_init(dga_line_t *line)
{
    bool found = false;
    for (uint8_t page = 0; page < 2u; page++) {
        uint32_t record[RECORD_WORDS];
        if (load(page, record) && (!found || (uint8_t)(record[HEADER] - sequence) == 1u)) {
            found = true;
            sequence = (uint8_t)record[HEADER];
            line->baud = record[BAUD];
            line->parity = (uint8_t)(record[SETTINGS] >> 8);
            line->address = (uint8_t)record[SETTINGS];
        }
    }
    for (uint8_t i = 0; i < ALL_GASES; i++) {
        live_gas[i] = DGA_MISSING;
    }
    forget_diagnosis();
}

void dga_live_save_line(const dga_line_t *line)
{
    const uint8_t next = (uint8_t)(sequence + 1u), page = next % 2u;
    uint32_t record[RECORD_WORDS] = {FORMAT << 8 | next, line->baud, (uint32_t)line->parity << 8 | line->address, 0};
    record[CHECK] = check_of(record);
    bool written = dga_port_storage_erase(page);
    for (uint8_t i = 0; written && (i < RECORD_WORDS || 4u * i < DGA_PROGRAM_SIZE); i++) {
        written = dga_port_storage_program(page * DGA_PAGE_SIZE + 4u * i, i < RECORD_WORDS ? record[i] : UINT32_MAX);
    }
    storage_failed = !written || !load(page, record) || (uint8_t)record[HEADER] != next;
    if (!storage_failed) {
        sequence = next;
    }
}

void dga_live_poll(uint32_t uptime, bool trusted)
{
    (void)uptime;
    may_diagnose = trusted;
    if (!trusted) {
        forget_diagnosis();
    }
}

uint8_t dga_live_reading(uint32_t time, const uint32_t gas[9], dga_source_t source)
{
    (void)source;
    uint32_t used[DGA_GAS_COUNT];
    uint8_t count = 0;
    for (uint8_t i = 0; i < ALL_GASES; i++) {
        live_gas[i] = gas[i];
        if (DGA_GAS_MASK >> i & 1u) {
            used[count++] = gas[i];
        }
    }
    live_count++;
    live_time = time;
    if (may_diagnose) {
        dga_classify(used, &result);
    }
    return 0;
}

const char *dga_live_name(void)
{
    return "";
}

uint16_t dga_live_status(void)
{
    return storage_failed ? DGA_STATUS_STORAGE_FAILED : 0u;
}

uint32_t dga_live_read(dga_live_register_t reg, uint8_t index)
{
    switch (reg) {
    case DGA_REG_LIVE_COUNT:
        return live_count;
    case DGA_REG_LIVE_TIME:
        return live_time;
    case DGA_REG_LIVE_GAS:
        return live_gas[index];
    case DGA_REG_LIVE_CLASS:
        return result.class_index;
    case DGA_REG_LIVE_FLAGS:
        return result.flags;
    case DGA_REG_LIVE_PROBABILITY:
        return index < DGA_CLASS_COUNT ? result.probability[index] : 0u;
    }
    return 0;
}
