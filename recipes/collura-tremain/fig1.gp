set xlabel "β (training vectors per codeword)"
set ylabel "Mean spectral distortion (dB)"
set logscale x 2
set xrange [1:1024]
set yrange [0:*]
set key bottom right
set arrow from 128, graph 0 to 128, graph 1 nohead linetype 5 dashtype 2
plot "fig1.tsv" using "beta":"disjoint_sd_db" with linespoints title "disjoint test set", \
     "" using "beta":"within_sd_db" with linespoints title "within the training set", \
     keyentry with lines linetype 5 dashtype 2 title "the paper's least β, 128"
