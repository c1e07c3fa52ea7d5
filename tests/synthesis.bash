# Measurements of audio with sox, for the tests of bwe-synth.

# sox_level NAME FILE EFFECTS...: that line of sox's statistics, after the effects.
sox_level() {
    sox "$2" -n "${@:3}" stats 2>&1 | awk -v name="$1" 'index($0, name) == 1 { print $NF }'
}

# lower_band_match NARROW WIDE: the level of the input over that of the difference, below 3.4 kHz.
lower_band_match() {
    sox -V1 "$1" -e float upsampled.wav rate -v 16000
    sox -V1 -m -v 1 upsampled.wav -v -1 "$2" -e float difference.wav
    awk "BEGIN { print ($(sox_level 'RMS lev dB' upsampled.wav sinc -t 100 -3400)) - \
                       ($(sox_level 'RMS lev dB' difference.wav sinc -t 100 -3400)) }"
}
