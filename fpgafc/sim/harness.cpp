// The virtual board: the design, an AXI-Lite master, and the AXI DMA in direct register mode
// (PG021). Time passes only inside register accesses, since every wait of a driver is a poll.
#include <cstdint>
#include <cstring>
#include <deque>
#include <random>

#ifdef USE_VERILATOR
#include "Vfpgafc_shell.h"
struct Design {
  VerilatedContext context;
  Vfpgafc_shell top{&context};
  void settle() { top.eval(); }
};
#define GET(bus, name) uint64_t(design.top.bus##_##name)
#define SET(bus, name, bits) design.top.bus##_##name = (bits)
#define PIN(name, bit) design.top.name = (bit)
#else
#include "design.cpp"
struct Design {
  cxxrtl_design::p_fpgafc__shell top;
  void settle() { top.step(); }
};
#define CXXRTL_s_axi(name) p_s__axi__##name
#define CXXRTL_s_axis(name) p_s__axis__##name
#define CXXRTL_m_axis(name) p_m__axis__##name
#define GET(bus, name) design.top.CXXRTL_##bus(name).get<uint64_t>()
#define SET(bus, name, bits) design.top.CXXRTL_##bus(name).set<uint64_t>(bits)
#define PIN(name, bit) design.top.p_##name.set<bool>(bit)
#endif

namespace {

constexpr uint32_t RUN = 1, RESET = 4;
constexpr uint32_t HALTED = 1, IDLE = 2, INTERNAL_ERROR = 0x10, DECODE_ERROR = 0x40, DONE = 0x1000;
constexpr uint32_t LENGTH_MASK = (1u << 26) - 1;
constexpr size_t UNARMED_BEATS = 4;  // what an idle receive channel takes before it stalls
constexpr int LITE_DEADLINE_CYCLES = 64, POLL_CYCLES = 256;

enum Fault { NONE, NO_TLAST, EARLY_TLAST, STALLED_CORE, BAD_ADDRESS };

struct Beat {
  uint64_t data;
  bool last;
};

struct Channel {
  uint32_t control = 0, status = HALTED, address = 0, length = 0, moved = 0;
  bool active = false;

  void finish() { active = false, status |= IDLE | DONE; }
  void fail(uint32_t error) { active = false, control &= ~RUN, status |= error | HALTED; }
};

struct Board {
  Design design;
  uint8_t *memory;
  uint32_t memory_base, memory_bytes;
  Channel send, receive;
  std::deque<Beat> arrived;
  bool offering = false, stalled = false;
  Beat stalled_beat{};
  double gap_chance = 0, stall_chance = 0;
  Fault fault = NONE;  // lasts until the DMA is reset
  std::mt19937 random;
  const char *violation = nullptr;

  bool chance(double p) { return p > 0 && random() < p * 4294967296.0; }

  // The place of a channel's next beat. An address outside the memory halts the channel.
  uint8_t *locate(Channel &channel) {
    uint64_t offset = uint64_t(channel.address) + channel.moved - memory_base;
    bool inside = channel.address >= memory_base && offset + 8 <= memory_bytes;
    if (inside && fault != BAD_ADDRESS) return memory + offset;
    channel.fail(DECODE_ERROR);
    return nullptr;
  }

  void offer() {
    if (!offering && send.active && !chance(gap_chance))
      if (uint8_t *place = locate(send)) {
        uint64_t data;
        std::memcpy(&data, place, 8);
        SET(s_axis, tdata, data);
        SET(s_axis, tkeep, 0xFF);
        SET(s_axis, tlast, send.moved + 8 >= send.length);
        offering = true;
      }
    if (!offering && gap_chance > 0) {  // what is not valid must not matter
      SET(s_axis, tdata, uint64_t(random()) << 32 | random());
      SET(s_axis, tlast, random() & 1);
    }
    SET(s_axis, tvalid, offering);
  }

  void store() {
    if (!receive.active || arrived.empty()) return;
    if (receive.moved + 8 > receive.length) return receive.fail(INTERNAL_ERROR);
    uint8_t *place = locate(receive);
    if (!place) return;
    Beat beat = arrived.front();
    arrived.pop_front();
    std::memcpy(place, &beat.data, 8);
    receive.moved += 8;
    if (fault == EARLY_TLAST || (beat.last && fault != NO_TLAST))
      receive.length = receive.moved, receive.finish();
  }

