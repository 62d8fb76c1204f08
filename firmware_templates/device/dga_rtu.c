/* USB adapters, gateways and emulators leave pauses inside frames, so a pause of 3.5 characters voids nothing here. It
   marks a place where a frame may start or end, and the CRC decides. Bytes that form no frame expire after PATIENCE. */
#include "dga_rtu.h"

#include "dga_device.h"
#include "dga_modbus.h"

#ifndef DGA_RTU_PATIENCE
#define DGA_RTU_PATIENCE 400000u /* microseconds */
#endif

/* Masters give up after 500 ms or more. A later reply, as after a slow erase of flash, could collide with the next
   exchange. */
#define TOO_LATE (DGA_RTU_PATIENCE + 50000u)

#define MIN_FRAME 4u
#define CRC_START 0xFFFFu
#define CRC_POLYNOMIAL 0xA001u
#define COUNT_ONE(counter) (dga_device.counters[counter]++)

/* Each byte has a mark of two bits: one of the DGA_BYTE_ values, or this one for a good byte. */
enum { AFTER_PAUSE = 3 };

/* What follows the bytes held. */
typedef enum { MORE_BYTES, SHORT_SILENCE, LONG_SILENCE } sequel_t;

/* Shared with the interrupt in single bytes, which even an 8-bit core reads and writes whole. */
static volatile struct {
    uint8_t in, out;
    bool full;
    uint8_t marks[64], bytes[256];
} ring;
static volatile uint16_t pause;   /* microseconds in 3.5 characters */
static volatile uint32_t arrival; /* of the latest byte */

static dga_line_t line; /* in force; it follows dga_device.line once a reply has left */
static dga_frame_t frame;
static uint16_t size;
static uint8_t starts[DGA_FRAME_SIZE / 8u]; /* a bit for each byte held: it came after a pause */
static uint8_t last_start;
static bool skipping; /* the rest of a frame that is already lost */
static bool timing;   /* bytes have come since the last pause */
static uint32_t last_heard;

void dga_rtu_received(uint8_t byte, uint8_t fault, uint32_t micros)
{
    uint8_t at = ring.in, mark = fault || micros - arrival < pause ? fault : AFTER_PAUSE;

    if (ring.full) {
        at--; /* the loss belongs to the frame of the last byte stored, and not to whatever comes next */
        mark = DGA_BYTE_OVERRUN;
    } else {
        ring.bytes[at] = byte;
        ring.in = (uint8_t)(at + 1u);
        ring.full = (uint8_t)(at + 1u) == ring.out;
    }
    const uint8_t shift = (uint8_t)(at % 4u * 2u);
    ring.marks[at / 4u] = (uint8_t)((ring.marks[at / 4u] & ~(3 << shift)) | mark << shift);
    arrival = micros;
}

static bool byte_waiting(void)
{
    return ring.in != ring.out || ring.full;
}

static void free_slot(void)
{
    ring.out++;
    /* While `full` is set the interrupt moves nothing, so the two places can be compared safely. */
    if (ring.full && ring.in != ring.out) {
        ring.full = false;
    }
}

static void open_line(void)
{
    line = dga_device.line;
    pause = line.baud > 19200u ? 1750u : (uint16_t)(38500000u / line.baud);
    dga_port_open(&line);
}

void dga_rtu_init(void)
{
    dga_device.follows_line = true;
    open_line();
}

static bool starts_at(uint16_t at)
{
    return (starts[at / 8u] >> at % 8u & 1) != 0;
}

static void hold(uint8_t byte, bool start)
{
    const uint8_t bit = (uint8_t)(1u << size % 8u);
    starts[size / 8u] = (uint8_t)(start ? starts[size / 8u] | bit : starts[size / 8u] & ~bit);
    if (start) {
        last_start = (uint8_t)size;
    }
    frame.bytes[size++] = byte;
}

/* Drops the first `count` bytes held, with one error for each piece between pauses. Pieces that add up to the size
   that the first announces were one request. */
static void drop(uint16_t count)
{
    const uint16_t held = size;
    size = 0;
    for (uint16_t at = 0, counted = 0; at < held; at++) {
        if (at >= count) {
            hold(frame.bytes[at], starts_at(at));
        } else if (at >= counted && starts_at(at)) {
            const uint16_t end = (uint16_t)(at + dga_modbus_request_size(frame.bytes + at, (uint16_t)(count - at)));
            counted = end == count || (end < count && starts_at(end)) ? end : at;
            COUNT_ONE(DGA_BUS_ERRORS);
        }
    }
}

/* Returns the latest start from which the bytes held form a frame, or `size`. A good frame leaves a CRC of zero, so
   one pass that runs the CRC backwards from zero tries every start. */
static uint16_t find_frame(void)
{
    uint16_t crc = 0;
    for (uint16_t at = size; at-- > 0u;) {
        for (uint8_t bit = 0; bit < 8u; bit++) {
            crc = (uint16_t)(crc & 0x8000u ? (crc ^ CRC_POLYNOMIAL) << 1 | 1u : (unsigned)crc << 1);
        }
        crc ^= frame.bytes[at];
        if (crc == CRC_START && starts_at(at) && at + MIN_FRAME <= size) {
            return at;
        }
    }
    return size;
}

