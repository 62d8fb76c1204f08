/* A port for this computer, whose time and line belong to the test. */
#include <stdbool.h>
#include <stdint.h>

extern uint8_t bench_sent[1024];
extern uint32_t bench_sent_count;

void bench_start(void);
void bench_arrive(const uint8_t *bytes, uint32_t count, uint8_t fault, bool polled);
void bench_wait(uint32_t micros);
