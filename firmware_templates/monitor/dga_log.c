#include "dga_log.h"

#include "dga_port.h"
#include "dga_store.h"

#if DGA_PAGE_COUNT < 6 || DGA_PAGE_SIZE < 1024
#error "The monitor needs at least 6 pages of storage, of at least 1,024 bytes each"
#endif

#define TAG DGA_TAG('L', DGA_LOG_VERSION, sizeof(dga_entry_t))
#define V1_TAG DGA_TAG('L', 1, 48) /* entries of release 0.1.0, which stay until their page is needed */
#define PAYLOAD 8u                 /* bytes from the start of a record */
#define SLOT_SIZE DGA_RECORD_SIZE((uint32_t)sizeof(dga_entry_t))
#define PAGE_SLOTS (DGA_PAGE_SIZE / SLOT_SIZE)

/* The readings take the last pages: enough for DGA_LOG_READINGS, the page that is being filled, and one that may fail.
   Under 8 pages there is no room for a fourth journal, and the days lie among the events. */
#define HISTORY_PAGES (DGA_PAGE_COUNT - 2u * DGA_STATE_PAGES)
#define HAS_DAY_PAGES (HISTORY_PAGES >= 4u)
#define ROOM_PAGES (HAS_DAY_PAGES ? HISTORY_PAGES - 2u : HISTORY_PAGES)
#define WANTED_PAGES ((DGA_LOG_READINGS + PAGE_SLOTS - 1u) / PAGE_SLOTS + 2u)
#define READING_PAGES (WANTED_PAGES < ROOM_PAGES ? WANTED_PAGES : ROOM_PAGES)

#define START ((uint32_t)DGA_STATE_PAGES * DGA_PAGE_SIZE)
#define READINGS_START ((uint32_t)(DGA_PAGE_COUNT - READING_PAGES) * DGA_PAGE_SIZE)
#define END ((uint32_t)DGA_PAGE_COUNT * DGA_PAGE_SIZE)

dga_entry_t dga_unstored;

enum { EVENTS, READINGS, DAYS, JOURNALS };
static dga_journal_t journal[JOURNALS];
static bool follows_state;

/* What the host has asked for. Its positions count from START. */
static struct {
    uint32_t from, next;
    uint32_t offset[DGA_LOG_BATCH];
    bool unstored; /* dga_unstored takes the place of the first offset */
    uint8_t count;
} batch;

static void open_journal(uint8_t kind, uint32_t first_page, uint32_t page_count)
{
    dga_journal_t v1;
    dga_journal_open(&v1, V1_TAG, (uint8_t)first_page, (uint8_t)page_count);
    dga_journal_open(&journal[kind], TAG, (uint8_t)first_page, (uint8_t)page_count);
    dga_journal_follow(&journal[kind], &v1);
    /* This release saves a state before its first entry. 0.1.0 logged its starts without one. */
    const bool v1_start =
        v1.newest != DGA_NO_RECORD && dga_port_storage_read(v1.newest + PAYLOAD + 4u) >> 24 == DGA_EVENT_START;
    if (v1_start ? dga_port_storage_read(v1.newest + PAYLOAD + 20u) != 0u : v1.newest != DGA_NO_RECORD) {
        follows_state = true;
    }
    if (journal[kind].sequence > v1.sequence) {
        follows_state = true;
    }
}

void dga_log_open(void)
{
    open_journal(EVENTS, DGA_STATE_PAGES, DGA_STATE_PAGES);
    open_journal(READINGS, DGA_PAGE_COUNT - READING_PAGES, READING_PAGES);
    if (HAS_DAY_PAGES) {
        open_journal(DAYS, 2u * DGA_STATE_PAGES, HISTORY_PAGES - READING_PAGES);
    }
}

bool dga_log_follows_state(void)
{
    return follows_state;
}

void dga_log_append(uint8_t event, dga_entry_t *entry)
{
    const uint8_t kind = event == DGA_EVENT_READING                ? READINGS
                         : event == DGA_EVENT_DAY && HAS_DAY_PAGES ? DAYS
                                                                   : EVENTS;
    entry->codes = (uint32_t)event << 24 | (entry->codes & 0xFFFFFFu);
    dga_journal_append(&journal[kind], entry);
}

