#include "dga_pages.h"

#include "dga_port.h"

#if DGA_PAGE_COUNT < 6 || DGA_PAGE_SIZE < 1024
#error "The monitor needs at least 6 pages of storage, of at least 1,024 bytes each"
#endif

#define NO_PAGE 0u  /* it holds the state */
#define ATTEMPTS 6u /* pages that one append may try */

/* The events have as many pages as the state. The readings have enough for DGA_LOG_ROOM, the page that is being
   filled, and one that may fail. The days have the rest. Release 0.1.0 kept its history in the pages of those two. */
#define HISTORY_START (2u * DGA_STATE_PAGES)
#define HISTORY_PAGES (DGA_PAGE_COUNT - HISTORY_START)
#define WANTED_PAGES ((DGA_LOG_ROOM + DGA_PAGE_SLOTS - 1u) / DGA_PAGE_SLOTS + 2u)
#define READING_PAGES (WANTED_PAGES + 2u < HISTORY_PAGES ? WANTED_PAGES : HISTORY_PAGES - 2u)
#define CARRIED (DGA_PAGE_SLOTS * 3u / 4u)

static const struct {
    uint32_t tag;
    uint8_t quota;
} kinds[DGA_KINDS] = {
    {DGA_LOG_TAG('L'), DGA_PAGES_CARRY ? 1u : DGA_STATE_PAGES},
    {DGA_LOG_TAG('R'), DGA_PAGES_CARRY ? 1u : READING_PAGES},
    {DGA_LOG_TAG('D'), DGA_PAGES_CARRY ? 1u : HISTORY_PAGES - READING_PAGES},
};

dga_journal_t dga_journals[DGA_KINDS];

bool dga_pages_open(void)
{
    bool follows_state = false;
    for (uint8_t kind = 0; kind < DGA_KINDS; kind++) {
        dga_journal_t *const journal = &dga_journals[kind], v1;
        dga_journal_open(journal, kinds[kind].tag, DGA_STATE_PAGES, DGA_PAGE_COUNT - DGA_STATE_PAGES);
        dga_journal_open(&v1, DGA_V1_TAG, kind == DGA_EVENTS ? DGA_STATE_PAGES : HISTORY_START,
                         kind == DGA_EVENTS ? DGA_STATE_PAGES
                         : kind == DGA_DAYS ? HISTORY_PAGES
                                            : 0u);
        dga_journal_follow(journal, &v1);
        /* This release saves a state before its first entry. 0.1.0 logged its starts without one, and said so. */
        follows_state = follows_state || journal->sequence ||
                        (v1.sequence && (dga_port_storage_read(v1.newest + DGA_PAYLOAD + 4u) >> 24 != DGA_EVENT_START ||
                                         dga_port_storage_read(v1.newest + DGA_PAYLOAD + 20u)));
    }
    return follows_state;
}

static uint8_t kind_of(uint32_t tag)
{
    uint8_t kind = 0;
    while (kind < DGA_KINDS && kinds[kind].tag != tag) {
        kind++;
    }
    return kind;
}

/* It looks as far as the second record, so that damage to one word costs only one entry. A record whose tag lost power
   is followed by others all the same, so behind such a tag it looks through the whole page. */
uint32_t dga_pages_tag(uint32_t offset)
{
    const uint32_t start = offset - offset % DGA_PAGE_SIZE, first = dga_port_storage_read(start);
    const bool torn = first != UINT32_MAX && (first & DGA_LOG_TAG(0)) == DGA_LOG_TAG(0);
    for (uint32_t at = 0; at < (torn ? DGA_PAGE_SIZE : DGA_SLOT_SIZE + 4u); at += 4u) {
        const uint32_t word = dga_port_storage_read(start + at);
        if (word == DGA_V1_TAG || kind_of(word) < DGA_KINDS) {
            return word;
        }
    }
    return 0;
}

