set xlabel "GMM components"
set ylabel "Prediction gain (dB)"
set key bottom right
components(name) = name[5:] + 0
linear_gain(n) = system("awk '$1 == \"linear\" { print $".n." }' table1.tsv")
linear = linear_gain(3) + 0
paper_linear = linear_gain(2) eq "-" ? NaN : linear_gain(2) + 0
has_paper = paper_linear == paper_linear
plot "fig2.tsv" using (components(strcol("model"))):"pg_low_db":"pg_high_db" \
         with filledcurves linecolor rgb "#d6e8f3" title "95% interval", \
     "" using (components(strcol("model"))):"pg_db" with linespoints linetype 1 title "GMM", \
     linear linetype 2 dashtype 2 title "linear", \
     "" using (components(strcol("model"))):(where("gmm", "paper_pg_db")) \
         with points linetype 1 pointtype 6 pointsize 1.3 title (has_paper ? "GMM, paper (TIMIT)" : ""), \
     paper_linear linetype 5 dashtype 3 title (has_paper ? "linear, paper (TIMIT)" : "")
