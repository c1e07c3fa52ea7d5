set xlabel "Multiplications per frame"
set ylabel "Prediction gain (dB)"
set logscale x
set xrange [10:*]
set autoscale xfixmax
set offsets 0, graph 0.03, graph 0.08, graph 0.05
set key bottom right
begins(name, prefix) = strstrt(name, prefix) == 1
other(name) = begins(name, "gmm") || begins(name, "hmm") || begins(name, "pgmm") || begins(name, "mlp") ? NaN : column("pg_db")
plot "cost.tsv" using "multiplications":(where("mlp", "pg_db")) with linespoints linetype 4 title "network", \
     "" using "multiplications":(where("pgmm", "pg_db")) with linespoints linetype 3 title "GMM trained for prediction", \
     "fig2.tsv" using "multiplications":"pg_db" with lines linetype 1 notitle, \
     "table1.tsv" using "multiplications":(where("gmm", "pg_db")) with linespoints linetype 1 title "GMM by EM", \
     "" using "multiplications":(where("hmm", "pg_db")) with linespoints linetype 2 title "HMM", \
     "" using "multiplications":(other(strcol("model"))) with points linetype 5 pointtype 7 pointsize 0.7 notitle, \
     "" using "multiplications":(column("multiplications") < 1000 ? other(strcol("model")) : NaN):(strcol("model")) \
         with labels right offset -1, -0.2 font ",12" notitle, \
     "" using "multiplications":(column("multiplications") < 1000 ? NaN : other(strcol("model"))):(strcol("model")) \
         with labels left offset 0.8, -0.2 font ",12" notitle, \
     "" using "multiplications":(where("", "paper_pg_db")) with points linetype 5 title "paper (TIMIT)"
