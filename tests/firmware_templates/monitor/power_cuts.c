/* Cuts the power at random while two journals are written.

   Usage: power_cuts CUTS SEED UNSEEN. A cut leaves its unit whole, wrong, or different at each reading, and it stays so
   until its page is wholly erased. Units of over a word have error correction, and read 0 when that fails. A cut erase
   does the same to any units of its page. If UNSEEN is 1 or 2, a cut may also leave the unit reading as erased. With 1
   the flash then refuses to program it. With 2 it takes it, and the unit is unstable from then on. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dga_crc.c"
#include "dga_store.c" /* whole, so that a cut can clear its memory */

#define WORDS (DGA_PAGE_COUNT * DGA_PAGE_SIZE / 4)
#define UNIT_WORDS (DGA_PROGRAM_SIZE / 4)
#define PAGE_UNITS (DGA_PAGE_SIZE / DGA_PROGRAM_SIZE)
#define MOST_WORDS 150
#define REQUIRE(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

enum { FREE, WHOLE, TORN, FLAKY, UNSEEN, HALF_ERASED };
enum { NEVER, REFUSED, TAKEN };

static uint32_t flash[WORDS], held[UNIT_WORDS], held_count, held_offset, fuse;
static uint8_t state[WORDS / UNIT_WORDS];
static unsigned unseen, torn_reads, cut_erases, repeats, cuts, appends;
static jmp_buf power_off;

/* The first grows to a new layout again and again, in the least room that a journal can have. */
static struct {
    uint8_t first_page, page_count, version;
    uint32_t words, acknowledged, attempted;
    dga_journal_t journal;
} rings[] = {{.first_page = 0, .page_count = 2, .version = 1, .words = 20},
             {.first_page = 2, .page_count = DGA_PAGE_COUNT - 2, .version = 1, .words = 14}};

static uint32_t noise(void)
{
    return (uint32_t)rand() << 16 ^ (uint32_t)rand();
}

/* What a word may read as, once some of its bits have been programmed. */
static uint32_t spoiled(uint32_t word)
{
    if (UNIT_WORDS > 1) {
        return rand() % 2 ? 0 : noise() & ~1u;
    }
    const uint32_t programmed = ~word & (word + 1); /* its lowest zero */
    return (word | noise()) & ~programmed;
}

uint32_t dga_port_storage_read(uint32_t offset)
{
    REQUIRE(offset % 4 == 0 && offset / 4 < WORDS && held_count == 0);
    const uint8_t unit = state[offset / DGA_PROGRAM_SIZE];
    if (unit == TORN || (unit == FLAKY && rand() % 3 == 0)) {
        torn_reads++;
        return spoiled(flash[offset / 4]);
    }
    return flash[offset / 4];
}

bool dga_port_storage_program(uint32_t offset, uint32_t word)
{
    held_offset = held_count ? held_offset : offset;
    REQUIRE(held_offset % DGA_PROGRAM_SIZE == 0 && offset == held_offset + 4 * held_count && offset / 4 < WORDS);
    held[held_count++] = word;
    if (held_count < UNIT_WORDS) {
        return true;
    }
    held_count = 0;
    uint8_t *const unit = &state[held_offset / DGA_PROGRAM_SIZE];
    uint32_t *const words = &flash[held_offset / 4];
    const bool again = *unit == UNSEEN;
    REQUIRE(*unit == FREE || again);
    repeats += again;
    for (uint32_t i = 0; again && UNIT_WORDS > 1 && i < UNIT_WORDS; i++) {
        REQUIRE(held[i] == 0);
    }
    if (again && unseen == REFUSED) {
        return false;
    }
    *unit = again && UNIT_WORDS > 1 ? FLAKY : WHOLE;
    memcpy(words, held, sizeof held);
    if (--fuse) {
        return true;
    }
    *unit = (uint8_t)(WHOLE + rand() % (unseen == NEVER ? 3 : 4));
    if (*unit == UNSEEN) {
        memset(words, 0xFF, sizeof held);
    } else if (*unit == WHOLE && rand() % 2) {
        words[0] = spoiled(words[0]);
    }
    longjmp(power_off, 1);
}

