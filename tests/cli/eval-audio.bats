# eval-audio: its measures, its search for the delay, and its pairing of files.
# shellcheck disable=SC2154 # bats' run sets stderr
load ../helpers

SPEECH=$DEMO/test/en/vm-saveoper.flac
OTHER=$DEMO/test/en/vm-forward.flac
PCM=(-t raw -r 8000 -c 1 -e signed -b 16)

delay_of() {
    eval-audio "$SPEECH" "$@" | figure delay_ms
}

# Makes the directories a and b: the English and French test speech, and its blind extension.
make_trees() {
    for path in "$DEMO"/test/{en,fr}/*.flac; do
        name=${path#"$DEMO/test/"} name=${name%.flac}
        mkdir -p {a,b}/"${name%/*}"
        sox -D "$path" "a/$name.wav" trim 0 3
        sox -D "a/$name.wav" -r 8000 -t wav - | bwe-synth -q -o "b/$name.wav"
    done
}

@test "the figures are those of NumPy, for a file and for a tree" {
    make_trees
    files=()
    for path in a/*/*; do files+=("$path" "b/${path#a/}"); done
    /usr/bin/python3 "$BATS_TEST_DIRNAME/audio_measures.py" "${files[@]}" >tree.expected
    /usr/bin/python3 "$BATS_TEST_DIRNAME/audio_measures.py" {a,b}/en/vm-saveoper.wav >file.expected
    eval-audio a b >tree.got
    eval-audio {a,b}/en/vm-saveoper.wav >file.got
    [ "$(head -n 1 tree.got | xargs)" = 'frames delay_ms lsd lower_db upper_db sibilant_db' ]
    for case in tree file; do
        near "$(figure delay_ms <$case.got)" 0 0
        # The tool pads the frames of sibilants to a power of 2, so their bins differ a little.
        for check in lsd:0.0005 lower_db:0.005 upper_db:0.005 sibilant_db:0.1; do
            near "$(figure ${check%:*} <$case.got)" "$(figure ${check%:*} <$case.expected)" ${check#*:}
        done
    done
}

@test "a gain of -6 dB is 0.6 bels everywhere, and a copy has no error" {
    sox -R -r 16000 -n -e float -b 32 hiss.wav synth 2 whitenoise vol 0.3 highpass -1 7000
    sox hiss.wav quiet.wav gain -6
    eval-audio hiss.wav quiet.wav >table
    near "$(figure lsd <table)" 0.6 0.003
    near "$(figure lower_db <table)" 6 0.05
    near "$(figure upper_db <table)" 6 0.01
    near "$(figure sibilant_db <table)" -6 0.001
    [ "$(sox "$SPEECH" -t wav - | eval-audio "$SPEECH" | tail -n 1 | cut -f2- | tr -d '0.\t')" = '' ]
}

@test "a shift is found to the sample, early or late, at any polarity and rate" {
    for samples in 1 37 2500 15900; do
        sox -D "$SPEECH" late.wav pad ${samples}s vol -0.5
        near "$(delay_of late.wav)" "$samples / 16" 0.0001
        sox -D "$SPEECH" early.wav trim ${samples}s
        near "$(delay_of early.wav)" "-$samples / 16" 0.0001
        near "$(eval-audio "$SPEECH" early.wav | figure lsd)" 0 0
    done
    for rate in 8000 44100 48000; do
        sox -D "$SPEECH" other.wav pad 0.025 vol -0.5 rate $rate
        near "$(delay_of other.wav)" 25 0.0001
        near "$(eval-audio other.wav "$SPEECH" | figure delay_ms)" -25 0.0001
    done
}

@test "the delays of waveform codecs are those of their standards" {
    sox -D "$SPEECH" -r 8000 coded.gsm
    near "$(delay_of coded.gsm)" 0 0
    sox -D "$SPEECH" -r 8000 -C 0 coded.amr-nb
    near "$(sox coded.amr-nb -t wav - | delay_of)" 5 0.07
}

@test "the delay of a vocoder is found from the envelope" {
    sox -D "$SPEECH" "${PCM[@]}" narrow.raw
    for mode in 3200:20 1300:20 700C:30; do
        c2enc ${mode%:*} narrow.raw - | c2dec ${mode%:*} - decoded.raw
        found=$(eval-audio -R 8000 "$SPEECH" decoded.raw | figure delay_ms)
        near "$found" ${mode#*:} 5
        sox -D "${PCM[@]}" decoded.raw moved.wav pad 0.303
        near "$(delay_of moved.wav)" "$found + 303" 1
    done
    # Random phases leave nothing of the waveform, and add no delay.
    sox -D "$SPEECH" -t f32 speech.f32
    numpy "x = np.fromfile('speech.f32', 'f4'); y = np.zeros(len(x) + 2000); w = np.hanning(256)
for t in range(0, len(x) - 256, 64):
    spectrum = abs(np.fft.rfft(w * x[t:t + 256])) * np.exp(2j * np.pi * random.random(129))
    y[t + 1234:t + 1490] += w * np.fft.irfft(spectrum)
(y / 2).astype('f4').tofile('whisper.f32')"
    sox -r 16000 -c 1 whisper.f32 whisper.wav
    near "$(delay_of whisper.wav)" '1234 / 16' 2
}

@test "-D gives a delay that is too long to be found" {
    sox -D "$SPEECH" -r 8000 late.wav pad 1.5
    refuses 1 'late.wav: does not resemble .*vm-saveoper.* -D' eval-audio "$SPEECH" late.wav
    eval-audio -D 12000 "$SPEECH" late.wav >table
    near "$(figure delay_ms <table)" 1500 0
    sox -D "$SPEECH" -r 8000 prompt.wav
    near "$(figure lower_db <table)" "$(eval-audio "$SPEECH" prompt.wav | figure lower_db)" 0.05
}

@test "a missing directory and a delay past the end are named as such" {
    refuses 1 'nowhere: cannot open' eval-audio "$DEMO/test/en" nowhere
    refuses 1 'none is left after the delay' eval-audio -D 1000000 "$SPEECH" "$SPEECH"
}

@test "unrelated, silent or partial audio is refused" {
    refuses 1 'vm-forward.flac: does not resemble' eval-audio "$SPEECH" "$OTHER"
    sox -R -n -r 16000 -b 16 noise.wav synth 5 pinknoise vol 0.1
    refuses 1 'noise.wav: does not resemble' eval-audio "$SPEECH" noise.wav
    sox -R "$SPEECH" dither.wav vol 0
    sox "$SPEECH" empty.wav trim 0 0
    for name in dither.wav empty.wav; do
        refuses 1 "$name: (is silent|.*no )" eval-audio "$SPEECH" $name
        refuses 1 "$name: (is silent|.*no )" eval-audio -D 0 $name "$SPEECH"
    done
    sox "$SPEECH" part.wav trim 0 2
    refuses 1 'part.wav: holds only 2.00 s of the' eval-audio "$SPEECH" part.wav
    for samples in 2 100 700; do
        sox "$SPEECH" short.wav trim 1 ${samples}s
        refuses 1 'short.wav: ' eval-audio "$SPEECH" short.wav
        near "$(eval-audio -D 0 short.wav short.wav | figure lsd)" 0 0
    done
}

@test "trees are paired by name, whatever the extension, and a missing partner is an error" {
    make_trees
    eval-audio -u -j 1 a b >expected
    [ "$(cut -f7 expected | sed -n '2p;$p' | xargs)" = 'en/confbridge-pin fr/vm-tmpexists' ]
    sox b/en/vm-forward.wav b/en/vm-forward.FLAC
    sox -D b/en/vm-forward.wav b/en/vm-forward.aiff vol 0.5
    refuses 1 'vm-forward.* and .*vm-forward.*extension' eval-audio a b
    rm b/en/vm-forward.{wav,aiff}
    eval-audio -u -j 3 a/ b | cmp - expected
    mv b/fr/vm-opts-full.wav b/en
    refuses 1 'b/en/vm-opts-full.wav: has no partner: no original' eval-audio a b
    rm b/en/vm-opts-full.wav
    refuses 1 'a/fr/vm-opts-full.wav: has no partner: no decoded' eval-audio a b
    refuses 2 'a is a directory and .*flac is not' eval-audio a "$SPEECH"
    run ! eval-audio -o a/en/vm-forward.wav a a
    soxi a/en/vm-forward.wav
}

@test "-k skips bad pairs, and delays that differ are noted" {
    make_trees
    eval-audio -u a b | grep -v vm-forward >expected
    cp b/fr/vm-tmpexists.wav b/en/vm-forward.wav
    refuses 1 'b/en/vm-forward.wav: does not resemble' eval-audio a b
    eval-audio -k -u a b 2>notes | cmp - expected
    grep -q 'skipped b/en/vm-forward.wav' notes
    grep -q '1 of 5 pairs skipped' notes
    run ! eval-audio -k "$SPEECH" "$OTHER"
    sox a/en/vm-forward.wav b/en/vm-forward.wav pad 0.05
    near "$(eval-audio a b 2>notes | figure delay_ms)" 10 0.001
    grep -q 'delays range from 0.0 to 50.0 ms' notes
}

@test "the rows of -U average to the file's, and many files make as many rows" {
    sox -D "$SPEECH" -r 8000 coded.gsm
    mean=$(eval-audio -U "$SPEECH" coded.gsm | awk 'NR > 1 { sum += $3 } END { print sum / (NR - 1) }')
    near "$mean" "$(eval-audio "$SPEECH" coded.gsm | figure lsd)" 0.0002
    mkdir a b
    sox "$SPEECH" clip.wav trim 1 0.4
    sox clip.wav late.wav pad 16s
    for n in {100..399}; do ln clip.wav "a/$n.wav" && ln clip.wav "b/$n.wav"; done
    ln -f late.wav b/380.wav
    eval-audio -u a b >rows
    diff <(seq 100 399) <(tail -n +2 rows | cut -f7)
    [ "$(awk 'NR > 1 && $2 != 0 { print $2, $7 }' rows)" = '1.0000 380' ]
}
