/* The boot loader. Unless an update is under way, it touches nothing and starts the firmware at once.

   The spare slot is one page longer than the run slot, and a new image arrives from its second page on. To install,
   each page of the run slot is first saved in the spare page that has just come free, and then replaced:

     step 2n:      run[n]       -> spare[n]
     step 2n + 1:  spare[n + 1] -> run[n]

   To restore, spare[n] goes back to run[n]. No step changes its own source, and each is recorded before the next
   begins, so after a power cut the step is simply done again. */
#include "dga_boot_port.h"
#include "dga_mcuboot.h"
#include "dga_update_state.h"

#define CHECK_ATTEMPTS 5u /* so that a supply too weak for the check does not keep the monitor down */
#define COPY_ATTEMPTS 3u

static dga_update_state_t *const state = &dga_update_state;

static uint8_t open_image(dga_mcuboot_t *image, uint32_t address)
{
    dga_boot_port_feed();
    return dga_mcuboot_open(image, dga_boot_port_bytes(address), state->pages * DGA_PAGE_SIZE);
}

static bool copy_once(uint32_t from, uint32_t to)
{
    dga_boot_port_feed();
    bool good = board_flash_erase(to);
    for (uint32_t at = 0; good && at < DGA_PAGE_SIZE; at += DGA_CHUNK_UNIT) {
        uint32_t words[DGA_CHUNK_UNIT / 4u];
        for (uint32_t i = 0; i < DGA_CHUNK_UNIT / 4u; i++) {
            words[i] = board_flash_read(from + at + 4u * i);
        }
        good = dga_update_program(to + at, words, sizeof words);
    }
    return good;
}

static bool copy_page(uint32_t from, uint32_t to)
{
    for (uint32_t attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        if (copy_once(from, to)) {
            return true;
        }
    }
    return false;
}

/* Nothing is overwritten unless the flash holds the decision to install. */
static void check(void)
{
    dga_mcuboot_t image;
    uint8_t refusal = DGA_OUTCOME_CHECK_INTERRUPTED;
    if (state->step++ < CHECK_ATTEMPTS && dga_update_save()) {
        refusal = open_image(&image, DGA_ARRIVAL);
        state->release = image.release;
    }
    if (refusal == DGA_OUTCOME_NONE) {
        dga_boot_port_feed();
        refusal = dga_mcuboot_judge(&image, dga_update_running_release());
    }
    if (refusal == DGA_OUTCOME_NONE && !dga_update_enter(DGA_PHASE_INSTALLING, DGA_OUTCOME_NONE)) {
        refusal = DGA_OUTCOME_FLASH_FAILED;
    }
    if (refusal != DGA_OUTCOME_NONE) {
        dga_update_enter(DGA_PHASE_IDLE, refusal);
    }
}

/* The first step is recorded again too: a record that a power cut left weak may not be there at the next start. */
static bool exchange_pages(void)
{
    for (; dga_update_save(); state->step++) {
        if (state->step >= 2u * state->pages) {
            return true;
        }
        const uint32_t offset = state->step / 2u * DGA_PAGE_SIZE;
        const bool saving = state->step % 2u == 0u;
        if (!(saving ? copy_page(DGA_RUN_SLOT + offset, DGA_SPARE_SLOT + offset)
                     : copy_page(DGA_ARRIVAL + offset, DGA_RUN_SLOT + offset))) {
            break;
        }
    }
    return false;
}

static void install(void)
{
    dga_mcuboot_t image;
    const bool whole = exchange_pages() && open_image(&image, DGA_RUN_SLOT) == DGA_OUTCOME_NONE;
    state->pages = (uint16_t)((state->step + 1u) / 2u); /* those that have been saved */
    if (!whole || !dga_update_enter(DGA_PHASE_TRIAL, DGA_OUTCOME_ON_TRIAL)) {
        dga_update_enter(DGA_PHASE_RESTORING, DGA_OUTCOME_FLASH_FAILED);
    }
}

/* It goes on even if its progress cannot be recorded. It then comes again at every start, perhaps with fewer pages, so
   it must leave alone those that are right. Half a firmware is never started. */
static void restore(void)
{
    for (; state->step < state->pages; state->step++) {
        const uint32_t offset = state->step * DGA_PAGE_SIZE;
        if (dga_update_save() || !dga_update_restored(offset, DGA_PAGE_SIZE)) {
            copy_page(DGA_SPARE_SLOT + offset, DGA_RUN_SLOT + offset);
        }
        if (!dga_update_restored(offset, DGA_PAGE_SIZE)) { /* a copy may fail and do no harm, as in protected flash */
            dga_boot_port_restart();
        }
    }
    dga_update_enter(DGA_PHASE_IDLE, state->outcome);
}

int main(void)
{
    dga_update_load();
    if (state->phase != DGA_PHASE_IDLE && state->phase != DGA_PHASE_RECEIVING) {
        dga_boot_port_begin(state->alarm != 0u);
        if (state->phase == DGA_PHASE_TRIAL) {
            dga_update_enter(DGA_PHASE_RESTORING, DGA_OUTCOME_RESTARTED);
        }
        if (state->phase == DGA_PHASE_REQUESTED) {
            check();
        }
        if (state->phase == DGA_PHASE_INSTALLING) {
            install();
        }
        if (state->phase == DGA_PHASE_RESTORING) {
            restore();
        }
        dga_boot_port_feed();
    }
    dga_boot_port_run(DGA_RUN_SLOT + DGA_HEADER_SIZE);
    return 0;
}
