package ingest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const movedNote = "Left out as totals of other rows"

func TestTotalsAmongTheRows(t *testing.T) {
	checkCSV(t, []example{
		{"labelled", "k,n\na,1\nb,2\nNorth Total,3\nc,4\nSouth Total,4\n",
			"k|n|part_of / 'a'|1|'North Total' / 'b'|2|'North Total' / 'c'|4|'South Total' // totals: k|n|part_of / 'North Total'|3| / 'South Total'|4|", `2 rows (first "North Total" in line 4)`},
		{"whose rows name their group", "area,k,n\nN,a,10\nN,b,25\nN Total,,35\nS,a,4\nS,b,3\nS Total,,7\nGrand Total,,42\n",
			"area|k|n / 'N'|'a'|10 / 'N'|'b'|25 / 'S'|'a'|4 / 'S'|'b'|3 // totals: area|k|n / 'N Total'||35 / 'S Total'||7 / 'Grand Total'||42", movedNote},
		{"in several columns", "k,qty,sum\na,10,1800\nb,4,700\nSubtotal,14,2500\nc,2,820\nSubtotal,2,820\nTotal,16,3320\n",
			"k|qty|sum / 'a'|10|1800 / 'b'|4|700 / 'c'|2|820 // totals: k|qty|sum / 'Subtotal'|14|2500 / 'Subtotal'|2|820 / 'Total'|16|3320", movedNote},
		{"above an average", "k,n\na,11\nb,24\nSubtotal,35\nc,13\nd,4\nSubtotal,17\nTotal,52\nAverage,13\n",
			"…'d'|4 // totals: k|n / 'Subtotal'|35 / 'Subtotal'|17 / 'Total'|52", `below the table: line 9 "Average | 13"`},
		{"after a row that has none", "k,n\nx,5\na,10.15\nb,20.27\nSubtotal,30.42\nc,7\n", "k|n / 'x'|5 / 'a'|10.15 / 'b'|20.27 / 'c'|7 // totals: k|n / 'Subtotal'|30.42", movedNote},
		{"without a label", "day,n\n2024-01-01,10.10\n2024-01-02,20.25\n,30.35\n2024-02-03,5\n2024-02-04,6\n,11\n", "…2024-02-04|6 // totals: day|n / |30.35 / |11", movedNote},
		{"a country above its regions", "area,men,women\nPeru,310,320\nLima,110,120\nCusco,200,200\n",
			"area|men|women / 'Lima'|110|120 / 'Cusco'|200|200 // totals: area|men|women / 'Peru'|310|320", `1 row ("Peru" in line 2)`},
		{"on top, without a label", "ad,seen,rate\n,1900,0.58\nSpring,1300,0.61\nSale,600,0.52\n", "…'Sale'|600|0.52 // totals: ad|seen|rate / |1900|0.58", movedNote},
		{"on top of each group", "who,n\nAzure (2),1530.5\nS1,1000\nS2,530.5\nBay (1),7\nS3,7\nDeco (2),912\nS4,900\nS5,12\n",
			"…'S3'|7|'Bay (1)' / 'S4'|900|'Deco (2)' / 'S5'|12|'Deco (2)' // totals: who|n|part_of / 'Azure (2)'|1530.5| / 'Bay (1)'|7| / 'Deco (2)'|912|", "last column was added"},
		{"on top, above a grand total", "k,n\nNorth,3\na,1\nb,2\nSouth,9\nc,9\nGrand Total,12\n",
			"k|n|part_of / 'a'|1|'North' / 'b'|2|'North' / 'c'|9|'South' // totals: k|n|part_of / 'North'|3| / 'South'|9| / 'Grand Total'|12|", movedNote},
		{"quarters and their year", "month,n\nJan,10\nFeb,21\nMar,30\nQ1,61\nApr,15\nMay,25\nJun,35\nQ2,75\nHalf,136\n",
			"…'Jun'|35|'Q2' // totals: month|n|part_of / 'Q1'|61| / 'Q2'|75| / 'Half'|136|", movedNote},
		{"in a pivot table", "area,k,n\nEast,pens,100\n,ink,200\nEast Total,,300\nWest,pens,150\n,ink,250\nWest Total,,400\nGrand Total,,700\n",
			"area|k|n / 'East'|'pens'|100 / 'East'|'ink'|200 / 'West'|'pens'|150 / 'West'|'ink'|250 // totals: area|k|n / 'East Total'||300 / 'West Total'||400 / 'Grand Total'||700", movedNote},
		{"on top, in a pivot table", "area,k,n\nEast,,310\n,pens,110\n,ink,200\nWest,,400\n,pens,150\n,ink,250\n",
			"area|k|n / 'East'|'pens'|110 / 'East'|'ink'|200 / 'West'|'pens'|150 / 'West'|'ink'|250 // totals: area|k|n / 'East'||310 / 'West'||400", movedNote},
		{"in levels", "k,n\nEurope,1368\nSpain,579\nMadrid,123\nVigo,456\nItaly,789\nRome,700\nBari,89\nAsia,55\nLaos,55\nPakse,31\nXay,24\n",
			"…'Xay'|24|'Asia > Laos' // totals: k|n|part_of / 'Europe'|1368| / 'Spain'|579|'Europe' / 'Italy'|789|'Europe' / 'Asia'|55| / 'Laos'|55|'Asia'", movedNote},
		{"a category", "sex,year,n\nTotal,2023,1230\nTotal,2024,1561\nMen,2023,600\nMen,2024,761\nWomen,2023,630\nWomen,2024,800\n",
			"…'Women'|2024|800 // totals: sex|year|n / 'Total'|2023|1230 / 'Total'|2024|1561", movedNote},
		{"two categories", "sex,age,n\nTotal,Total,47\nTotal,young,18\nTotal,old,29\nMen,Total,23\nMen,young,7\nMen,old,16\nWomen,Total,24\nWomen,young,11\nWomen,old,13\n",
			"sex|age|n / 'Men'|'young'|7 / 'Men'|'old'|16 / 'Women'|'young'|11 / 'Women'|'old'|13 // totals: sex|age|n / " +
				"'Total'|'Total'|47 / 'Total'|'young'|18 / 'Total'|'old'|29 / 'Men'|'Total'|23 / 'Women'|'Total'|24", movedNote},
		{"written like the rows", "k;n\na;600,5\nb;599,5\nSumme;1.200\nc;700,25\nd;799,75\nSumme;1.500\n", "…'d'|799.75 // totals: k|n / 'Summe'|1200 / 'Summe'|1500", movedNote},
	})
}

