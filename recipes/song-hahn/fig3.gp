set xlabel "Bits per frame (one bit is 50 bit/s at a hop of 20 ms)"
set ylabel "Cepstral distance (dB)"
set xtics 1
set yrange [0:*]
set key top right
plot "fig3.tsv" using "bits":(where("plain", "dcep_db")) with linespoints title "plain VQ", \
     "" using "bits":(where("linear", "dcep_db")) with linespoints title "linear + VQ", \
     "" using "bits":(where("gmm-64", "dcep_db")) with linespoints title "GMM 64 + VQ", \
     "" using "bits":(where("closed-loop", "dcep_db")) with linespoints title "closed loop (pvq-train)", \
     "" using "bits":(where("variable", "dcep_db")) with linespoints title "closed loop, variable rate (-A)"