  // Drives this clock's inputs, then looks at the handshakes that its rising edge will complete.
  void before_edge() {
    offer();
    bool ready = arrived.size() < UNARMED_BEATS && !chance(stall_chance) && fault != STALLED_CORE;
    SET(m_axis, tready, ready);
    PIN(aclk, 0);
    design.settle();
    if (offering && GET(s_axis, tready)) {
      offering = false;
      if ((send.moved += 8) >= send.length) send.finish();
    }
    bool valid = GET(m_axis, tvalid);
    Beat beat{GET(m_axis, tdata), bool(GET(m_axis, tlast))};
    if (stalled && valid && (beat.data != stalled_beat.data || beat.last != stalled_beat.last))
      violation = "the shell changed a beat that had not been taken";
    if (stalled && !valid && receive.active) violation = "the shell withdrew a beat";
    if (valid && GET(m_axis, tkeep) != 0xFF) violation = "the shell sent a partial beat";
    stalled = valid && !ready, stalled_beat = beat;
    if (valid && ready && !(receive.status & HALTED)) arrived.push_back(beat);
    store();
  }

  void edge() {
    PIN(aclk, 1);
    design.settle();
  }

  void run(int cycles) {
    while (cycles--) before_edge(), edge();
  }

  uint32_t lite_access(bool write, uint32_t offset, uint32_t word) {
    bool address = true, data = write;
    SET(s_axi, awaddr, offset & 0xFFF), SET(s_axi, araddr, offset & 0xFFF);
    SET(s_axi, wdata, word), SET(s_axi, wstrb, 0xF);
    SET(s_axi, bready, 1), SET(s_axi, rready, 1);
    for (int cycle = 0; cycle < LITE_DEADLINE_CYCLES; cycle++) {
      SET(s_axi, awvalid, address && write), SET(s_axi, arvalid, address && !write);
      SET(s_axi, wvalid, data);
      before_edge();
      if (write ? GET(s_axi, awready) : GET(s_axi, arready)) address = false;
      if (GET(s_axi, wready)) data = false;
      bool answered = write ? GET(s_axi, bvalid) : GET(s_axi, rvalid);
      uint32_t answer = GET(s_axi, rdata);
      edge();
      if (answered) return answer;
    }
    violation = "the shell did not answer a register access; a real board would hang";
    return 0;
  }

  uint32_t dma_read(uint32_t offset) {
    for (int cycle = 0; cycle < POLL_CYCLES && (send.active || receive.active); cycle++) run(1);
    Channel &channel = offset < 0x30 ? send : receive;
    switch (offset < 0x30 ? offset : offset - 0x30) {
      case 0x00: return channel.control | 2;
      case 0x04: return channel.status;
      case 0x18: return channel.address;
      case 0x28: return channel.length;
      default: return 0;
    }
  }

  void dma_write(uint32_t offset, uint32_t word) {
    Channel &channel = offset < 0x30 ? send : receive;
    switch (offset < 0x30 ? offset : offset - 0x30) {
      case 0x00:
        if (word & RESET) {
          send = receive = Channel(), offering = false, arrived.clear(), fault = NONE;
        } else if (!(channel.status & (INTERNAL_ERROR | DECODE_ERROR))) {
          channel.control = word;
          channel.status = word & RUN ? channel.status & ~HALTED : HALTED;
        }
        break;
      case 0x04: channel.status &= ~(word & DONE); break;
      case 0x18: channel.address = word; break;
      case 0x28:
        if (channel.active) violation = "a transfer was started while one was running";
        if (channel.address % 8) violation = "a transfer's address is not aligned";
        if (channel.status & HALTED || !(word & LENGTH_MASK)) break;
        channel.length = word & LENGTH_MASK, channel.moved = 0, channel.active = true;
        channel.status &= ~IDLE;
        break;
    }
    run(1);
  }
};

}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT Board *board_open(uint8_t *memory, uint32_t base, uint32_t bytes) {
  Board *board = new Board();
  Design &design = board->design;
  board->memory = memory, board->memory_base = base, board->memory_bytes = bytes;
  PIN(aresetn, 0);
  board->run(16);
  PIN(aresetn, 1);
  return board;
}

EXPORT void board_close(Board *board) { delete board; }

EXPORT void board_disturb(Board *board, double gap_chance, double stall_chance, uint32_t seed) {
  board->gap_chance = gap_chance, board->stall_chance = stall_chance, board->random.seed(seed);
}

EXPORT void board_inject(Board *board, Fault fault) { board->fault = fault; }

// Returns the first broken rule of the buses, or null.
EXPORT const char *board_access(Board *board, bool shell, bool write, uint32_t offset,
                                uint32_t *word) {
  board->violation = nullptr;
  if (shell) *word = board->lite_access(write, offset, *word);
  else if (write) board->dma_write(offset, *word);
  else *word = board->dma_read(offset);
  return board->violation;
}
