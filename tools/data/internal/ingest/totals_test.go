package ingest

import (
	"fmt"
	"math"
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
			"…'S3'|7|'Bay (1)' / 'S4'|900|'Deco (2)' / 'S5'|12|'Deco (2)' // totals: who|n|part_of / 'Azure (2)'|1530.5| / 'Bay (1)'|7| / 'Deco (2)'|912|", "part_of was added"},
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
		{"two categories, in per cent", "sex,age,n\nTotal,Total,100\nTotal,young,43\nTotal,old,57\nMen,Total,49\nMen,young,22\nMen,old,27\nWomen,Total,51\nWomen,young,21\nWomen,old,30\n",
			"…'Women'|'old'|30 // totals: sex|age|n / 'Total'|'Total'|100 / 'Total'|'young'|43 / 'Total'|'old'|57 / 'Men'|'Total'|49 / 'Women'|'Total'|51", movedNote},
		{"named by their own label", "land,sex,n\nPeru,Total,6123\nPeru,Men,3101\nPeru,Women,3022\nCuba,Total,4511\nCuba,Men,2290\nCuba,Women,2221\n",
			"…'Cuba'|'Women'|2221 // totals: land|sex|n / 'Peru'|'Total'|6123 / 'Cuba'|'Total'|4511", `first "Total" in line 2`},
		{"the world, year by year", "area,year,n\nEast,2023,137.2\nEast,2024,145.8\nWorld,2023,640.9\nWorld,2024,676.4\nWest,2023,503.7\nWest,2024,530.6\n",
			"…'West'|2024|530.6 // totals: area|year|n / 'World'|2023|640.9 / 'World'|2024|676.4", movedNote},
		{"both sexes", "sex,year,n\nBoth sexes,2023,1523\nBoth sexes,2024,1811\nMen,2023,412\nMen,2024,530\nWomen,2023,1111\nWomen,2024,1281\n",
			"…'Women'|2024|1281 // totals: sex|year|n / 'Both sexes'|2023|1523 / 'Both sexes'|2024|1811", movedNote},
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
		{"a payment of invoices", "what,n\nInvoice 1,1234.56\nInvoice 2,789.12\nPayment,2023.68\n", "…'Payment'|2023.68", "may be totals"},
		{"a dated cheque", "day,what,n\n2024-01-05,Desk,1234.56\n2024-01-12,Lamp,789.12\n2024-02-01,Cheque,2023.68\n", "…2024-02-01|'Cheque'|2023.68", "may be totals"},
		{"equity that balances the assets", "account,kind,n\nCash,Asset,12345.67\nStock,Asset,8123.45\nCapital,Equity,20469.12\n", "…'Capital'|'Equity'|20469.12", "may be totals"},
		{"a journal without dates", "account,side,n\nBank,Dr,120.36\nSales,Cr,100.30\nVAT,Cr,20.06\nBank,Dr,61.08\nSales,Cr,50.90\nVAT,Cr,10.18\n",
			"…'Bank'|'Dr'|61.08 / 'Sales'|'Cr'|50.9 / 'VAT'|'Cr'|10.18", "may be totals"},
		{"a card that is paid off", "what,n\nBooks,54.23\nFuel,40.12\nAUTOPAY,94.35\nFood,81.40\nFilms,12.99\nAUTOPAY,94.39\n", "…'AUTOPAY'|94.39", "may be totals"},
		{"sizes that double", "plan,mb,price\nNano,1024,4.99\nMicro,1024,4.99\nSmall,2048,9.98\nLarge,4096,19.96\n", "…'Large'|4096|19.96", "may be totals"},
		{"prizes that halve", "place,n\nGold,62500\nSilver,31250\nBronze,15625\nFourth,7812.5\nFifth,7812.5\n",
			"place|n / 'Gold'|62500 / 'Silver'|31250 / 'Bronze'|15625 / 'Fourth'|7812.5 / 'Fifth'|7812.5", "may be totals"},
		{"small sums in two columns", "team,won,lost\nAnts,3,2\nBees,4,1\nCats,2,4\nDogs,9,7\n", "…'Dogs'|9|7", "may be totals"},
		{"the same amount again", "k,in,out\na,1234.56,\nb,,5\nc,1234.56,\n", "…'c'|1234.56|", ""},
	})
}

