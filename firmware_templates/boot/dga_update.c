#include "dga_update.h"

#include "dga_boot_port.h"
#include "dga_device.h"
#include "dga_live.h"
#include "dga_proof.h"
#include "dga_update_state.h"

#define COMMAND_WORDS 5u /* the command, the tag and the size */
#define CHUNK_HEAD 4u    /* words of the seal and the offset */
#define UNIT_WORDS (DGA_CHUNK_UNIT / 2u)

static dga_update_state_t *const state = &dga_update_state;

static uint32_t received;  /* bytes */
static uint32_t tested_at; /* seconds */
static uint32_t turned_at; /* microseconds */
static uint32_t tests_seen;
static bool restarting;

/* Whether the boot loader could not record its work. If it took a trial back so, the record still says that this, the
   old firmware, is on trial, and to believe that would restart it at every deadline. */
static bool out_of_date(void)
{
    if (state->phase == DGA_PHASE_TRIAL) {
        return dga_update_restored(0, state->pages * DGA_PAGE_SIZE) && !dga_update_save();
    }
    return state->phase != DGA_PHASE_IDLE;
}

void dga_update_init(void)
{
    dga_update_load();
    if (state->phase == DGA_PHASE_RECEIVING) {
        received = state->step * DGA_PAGE_SIZE; /* whole pages outlast a power cut */
    } else if (out_of_date()) {
        dga_update_enter(DGA_PHASE_IDLE, DGA_OUTCOME_FLASH_FAILED);
    }
}

uint16_t dga_update_status(void)
{
    return state->phase == DGA_PHASE_TRIAL ? DGA_STATUS_ON_TRIAL : 0u;
}

/* Even if this is not recorded, the boot loader takes back an image that restarts on trial. */
static void give_way(uint8_t outcome)
{
    dga_update_enter(DGA_PHASE_RESTORING, outcome);
    restarting = true;
}

/* A host that is still testing the image puts the deadline off, up to a point. */
static void stand_trial(uint32_t uptime)
{
    while (dga_port_micros() == turned_at) {
        /* A timer that stands still would never bring the deadline, so the watchdog must end that trial. */
    }
    turned_at = dga_port_micros();

    const uint32_t tests =
        dga_proof.test_count + dga_trial_read(DGA_REG_TRIAL_HEARD, 0); /* of classifier and monitor */
    if (tests != tests_seen) {
        tests_seen = tests;
        tested_at = uptime;
    }
    if (dga_proof.failures) {
        give_way(DGA_OUTCOME_SELF_TEST_FAILED);
    } else if (uptime - tested_at >= DGA_TRIAL_SECONDS || uptime >= DGA_LONGEST_TRIAL_SECONDS) {
        give_way(DGA_OUTCOME_DEADLINE_MISSED);
    }
}

/* An image that could not read the stored state has nothing to add to it, and knows less of the alarm than the boot
   loader does. */
void dga_update_poll(uint32_t uptime)
{
    if (state->phase == DGA_PHASE_TRIAL && (dga_device_status() & ~state->status & DGA_STATUS_STATE_LOST)) {
        give_way(DGA_OUTCOME_STATE_UNREADABLE);
        dga_boot_port_restart();
    }
    if (state->unlogged && !restarting) {
        dga_live_log_update(state->outcome, state->release, state->tag);
        state->unlogged = 0;
        dga_update_save();
    }
    if (state->phase == DGA_PHASE_TRIAL) {
        stand_trial(uptime);
    }
    if ((restarting || state->phase == DGA_PHASE_TRIAL) && state->alarm != dga_live_alarm()) {
        state->alarm = dga_live_alarm();
        dga_update_save();
    }
    if (restarting) {
        dga_live_flush();
        dga_boot_port_restart();
    }
}

uint32_t dga_update_read(dga_update_register_t reg, uint8_t index)
{
    (void)index;
    switch (reg) {
    case DGA_REG_UPDATE_PHASE:
        return state->phase;
    case DGA_REG_UPDATE_OUTCOME:
        return state->outcome;
    case DGA_REG_UPDATE_TAG:
        return state->tag;
    case DGA_REG_UPDATE_RECEIVED:
        return received;
    case DGA_REG_UPDATE_ROOM:
        return DGA_SLOT_SIZE;
    case DGA_REG_UPDATE_RELEASE:
        return dga_update_running_release();
    case DGA_REG_UPDATE_COMMAND:
    case DGA_REG_UPDATE_IMAGE:
    case DGA_REG_UPDATE_SIZE:
    case DGA_REG_UPDATE_SEAL:
    case DGA_REG_UPDATE_OFFSET:
    case DGA_REG_UPDATE_DATA:
        break;
    }
    return 0;
}

static bool fail(void)
{
    dga_update_enter(DGA_PHASE_IDLE, DGA_OUTCOME_FLASH_FAILED);
    return false;
}