bool dga_port_storage_erase(uint8_t page)
{
    REQUIRE(page < DGA_PAGE_COUNT && held_count == 0);
    const bool cut = --fuse == 0 || rand() % 8 == 0;
    const int odds = 1 + rand() % 50;
    for (uint32_t unit = page * PAGE_UNITS; unit < (page + 1u) * PAGE_UNITS; unit++) {
        const bool reads_erased = state[unit] == FREE || state[unit] >= UNSEEN;
        if (!cut || reads_erased || rand() % (3 * odds) == 0) {
            memset(&flash[unit * UNIT_WORDS], 0xFF, DGA_PROGRAM_SIZE);
            state[unit] = cut ? HALF_ERASED : FREE;
        } else if (rand() % odds == 0) {
            state[unit] = rand() % 2 ? FLAKY : TORN;
        }
    }
    if (cut) {
        cut_erases++;
        longjmp(power_off, 1);
    }
    return true;
}

/* Most words read as erased, as those of a missing gas do. */
static const uint32_t *payload(uint32_t number)
{
    static uint32_t words[MOST_WORDS];
    for (uint32_t i = 0; i < MOST_WORDS; i++) {
        words[i] = (i + number) % 7 ? UINT32_MAX : number * i;
    }
    words[5] = number;
    return words;
}

static void open_ring(unsigned which)
{
    __typeof__(&rings[0]) const ring = &rings[which];
    uint32_t words[MOST_WORDS], count = ring->words;
    dga_journal_t earlier;
    dga_journal_open(&ring->journal, DGA_TAG('T', ring->version, 4 * count), ring->first_page, ring->page_count);
    dga_journal_open(&earlier, DGA_TAG('T', ring->version - 1, 4 * (count - 1)), ring->first_page, ring->page_count);
    dga_journal_follow(&ring->journal, &earlier);
    const bool old = earlier.sequence > ring->journal.sequence;
    if (dga_journal_load(old ? &earlier : &ring->journal, words)) {
        REQUIRE(words[5] >= ring->acknowledged && words[5] <= ring->attempted);
        REQUIRE(memcmp(words, payload(words[5]), 4 * (count - old)) == 0);
    } else {
        REQUIRE(ring->acknowledged == 0);
    }
}

int main(int count, char **arguments)
{
    REQUIRE(count == 4);
    srand((unsigned)atoi(arguments[2]));
    unseen = (unsigned)atoi(arguments[3]);
    memset(state, TORN, sizeof state);
    cuts += setjmp(power_off) ? 1 : 0;
    last_sequence = 0;
    open_ring(0);
    open_ring(1);
    if (cuts == (unsigned)atoi(arguments[1])) {
        printf("%u %u %u %u %u\n", appends, torn_reads, cut_erases, repeats, rings[0].version);
        return 0;
    }
    fuse = 1 + (uint32_t)rand() % (rand() % 3 ? 200 : 3);
    for (;;) {
        __typeof__(&rings[0]) const ring = &rings[rand() % 2];
        if (rand() % 4 == 0) { /* at the record's end, where it is nearly whole */
            fuse = DGA_RECORD_SIZE(4 * ring->words) / DGA_PROGRAM_SIZE + 1 - (uint32_t)rand() % 3;
        }
        dga_journal_append(&ring->journal, payload(++ring->attempted));
        REQUIRE(!ring->journal.failed);
        ring->acknowledged = ring->attempted;
        appends++;
        if (ring == rings && ring->words < MOST_WORDS && rand() % 20 == 0) {
            ring->version++;
            ring->words++;
            open_ring(0);
        }
    }
}
