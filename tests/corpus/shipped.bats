# The shipped models, on speech that has been through a telephone.
load ../helpers

@test "the blind model serves G.711 telephone-band speech" {
    for set in an4-test libri-test; do
        "$ROOT/recipes/models/channel" g711 "$PWD/$set" -- "$SPEECH/$set"
        mfcc-extract -x $set | feat-copy -x - "$(corpus mfcc $set)" >heard.feat
        pg_db=$(bwe-predict -m "$ROOT/data/models/blind.model" heard.feat | eval-pg heard.feat | figure pg_db)
        echo "# $set: pg_db $pg_db" >&3
    done
    holds "$pg_db" '>=' 6.2
}
