#include "dga_store.h"

#include "dga_crc.h"
#include "dga_port.h"

#define ERASED UINT32_MAX
#define HEADER_SIZE 8u /* bytes: the tag and the sequence number */
#define ATTEMPTS 3u    /* pages that one append may try */

static uint32_t last_sequence;

static uint32_t payload_size(uint32_t tag)
{
    return tag & 0xFFFFu;
}

static uint32_t record_size(uint32_t tag)
{
    return DGA_RECORD_SIZE(payload_size(tag));
}

static uint32_t start_of(uint8_t page)
{
    return (uint32_t)page * DGA_PAGE_SIZE;
}

static uint32_t page_start(uint32_t offset)
{
    return offset - offset % DGA_PAGE_SIZE;
}

static bool fits(uint32_t tag, uint32_t offset)
{
    return offset % DGA_PAGE_SIZE + record_size(tag) <= DGA_PAGE_SIZE;
}

static uint32_t crc_word(uint32_t crc, uint32_t word)
{
    return dga_crc_add(crc, word, sizeof word);
}

static bool blank(uint32_t offset, uint32_t size)
{
    for (uint32_t at = offset; at < offset + size; at += 4u) {
        if (dga_port_storage_read(at) != ERASED) {
            return false;
        }
    }
    return true;
}

/* Whether the programming of a record's seal has begun, which shows that all the rest is firm. A seal that lost power
   may read differently each time, so nothing depends on how far it got. */
static bool sealed(uint32_t tag, uint32_t offset)
{
    const uint32_t first = dga_port_storage_read(offset);
    if (DGA_MARK_SIZE == 0u) {
        return first != ERASED && (first & tag) == tag;
    }
    return first == tag && !blank(offset + record_size(tag) - 2u * DGA_MARK_SIZE, DGA_MARK_SIZE);
}

/* Returns the sequence number of a whole record, or 0. */
static uint32_t sequence_at(uint32_t tag, uint32_t offset)
{
    if (offset % 4 || !fits(tag, offset) || !sealed(tag, offset)) {
        return 0;
    }
    const uint32_t sequence = dga_port_storage_read(offset + 4), last = offset + HEADER_SIZE + payload_size(tag);
    uint32_t crc = crc_word(crc_word(UINT32_MAX, tag), sequence);
    for (offset += HEADER_SIZE; offset < last; offset += 4) {
        crc = crc_word(crc, dga_port_storage_read(offset));
    }
    return dga_port_storage_read(last) == ~crc ? sequence : 0;
}

bool dga_record_valid(uint32_t tag, uint32_t offset)
{
    return sequence_at(tag, offset) != 0 && dga_port_storage_read(offset) == tag;
}

uint32_t dga_record_after(uint32_t tag, uint32_t offset)
{
    const uint32_t next = offset + record_size(tag), next_page = page_start(offset) + DGA_PAGE_SIZE;
    return next < next_page && fits(tag, next) ? next : next_page;
}

/* A page fills in order, so its newest record is its last whole one. Returns that one's number, or 0. */
static uint32_t search_page(uint32_t tag, uint8_t page, uint32_t *offset)
{
    const uint32_t size = record_size(tag);
    uint32_t sequence = 0;
    for (uint32_t slot = DGA_PAGE_SIZE / size; sequence == 0 && slot > 0; slot--) {
        *offset = start_of(page) + (slot - 1) * size;
        sequence = sequence_at(tag, *offset);
    }
    return sequence;
}

uint32_t dga_page_sequence(uint32_t tag, uint8_t page)
{
    uint32_t offset;
    return search_page(tag, page, &offset);
}

void dga_journal_open(dga_journal_t *journal, uint32_t tag, uint8_t first_page, uint8_t page_count)
{
    *journal =
        (dga_journal_t){tag, DGA_NO_RECORD, 0, DGA_NO_RECORD, first_page, (uint8_t)(first_page + page_count), false};
    for (uint8_t page = first_page; page < journal->end_page; page++) {
        uint32_t offset = 0;
        const uint32_t sequence = search_page(tag, page, &offset);
        if (sequence > journal->sequence) {
            journal->newest = offset;
            journal->sequence = sequence;
        }
    }
    if (journal->sequence > last_sequence) {
        last_sequence = journal->sequence;
    }
}

void dga_journal_follow(dga_journal_t *journal, const dga_journal_t *earlier)
{
    if (earlier->sequence > journal->sequence && earlier->newest >= start_of(journal->first_page) &&
        earlier->newest < start_of(journal->end_page)) {
        journal->followed = earlier->newest;
    }
}

