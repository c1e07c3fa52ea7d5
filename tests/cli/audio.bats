#!/usr/bin/env bats
# Audio as users have it, on every tool that reads it.
load ../helpers

CLIP=$REFERENCE/clip16k.wav
EXTRACTORS=(mfcc-extract lsf-extract)

# values TOOL ARGUMENTS...: a checksum of the frames or samples alone, without utterance names.
values() {
    if [ "$1" = bwe-synth ]; then
        bwe-synth -q -m "$(small_model)" "${@:2}" | tail -c +45 | cksum
    else
        "$1" -q "${@:2}" | feat-copy -q -f raw | cksum
    fi
}

small_model() {
    made linear-test linear-train -q "$(features mfcc test)"
}

# same CLEAN ARGUMENTS...: all three tools make of the arguments what they make of the clean file.
# With PIPED=FILE, that file comes through a pipe.
same() {
    local tool got expected
    for tool in "${EXTRACTORS[@]}" bwe-synth; do
        echo "$tool ${*:2} ${PIPED:-}" >&2
        expected=$(values "$tool" "$1")
        got=$(values "$tool" "${@:2}" < <(cat "${PIPED:-/dev/null}"))
        [ "$got" = "$expected" ] || return
    done
}

# all_refuse PATTERN ARGUMENTS...
all_refuse() {
    refuses 1 "$1" mfcc-extract "${@:2}" < <(cat "${PIPED:-/dev/null}") &&
        refuses 1 "$1" lsf-extract "${@:2}" < <(cat "${PIPED:-/dev/null}") &&
        refuses 1 "$1" bwe-synth -m "$(small_model)" "${@:2}" < <(cat "${PIPED:-/dev/null}")
}