bool dga_log_last_event(dga_entry_t *entry)
{
    return dga_journal_load(&journal[EVENTS], entry);
}

bool dga_log_last_reading(dga_entry_t *entry)
{
    return dga_journal_load(&journal[READINGS], entry);
}

bool dga_log_next_reading(uint32_t *position, uint32_t first, uint32_t last, dga_entry_t *entry)
{
    dga_journal_t found = journal[READINGS];
    while (*position < END - READINGS_START) {
        found.newest = READINGS_START + *position;
        *position = dga_record_after(TAG, found.newest) - READINGS_START;
        const uint32_t time = dga_port_storage_read(found.newest + PAYLOAD);
        if (time >= first && time <= last && dga_record_valid(TAG, found.newest)) {
            return dga_journal_load(&found, entry);
        }
    }
    return false;
}

bool dga_log_failed(void)
{
    return journal[EVENTS].failed || journal[READINGS].failed || journal[DAYS].failed;
}

/* ---- Downloading ---- */

static uint32_t slot_of(uint32_t offset)
{
    return (offset - READINGS_START) / DGA_PAGE_SIZE * PAGE_SLOTS + offset % DGA_PAGE_SIZE / SLOT_SIZE;
}

/* Large pages hold thousands of readings, so the latest are counted back by their slots. */
static bool among_latest(uint32_t offset)
{
    const uint32_t slots = READING_PAGES * PAGE_SLOTS, spare = 16u; /* for slots that power cuts have spoiled */
    return (slot_of(journal[READINGS].newest) + slots - slot_of(offset)) % slots < DGA_LOG_READINGS + spare;
}

/* Entries go out in the order in which they lie. The host sorts them by sequence number. */
static void select_batch(uint32_t from)
{
    const uint32_t latest = from & DGA_LOG_LATEST, position = from - latest;
    uint32_t offset = START + position;
    if (latest && offset < READINGS_START) {
        offset = READINGS_START;
    }
    batch.from = from;
    batch.unstored = position == 0u && dga_unstored.count != 0u;
    batch.count = batch.unstored ? 1u : 0u;
    while (offset < END && batch.count < DGA_LOG_BATCH) {
        const uint32_t tag = dga_port_storage_read(offset - offset % DGA_PAGE_SIZE) == V1_TAG ? V1_TAG : TAG;
        if ((!latest || (tag == TAG && among_latest(offset))) && dga_record_valid(tag, offset)) {
            batch.offset[batch.count++] = offset;
        }
        offset = dga_record_after(tag, offset);
    }
    batch.next = offset < END ? offset - START + latest : UINT32_MAX;
}

static uint32_t unstored_word(uint8_t word)
{
    if (word < PAYLOAD / 4u) {
        return word == 0u ? TAG : UINT32_MAX; /* it has no number yet, and comes after all that have */
    }
    const uint8_t *const bytes = (const uint8_t *)&dga_unstored + 4u * word - PAYLOAD;
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static uint32_t entry_word(uint8_t entry, uint8_t word)
{
    if (entry >= batch.count) {
        return 0;
    }
    if (entry == 0u && batch.unstored) {
        return unstored_word(word);
    }
    const uint32_t size = PAYLOAD + (dga_port_storage_read(batch.offset[entry]) & 0xFFFFu);
    return 4u * word < size ? dga_port_storage_read(batch.offset[entry] + 4u * word) : 0u;
}

uint32_t dga_log_read(dga_log_register_t reg, uint8_t index)
{
    switch (reg) {
    case DGA_REG_LOG_FROM:
        return batch.from;
    case DGA_REG_LOG_NEXT:
        return batch.next;
    case DGA_REG_LOG_SIZE:
        return END - START;
    case DGA_REG_LOG_ENTRIES:
        return entry_word(index / DGA_LOG_ENTRY_WORDS, index % DGA_LOG_ENTRY_WORDS);
    }
    return 0;
}

uint8_t dga_log_write(dga_log_writable_t first, uint8_t count, const uint16_t *words)
{
    (void)count;
    switch (first) {
    case DGA_WRITE_LOG_FROM:
        select_batch(dga_join_words(words));
        break;
    }
    return 0;
}
