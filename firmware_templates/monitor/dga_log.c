#include "dga_log.h"

#include "dga_port.h"
#include "dga_store.h"

#if DGA_PAGE_COUNT < 6 || DGA_PAGE_SIZE < 1024
#error "The monitor needs at least 6 pages of storage, of at least 1,024 bytes each"
#endif

#define TAG DGA_TAG('L', DGA_LOG_VERSION, sizeof(dga_entry_t))
#define V1_TAG DGA_TAG('L', 1, 48) /* entries of release 0.1.0, which stay until their page is needed */
#define PAYLOAD 8u                 /* bytes from the start of a record */
#define UNSTORED 0u                /* stands for dga_unstored among offsets: no entry lies there */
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
    uint8_t reply[DGA_LOG_REPLY_BYTES];
    uint8_t size;
} batch;

static uint32_t event_at(uint32_t offset)
{
    return dga_port_storage_read(offset + PAYLOAD + 4u) >> 24;
}

static void open_journal(uint8_t kind, uint32_t first_page, uint32_t page_count)
{
    dga_journal_t v1;
    dga_journal_open(&v1, V1_TAG, (uint8_t)first_page, (uint8_t)page_count);
    dga_journal_open(&journal[kind], TAG, (uint8_t)first_page, (uint8_t)page_count);
    dga_journal_follow(&journal[kind], &v1);
    /* This release saves a state before its first entry. 0.1.0 logged its starts without one. */
    const bool v1_start = v1.newest != DGA_NO_RECORD && event_at(v1.newest) == DGA_EVENT_START;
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
    dga_journal_t found = journal[EVENTS];
    /* Days that lie among the events tell of the past, and not of how things stood. */
    if (!HAS_DAY_PAGES && found.newest != DGA_NO_RECORD && event_at(found.newest) == DGA_EVENT_DAY) {
        found.newest = DGA_NO_RECORD;
        found.sequence = 0;
        for (uint32_t offset = found.start; offset < found.end; offset = dga_record_after(TAG, offset)) {
            const uint32_t sequence = dga_port_storage_read(offset + 4u);
            if (sequence > found.sequence && event_at(offset) != DGA_EVENT_DAY && dga_record_valid(TAG, offset)) {
                found.newest = offset;
                found.sequence = sequence;
            }
        }
    }
    return dga_journal_load(&found, entry);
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

/* A word of the record at `offset`, or of the unstored peaks, whose number puts them after all others. */
static uint32_t word_of(uint32_t offset, uint32_t at)
{
    if (offset != UNSTORED) {
        return at < PAYLOAD + (dga_port_storage_read(offset) & 0xFFFFu) ? dga_port_storage_read(offset + at) : 0u;
    }
    if (at < PAYLOAD) {
        return at == 0u ? TAG : UINT32_MAX;
    }
    const uint8_t *const bytes = (const uint8_t *)&dga_unstored + at - PAYLOAD;
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* Adds an entry to the reply, if it fits. Packed, each word is its difference in bits from the entry at `before`, seven
   to a byte from the lowest up, and the reply's first byte counts the entries. */
static bool add_entry(uint32_t offset, uint32_t before)
{
    const bool packed = (batch.from & DGA_LOG_PACKED) != 0u;
    uint32_t size = batch.size;
    if (!packed && size + 4u * DGA_LOG_ENTRY_WORDS > DGA_LOG_REPLY_BYTES) {
        return false;
    }
    for (uint32_t at = 0; at < 4u * DGA_LOG_ENTRY_WORDS; at += 4u) {
        uint32_t word = word_of(offset, at) ^ (packed && batch.reply[0] ? word_of(before, at) : 0u);
        for (uint8_t done = 0; packed ? done == 0u || word != 0u : done < 4u; done++) {
            if (size == DGA_LOG_REPLY_BYTES) {
                return false;
            }
            batch.reply[size++] = (uint8_t)(packed ? word | (word > 0x7Fu ? 0x80u : 0u) : word >> 24);
            word = packed ? word >> 7 : word << 8;
        }
    }
    batch.size = (uint8_t)size;
    batch.reply[0] = (uint8_t)(batch.reply[0] + packed);
    return true;
}

/* Entries go out in the order in which they lie. The host sorts them by sequence number. */
static void select_batch(uint32_t from)
{
    const uint32_t options = from & (DGA_LOG_LATEST | DGA_LOG_PACKED);
    const bool latest = (from & DGA_LOG_LATEST) != 0u;
    uint32_t offset = START + from - options, before = UNSTORED;
    if (latest && offset < READINGS_START) {
        offset = READINGS_START;
    }
    for (uint8_t i = 0; i < DGA_LOG_REPLY_BYTES; i++) {
        batch.reply[i] = 0;
    }
    batch.from = from;
    batch.size = from & DGA_LOG_PACKED ? 1u : 0u;
    if (from == options && dga_unstored.count) {
        (void)add_entry(UNSTORED, before);
    }
    while (offset < END) {
        const uint32_t tag = dga_port_storage_read(offset - offset % DGA_PAGE_SIZE) == V1_TAG ? V1_TAG : TAG;
        if ((!latest || (tag == TAG && among_latest(offset))) && dga_record_valid(tag, offset)) {
            if (!add_entry(offset, before)) {
                break;
            }
            before = offset;
        }
        offset = dga_record_after(tag, offset);
    }
    batch.next = offset < END ? offset - START + options : UINT32_MAX;
}

uint32_t dga_log_read(dga_log_register_t reg, uint8_t index)
{
    const uint8_t *const bytes = &batch.reply[4u * index];
    switch (reg) {
    case DGA_REG_LOG_FROM:
        return batch.from;
    case DGA_REG_LOG_NEXT:
        return batch.next;
    case DGA_REG_LOG_SIZE:
        return END - START;
    case DGA_REG_LOG_ENTRIES:
        return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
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