static bool begin(uint32_t tag, uint32_t size)
{
    state->tag = tag;
    state->release = 0;
    received = 0;
    if (size > DGA_SLOT_SIZE) {
        return dga_update_enter(DGA_PHASE_IDLE, DGA_OUTCOME_TOO_LARGE);
    }
    return dga_update_enter(DGA_PHASE_RECEIVING, DGA_OUTCOME_NONE) || fail();
}

static bool request(void)
{
    state->pages = (uint16_t)((received + DGA_PAGE_SIZE - 1u) / DGA_PAGE_SIZE);
    state->status = dga_device_status();
    state->alarm = dga_live_alarm();
    restarting = dga_update_enter(DGA_PHASE_REQUESTED, DGA_OUTCOME_NONE);
    return restarting || fail();
}

/* The image stays on trial unless the flash holds its confirmation. */
static bool confirm(void)
{
    if (dga_proof.failures == 0u && dga_update_enter(DGA_PHASE_IDLE, DGA_OUTCOME_INSTALLED)) {
        return true;
    }
    give_way(dga_proof.failures ? DGA_OUTCOME_SELF_TEST_FAILED : DGA_OUTCOME_FLASH_FAILED);
    return false;
}

/* Each command names its image, and is safe to repeat. */
static bool obey(uint16_t command, uint32_t tag, uint32_t size)
{
    const bool known = tag == state->tag;
    const bool receiving = known && state->phase == DGA_PHASE_RECEIVING;
    const bool on_trial = known && state->phase == DGA_PHASE_TRIAL;
    switch (command) {
    case DGA_COMMAND_BEGIN:
        return (receiving && received <= size) || (state->phase <= DGA_PHASE_RECEIVING && begin(tag, size));
    case DGA_COMMAND_INSTALL:
        return receiving && size == received && request();
    case DGA_COMMAND_CONFIRM:
        return on_trial ? confirm() : known && state->outcome == DGA_OUTCOME_INSTALLED;
    default:
        if (on_trial) {
            give_way(DGA_OUTCOME_REJECTED);
        }
        return on_trial;
    }
}

static bool store_unit(const uint16_t *data)
{
    uint32_t words[DGA_CHUNK_UNIT / 4u] = {0};
    for (uint32_t at = 0; at < DGA_CHUNK_UNIT; at++) { /* each register brings its first byte in its high half */
        words[at / 4u] |= (uint32_t)(uint8_t)(data[at / 2u] >> (at % 2u ? 0 : 8)) << at % 4u * 8u;
    }
    const uint32_t address = DGA_ARRIVAL + received;
    if ((received % DGA_PAGE_SIZE == 0u && !board_flash_erase(address)) ||
        !dga_update_program(address, words, sizeof words)) {
        return false;
    }
    received += DGA_CHUNK_UNIT;
    if (received % DGA_PAGE_SIZE == 0u) {
        state->step++;
        return dga_update_save();
    }
    return true;
}

/* The seal catches the damaged frames that pass their CRC, any one of which would spoil the whole image. */
static uint8_t take_chunk(uint8_t count, const uint16_t *words)
{
    const uint16_t tag[] = {(uint16_t)(state->tag >> 16), (uint16_t)state->tag};
    if (count <= CHUNK_HEAD || (count - CHUNK_HEAD) % UNIT_WORDS != 0u) {
        return DGA_EXCEPTION_VALUE;
    }
    if (state->phase != DGA_PHASE_RECEIVING) {
        return DGA_EXCEPTION_FAILED;
    }
    const uint32_t seal = dga_proof_seal(dga_proof_seal(DGA_SEAL_START, tag, 2), words + 2, (uint16_t)(count - 2u));
    if (dga_join_words(words) != seal || dga_join_words(words + 2) != received) {
        return 0;
    }
    if (2u * (count - CHUNK_HEAD) > DGA_SLOT_SIZE - received) {
        return DGA_EXCEPTION_VALUE;
    }
    for (uint32_t at = CHUNK_HEAD; at < count; at += UNIT_WORDS) {
        if (!store_unit(words + at)) {
            fail();
            return DGA_EXCEPTION_FAILED;
        }
    }
    return 0;
}

uint8_t dga_update_write(dga_update_writable_t first, uint8_t count, const uint16_t *words)
{
    switch (first) {
    case DGA_WRITE_UPDATE_COMMAND:
        if (count == COMMAND_WORDS) {
            return obey(words[0], dga_join_words(words + 1), dga_join_words(words + 3)) ? 0u : DGA_EXCEPTION_FAILED;
        }
        break;
    case DGA_WRITE_UPDATE_SEAL:
        return take_chunk(count, words);
    case DGA_WRITE_UPDATE_IMAGE:
    case DGA_WRITE_UPDATE_SIZE:
    case DGA_WRITE_UPDATE_OFFSET:
    case DGA_WRITE_UPDATE_DATA:
        break;
    }
    return DGA_EXCEPTION_ADDRESS;
}
