# The channels that the models learn from. What varies within a channel, such as the level of its
# noise, is drawn for each file from the file's name, so that a run can be repeated.

# draw LOW HIGH: sets `drawn` to a whole number in that range, and moves `seed` on.
draw() {
    seed=$(((seed * 1103515245 + 12345) % 2147483648))
    drawn=$(($1 + seed / 65536 % ($2 - $1 + 1)))
}

seed_from() {
    read -r seed _ < <(cksum <<<"$1")
}

# These filter headerless 16-bit audio at 8 kHz. None of them delays it.
PCM=(-t s16 -r 8000 -c 1 -)

effects() {
    sox -V1 -D "${PCM[@]}" "${PCM[@]}" "$@"
}

# codec TYPE [OPTIONS]: encodes and decodes.
codec() {
    sox -V1 -D "${PCM[@]}" -t "$@" - | sox -V1 -t "$1" -r 8000 -c 1 - "${PCM[@]}"
}

# add_noise FILE COLOUR DB: mixes that WAV file with noise that is so many dB under it.
add_noise() {
    local noise=$scratch/noise.wav mixed=$scratch/mixed.wav
    sox -V1 -R "$1" "$noise" synth "${2}noise" gain -6 highpass 100
    sox -V1 -D -m -v 1 "$1" -v "$(ratio "$1" "$noise" "$3")" "$noise" "$mixed"
    mv "$mixed" "$1"
}

# The hiss of a line, which the original speech did not have.
hiss() {
    sox -V1 "${PCM[@]}" "$scratch/speech.wav"
    draw 8 22
    add_noise "$scratch/speech.wav" white "$drawn"
    sox -V1 "$scratch/speech.wav" "${PCM[@]}"
}

# A steady tone, or one of the files in the directory $BACKGROUND, 6 to 30 dB under the speech.
background() {
    local speech=$scratch/speech.wav other=$scratch/other.wav files=("${BACKGROUND:?}"/*.wav)
    sox -V1 "${PCM[@]}" "$speech"
    draw 0 2
    if ((drawn)); then
        draw 0 $((${#files[@]} - 1))
        sox -V1 "${files[drawn]}" "$other" repeat 20 trim 0 "$(soxi -s "$speech")s"
    else
        draw 50 3500
        sox -V1 -D "$speech" "$other" synth sine "$drawn" gain -6
    fi
    draw 6 30
    sox -V1 -D -m -v 1 "$speech" -v "$(ratio "$speech" "$other" "$drawn")" "$other" "${PCM[@]}"
}

# ratio A B DB: the factor that puts B so many dB under A.
ratio() {
    { sox "$1" -n stat && sox "$2" -n stat; } 2>&1 |
        awk -v db="$3" '/^RMS +amplitude/ { rms[n++] = $3 } END { print rms[1] ? rms[0] / rms[1] * 10 ^ (-db / 20) : 0 }'
}

# Cuts off the top 6 to 24 dB of the peaks, and leaves the level of the rest as it was.
clip() {
    local speech=$scratch/speech headroom
    sox -V1 "${PCM[@]}" -t wav "$speech"
    draw 6 24
    headroom=$(sox "$speech" -n stats 2>&1 | awk -v db="$drawn" '/^Pk lev/ { print $4 == "-inf" ? 0 : db - $4 }')
    sox -V1 -D "$speech" "${PCM[@]}" gain "$headroom" gain "-$headroom"
}

# transmit CHANNEL
transmit() {
    case $1 in
    clean) cat ;;
    g711) effects sinc 300-3400 | codec ul ;;
    gsm) codec gsm ;;
    telephone-gsm) effects sinc 300-3400 | codec gsm ;;
    # Any of its eight rates. The codec's delay is 40 samples.
    amr) draw 0 7 && effects sinc 150-3500 pad 0 40s | codec amr-nb -C "$drawn" | effects trim 40s ;;
    opus)
        draw 6 14
        opusenc --quiet --raw --raw-rate 8000 --raw-chan 1 --speech --comp 3 --bitrate "$drawn" - - |
            opusdec --quiet --no-dither --rate 8000 - -
        ;;
    hiss) draw 0 1 && if ((drawn)); then hiss; else hiss | transmit g711; fi ;;
    background) draw 0 1 && if ((drawn)); then background; else background | transmit g711; fi ;;
    clipped) draw 0 1 && if ((drawn)); then clip; else clip | transmit g711; fi ;;
    cut-off) draw 2500 3400 && effects sinc "$((drawn % 4 * 80 + 60))-$drawn" | codec al ;;
    *) echo "no channel is called '$1'" >&2 && return 2 ;;
    esac
}

# each_recording DIRECTORY FUNCTION: calls the function in that directory with each audio file's
# path, and the same without its extension. The draws then depend on that and on $salt. The files are
# sorted, so that the result does not depend on the file system.
each_recording() {
    local path
    [ -d "$1" ] || { echo "${0##*/}: this recipe takes directories, not lists" >&2 && return 2; }
    (
        cd "$1" || exit
        while IFS= read -r -d '' path <&3; do
            # The extractors leave out SA1.WAV.wav where SA1.WAV is there too.
            if [[ ${path,,} == *.@(wav|flac|sph).* && -f ${path%.*} ]]; then continue; fi
            seed_from "${salt-} $path"
            "$2" "$path" "${path%.*}"
        done 3< <(find -L . -type f ! -name '.*' -regextype egrep -iregex '.*\.(wav|flac|sph|ogg)' -print0 |
            LC_ALL=C sort -z)
    )
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