void dga_record_load(uint32_t tag, uint32_t offset, void *payload)
{
    uint8_t *const bytes = payload;
    for (uint32_t at = 0; at < payload_size(tag); at++) {
        bytes[at] = (uint8_t)(dga_port_storage_read(offset + HEADER_SIZE + (at & ~3u)) >> at % 4 * 8);
    }
}

bool dga_journal_load(const dga_journal_t *journal, void *payload)
{
    if (journal->newest == DGA_NO_RECORD) {
        return false;
    }
    dga_record_load(journal->tag, journal->newest, payload);
    return true;
}

/* Word `at` of a record, counted in bytes. */
static uint32_t record_word(uint32_t tag, const uint8_t *payload, uint32_t crc, uint32_t at)
{
    const uint32_t crc_at = HEADER_SIZE + payload_size(tag);
    if (at < HEADER_SIZE) {
        return at == 0 ? tag : last_sequence;
    }
    if (at >= crc_at) {
        return at == crc_at ? ~crc : ERASED;
    }
    const uint8_t *const bytes = &payload[at - HEADER_SIZE];
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static bool write_mark(uint32_t offset)
{
    for (uint32_t at = offset; at < offset + DGA_MARK_SIZE; at += 4u) {
        if (!dga_port_storage_program(at, 0u)) {
            return false;
        }
    }
    return true;
}

static bool write_record(uint32_t tag, uint32_t offset, const uint8_t *payload)
{
    uint32_t crc;
    do { /* a CRC that reads as erased would not mark the place as taken */
        last_sequence++;
        crc = UINT32_MAX;
        for (uint32_t at = 0; at < HEADER_SIZE + payload_size(tag); at += 4) {
            crc = crc_word(crc, record_word(tag, payload, crc, at));
        }
    } while (~crc == ERASED);

    const uint32_t seal_at = record_size(tag) - 2u * DGA_MARK_SIZE, claim_at = seal_at + DGA_MARK_SIZE;
    if (!write_mark(offset + claim_at)) {
        return false;
    }
    for (uint32_t unit_end = seal_at; unit_end > 0; unit_end -= DGA_PROGRAM_SIZE) {
        for (uint32_t at = unit_end - DGA_PROGRAM_SIZE; at < unit_end; at += 4) {
            if (!dga_port_storage_program(offset + at, record_word(tag, payload, crc, at))) {
                return false;
            }
        }
    }
    return write_mark(offset + seal_at) && sequence_at(tag, offset) == last_sequence &&
           dga_port_storage_read(offset) == tag;
}

bool dga_record_restore(uint32_t tag, uint32_t offset, uint32_t sequence, const void *payload)
{
    const uint32_t latest = last_sequence;
    last_sequence = sequence - 1u;
    const bool held = write_record(tag, offset, payload);
    last_sequence = latest;
    return held;
}

uint32_t dga_journal_place(const dga_journal_t *journal)
{
    if (journal->followed != DGA_NO_RECORD) {
        return page_start(journal->followed) + DGA_PAGE_SIZE;
    }
    if (journal->newest == DGA_NO_RECORD) {
        return start_of(journal->first_page);
    }
    /* What a power cut left half written cannot be programmed again. Its sequence number is passed over with it. */
    uint32_t offset = dga_record_after(journal->tag, journal->newest);
    while (offset % DGA_PAGE_SIZE && !blank(offset, record_size(journal->tag))) {
        offset = dga_record_after(journal->tag, offset);
        last_sequence++;
    }
    return offset;
}

bool dga_journal_put(dga_journal_t *journal, uint32_t offset, const void *payload)
{
    journal->failed = !write_record(journal->tag, offset, payload);
    if (!journal->failed) {
        journal->newest = offset;
        journal->sequence = last_sequence;
        journal->followed = DGA_NO_RECORD;
    }
    return !journal->failed;
}

void dga_journal_append(dga_journal_t *journal, const void *payload)
{
    uint32_t offset = dga_journal_place(journal);

    /* The search always starts from the newest record, so memory that keeps failing costs the same few pages. */
    journal->failed = true;
    for (uint8_t attempt = 0; attempt < ATTEMPTS; attempt++, offset = page_start(offset) + DGA_PAGE_SIZE) {
        if (offset == start_of(journal->end_page)) {
            offset = start_of(journal->first_page);
        }
        if (offset % DGA_PAGE_SIZE == 0) {
            if (offset == page_start(dga_journal_spared(journal))) {
                return;
            }
            if (!dga_port_storage_erase((uint8_t)(offset / DGA_PAGE_SIZE))) {
                continue;
            }
        }
        if (dga_journal_put(journal, offset, payload)) {
            return;
        }
    }
}
