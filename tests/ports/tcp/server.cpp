// A maker's own firmware in C++: the register handlers under Modbus TCP, on the socket that is standard input.
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include "dga_device.h"
#include "dga_maker.h"

namespace
{
std::vector<uint32_t> flash(DGA_PAGE_COUNT *DGA_PAGE_SIZE / 4, 0xFFFFFFFFu);

bool receive(uint8_t *bytes, size_t size)
{
    while (size) {
        dga_device_poll();
        pollfd input = {STDIN_FILENO, POLLIN, 0};
        if (poll(&input, 1, 5) > 0) {
            const ssize_t count = read(STDIN_FILENO, bytes, size);
            if (count <= 0) {
                return false;
            }
            bytes += count;
            size -= static_cast<size_t>(count);
        }
    }
    return true;
}

uint16_t word(const uint8_t *bytes)
{
    return static_cast<uint16_t>(bytes[0] << 8 | bytes[1]);
}

// Takes the unit, the function and its data, and returns the reply in the same form.
std::vector<uint8_t> serve(const uint8_t *request)
{
    const uint16_t address = word(request + 2), count = word(request + 4);
    std::array<uint16_t, 125> words{};
    std::vector<uint8_t> reply(request, request + 2);
    uint8_t exception = DGA_EXCEPTION_FUNCTION;
    if (request[1] == 3) {
        exception = dga_device_read(address, count, words.data());
        reply.push_back(static_cast<uint8_t>(2 * count));
        for (uint16_t i = 0; i < count; i++) {
            reply.insert(reply.end(), {static_cast<uint8_t>(words[i] >> 8), static_cast<uint8_t>(words[i])});
        }
    } else if (request[1] == 16) {
        for (uint16_t i = 0; i < count; i++) {
            words[i] = word(request + 7 + 2 * i);
        }
        exception = dga_device_write(address, count, words.data(), false);
        reply.assign(request, request + 6);
    }
    if (exception) {
        reply = {request[0], static_cast<uint8_t>(request[1] | 0x80), exception};
    }
    return reply;
}
} // namespace

uint32_t dga_port_micros()
{
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    return static_cast<uint32_t>(std::chrono::duration_cast<std::chrono::microseconds>(now).count());
}

bool dga_port_sensor(uint32_t *)
{
    return false;
}

uint32_t dga_port_storage_read(uint32_t offset)
{
    return flash.at(offset / 4);
}

bool dga_port_storage_program(uint32_t offset, uint32_t value)
{
    flash.at(offset / 4) &= value;
    return true;
}

bool dga_port_storage_erase(uint8_t page)
{
    std::fill_n(flash.begin() + page * DGA_PAGE_SIZE / 4, DGA_PAGE_SIZE / 4, 0xFFFFFFFFu);
    return true;
}

void dga_port_signal(bool, bool)
{
}

int main()
{
    std::array<uint8_t, 260> frame{};
    dga_device_init();
    dga_maker_set_clock(1900000000u);
    while (receive(frame.data(), 6) && receive(frame.data() + 6, frame[5])) {
        const auto reply = serve(frame.data() + 6);
        frame[5] = static_cast<uint8_t>(reply.size());
        std::copy(reply.begin(), reply.end(), frame.begin() + 6);
        if (write(STDIN_FILENO, frame.data(), 6 + reply.size()) < 0) {
            return 1;
        }
    }
    return 0;
}