DGA_OWN_FRAME static void send_reply(uint8_t count)
{
    uint16_t crc = CRC_START;
    for (uint8_t at = 0; at < count; at++) {
        crc ^= frame.bytes[at];
        for (uint8_t bit = 0; bit < 8u; bit++) {
            crc = (uint16_t)(crc & 1u ? crc >> 1 ^ CRC_POLYNOMIAL : crc >> 1);
        }
    }
    dga_port_drive(true);
    for (uint8_t at = 0; at < count; at++) {
        dga_port_send(frame.bytes[at]);
    }
    dga_port_send((uint8_t)crc);
    /* What arrives before the last byte has left is our own echo. What arrives only later is the next request. */
    const bool echoes = byte_waiting();
    dga_port_send((uint8_t)(crc >> 8));
    dga_port_drive(false);
    while (echoes && byte_waiting()) {
        free_slot();
    }
}

/* A byte that comes while `arrival` is read may tear it, but is then waiting, and decides alone. */
static bool master_waits(void)
{
    const uint32_t asked = arrival;
    return dga_port_micros() - asked < TOO_LATE && !byte_waiting();
}

/* Takes out the frame that ends here, if one does. Returns its length if it is for this device, and it then lies at the
   start of `frame`. */
DGA_OWN_FRAME static uint16_t take_request(sequel_t sequel)
{
    const uint16_t start = find_frame();
    const uint16_t length = (uint16_t)(size - start);
    if (length == 0u) {
        return 0;
    }
    const bool ours = frame.bytes[start] == DGA_BROADCAST || frame.bytes[start] == line.address;
    /* A request that ends in a zero byte has a good CRC without it too, so wait for that byte. */
    if (ours && sequel != LONG_SILENCE && length + 1u == dga_modbus_request_size(frame.bytes + start, length)) {
        return 0;
    }
    if (start) {
        drop(start);
    }
    size = 0;
    COUNT_ONE(DGA_BUS_MESSAGES);
    return ours ? length : 0u;
}

/* Handles the frame that ends here, if one does. If more bytes follow, its master has moved on. */
static void end_frame(sequel_t sequel)
{
    const uint16_t length = take_request(sequel);
    if (length == 0u) {
        return;
    }
    COUNT_ONE(DGA_SLAVE_MESSAGES);
    const bool wanted = (sequel != MORE_BYTES && master_waits()) || frame.bytes[0] == DGA_BROADCAST;
    const uint8_t reply = wanted ? dga_modbus_serve(&frame, length) : 0u;
    if (reply && master_waits()) {
        send_reply(reply);
    } else {
        COUNT_ONE(DGA_UNANSWERED);
    }
    if (!dga_same_line(&line, &dga_device.line)) {
        open_line();
    }
}

/* Whether the latest piece has the size that it announces. That parts frames whose pause was lost on the way.
   A neighbour's frame may be a request or a reply, and one that ends in zero has a good CRC a byte early. */
DGA_OWN_FRAME static bool piece_is_whole(uint8_t next)
{
    const uint8_t *piece = frame.bytes + last_start;
    const uint16_t length = (uint16_t)(size - last_start);
    const bool is_request = length == dga_modbus_request_size(piece, length);
    if (piece[0] == line.address || piece[0] == DGA_BROADCAST) {
        return is_request;
    }
    return next != 0u && (is_request || length == dga_modbus_reply_size(piece, length));
}

DGA_OWN_FRAME static void take(uint8_t byte, uint8_t mark)
{
    const bool after_pause = !timing || mark == AFTER_PAUSE;
    timing = true;
    skipping = skipping && !after_pause;
    if (skipping) {
        return;
    }
    if (size == DGA_FRAME_SIZE) {
        uint16_t next = 1;
        while (next < size && !starts_at(next)) {
            next++;
        }
        skipping = next == size && !after_pause;
        drop(next);
    }
    if (!skipping) {
        hold(byte, after_pause || size == 0u);
    }
    if (mark == DGA_BYTE_DAMAGED || mark == DGA_BYTE_OVERRUN) {
        if (mark == DGA_BYTE_OVERRUN) {
            COUNT_ONE(DGA_OVERRUNS);
        }
        drop(size);
        skipping = true;
    }
}

bool dga_rtu_poll(void)
{
    const uint32_t quiet = dga_port_micros() - last_heard;
    if (byte_waiting()) {
        /* At most one turn of the ring, so that a babbling line cannot starve the rest of the firmware. */
        for (uint16_t turn = 0; turn < sizeof ring.bytes && byte_waiting(); turn++) {
            const uint8_t at = ring.out, byte = ring.bytes[at];
            const uint8_t mark = (uint8_t)(ring.marks[at / 4u] >> at % 4u * 2u & 3);
            free_slot();
            if (size && timing && (mark == AFTER_PAUSE || piece_is_whole(byte))) {
                end_frame(MORE_BYTES);
            }
            take(byte, mark);
        }
        last_heard = dga_port_micros();
    } else if (timing) {
        if (quiet >= pause) {
            timing = false;
            end_frame(SHORT_SILENCE);
        }
    } else if (quiet >= DGA_RTU_PATIENCE) {
        end_frame(LONG_SILENCE);
        drop(size);
    }
    return !timing && !byte_waiting();
}
