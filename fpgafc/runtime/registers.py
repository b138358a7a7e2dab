"""The registers of the shell and of the AXI DMA (PG021, direct register mode)."""

from __future__ import annotations

from enum import IntEnum, IntFlag

SHELL_ADDRESS_BITS = 12
SHELL_IDENTITY = 0xFC5E_0001  # the low half names this map and the wire format; 2 shares beats


class Shell(IntEnum):
    IDENTITY = 0x00
    FINGERPRINT_LOW = 0x04
    FINGERPRINT_HIGH = 0x08
    CONTROL = 0x0C  # write 1 to reset the core, the queues and every stream's state
    STATUS = 0x10
    RESULTS = 0x14  # results sent since the reset
    BATCH_CYCLES = 0x18  # from the first beat in to the last beat out, of the latest batch
    CORE_LATENCY = 0x1C  # cycles that the core took over that batch's first sample
    STREAM = 0x20  # whose state the window shows
    STATE_WINDOW = 0x800


class ShellStatus(IntFlag):
    BUSY = 1  # resetting, or holding samples
    CUT_SAMPLE = 2  # TLAST came in the middle of a sample
    STATE_REFUSED = 4  # the state window was used while busy


class Dma(IntEnum):
    SEND_CONTROL = 0x00
    SEND_STATUS = 0x04
    SEND_ADDRESS = 0x18
    SEND_LENGTH = 0x28
    RECEIVE_CONTROL = 0x30
    RECEIVE_STATUS = 0x34
    RECEIVE_ADDRESS = 0x48
    RECEIVE_LENGTH = 0x58


class DmaControl(IntFlag):
    RUN = 1
    RESET = 4


class DmaStatus(IntFlag):
    HALTED = 1
    IDLE = 2
    INTERNAL_ERROR = 0x10
    SLAVE_ERROR = 0x20
    DECODE_ERROR = 0x40
