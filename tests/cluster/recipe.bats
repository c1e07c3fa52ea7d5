# The Slurm recipe, with the scripts in mock/ in place of Slurm.
load ../helpers

CLIP=$REFERENCE/clip16k.wav # 100 frames

# Prints the number of frames that were trained on.
train() {
    rm -f exp/model exp/train.log
    PATH=$BATS_TEST_DIRNAME/mock:$PATH SHARDS=${SHARDS:-3} \
        "$ROOT/recipes/slurm/extract-and-train" list exp gmm-train -n 2 -i 1 >/dev/null
    [ -s exp/model ] && summary frames <exp/train.log
}

@test "the shards hold the utterances that one extractor reads from the list" {
    mkdir -p 'a b' folder
    for name in SA1.WAV SA1.WAV.wav SA2.WAV SA2.WAV.wav SA3.WAV SA3.WAV.wav '#4.wav' ../folder/5.wav; do
        cp "$CLIP" "a b/$name"
    done
    mv 'a b/#4.wav' .
    echo attributes | tee 'a b/._SA1.WAV' >._gone.wav
    sox "$CLIP" short.wav trim 0 0.01
    printf '%b' '\xef\xbb\xbf# remark\r\n' 'a b/SA1.WAV\r\n' ' a b/SA1.WAV.wav \n' '\n\t\n' '  # another\n' \
        'a b/SA2.WAV.wav\r' 'a b/._SA1.WAV\n' '._gone.wav\n' '#4.wav\n' 'one a b/SA3.WAV\n' 'short.wav\n' \
        'folder\n' 'two\ta b/SA3.WAV.wav\n' 'a b/SA2.WAV' >list
    [ "$(mfcc-extract -L list | bwe-info | grep ^frames | cut -f2)" -eq 500 ]
    for count in 1 2 5 20; do
        [ "$(SHARDS=$count train)" -eq 500 ]
    done
    echo '# nothing but a remark' >list
    run -1 train
    [[ $output == *'list: this list names no audio'* ]]
}

@test "an intact shard is kept, and one that is damaged is made again" {
    for name in a b c d; do cp "$CLIP" $name.wav && echo $name.wav; done >list
    [ "$(SHARDS=4 train)" -eq 400 ]
    cp exp/model whole
    shards=(exp/shards-*/*.feat)
    kept=$(stat -c '%i %y' "${shards[0]}")
    : >"${shards[1]}"
    truncate -s -20 "${shards[2]}"
    dd if=/dev/zero of="${shards[3]}" bs=512 seek=4 count=1 conv=notrunc status=none
    [ "$(SHARDS=4 train)" -eq 400 ]
    cmp exp/model whole
    [ "$(stat -c '%i %y' "${shards[0]}")" = "$kept" ]
}

@test "shards are made again when the audio has changed" {
    mkdir -p folder/speaker
    cp "$CLIP" a.wav
    cp "$CLIP" folder/speaker/b.wav
    printf '%s\n' 'name a.wav' folder >list
    [ "$(train)" -eq 200 ]
    sox "$CLIP" a.wav trim 0 1
    [ "$(train)" -eq 150 ]
    cp a.wav folder/speaker/c.wav
    [ "$(train)" -eq 200 ]
}

@test "a missing file fails its shard, and nothing is trained" {
    printf '%s\n' "$CLIP" missing.wav >list
    run ! train
    grep -q missing.wav exp/shards-*/extract-1.log
    [ ! -e exp/train.log ]
}
