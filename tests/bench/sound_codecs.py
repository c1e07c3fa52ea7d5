"""The speech codecs of the sound benchmark, through their C libraries, in packets of 20 ms.

Opus is the one in this Python environment, and the others are the system's. None uses DTX.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from ctypes import CDLL, byref, c_int, c_void_p, create_string_buffer
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pcm = NDArray[np.int16]
# Codes the packet at the first address, decodes it to the second, and returns its bytes.
Transcoder = Callable[[c_void_p, c_void_p], int]
MOST_BYTES = 1500


def create(function: Any, *arguments: object) -> c_void_p:
    function.restype = c_void_p
    state = function(*arguments)
    if not state:
        raise RuntimeError(f"{function.__name__} failed")
    return c_void_p(state)


@contextmanager
def opus(rate: int, bit_rate: int) -> Iterator[Transcoder]:
    lib, packet = CDLL(f"{sys.prefix}/lib/libopus.so"), create_string_buffer(MOST_BYTES)
    voip, voice, bandwidth = 2048, 3001, {8000: 1101, 16000: 1103}[rate]
    set_bitrate, set_bandwidth, set_complexity, set_signal = 4002, 4008, 4010, 4024
    encoder = create(lib.opus_encoder_create, rate, 1, voip, None)
    decoder = create(lib.opus_decoder_create, rate, 1, None)
    lib.opus_encoder_ctl(encoder, set_bitrate, bit_rate)
    lib.opus_encoder_ctl(encoder, set_bandwidth, bandwidth)
    lib.opus_encoder_ctl(encoder, set_complexity, 10)
    lib.opus_encoder_ctl(encoder, set_signal, voice)

    def transcode(given: c_void_p, decoded: c_void_p) -> int:
        size = lib.opus_encode(encoder, given, rate // 50, packet, MOST_BYTES)
        lib.opus_decode(decoder, packet, size, decoded, rate // 50, 0)
        return size

    yield transcode
    lib.opus_encoder_destroy(encoder)
    lib.opus_decoder_destroy(decoder)


# Both AMR encoders begin a frame with a byte that gives its mode, which is not counted.
@contextmanager
def amr_nb(bit_rate: int) -> Iterator[Transcoder]:
    lib, packet = CDLL("libopencore-amrnb.so.0"), create_string_buffer(MOST_BYTES)
    mode = (4750, 5150, 5900, 6700, 7400, 7950, 10200, 12200).index(bit_rate)
    encoder, decoder = create(lib.Encoder_Interface_init, 0), create(lib.Decoder_Interface_init)

    def transcode(given: c_void_p, decoded: c_void_p) -> int:
        size = lib.Encoder_Interface_Encode(encoder, mode, given, packet, 0)
        lib.Decoder_Interface_Decode(decoder, packet, decoded, 0)
        return size - 1

    yield transcode
    lib.Encoder_Interface_exit(encoder)
    lib.Decoder_Interface_exit(decoder)


@contextmanager
def amr_wb(bit_rate: int) -> Iterator[Transcoder]:
    sender, receiver = CDLL("libvo-amrwbenc.so.0"), CDLL("libopencore-amrwb.so.0")
    mode, packet = (6600, 8850, 12650).index(bit_rate), create_string_buffer(MOST_BYTES)
    encoder, decoder = create(sender.E_IF_init), create(receiver.D_IF_init)

    def transcode(given: c_void_p, decoded: c_void_p) -> int:
        size = sender.E_IF_encode(encoder, mode, given, packet, 0)
        receiver.D_IF_decode(decoder, packet, decoded, 0)
        return size - 1

    yield transcode
    sender.E_IF_exit(encoder)
    receiver.D_IF_exit(decoder)


@contextmanager
def speex_wb(bit_rate: int) -> Iterator[Transcoder]:
    lib, bits = CDLL("libspeex.so.1"), create_string_buffer(256)  # room for a SpeexBits
    wideband, set_quality, set_complexity = 1, 4, 16
    quality = (3950, 5750, 7750, 9800, 12800).index(bit_rate)
    mode = create(lib.speex_lib_get_mode, wideband)
    encoder, decoder = create(lib.speex_encoder_init, mode), create(lib.speex_decoder_init, mode)
    lib.speex_encoder_ctl(encoder, set_quality, byref(c_int(quality)))
    lib.speex_encoder_ctl(encoder, set_complexity, byref(c_int(10)))
    lib.speex_bits_init(bits)

    def transcode(given: c_void_p, decoded: c_void_p) -> int:
        lib.speex_bits_reset(bits)
        lib.speex_encode_int(encoder, given, bits)
        size = lib.speex_bits_nbytes(bits)
        lib.speex_bits_rewind(bits)
        lib.speex_decode_int(decoder, bits, decoded)
        return size

    yield transcode
    lib.speex_bits_destroy(bits)
    lib.speex_encoder_destroy(encoder)
    lib.speex_decoder_destroy(decoder)


# Each codec's sampling rate, and how to open it for a bit rate.
CODECS: dict[str, tuple[int, Callable[[int], AbstractContextManager[Transcoder]]]] = {
    "opus-nb": (8000, lambda bit_rate: opus(8000, bit_rate)),
    "opus-wb": (16000, lambda bit_rate: opus(16000, bit_rate)),
    "amr-nb": (8000, amr_nb),
    "amr-wb": (16000, amr_wb),
    "speex-wb": (16000, speex_wb),
}


def through(codec: str, bit_rate: int, samples: Pcm) -> tuple[Pcm, int]:
    """The decoded samples and the bytes spent, for a whole number of packets.

    One more packet is decoded, which covers the codec's delay and is not counted.
    """
    rate, opened = CODECS[codec]
    given = np.pad(samples, (0, rate // 50))
    decoded = np.zeros_like(given)
    with opened(bit_rate) as transcode:
        sizes = [
            transcode(c_void_p(given[at:].ctypes.data), c_void_p(decoded[at:].ctypes.data))
            for at in range(0, len(given), rate // 50)
        ]
    if min(sizes) <= 0:
        raise RuntimeError(f"{codec} failed at {bit_rate} bit/s")
    return decoded, sum(sizes[:-1])
