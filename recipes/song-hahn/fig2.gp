set xlabel "GMM components"
set ylabel "Prediction gain (dB)"
set key bottom right
components(name) = name[5:] + 0
linear = system("awk '$1 == \"linear\" { print $3 }' table1.tsv") + 0
plot "fig2.tsv" using (components(strcol("model"))):"pg_low_db":"pg_high_db" \
         with filledcurves linecolor rgb "#d6e8f3" title "95% interval", \
     "" using (components(strcol("model"))):"pg_db" with linespoints linetype 1 title "GMM", \
     linear linetype 2 dashtype 2 title "linear", \
     "" using (components(strcol("model"))):(where("gmm", "paper_pg_db")) \
         with points linetype 1 pointtype 6 pointsize 1.3 title "GMM, paper (TIMIT)", \
     3.79 linetype 5 dashtype 3 title "linear, paper (TIMIT)"