/* Returns the page that `kind` should erase and go on in, or NO_PAGE. It is none of those that it has `tried`. */
DGA_OWN_FRAME static uint8_t choose_page(uint8_t kind, const uint8_t tried[ATTEMPTS])
{
    /* For each kind, and then for the free pages: how many there are, and the oldest that may go. */
    uint8_t held[DGA_KINDS + 1] = {0}, oldest[DGA_KINDS + 1] = {NO_PAGE};
    uint32_t age[DGA_KINDS + 1];
    for (uint8_t page = DGA_STATE_PAGES; page < DGA_PAGE_COUNT; page++) {
        const uint32_t tag = dga_pages_tag(page * DGA_PAGE_SIZE);
        const uint32_t sequence = tag ? dga_page_sequence(tag, page) : 0u;
        const uint8_t owner = !sequence              ? (uint8_t)DGA_KINDS
                              : tag != DGA_V1_TAG    ? kind_of(tag)
                              : page < HISTORY_START ? (uint8_t)DGA_EVENTS
                                                     : (uint8_t)DGA_DAYS;
        bool may_go = true;
        for (uint8_t i = 0; i < DGA_KINDS; i++) {
            may_go = may_go && dga_journal_spared(&dga_journals[i]) / DGA_PAGE_SIZE != page;
        }
        for (uint8_t i = 0; i < ATTEMPTS; i++) {
            may_go = may_go && tried[i] != page;
        }
        held[owner]++;
        if (may_go && (oldest[owner] == NO_PAGE || sequence < age[owner])) {
            oldest[owner] = page;
            age[owner] = sequence;
        }
    }

    const uint8_t own = oldest[kind], unused = oldest[DGA_KINDS];
    if (own != NO_PAGE && held[kind] >= kinds[kind].quota) {
        return unused != NO_PAGE && dga_pages_tag(own * DGA_PAGE_SIZE) == DGA_V1_TAG ? unused : own;
    }
    for (uint8_t other = 0; unused == NO_PAGE && other < DGA_KINDS; other++) {
        if (held[other] > kinds[other].quota && oldest[other] != NO_PAGE) {
            return oldest[other];
        }
    }
    return unused != NO_PAGE ? unused : own;
}

/* Copies the latest entries of a kind to `*place` on, oldest first. They keep their numbers, so after a power cut in
   between, the page that they came from still holds the newest. */
static bool carry(uint8_t kind, uint32_t *place)
{
    const uint32_t last = dga_journal_spared(&dga_journals[kind]);
    if (last == DGA_NO_RECORD) {
        return true;
    }
    const uint32_t tag = last == dga_journals[kind].newest ? kinds[kind].tag : DGA_V1_TAG;
    const uint32_t size = DGA_RECORD_SIZE(tag & 0xFFFFu);
    const uint32_t room = kind == DGA_READINGS && DGA_LOG_ROOM < CARRIED ? DGA_LOG_ROOM : CARRIED;
    const uint32_t before = last % DGA_PAGE_SIZE / size;
    for (uint32_t from = last - size * (before < room ? before : room - 1u); from <= last; from += size) {
        if (dga_record_valid(tag, from)) {
            dga_record_load(tag, from, &dga_loaded);
            dga_loaded.codes |= tag == DGA_V1_TAG ? DGA_LOG_V1_INSIDE : 0u;
            if (!dga_record_restore(kinds[kind].tag, *place, dga_port_storage_read(from + 4u), &dga_loaded)) {
                return false;
            }
            *place += DGA_SLOT_SIZE;
        }
    }
    return true;
}

void dga_pages_append(uint8_t kind, const dga_entry_t *entry)
{
    dga_journal_t *const journal = &dga_journals[kind];
    uint8_t tried[ATTEMPTS] = {NO_PAGE};
    uint32_t place = dga_journal_place(journal);
    journal->failed = place % DGA_PAGE_SIZE == 0u || !dga_journal_put(journal, place, entry);
    for (uint8_t attempt = 0; journal->failed && attempt < ATTEMPTS; attempt++) {
        tried[attempt] = choose_page(kind, tried);
        place = tried[attempt] * DGA_PAGE_SIZE;
        if (tried[attempt] != NO_PAGE && dga_port_storage_erase(tried[attempt]) &&
            (!DGA_PAGES_CARRY || carry(kind, &place))) {
            (void)dga_journal_put(journal, place, entry);
        }
    }
}
