#include "dga_update_state.h"

#include "dga_boot_port.h"

#define ERASED UINT32_MAX
#define STATE_WORDS (sizeof(dga_update_state_t) / 4u)
#define RECORDS_PER_PAGE (DGA_PAGE_SIZE / sizeof(record_t))
#define RECORD_COUNT (2u * RECORDS_PER_PAGE)
#define NO_RECORD RECORD_COUNT

typedef union {
    dga_update_state_t state;
    uint32_t words[2u * STATE_WORDS];
} record_t;

dga_update_state_t dga_update_state;

static uint32_t newest;

static uint32_t address_of(uint32_t index)
{
    const uint32_t page = index >= RECORDS_PER_PAGE ? 1u : 0u;
    return (uint32_t)(DGA_UPDATE_PAGES + page * DGA_PAGE_SIZE + (index - page * RECORDS_PER_PAGE) * sizeof(record_t));
}

static bool read_record(uint32_t address, record_t *record)
{
    for (uint32_t i = 0; i < STATE_WORDS; i++) {
        record->words[i] = board_flash_read(address + 4u * i);
        if (record->words[i] != ~board_flash_read(address + 4u * ((uint32_t)STATE_WORDS + i))) {
            return false;
        }
    }
    return true;
}

static bool blank(uint32_t address)
{
    for (uint32_t at = 0; at < sizeof(record_t); at += 4u) {
        if (board_flash_read(address + at) != ERASED) {
            return false;
        }
    }
    return true;
}

bool dga_update_program(uint32_t address, const uint32_t *words, uint32_t size)
{
    for (uint32_t at = 0; at < size; at += DGA_PROGRAM_SIZE) {
        if (!board_flash_program(address + at, &words[at / 4u])) {
            return false;
        }
    }
    for (uint32_t at = 0; at < size; at += 4u) {
        if (board_flash_read(address + at) != words[at / 4u]) {
            return false;
        }
    }
    return true;
}

void dga_update_load(void)
{
    dga_update_state = (dga_update_state_t){.phase = DGA_PHASE_IDLE};
    newest = NO_RECORD;
    for (uint32_t index = 0; index < RECORD_COUNT; index++) {
        record_t record;
        if (read_record(address_of(index), &record) && record.state.sequence > dga_update_state.sequence) {
            dga_update_state = record.state;
            newest = index;
        }
    }
}

bool dga_update_save(void)
{
    const bool empty = newest == NO_RECORD;
    const uint32_t kept_page = newest >= RECORDS_PER_PAGE ? RECORDS_PER_PAGE : 0u;
    record_t record;

    dga_update_state.sequence++;
    record.state = dga_update_state;
    for (uint32_t i = 0; i < STATE_WORDS; i++) {
        record.words[STATE_WORDS + i] = ~record.words[i];
    }
    uint32_t index = newest;
    for (uint32_t tried = 0; tried < RECORD_COUNT; tried++) {
        index = index + 1u < RECORD_COUNT ? index + 1u : 0u;
        const uint32_t address = address_of(index);
        if (!empty && index == kept_page) {
            break;
        }
        if ((index == 0u || index == RECORDS_PER_PAGE) && !board_flash_erase(address)) {
            break;
        }
        if (blank(address) && dga_update_program(address, record.words, sizeof record)) {
            newest = index;
            return true;
        }
    }
    return false;
}

bool dga_update_enter(uint8_t phase, uint8_t outcome)
{
    dga_update_state.phase = phase;
    dga_update_state.step = 0;
    dga_update_state.outcome = outcome;
    dga_update_state.unlogged = outcome != DGA_OUTCOME_NONE;
    return dga_update_save();
}

bool dga_update_restored(uint32_t offset, uint32_t size)
{
    for (uint32_t at = offset; at < offset + size; at += 4u) {
        if (board_flash_read(DGA_RUN_SLOT + at) != board_flash_read(DGA_SPARE_SLOT + at)) {
            return false;
        }
    }
    return true;
}

uint32_t dga_update_running_release(void)
{
    return dga_release_of(board_flash_read(DGA_RUN_SLOT + DGA_VERSION_OFFSET));
}