func TestRecordsThatResembleTotals(t *testing.T) {
	checkCSV(t, []example{
		{"a journal", "day,account,n\n2024-01-01,Bank,120.36\n2024-01-01,Rent,100.30\n2024-01-01,VAT,20.06\n2024-01-02,Bank,61.08\n2024-01-02,Fuel,50.90\n2024-01-02,VAT,10.18\n",
			"…2024-01-02|'Bank'|61.08 / 2024-01-02|'Fuel'|50.9 / 2024-01-02|'VAT'|10.18", "may be totals"},
		{"a loan and its repayments", "day,n\n2024-01-01,12345.67\n2024-02-01,6000\n2024-03-01,6000\n2024-04-01,345.67\n", "…2024-04-01|345.67", "may be totals"},
		{"a firm among others", "firm,n\nBP,5\nShell,7\nTotal,12\nEni,4\n", "…'Total'|12 / 'Eni'|4", "may be totals"},
		{"a product at the same price", "k,n\nBrite Max,2.99\nBrite Total,2.99\nSoap,1.25\nSubtotal,7.23\nTea,4.15\nJam,3.21\nSubtotal,7.36\n",
			"k|n / 'Brite Max'|2.99 / 'Brite Total'|2.99 / 'Soap'|1.25 / 'Tea'|4.15 / 'Jam'|3.21 // totals: k|n / 'Subtotal'|7.23 / 'Subtotal'|7.36", movedNote},
		{"a small sum", "k,n\na,2\nb,3\nc,4\nd,9\n", "…'d'|9", "may be totals"},
		{"round sums on top", "area,men,women\nPeru,300,320\nLima,100,120\nCusco,200,200\n", "…'Cusco'|200|200", `count twice in a sum: rows such as "Peru" in line 2`},
		{"the same amount again", "k,in,out\na,1234.56,\nb,,5\nc,1234.56,\n", "…'c'|1234.56|", ""},
	})
}

// report returns a table whose groups have subtotals in one of four styles, with its count and its sum in cents.
func report(r *rand.Rand, style, groups int) (file string, rows, cents int) {
	var text strings.Builder
	text.WriteString("item,amount\n")
	spell := func(label string, cents int) string { return fmt.Sprintf("%s,%d.%02d\n", label, cents/100, cents%100) }
	for g := range groups {
		parts, subtotal := "", 0
		for range max(1, 3-g) + r.IntN(6) {
			amount := 1 + r.IntN(90_000)
			parts, subtotal, rows = parts+spell(fmt.Sprint("item ", rows), amount), subtotal+amount, rows+1
		}
		name := fmt.Sprint("Region ", g)
		text.WriteString([]string{
			parts + spell(name+" Total", subtotal), parts + spell("", subtotal), spell(name, subtotal) + parts, spell("Total "+name, subtotal) + parts,
		}[style])
		cents += subtotal
	}
	if r.IntN(2) == 0 {
		text.WriteString(spell("Grand Total", cents))
	}
	return text.String(), rows, cents
}

// TestASumOverAReportIsRight has, in each style, one report that is longer than an outline.
func TestASumOverAReportIsRight(t *testing.T) {
	for seed := range 100 {
		r := rand.New(rand.NewPCG(uint64(seed), 3))
		groups := 2 + r.IntN(20)
		if seed < 4 {
			groups = 8000
		}
		file, rows, cents := report(r, seed%4, groups)
		f, err := CSV(t.Context(), save(t, "t.csv", file), options(t))
		if err != nil {
			t.Fatal(err)
		}
		got := f.Tables[0]
		if want := fmt.Sprint(rows, []int{cents}); summary(t, got) != want || got.Totals == nil || int(got.Totals.Rows) != strings.Count(file, "\n")-1-rows {
			t.Errorf("seed %d: got %s, want %s: %v\n%.600s", seed, summary(t, got), want, got.Notes, file)
		}
	}
}

// TestNoRowIsLeftOutByChance has small numbers, which often add up, and a firm called Total.
func TestNoRowIsLeftOutByChance(t *testing.T) {
	r, o := rand.New(rand.NewPCG(1, 2)), options(t)
	names := strings.Fields("Ash Birch Cedar Elm Fir Hazel Larch Maple Oak Pine Rowan Total")
	for range 500 {
		file, rows, most := "firm,n\n", 4+r.IntN(40), []int{3, 9, 99}[r.IntN(3)]
		for n := range rows {
			file += fmt.Sprintf("%s,%d\n", names[(n+9)%len(names)], 1+r.IntN(most))
		}
		f, err := CSV(t.Context(), save(t, "t.csv", file), o)
		if err != nil {
			t.Fatal(err)
		}
		if got := f.Tables[0]; int(got.Rows) != rows {
			t.Errorf("%d of %d rows: %v\n%s", got.Rows, rows, got.Notes, file)
		}
	}
}