# put FILE OFFSET BYTES: overwrites part of a file.
put() {
    printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "the same samples give the same result in any format, as a file or on a pipe" {
    sox "$CLIP" -t sph -L little.WAV
    sox "$CLIP" -t sph -B big.WAV
    sox "$CLIP" -B rifx.wav
    sox "$CLIP" -b 24 24.wav
    sox "$CLIP" -b 32 32.wav
    sox "$CLIP" -e float -b 32 float.wav
    sox "$CLIP" -e float -b 64 double.wav
    sox "$CLIP" -t flac flac.wav
    sox "$CLIP" -b 24 24.flac
    sox "$CLIP" a.aiff
    sox "$CLIP" a.au
    for file in *; do
        same "$CLIP" "$file"
        PIPED=$file same "$CLIP"
    done
}

@test "mu-law, A-law, 8-bit and ADPCM audio read as sox decodes them" {
    sox "$CLIP" -e u-law ulaw.sph
    sox "$CLIP" -e a-law alaw.wav
    sox "$CLIP" -b 8 byte.wav trim 1s
    sox "$CLIP" -e gsm-full-rate gsm.wav trim 320s
    sox "$CLIP" -e gsm-full-rate gsm-even.wav
    for file in *; do
        sox "$file" -e signed -b 16 -t wav plain
        same plain "$file"
        PIPED=$file same plain
    done
}

@test "a dummy length is read to the end" {
    for type in wav aiff au sph flac; do
        sox "$CLIP" -t raw - | sox -V1 -t raw -r 16000 -e signed -b 16 - -t $type - | cat >sox.$type
    done
    cp "$CLIP" ffmpeg.wav && chmod u+w ffmpeg.wav && cp ffmpeg.wav unclosed.wav
    put ffmpeg.wav 4 '\xff\xff\xff\xff' && put ffmpeg.wav 40 '\xff\xff\xff\xff'
    put unclosed.wav 4 '\x24\0\0\0' && put unclosed.wav 40 '\0\0\0\0'
    for file in *; do
        same "$CLIP" "$file"
        PIPED=$file same "$CLIP"
    done
    sox "$CLIP" -t raw - | sox -V1 -D -t raw -r 16000 -e signed -b 16 - -e gsm -t wav - | cat >coded
    sox -V1 coded -e signed -b 16 plain.wav
    same plain.wav coded
    PIPED=coded same plain.wav
}

@test "metadata around the samples is passed over, but more audio after them is refused" {
    {
        head -c 36 "$CLIP"
        printf 'JUNK\x41\x0d\x03\0' && head -c 200002 /dev/zero
        tail -c +37 "$CLIP"
        printf 'LIST\x64\0\0\0INFOICMT\x58\0\0\0%088d' 0
    } >tagged.wav
    put tagged.wav 4 '\xda\x07\x04\0'
    same "$CLIP" tagged.wav
    PIPED=tagged.wav same "$CLIP"
    sox "$CLIP" tagged.flac && printf 'TAG%0125d' 0 >>tagged.flac
    same "$CLIP" tagged.flac
    cat "$CLIP" "$CLIP" >joined.wav
    all_refuse 'joined.wav: goes on past byte 64044' joined.wav
    PIPED=joined.wav all_refuse 'goes on past byte 64044'
    sox "$CLIP" a.ogg && sox "$CLIP" b.ogg reverse && cat a.ogg b.ogg >chain.ogg
    all_refuse 'chain.ogg: .*a chain of Ogg streams' chain.ogg
    sox "$CLIP" a.w64 && cat a.w64 a.w64 >joined.w64
    all_refuse 'joined.w64: ' joined.w64
    sox "$CLIP" -t caf - | cat >streamed.caf
    all_refuse 'streamed.caf: goes on past byte' streamed.caf
}

# wav_with FILE DATA TAIL: writes a WAV of the header of FILE, the samples DATA and then TAIL. Both
# are Python expressions, of FILE's samples `data` and of chunk(name, body). The RIFF size counts all.
wav_with() {
    numpy "import struct, sys
def chunk(name, body): return name + struct.pack('<I', len(body)) + body + bytes(len(body) % 2)
file = open('$1', 'rb').read(); at = file.index(b'data')
data = file[at + 8:][:struct.unpack_from('<I', file, at + 4)[0]]
form = file[8:at] + b'data' + struct.pack('<I', len($2)) + $2 + $3
sys.stdout.buffer.write(b'RIFF' + struct.pack('<I', len(form)) + form)"
}

@test "chunks of any name, tags and padding may follow the samples" {
    sox "$CLIP" -e u-law odd.wav trim 0 7999s
    local chunks="chunk(b'_PMX', bytes(3001)) + chunk(b'\xa9nam', b'x') + chunk(b'\1\2\3\4', b'y' * 90)"
    wav_with odd.wav data "b'\0' + $chunks" >padded.wav
    wav_with odd.wav data "b'q' + $chunks" >dirty.wav
    wav_with odd.wav data "$chunks" >unpadded.wav
    head -c -200 padded.wav >cut-in-a-chunk.wav
    { cat odd.wav && printf 'id3 \x64\0\0\0%0100d' 0; } >uncounted.wav
    for file in padded dirty unpadded cut-in-a-chunk uncounted; do
        same odd.wav $file.wav
        PIPED=$file.wav same odd.wav
    done
    local ape='APETAGEX\xd0\7\0\0\x84\0\0\0%016d' # a header or footer of 32 bytes, for 100 of items
    for type in wav aiff au sph caf w64 ogg; do
        sox "$CLIP" a.$type trim 0 0.5
        # shellcheck disable=SC2059 # the format is the tag
        { cat a.$type && head -c 5000 /dev/zero && printf "$ape%0100d${ape}TAG%0125d"; } >b.$type
        same a.$type b.$type
    done
    { cat a.w64 && printf 'levl%012d\x7c\0\0\0\0\0\0\0%0100d\0\0\0\0' 0 0; } >b.w64
    same a.w64 b.w64
    sox "$CLIP" a.flac && printf 'TAG%0125d' 0 >>a.flac
    PIPED=a.flac same "$CLIP"
}

@test "samples that the header does not count are refused, whatever they look like" {
    sox "$CLIP" -e u-law mu.wav
    sox "$CLIP" -e a-law a.wav
    wav_with mu.wav 'data[:8000]' "b'LIST' + data[8000:]" >stale-letters.wav
    wav_with a.wav 'data[:8000]' "b'TAG' + data[8000:]" >stale-tag.wav
    wav_with a.wav 'data[:8000]' "b'U' * 4000" >stale-silence.wav
    wav_with "$CLIP" 'data[:-40]' 'data[-40:]' >stale-few.wav
    wav_with "$CLIP" 'data[:8000]' 'bytes(9000) + data[8000:]' >stale-pause.wav
    wav_with "$CLIP" 'data[:8000]' "b'\5\0\5\0\4\0\0\0' + bytes(9000) + data[:40]" >stale-quiet.wav
    wav_with "$CLIP" 'data[:8000]' "chunk(b'data', data[8000:])" >stale-second.wav
    sox "$CLIP" stale.flac && put stale.flac 24 '\x40\0' # 16384 samples, a whole number of frames
    for file in stale*; do
        all_refuse "$file: .*goes on past" "$file"
        PIPED=$file all_refuse 'goes on past'
    done
}

@test "files that were joined are refused, also where they state no length" {
    sox "$CLIP" a.ogg && cat a.ogg a.ogg >twice.ogg
    all_refuse 'twice.ogg: .*a chain of Ogg streams' twice.ogg
    for type in wav aiff au sph; do
        sox "$CLIP" -t raw - | sox -V1 -t s16 -r 16000 - -t $type - | cat >a.$type
        cat a.$type a.$type >twice.$type
        all_refuse "twice.$type: .*give joined files one by one" twice.$type
        PIPED=twice.$type all_refuse 'give joined files one by one'
    done
    sox "$DEMO"/test/*/*.flac long.flac trim 0 1048576s # long enough to be divided into chunks
    cat long.flac long.flac >twice.flac
    cat long.flac "$CLIP" >mixed.flac
    for file in twice.flac mixed.flac; do
        refuses 1 "$file: .*give joined files one by one" mfcc-extract $file
    done
}

@test "a pipe is read to its end, so that its writer does not fail" {
    wav_with "$CLIP" data "chunk(b'iXML', b'x' * 3000000)" >a.wav
    for tool in "${EXTRACTORS[@]}" "bwe-synth -m $(small_model)"; do
        # shellcheck disable=SC2002 # the writer is what is tested
        cat a.wav | $tool -q >/dev/null
    done
}

@test "ADPCM gives all its samples, with a dummy length or a short last block" {
    for coding in ima-adpcm ms-adpcm; do
        sox -D "$CLIP" -e $coding whole.wav
        sox "$CLIP" -t raw - | sox -V1 -D -t s16 -r 16000 - -e $coding -t wav - | cat >dummy.wav
        wav_with whole.wav 'data[:-100]' "b''" >short.wav
        head -c -100 dummy.wav >dummy-short.wav
        for pair in whole:whole whole:dummy short:short short:dummy-short; do
            sox -V1 "${pair%:*}.wav" -e signed -b 16 plain.wav
            [ "$(samples "${pair#*:}.wav")" = "$(soxi -s plain.wav)" ]
            mfcc-extract -q -o piped < <(cat "${pair#*:}.wav")
            mfcc-extract -q <"${pair#*:}.wav" | cmp - piped
        done
    done
    sox -D "$CLIP" -e ima-adpcm ima.wav && sox ima.wav -e signed -b 16 plain.wav
    PIPED=ima.wav same plain.wav
}

@test "the dummy lengths of ffmpeg, arecord and flac are read to the end" {
    for type in aiff w64 caf flac; do sox "$CLIP" a.$type; done
    at() { grep -abo "$1" "$2" | awk -F: 'NR == 1 { print $1 }'; }
    put a.aiff 4 '\0\0\0\0' && put a.aiff $(($(at COMM a.aiff) + 10)) '\0\0\0\0'
    put a.aiff $(($(at SSND a.aiff) + 4)) '\0\0\0\0'
    put a.w64 16 '\xff\xff\xff\xff\xff\xff\xff\xff'
    put a.w64 $(($(at data a.w64) + 16)) '\xff\xff\xff\xff\xff\xff\xff\x7f'
    put a.caf $(($(at data a.caf) + 4)) '\xff\xff\xff\xff\xff\xff\xff\xff'
    put a.flac 22 '\x3f\xff\xf8\0'
    cat "$CLIP" >a.wav && put a.wav 4 '\x24\0\0\x80' && put a.wav 40 '\0\0\0\x80'
    for file in a.*; do same "$CLIP" "$file"; done
    for file in a.{aiff,flac,wav}; do PIPED=$file same "$CLIP"; done
}

@test "an ID3 tag before the audio changes nothing" {
    for type in wav flac aiff au sph; do
        sox "$CLIP" plain.$type
        { printf 'ID3\3\0\0\0\0\20\1' && head -c 2049 /dev/zero && cat plain.$type; } >tagged.$type
        same "$CLIP" tagged.$type
        PIPED=tagged.$type same "$CLIP"
        { printf 'ID3\4\0\0\0\0\0\0' && cat tagged.$type; } >twice.$type
        same "$CLIP" twice.$type
        head -c 20000 tagged.$type >cut.$type
        all_refuse 'cut short' cut.$type
    done
    for type in ogg caf w64; do
        sox "$CLIP" plain.$type
        { printf 'ID3\4\0\20\0\0\0\1\0003DI\4\0\20\0\0\0\1' && cat plain.$type; } >footer.$type
        same plain.$type footer.$type
    done
}

# samples FILE: how many it holds, if it is 16 kHz audio. At a hop of one sample, every sample after
# the first 79 ends a frame.
samples() {
    mfcc-extract -q -w 5 -p 0.0625 "$1" | bwe-info | awk '$1 == "frames" { print $2 + 79 }'
}

# decoded MP3...: lame's own decoding of these files, one after another, as a WAV on standard output.
decoded() {
    for file; do lame --quiet --decode -t "$file" -; done | sox -V1 -t s16 -r 16000 - -t wav -
}

@test "an MP3 file gives all its audio, with or without a length, tags or other files joined on" {
    sox "$CLIP" reversed.wav reverse
    sox "$CLIP" quiet-end.wav pad 0 3
    lame --quiet -V2 "$CLIP" a.mp3
    lame --quiet -V2 --tt title --add-id3v2 --pad-id3v2-size 100000 reversed.wav tagged.mp3
    cat a.mp3 tagged.mp3 a.mp3 >joined.mp3
    { cat a.mp3 && head -c 5000 /dev/zero; } >padded.mp3
    for expected in a:32000 tagged:32000 joined:96000 padded:32000; do
        [ "$(samples "${expected%:*}.mp3")" = "${expected#*:}" ]
    done
    decoded a.mp3 tagged.mp3 a.mp3 | mfcc-extract -q -o expected
    holds "$(mfcc-extract -q joined.mp3 | feat-copy -q -f raw | eval-pg -l 15+5 expected - |
        figure dcep_db)" '<' 0.1

    # With no Xing header, the encoder's delay and padding stay: two more frames of 576 samples.
    lame --quiet -t -V2 quiet-end.wav no-length.mp3
    lame --quiet -t --tt title --add-id3v2 --pad-id3v2-size 100000 quiet-end.wav tagged-no-length.mp3
    cat no-length.mp3 tagged-no-length.mp3 >both.mp3
    local length=$(((80000 + 575) / 576 * 576 + 2 * 576))
    [ "$(samples no-length.mp3)" = $length ]
    [ "$(samples tagged-no-length.mp3)" = $length ]
    [ "$(samples both.mp3)" = $((2 * length)) ]
}

@test "MP3 is known by its frames, also inside WAV, and its start must be whole" {
    sox "$CLIP" quiet-end.wav pad 0 3
    lame --quiet -t -V2 quiet-end.wav a.mp3
    mkdir d && cp a.mp3 d/no-extension
    same a.mp3 -R 16000 d/no-extension
    cmp <(values lsf-extract d) <(values lsf-extract a.mp3)
    cat "$CLIP" >header.wav && put header.wav 20 '\x55'
    wav_with header.wav "open('a.mp3', 'rb').read()" "chunk(b'LIST', b'x' * 2000)" >inside.wav
    same a.mp3 inside.wav
    { printf 'half a frame' && cat a.mp3; } >broadcast.mp3
    same a.mp3 broadcast.mp3
    { head -c 4000 "$CLIP" | tail -c 3000 | tr '\377' x && tail -c +3001 a.mp3; } >overwritten.mp3
    all_refuse 'overwritten.mp3: .*damaged' overwritten.mp3
    lame --quiet "$CLIP" b.mp3 && sox "$CLIP" b.ogg && cat b.mp3 b.ogg >mixed.mp3
    all_refuse 'mixed.mp3: .*damaged' mixed.mp3
}

@test "an MP3 file that is cut short or damaged is refused" {
    lame --quiet -b 64 "$CLIP" whole.mp3 # every frame has 288 bytes
    lame --quiet -b 64 -t "$CLIP" no-length.mp3
    head -c -288 whole.mp3 >cut-between-frames.mp3
    cat whole.mp3 cut-between-frames.mp3 >cut-second.mp3
    { head -c -400 whole.mp3 && cat whole.mp3; } >cut-first.mp3
    head -c 20 whole.mp3 >cut-header.mp3
    for name in whole no-length; do
        head -c -1 $name.mp3 >cut-$name.mp3
        cp $name.mp3 cut-by-damage-$name.mp3 && put cut-by-damage-$name.mp3 $((288 * 30)) '\0'
        { head -c $((288 * 30)) $name.mp3 && head -c 5000 /dev/zero; } >cut-to-zeros-$name.mp3
    done
    for file in cut-*; do
        all_refuse "$file: .*damaged or cut short" "$file"
    done
    lame --quiet -b 64 --resample 32 "$CLIP" faster.mp3
    cat whole.mp3 faster.mp3 >mixed.mp3
    all_refuse 'mixed.mp3: at 2.000 s: its rate or channels change' mixed.mp3
    PIPED=whole.mp3 all_refuse 'standard input'
}

@test "audio that is cut short is refused" {
    for type in wav sph flac aiff au ogg w64 caf; do
        sox "$CLIP" whole.$type
        mfcc-extract -q whole.$type >/dev/null
        head -c $(($(wc -c <whole.$type) * 3 / 4)) whole.$type >cut.$type
        all_refuse "cut.$type: .*cut short" cut.$type
        head -c -2 whole.$type >nearly.$type
        all_refuse "nearly.$type: .*cut short" nearly.$type
    done
    sox "$CLIP" -e gsm-full-rate -t wav whole.gsm
    head -c 3000 whole.gsm >cut.gsm
    head -c 30 whole.wav >header.wav
    head -c 500 whole.sph >header.sph
    head -c 30 whole.flac >header.flac
    head -c 6 whole.wav >header.riff
    for file in cut.{wav,sph,flac,aiff,au,gsm} header.*; do
        all_refuse 'cut short' "$file"
        PIPED=$file all_refuse 'standard input: .*cut short'
    done
    PIPED=whole.ogg all_refuse 'cannot be read from a pipe'
}

@test "a damaged Ogg page is refused, wherever it is" {
    sox "$CLIP" whole.ogg repeat 2
    mapfile -t pages < <(grep -abo OggS whole.ogg | cut -d: -f1)
    holds ${#pages[@]} '>' 4
    for at in "${pages[@]:1}"; do
        cat whole.ogg >bad.ogg && put bad.ogg $((at + 200)) 'abcd'
        all_refuse 'bad.ogg: .*damaged' bad.ogg
    done
}

@test "shorten is refused by name" {
    printf '%-1024s' $'NIST_1A\n   1024\nsample_count -i 9\nsample_n_bytes -i 2\nchannel_count -i 1
sample_rate -i 16000\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n' >a.wv1
    all_refuse 'a.wv1: .*shorten.*sph2pipe' a.wv1
}

@test "identical channels just work, and others need -C" {
    sox "$CLIP" backwards.wav reverse
    sox -M "$CLIP" "$CLIP" twins.wav
    sox -M backwards.wav "$CLIP" stereo.sph
    for tool in "${EXTRACTORS[@]}"; do
        [ "$(values "$tool" twins.wav)" = "$(values "$tool" "$CLIP")" ]
    done
    same "$CLIP" -C 2 stereo.sph
    same backwards.wav -C 1 stereo.sph
    for tool in "${EXTRACTORS[@]}"; do
        refuses 1 'stereo.sph: .*channels differ.*-C' "$tool" stereo.sph
    done
    all_refuse 'no channel 3' -C 3 stereo.sph
}

@test "-R reads headerless samples, and -D drops a delay" {
    sox "$CLIP" a.raw
    sox "$CLIP" late.wav pad 77s
    same "$CLIP" -R 16000 a.raw
    PIPED=a.raw same "$CLIP" -R 16000
    same "$CLIP" -R 8000 "$CLIP"
    same "$CLIP" -D 77 late.wav
    all_refuse 'a.raw: .*-R RATE' a.raw
    head -c 999 a.raw >odd.raw
    all_refuse 'odd.raw: .*cut short' -R 16000 odd.raw
}

@test "headerless telephone audio is read by its extension or by -R, as sox decodes it" {
    for coding in ul:ulaw al:alaw gsm:gsm; do
        local type=${coding%:*} name=${coding#*:}
        sox "$CLIP" -r 8000 -t "$type" "a.$type"
        sox -t "$type" -r 8000 "a.$type" -e signed -b 16 plain.wav
        sox -t "$type" -r 16000 "a.$type" -e signed -b 16 fast.wav
        cp "a.$type" "A.${name^^}" && cp "a.$type" a.raw
        for arguments in "a.$type" "A.${name^^}" "-R 16000 a.$type" "-R 8000:$name a.raw"; do
            # shellcheck disable=SC2086 # the arguments are words
            cmp <(values lsf-extract $arguments) <(values lsf-extract plain.wav)
        done
        same fast.wav -R "16000:$name" "a.$type"
        PIPED=a.raw same fast.wav -R "16000:$name"
        truncate -s %2 a.raw
        all_refuse 'a.raw: seems to be mu-law, A-law or GSM, not 16-bit PCM.*-R' -R 16000 a.raw
    done
    sox "$CLIP" -t s16 a.sln16 && cp a.sln16 a.sln
    same "$CLIP" -R 8000 a.sln16
    same "$CLIP" -R 16000 a.sln
    cmp <(values lsf-extract a.sln) <(values lsf-extract -R 8000 - <a.sln)
    head -c -5 a.gsm >cut.gsm && cp a.ul wrong.gsm
    refuses 1 'cut.gsm: .*cut short' lsf-extract cut.gsm
    refuses 1 'wrong.gsm: .*not GSM' lsf-extract wrong.gsm
    for text in 8000:mp3 8000: ulaw 7999 8000x; do
        refuses 2 "-R $text: takes a rate in 8000..768000" lsf-extract -R $text a.raw
    done
}

@test "G.711 that looks like text or like a signature is still audio" {
    numpy "open('a.ul', 'wb').write(b'caff' + bytes(random.integers(97, 123, 7996).tolist()))"
    sox -t ul -r 8000 a.ul -e signed -b 16 plain.wav
    cmp <(values lsf-extract a.ul) <(values lsf-extract plain.wav)
}

@test "-R does not turn a compressed file into noise, but reads any true PCM" {
    numpy "
for name, start, size in (('wma', '3026b2758e66cf11', 3000), ('m4a', '0000001c66747970', 3000),
                          ('webm', '1a45dfa3', 3000), ('amr', '2321414d520a', 3000),
                          ('aac', 'fff16040201ffc', 256), ('ac3', '0b7700000c40', 384)):
    frames = [bytes.fromhex(start) + random.bytes(size - len(start) // 2) for _ in range(9)]
    open(name, 'wb').write(b''.join(frames))
open('a.g722', 'wb').write(random.bytes(8000))"
    for format in wma:WMA m4a:M4A webm:WebM amr:AMR aac:AAC ac3:AC-3; do
        all_refuse "seems to be .*${format#*:}.*convert" -R 16000 "${format%:*}"
        PIPED=${format%:*} all_refuse "seems to be .*${format#*:}" -R 16000:ulaw
    done
    all_refuse 'a.g722: is named as a format that we cannot decode' -R 16000 a.g722
    for signal in whitenoise "sine 1000" "sine 2997" "square 440"; do
        # shellcheck disable=SC2086 # the signal is words
        sox -V1 -R -r 16000 -n -b 16 loud.wav synth 0.5 $signal
        sox loud.wav loud.raw
        same loud.wav -R 16000 loud.raw
    done
}

# g722.bin is clip16k.wav encoded by FFmpeg 5.1, and g729.bin is clip8k.wav encoded by bcg729 1.1.1.
@test "G.722 and G.729 are refused, whatever -R says" {
    for codec in 722 729; do
        all_refuse "seems to be G.$codec" -R 16000 "$REFERENCE/g$codec.bin"
        PIPED=$REFERENCE/g$codec.bin all_refuse "seems to be G.$codec" -R 16000:ulaw
    done
}

@test "a quarter of a second of G.722 is refused, but not G.711 that misses the same bytes" {
    head -c 2000 "$REFERENCE/g722.bin" >short.bin
    all_refuse "seems to be G.722" -R 16000 short.bin
    sox -R -n -r 8000 -e mu-law -t raw quiet.bin synth 8 whitenoise vol 0.04
    # Eight-bit samples that were amplified skip the levels whose codes G.722 lacks.
    sox -R -D -n -r 8000 -b 8 coarse.wav synth 8 whitenoise vol 0.1
    sox -D coarse.wav -e mu-law -t raw coarse.bin vol 2
    for file in quiet.bin coarse.bin; do
        [ "$(tr -dc '\000-\003\100-\103\200-\203\300-\303' <$file | wc -c)" -eq 0 ]
        lsf-extract -q -R 8000:ulaw -o out.lsf $file
    done
}

@test "NaN and wild samples are refused with their time" {
    sox "$CLIP" -e float nan.wav
    cp nan.wav loud.wav
    local half_second=$(($(wc -c <nan.wav) - 4 * 24000))
    put nan.wav $half_second '\0\0\xc0\x7f'
    put loud.wav $half_second '\0\0\0\x46'
    all_refuse 'nan.wav: at 0.500 s: .*NaN' nan.wav
    all_refuse 'loud.wav: at 0.500 s: .*beyond full scale' loud.wav
}

@test "what is not audio is named for what it is" {
    : >empty.wav
    ls "$DEMO"/test/en/* >files.list
    sox "$CLIP" -r 6000 slow.wav
    all_refuse 'empty.wav: is empty' empty.wav
    all_refuse 'standard input: is empty'
    all_refuse 'files.list: seems to be text.*-L' files.list
    all_refuse 'seems to be a feature stream' -R 16000 "$(features mfcc test)"
    all_refuse 'missing.wav: .*No such file' missing.wav
    all_refuse 'slow.wav: is sampled at 6000 Hz' slow.wav
}

@test "audio is named for what it is where features belong" {
    for type in wav aiff au sph flac ogg caf w64; do sox "$CLIP" a.$type; done
    lame --quiet --tt title --add-id3v2 "$CLIP" a.mp3
    for file in a.*; do
        refuses 1 "$file: seems to be audio" feat-copy -l 1 "$file"
    done
    for letters in fLaC OggS; do
        printf '%s\1\0\x80\x3f' $letters >floats
        feat-copy -q -l 2 -f raw floats | cmp floats
    done
}
