# A panel for each measure, and in it a line for each scheme. The table is sorted by scheme.
measures = system("head -n 1 quality.tsv | cut -f9-") . " lsd upper_db sibilant_db"
label(name) = name eq "lsd" ? "Log-spectral distance (bels; lower is better)" : \
              name eq "upper_db" ? "The same above 4 kHz (dB)" : \
              name eq "sibilant_db" ? "Error of sibilants (dB; 0 is best)" : name

# The core alone comes last. It has no upper band, and would stretch the scale of our own measures.
core = system("cut -f1 quality.tsv | sed -n 's/+blind$//p' | uniq")
schemes = system("tail -n +2 quality.tsv | cut -f1 | uniq | grep -vxF " . core . " | xargs") . " " . core

set terminal svg size 860,420 * words(measures) font "sans-serif,14" background "white" noenhanced
set multiplot layout words(measures),1
set xlabel "Total rate, in whole bytes a packet (kbit/s)"
set key at screen 0.99, graph 1 right top
set lmargin 12
set rmargin at screen 0.73
do for [name in measures] {
    set ylabel label(name)
    plot for [i = 1:words(schemes) - (label(name) ne name)] "quality.tsv" \
         using "kbit_s":(strcol(1) eq word(schemes, i) ? column(name) : NaN) \
         with linespoints linetype i title word(schemes, i)
}
unset multiplot
