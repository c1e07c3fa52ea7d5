set xlabel "Bits per frame"
set ylabel "Mean spectral distortion (dB)"
set xtics 2
set offsets 0.5, 0.5, 0, 0
set key top right
of(count) = column("parts") == count ? column("sd_db") : NaN
fs1016 = system("awk '$1 == \"fs1016\" { value = $6 } END { print value ? value : \"NaN\" }' table1.tsv")
array names[3] = ["full", "split in 2", "split in 3"]
plot for [n = 1:3] "fig2.tsv" using "bits_per_frame":(of(n)) with linespoints linetype n title names[n], \
     for [n = 1:3] "paper.tsv" using "bits_per_frame":(of(n)) with points linetype n pointtype 6 pointsize 1.3 notitle, \
     keyentry with points linetype 5 title "paper (Table 1)", \
     (fs1016 eq "NaN" ? NaN : fs1016 + 0) linetype 5 dashtype 2 title "FS-1016, 34 bits", \
     "table1.tsv" using "bits_per_frame":(where("sd-", "sd_db")) with points linetype 4 pointsize 1.2 title "multistage, sd weights", \
     "" using "bits_per_frame":(where("predictive", "sd_db")) with points linetype 4 pointtype 3 pointsize 1.2 title "predictive (pvq-train)"
