/* Asks a library questions, and stops as soon as it can. `screen ROWS FIRST END WANTED` goes through those rows of the
   file, and prints the first wrong row of each of up to WANTED histories. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "dga.h"

typedef struct {
    uint32_t history; /* rows with the same number depend on those before them */
    uint32_t from;    /* the words of the answer that count */
    uint32_t to;
    uint32_t question[QUESTION_WORDS]; /* for the probe, or else a zero and the classifier's gases */
    uint32_t answer[ANSWER_WORDS];
} row_t;

uint8_t dga_probe(const uint32_t *question, uint32_t *answer);

static long at;

/* GCC calls this in each block of a source that was built for it. It prints the first rows to take each branch. */
void __sanitizer_cov_trace_pc(void)
{
    static struct {
        uintptr_t from, to;
        long count, latest;
    } taken[1 << 16];
    static uintptr_t before;
    const uintptr_t here = (uintptr_t)__builtin_return_address(0);
    uint16_t branch = (uint16_t)here;
    while (taken[branch].count && (taken[branch].from != before || taken[branch].to != here)) {
        branch++;
    }
    taken[branch].from = before;
    taken[branch].to = here;
    if (taken[branch].count < 6 && (taken[branch].count == 0 || at > taken[branch].latest + 100)) {
        taken[branch].count++;
        taken[branch].latest = at;
        fprintf(stderr, "%d %ld\n", (int)branch, at);
    }
    before = here;
}

int main(int count, char **arguments)
{
    const long first = atol(arguments[2]), end = atol(arguments[3]);
    const row_t *rows = mmap(NULL, end * sizeof(row_t), PROT_READ, MAP_PRIVATE, open(arguments[1], O_RDONLY), 0);
    const struct itimerval patience = {{0, 0}, {0, 200000}}; /* of processor time, so that an endless loop ends */
    uint32_t failed = UINT32_MAX;
    long wanted = atol(arguments[count - 1]);
    for (at = first; at < end && wanted > 0; at++) {
        const row_t *const row = &rows[at];
        uint32_t answer[ANSWER_WORDS];
        memset(answer, PAINT, sizeof answer);
        if (at % 64 == first % 64) {
            setitimer(ITIMER_VIRTUAL, &patience, NULL);
        }
        if (row->history == failed) {
            continue;
        }
        if (row->question[0] == 0) {
            dga_classify(&row->question[1], (dga_result_t *)answer);
        } else {
            dga_probe(row->question, answer);
        }
        for (uint32_t i = row->from; i < row->to && row->history != failed; i++) {
            if (answer[i] != row->answer[i]) {
                printf("%ld\n", at);
                failed = row->history;
                wanted--;
            }
        }
    }
    return 0;
}
