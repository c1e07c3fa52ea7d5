# The look of every plot. The colours can be told apart with any colour vision.
set encoding utf8
set terminal svg size 760,480 font "sans-serif,14" background "white" noenhanced
set datafile separator "\t"
set datafile missing NaN
set datafile columnheaders
set grid linecolor rgb "#d8d8d8" linetype 1
set border 3
set tics nomirror out
set key opaque Left reverse spacing 1.2
set linetype 1 linecolor rgb "#0072b2" linewidth 2 pointtype 7 pointsize 0.6
set linetype 2 linecolor rgb "#d55e00" linewidth 2 pointtype 5 pointsize 0.6
set linetype 3 linecolor rgb "#009e73" linewidth 2 pointtype 9 pointsize 0.8
set linetype 4 linecolor rgb "#cc79a7" linewidth 2 pointtype 13 pointsize 0.8
set linetype 5 linecolor rgb "#555555" linewidth 1.5 pointtype 6 pointsize 1.2

# The value in a column, in rows whose first column begins with the prefix.
where(prefix, name) = strstrt(strcol(1), prefix) == 1 && strcol(name) ne "-" ? column(name) : NaN