func TestTotalsThatStayHaveANote(t *testing.T) {
	checkCSV(t, []example{
		{"the world among some countries", "area,n\nChina,114\nIndia,27\nWorld,371\nPeru,6\n", "…'World'|371 / 'Peru'|6", `the rows that say "World"`},
		{"one subtotal in a statement", "line,n\nOpening,1250\nReceived,3417\nAvailable,4667\nSold,2210\n", "…'Sold'|2210", `"Available" in line 4`},
		{"a profit", "line,n\nRevenue,1657\nCosts,701\nGross profit,956\nTax,182\nNet income,774\n", "…'Net income'|774", `"Gross profit" in line 4`},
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
		columns, most := 1+r.IntN(3), []int{3, 9, 99}[r.IntN(3)]
		file, rows := "firm"+",a,b,c"[:2*columns]+"\n", 4+r.IntN(1+r.IntN(40))
		for n := range rows {
			file += names[(n+9)%len(names)]
			for range columns {
				file += fmt.Sprint(",", 1+r.IntN(most))
			}
			file += "\n"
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

// TestARowThatOnlyAddsUp has last and first rows with ordinary names, which equal the sum of the others.
func TestARowThatOnlyAddsUp(t *testing.T) {
	const spending, week = "Rent,1200.50\nFood,310.25\nFuel,95.10\n", "Mon,112\nTue,340\nWed,275\nThu,198\nFri,421\nSat,87\n"
	const why = "It equals the sum of all the other rows, as a total does, but so may a payment"
	checkCSV(t, []example{
		{"last", "k,n\n" + spending + "Salary,1605.85\n", "…'Salary'|1605.85", why},
		{"first", "k,n\nSalary,1605.85\n" + spending, "k|n / 'Salary'|1605.85 / 'Rent'|1200.5 / 'Food'|310.25 / 'Fuel'|95.1", why},
		{"with its share", "k,n,share\nOak,1234,12.34\nElm,3769,37.69\nAsh,5003,50.03\n", "…'Ash'|5003|50.03", why},
		{"above a profit", "k,a,b\nRevenue,1657,1822\nCosts,701,745\nProfit,956,1077\n", "k|a|b / 'Revenue'|1657|1822 / 'Costs'|701|745 / 'Profit'|956|1077", why},
		{"that a total counts", "k,n\n" + week + "Wages,1433\nTotal,2866\n", "…'Sat'|87 / 'Wages'|1433", "row of totals"},
		{"set apart", "k,n\n" + spending + "\nMay,1605.85\n", "…'Fuel'|95.1", "row of totals"},
		{"with a colon", "k,n\n" + spending + "May:,1605.85\n", "…'Fuel'|95.1", "row of totals"},
		{"a compound word", "k,n\n" + spending + "Gesamtbetrag,1605.85\n", "…'Fuel'|95.1", "row of totals"},
		{"a salary for many things", "k,n\n" + week + "Salary,1433\n", "…'Salary'|1433", why},
		{"of a few rows", "k,n\n" + spending + "Kokku,1605.85\n", "…'Fuel'|95.1 // totals: k|n / 'Kokku'|1605.85", `Only its amounts show "Kokku"`},
		{"above a few rows", "k,n\nBritain,65121729\nEngland,56536419\nScotland,5479900\nWales,3105410\n", "…'Wales'|3105410 // totals: k|n / 'Britain'|65121729", movedNote},
		{"of two rows", "k,n\nHommes,12450\nFemmes,9873\nEnsemble,22323\n", "…'Femmes'|9873", "row of totals"},
		{"a financial year", "k,n\nH1,120450\nH2,98731\nFY2024,219181\n", "…'H2'|98731", "row of totals"},
		{"of many rows", "k,n\n" + week + "Week,1433\n", "…'Sat'|87 // totals: k|n / 'Week'|1433", `Only its amounts show "Week" in line 8 to be a total`},
		{"in two columns", "k,a,b\nLima,110,127\nCusco,205,200\nPeru,315,327\n", "…'Cusco'|205|200 // totals: k|a|b / 'Peru'|315|327", `Only its amounts show "Peru"`},
		{"below subtotals", "k,n\na,110\nb,205\nSubtotal,315\nc,721\nd,303\nSubtotal,1024\nFirm,1339\n", "…'d'|303 // totals: k|n / 'Subtotal'|315 / 'Subtotal'|1024 / 'Firm'|1339", movedNote},
	})
}

// A region has an amount for each year.
type region struct {
	name    string
	amounts []float64
}

// regions returns some of very different sizes, which grow at their own rates.
func regions(r *rand.Rand, n, years int) (all []region) {
	for i := range n {
		next, size := region{name: string([]rune{'A' + rune(i/26), 'a' + rune(i%26)})}, 1e5*math.Exp(r.NormFloat64())
		for range years {
			size *= 1 + r.Float64()/10
			next.amounts = append(next.amounts, size)
		}
		all = append(all, next)
	}
	return all
}

func union(name string, members []region) region {
	u := region{name, make([]float64, len(members[0].amounts))}
	for _, m := range members {
		for i, x := range m.amounts {
			u.amounts[i] += x
		}
	}
	return u
}

// readRegions reads a file with a column or a row for each year. Its amounts are rounded one by one.
func readRegions(t *testing.T, all []region, long bool) *Table {
	file := "unit,area,year,n\n"
	if !long {
		file = "area" + ",a,b,c,d,e"[:2*len(all[0].amounts)] + "\n"
	}
	for _, r := range all {
		row := r.name
		for i, x := range r.amounts {
			if row += fmt.Sprintf(",%.1f", x); long {
				file += fmt.Sprintf("tonnes,%s,%d,%.1f\n", r.name, 2020+i, x)
			}
		}
		if !long {
			file += row + "\n"
		}
	}
	f, err := CSV(t.Context(), save(t, "t.csv", file), options(t))
	if err != nil {
		t.Fatal(err)
	}
	return f.Tables[0]
}

func TestAnAggregateAmongItsPartsAndOthers(t *testing.T) {
	for _, c := range []struct {
		name                 string
		years                int
		long, mixed, twofold bool
	}{
		{name: "above its parts", years: 1},
		{name: "above a smaller one", years: 2, twofold: true},
		{name: "in any order", years: 5, mixed: true},
		{name: "year by year", years: 5, long: true, mixed: true, twofold: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			parts := regions(r, 35, c.years)
			all := []region{union("Union", parts[:27])}
			if c.twofold {
				all = append(all, union("Core", parts[:20]))
			}
			if all = append(all, parts...); c.mixed {
				r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
			}
			got, each := readRegions(t, all, c.long), 1
			if c.long {
				each = c.years
			}
			if int(got.Rows) != len(parts)*each || got.Totals == nil || strings.Count(draw(t, got.Totals).String(), "'Union'") != each {
				t.Errorf("%d rows: %v", got.Rows, got.Notes)
			}
		})
	}
}

func TestAnAggregateInDoubtHasANote(t *testing.T) {
	checkCSV(t, []example{
		{"of a few rows", "area,n\nFrance,28034\nGermany,41212\nIceland,293\nItaly,20856\nNorway,4487\nUnion,90102\nWales,951\n", "…'Union'|90102 / 'Wales'|951",
			`"Union" in line 7. It equals the sum of 3 other rows, such as "France"`},
		{"whose parts are not all there", "area,n\nEU27,17100\nFrance,2800\nGermany,4100\nNorway,450\n", "…'Norway'|450", `"EU27" in line 2. It is named like a group of countries`},
		{"a cheque for some invoices", "id,what,n\n1,Desk,1234.56\n2,Lamp,789.12\n3,Sofa,911.07\n4,Rug,310.99\n5,Bed,1422.31\n6,Fan,640.18\n7,Cheque,5308.23\n8,Mat,77.41\n",
			"…7|'Cheque'|5308.23 / 8|'Mat'|77.41", "It equals the sum of 6 other rows"},
	})
}

func TestARecordThatEqualsSomeOthersStays(t *testing.T) {
	const goods = "Desk,1234.56,701.11\nLamp,789.12,320.50\nSofa,911.07,611.90\nRug,310.99,99.45\nBed,1422.31,1003.20\nFan,640.18,280.75\n"
	invoices, cents := "", 0
	for n := range 12 {
		amount := 10_007 * (n + 3) * (n + 5) % 99_991
		invoices, cents = invoices+fmt.Sprintf("Invoice %d,%.2f\n", 100+n, float64(amount)/100), cents+amount
	}
	checkCSV(t, []example{
		{"a set of goods", "k,price,cost\nMat,77.41,31.20\n" + goods + "Home set,5308.23,3016.91\nVase,45.10,12\n", "…'Home set'|5308.23|3016.91 / 'Vase'|45.1|12", "may be totals"},
		{"a payer of many invoices", fmt.Sprintf("k,n\n%sAcme,%.2f\nInvoice 112,77.41\n", invoices, float64(cents)/100), fmt.Sprintf("…'Acme'|%v / 'Invoice 112'|77.41", float64(cents)/100), "may be totals"},
	})
}

func TestAKnownGroupNeedsFewParts(t *testing.T) {
	checkCSV(t, []example{
		{"below them", "area,n\nIceland,2931\nFrance,280341\nGermany,412127\nItaly,208563\nEuro area,901031\nNorway,44871\nWales,9517\n", "…'Wales'|9517 // totals: area|n / 'Euro area'|901031", movedNote},
	})
}

func TestALargeRowIsNoCauseForANote(t *testing.T) {
	checkCSV(t, []example{
		{"with a number in its name", "k,n\nSlack,4200\nMicrosoft 365,18100\nZoom,2100\nFigma,3300\nNotion,900\n", "…'Notion'|900", ""},
		{"far above the rest", "k,n\nAa,410\nAb,280\nAc,210\nRent,1710\nAd,150\nAe,100\nAf,310\nAg,80\nAh,75\nAi,58\nAj,54\nAk,47\nAl,45\n", "…'Al'|45", ""},
	})
}

// TestNoLargeRowIsTakenForAnAggregate has a row that many sets of the others come
// close to, and columns that follow from each other and so prove nothing.
func TestNoLargeRowIsTakenForAnAggregate(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for n := range 120 {
		all := regions(r, 8+n%28, 2)
		for i := range all[0].amounts {
			all[0].amounts[i] = union("", all[1:]).amounts[i] * (0.6 + r.Float64()/100)
		}
		for i, region := range all {
			a, b := region.amounts[0], region.amounts[1]
			all[i].amounts = [][]float64{{a}, {a, b, a + b}, {a, a * 1.02, a * 1.05, a / 3, a * 7}}[n%3]
		}
		if got := readRegions(t, all, n%2 == 0); got.Totals != nil {
			t.Errorf("table %d: %v", n, got.Notes)
		}
	}
}
