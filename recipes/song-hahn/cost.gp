set xlabel "Multiplications per frame"
set ylabel "Prediction gain (dB)"
set logscale x
set offsets graph 0.03, graph 0.03, graph 0.08, graph 0.05
set key top left
beyond(name) = strstrt(name, "gmm") == 1 || strstrt(name, "hmm") == 1 ? NaN : column("pg_db")
plot "fig2.tsv" using "multiplications":"pg_db" with lines linetype 1 notitle, \
     "table1.tsv" using "multiplications":(where("gmm", "pg_db")) with linespoints linetype 1 title "GMM", \
     "" using "multiplications":(where("hmm", "pg_db")) with linespoints linetype 2 title "HMM", \
     "" using "multiplications":(beyond(strcol("model"))) with points linetype 3 pointsize 1 title "others", \
     "" using "multiplications":(beyond(strcol("model"))):(strcol("model")) \
         with labels left offset 0.8, -0.3 font ",12" notitle, \
     "" using "multiplications":(where("", "paper_pg_db")) with points linetype 5 title "paper (TIMIT)"
