package ingest

import (
	"fmt"
	"strings"
	"testing"
)

const (
	shop, wantShop   = "item,qty,price\npen,2,1.5\nink,3,4.25\npad,5,2\n", "item|qty|price / 'pen'|2|1.5 / 'ink'|3|4.25 / 'pad'|5|2"
	staff, wantStaff = "region,staff\nNorth,7\nSouth,8\n", "region|staff / 'North'|7 / 'South'|8"
	days, wantDays   = "2024-01-01,5\n2024-01-02,6\n2024-01-03,8\n", " / 2024-01-01|5 / 2024-01-02|6 / 2024-01-03|8"
)

func TestSeveralTables(t *testing.T) {
	checkCSV(t, []example{
		{"titled", shop + "\nPeople\n" + staff, wantShop + " // People: " + wantStaff, `"People"`},
		{"without a gap", shop + "People\n" + staff, wantShop + " // People: " + wantStaff, `"People"`},
		{"without a gap or a title", shop + staff, wantShop + " // 2: " + wantStaff, ""},
		{"the smaller first", "k,n\na,1\n\n" + shop, "1: k|n / 'a'|1 // " + wantShop, ""},
		{"one header, two titles", "Shop A\n" + shop + "\nShop B\n" + shop, wantShop + " // Shop B: " + wantShop, "Shop A"},
		{"pages of a report", "Stock\n" + shop + "Page 1 of 2\n\nStock\n" + shop, wantShop + strings.TrimPrefix(wantShop, "item|qty|price"), "repeating the header"},
		{"each with a total", shop + "Total,10,7.75\n\n" + staff + "Total,15\n", wantShop + " // 2: " + wantStaff, `line 10 "Total | 15"`},
		{"text below numbers", shop + "\ncode,meaning,by\nA,active,Al\nB,blocked,Bo\n", wantShop + " // 2: code|meaning|by / 'A'|'active'|'Al' / 'B'|'blocked'|'Bo'", ""},
		{"numbers below text", "who,team,city\nAl,red,Rome\nBo,blue,Oslo\n\n" + staff, "who|team|city / 'Al'|'red'|'Rome' / 'Bo'|'blue'|'Oslo' // 2: " + wantStaff, ""},
		{"text below text", "who,team\nAl,red\nBo,blue\n\nTeams\nteam,home\nred,Rome\nblue,Oslo\n",
			"who|team / 'Al'|'red' / 'Bo'|'blue' // Teams: team|home / 'red'|'Rome' / 'blue'|'Oslo'", "Teams"},
		{"years as the second header", shop + "\nline,2023,2024\nsales,5,6\ncosts,1,2\n", wantShop + " // 2: line|2023|2024 / 'sales'|5|6 / 'costs'|1|2", ""},
		{"a bare total between", "k,n\na,120\nb,345\n\n,465\n\nStaff,\n" + staff, "k|n / 'a'|120 / 'b'|345 // Staff: " + wantStaff, `row of totals: line 5 "465"`},
		{"beside", "item,qty,price,,region,staff\npen,2,1.5,,North,7\nink,3,4.25,,South,8\npad,5,2,,,\n", wantShop + " // 2: " + wantStaff, ""},
		{"beside, and longer", "region,staff,,item,qty,price\nNorth,7,,pen,2,1.5\nSouth,8,,ink,3,4.25\n,,,pad,5,2\n", "1: " + wantStaff + " // " + wantShop, ""},
		{"beside, and lower", "item,qty,price,,,\npen,2,1.5,,region,staff\nink,3,4.25,,North,7\npad,5,2,,South,8\n", wantShop + " // 2: " + wantStaff, ""},
		{"a remark beside", "item,qty,price,,\npen,2,1.5,,\nink,3,4.25,,check this\npad,5,2,,\n", wantShop, `beside the table: line 3 "check this"`},
		{"an empty column within", "item,,qty,price\npen,,2,1.5\nink,,3,4.25\npad,,5,2\n", wantShop, ""},
		{"empty columns between groups", "k,a,b,,c,d\nx,1,2,,3,4\ny,5,6,,7,8\n", "k|a|b|c|d / 'x'|1|2|3|4 / 'y'|5|6|7|8", ""},
		{"groups of rows", "item,qty\nPens\nred,2\nblue,3\n\nInks\nblack,7\ngreen,9\n", "item|qty / 'Pens'| / 'red'|2 / 'blue'|3 / 'Inks'| / 'black'|7 / 'green'|9", "being empty"},
		{"a last group of one row", "item,n\nSales,50\nFees,12\nCosts,\nRent,20\n\nid,what\n4,tea\n7,jam\n",
			"item|n / 'Sales'|50 / 'Fees'|12 / 'Costs'| / 'Rent'|20 // 2: id|what / 4|'tea' / 7|'jam'", ""},
		{"a rent like a year", "item,jan,feb\nfood,300,320\nfuel,80,95\n\nrent,2000,2000\ntax,40,41\n", "…'rent'|2000|2000 / 'tax'|40|41", "being empty"},
		{"an amount like the year beside it", "land,year,n\n" + strings.Repeat("Peru,2019,7\nPeru,2020,30\n", 30) + "Peru,2021,2024\nPeru,2022,85\nPeru,2023,6\nPeru,2023,2031\nPeru,2024,6\n", "…'Peru'|2024|6", ""},
		{"the same, after a gap", "land,year,n\nCuba,2020,5\nCuba,2021,9\n\nPeru,2020,2024\nPeru,2021,90\n", "…'Peru'|2020|2024 / 'Peru'|2021|90", "being empty"},
		{"a gap after every row", strings.ReplaceAll(shop+"cap,some,1\nbox,6,2\nmug,7,3\ntin,9,4\n", "\n", "\r\r\n"), "…'tin'|9||4", "does not fit"},
		{"names and values above", "Inputs\nGrowth,0.05\nTax,0.21\n\n" + shop, "Inputs: name|value / 'Growth'|0.05 / 'Tax'|0.21 // " + wantShop, "Inputs"},
		{"names and values below", "day,what,amount\n2024-01-01,tea,4\n2024-01-02,jam,7\n\nOpening,,100\nClosing,,111\n",
			"day|what|amount / 2024-01-01|'tea'|4 / 2024-01-02|'jam'|7 // details: name|value / 'Opening'|100 / 'Closing'|111", ""},
		{"a summary between rows", "day,what,amount\n2024-01-01,tea,4\n2024-01-02,jam,7\n\nNet,,11\nTax,,2\n\n2024-02-01,tea,5\n2024-02-02,jam,9\n",
			"day|what|amount / 2024-01-01|'tea'|4 / 2024-01-02|'jam'|7 / 2024-02-01|'tea'|5 / 2024-02-02|'jam'|9", `"Net | 11"`},
		{"semicolons in both", "a;b;c\nx;1,5;2,5\ny;2,5;3,5\n\nk;n\nz;1,5\nw;4,5\n", "a|b|c / 'x'|1.5|2.5 / 'y'|2.5|3.5 // 2: k|n / 'z'|1.5 / 'w'|4.5", "decimal comma"},
	})
}

func TestHeaders(t *testing.T) {
	const rows, want = "Quay,1,2,10,20\nMill,3,4,30,40\n", " / 'Quay'|1|2|10|20 / 'Mill'|3|4|30|40"
	checkCSV(t, []example{
		{"years below", "Shop,Units,,Sales,\n,2023,2024,2023,2024\n" + rows, "Shop|Units 2023|Units 2024|Sales 2023|Sales 2024" + want, ""},
		{"years above", ",2023,,2024,\nShop,Units,Sales,Units,Sales\n" + rows, "Shop|2023 Units|2023 Sales|2024 Units|2024 Sales" + want, ""},
		{"years above quarters", "Shop,2023,2023,2024,2024\n,Q3,Q4,Q1,Q2\n" + rows, "Shop|2023 Q3|2023 Q4|2024 Q1|2024 Q2" + want, ""},
		{"one year below each", "Shop,A,B,C,D\n,2023,2023,2024,2024\n" + rows, "Shop|A 2023|B 2023|C 2024|D 2024" + want, ""},
		{"groups on the right", ",,Units,,Sales\nShop,a,b,a,b\n" + rows, "Shop|Units a|Units b|Sales a|Sales b" + want, ""},
		{"three rows", ",EU,,,,US,,,\n,A,,B,,A,,B,\nk,p,q,p,q,p,q,p,q\nz,1,2,3,4,5,6,7,8\ny,1,2,3,4,5,6,7,8\n",
			"k|EU A p|EU A q|EU B p|EU B q|US A p|US A q|US B p|US B q / 'z'|1|2|3|4|5|6|7|8 / 'y'|1|2|3|4|5|6|7|8", ""},
		{"a pivot of pandas", ",units,units,sales,sales\nyear,2023,2024,2023,2024\nshop,,,,\n" + rows, "shop|units 2023|units 2024|sales 2023|sales 2024" + want, "Taken for names"},
		{"a pivot of Excel", "Sum of n,Column Labels,,\nRow Labels,2023,2024,Grand Total\nQuay,1,2,3\nMill,3,4,7\nGrand Total,4,6,10\n",
			"Row Labels|2023|2024|Grand Total / 'Quay'|1|2|3 / 'Mill'|3|4|7", "row of totals"},
		{"labels given once", "sex,age,n\nmen,young,1\n,old,2\nwomen,young,4\n,old,8\n",
			"sex|age|n / 'men'|'young'|1 / 'men'|'old'|2 / 'women'|'young'|4 / 'women'|'old'|8", "repeat the one above"},
		{"labels that are missing", "city,who,n\nRome,Al,1\n,Bo,2\nOslo,Cy,4\n,Di,8\n", "…'Oslo'|'Cy'|4 / |'Di'|8", ""},
		{"codes above names", "ID,B1,B2\nArea,Men,Women\nNorth,1,2\nSouth,3,4\n", "ID|B1|B2 / 'North'|1|2 / 'South'|3|4", `"Area | Men | Women"`},
		{"details of a series", ",RATE\nunit,per cent\ndecimals,2\nlast update,2024-02-01\n" + days, "column_1|RATE" + wantDays, `"decimals | 2"`},
		{"details, then the header", "Title,Prices\nUnit,Index\nBase,100\nDate,CPI\n" + days, "details: name|value / 'Title'|'Prices' / 'Unit'|'Index' / 'Base'|'100' // Date|CPI" + wantDays, ""},
		{"details of periods", "Title,GDP\nCDID,ABMI\nNotes,7\nUnit,m\n2023 Q1,5\n2023 Q2,6\n2023 Q3,8\n", "Title|GDP / '2023 Q1'|5 / '2023 Q2'|6 / '2023 Q3'|8", "ABMI"},
		{"details of two series", ",Rome,Oslo\nUnit,Index,Index\nType,Raw,Raw\nCount,2,2\nSep-2023,5,6\nDec-2023,7,9\n", "column_1|Rome|Oslo / 2023-09-01|5|6 / 2023-12-01|7|9", `"Count | 2 | 2"`},
		{"a sentence with a comma above", "Rates are from Bank, Inc.\n\n,A,B\n202301,1.5,2\n202302,2.5,4\n", "column_1|A|B / 202301|1.5|2 / 202302|2.5|4", "line 1"},
		{"a statement", ",Amount\nIncome,\nSales,50\nFees,12\nCosts,\nRent,20\n", "column_1|Amount / 'Income'| / 'Sales'|50 / 'Fees'|12 / 'Costs'| / 'Rent'|20", ""},
		{"tickers", "Price,Close\nTicker,ACME\nDate,\n" + days, "Date|Close" + wantDays, "ACME"},
		{"pending payments", "day,shop,n\nPending,Cafe,1\nPending,Bar,2\n2024-01-01,Inn,4\n2024-01-02,Spa,9\n", "day|shop|n / 'Pending'|'Cafe'|1 / 'Pending'|'Bar'|2 / '2024-01-01'|'Inn'|4 / '2024-01-02'|'Spa'|9", "kept as text"},
		{"one row of data", "5 Mar 2024,POS,7.80\n", "column_1|column_2|column_3 / 2024-03-05|'POS'|7.8", "holds data"},
		{"only years", "country,2023,2024\n", "country|2023|2024", ""},
		{"codes", "AB-1001,red\nAB-1002,blue\n", "column_1|column_2 / 'AB-1001'|'red' / 'AB-1002'|'blue'", "holds data"},
		{"addresses", "al@example.com\nbo@example.org\n", "column_1 / 'al@example.com' / 'bo@example.org'", "holds data"},
		{"a log", "2024-01-01 10:00:00,123 INFO up, at last\n\"x\n2024-01-01 10:00:01,456 WARN slow disk\n",
			`line / '2024-01-01 10:00:00,123 INFO up, at last' / '"x' / '2024-01-01 10:00:01,456 WARN slow disk'`, "as a log"},
		{"a log without times", "INFO starting\nWARN disk low\nERROR failed, again\n", "line / 'INFO starting' / 'WARN disk low' / 'ERROR failed, again'", "as a log"},
		{"a level is no log", "ERROR CODE,n\n404,5\n", "ERROR CODE|n / 404|5", ""},
		{"numbered columns", "k,a,b\n1,2,3\nx,10,20\ny,50,65\n", "k|a|b / 'x'|10|20 / 'y'|50|65", "below the header"},
		{"columns numbered in brackets", "k,a,b\n,(1),(2)\nx,10,20\ny,50,65\n", "k|a|b / 'x'|10|20 / 'y'|50|65", "below the header"},
		{"1, 2, 3 as data", "k,a,b\n1,2,3\n2,10,20\n", "k|a|b / 1|2|3 / 2|10|20", ""},
		{"a year or an amount", "Rent,2000\nFood,350\nGas,85\n", "Rent|2000 / 'Food'|350 / 'Gas'|85", "not for data: line 1"},
		{"one year above each table", "Assets,2024\nCash,10\nStock,31\n\nDebts,2024\nLoans,7\nBonds,13\n", "Assets|2024 / 'Cash'|10 / 'Stock'|31 // 2: Debts|2024 / 'Loans'|7 / 'Bonds'|13", "not for data"},
		{"a year below many titles", strings.Repeat("Title,\n", 45) + "k,n\na,5\n\nb,2024\nc,7\nd,9\n", "…'b'|2024 / 'c'|7 / 'd'|9", "above the header"},
		{"months by name", "m,n\njanv. 2024,5\nenero de 2023,6\n2024 DEC,8\n", "m|n / 2024-01-01|5 / 2023-01-01|6 / 2024-12-01|8", "its first day"},
		{"years, quarters and months", "Title,CPI\nCDID,D7\nUnit,x\n2023,5\n2023 Q1,6\n2023 JAN,7\n2023 FEB,9\n2023 MAR,4\n", "Title|CPI / '2023'|5 / '2023 Q1'|6 / '2023 JAN'|7 / '2023 FEB'|9 / '2023 MAR'|4", "kept as text"},
		{"times are no log", "2024-01-01 10:00:00 UTC,5\n2024-01-01 11:00:00 UTC,6\n", "…2024-01-01 11:00:00Z|6", "holds data"},
	})
}

func TestTotalsAndFooters(t *testing.T) {
	checkCSV(t, []example{
		{"any language", shop + "Yhteissumma,10,7.75\n", wantShop, "row of totals"},
		{"with an average", "k,n,rate\na,120,2\nb,345,4\nAll,465,3\n", "k|n|rate / 'a'|120|2 / 'b'|345|4", "row of totals"},
		{"rounded", "k,share\na,33.3\nb,33.3\nc,33.3\nTotal,100.0\n", "…'c'|33.3", "row of totals"},
		{"of one row", "k,n\na,5\nTotal,5\n", "k|n / 'a'|5", "row of totals"},
		{"by chance", "k,n\na,1\nb,2\nc,3\n", "…'c'|3", ""},
		{"ids by chance", "id,kind,price\n1,1,1.25\n2,1,2.25\n3,2,\n", "…3|2|", ""},
		{"steps by chance", "k,a,b\nx,12,120\ny,24,240\nz,36,360\n", "…'z'|36|360", ""},
		{"the next day", "day,n\n2024-01-01,12\n2024-01-02,23\n2024-01-03,34\n2024-01-04,69\n", "…2024-01-04|69", "may be totals"},
		{"a label seen before", "k,n\nNorth,12\nSouth,23\nEast,34\nNorth,69\n", "…'North'|69", "may be totals"},
		{"that does not add up", "k,n\na,120\nb,345\n合计,500\n", "…'合计'|500", "labelled as a total, but the rows above do not add up"},
		{"out of shape, and not adding up", "day,n\n" + days + "Total,50\n", "day|n" + wantDays, "do not add up"},
		{"an invoice", shop + "Subtotal,,7.75\nVAT,,1.55\nTotal,,9.30\n", wantShop, `line 6 "VAT | 1.55"`},
		{"a count of records", "day,what,n\n2024-01-01,tea,4\n2024-01-02,jam,7\nRecords,,2\n", "…2024-01-02|'jam'|7", "below the table"},
		{"a count, in a column without a name", "day,what,\n2024-01-01,tea,4\n2024-01-02,jam,7\nRecords,,2\n", "…2024-01-02|'jam'|7", "below the table"},
		{"a closing balance", "day,what,n\n2024-01-01,tea,4\n2024-01-02,jam,7\n\nBalance,,250\n", "…2024-01-02|'jam'|7", "below the table"},
		{"footnotes", shop + "1) Estimated.,,\n注：不含税,,\n", wantShop, "below the table"},
		{"a sentence", shop + "All prices are without tax,,\n", wantShop, "below the table"},
		{"as psql prints it", " id | n \n----+---\n 1 | 4\n 2 | 9\n(2 rows)\n", "id|n / 1|4 / 2|9", "(2 rows)"},
		{"a label after the date", "day,what,n\n2024-01-01,tea,4\n2024-01-02,jam,7\n2024-01-31,Total,11\n", "…2024-01-02|'jam'|7", "row of totals"},
		{"a label after the amount, not adding up", "n,what\n4,tea\n7,jam\n99,Total\n", "…99|'Total'", "labelled as a total"},
		{"a shop called Total", "day,shop,ref,n\n2024-01-01,Inn,a,4\n2024-01-02,Spa,b,7\n2024-01-03,Total,,60\n", "…2024-01-03|'Total'||60", "labelled as a total"},
		{"dated, and past chance", "day,what,n\n2024-01-01,a,800.10\n2024-01-02,b,391.25\n2024-01-03,c,4.22\n2024-01-31,Saldo,1195.57\n", "…2024-01-03|'c'|4.22", "row of totals"},
		{"dated, and set apart", "day,what,n\n2024-01-01,a,800\n2024-01-02,b,391\n2024-01-03,c,4\n\n2024-01-31,Saldo,1195\n", "…2024-01-03|'c'|4", "row of totals"},
		{"spaced out", "k,n\na,120\nb,345\n合　计,500\n", "…'合　计'|500", "labelled as a total"},
		{"above a count", "k,n\na,12\nb,20\nc,5\nTotal general,37\nRegistros,3\n", "…'c'|5", "row of totals"},
		{"among categories", "area,sex,n\nN,Total,23\nN,Men,10\nN,Women,12\nS,Total,16\nS,Men,7\nS,Women,8\n", "…'S'|'Women'|8", `the rows that say "Total"`},
		{"on top by chance", "k,n\na,3\nb,1\nc,2\nd,5\ne,4\nf,1\n", "…'f'|1", ""},
		{"a rating", "k,rating,n\na,Good,4\nb,Poor,7\nc,Average,11\n", "…'c'|'Average'|11", ""},
		{"subtotals by chance", "k,n\na,1\nb,2\nc,3\nd,1\ne,1\nf,2\ng,5\n", "…'g'|5", ""},
		{"a rule", shop + "----,----,----\n", wantShop, "below the table"},
	})
}

func TestWhatACellSays(t *testing.T) {
	checkCSV(t, []example{
		{"footnote marks", columnOf(",", "42³", "7*", "1,200 [1]", "5 2)", "9"), "k|v|v_text / 'x'|42|'42³' / 'x'|7|'7*' / 'x'|1200|'1,200 [1]' / 'x'|5|'5 2)' / 'x'|9|", "taken off 4 numbers"},
		{"flags", columnOf(",", "9.5 p", "21.4 be", "3.5E", "12", ": c"), "k|v|v_text / 'x'|9.5|'9.5 p' / 'x'|21.4|'21.4 be' / 'x'|3.5|'3.5E' / 'x'|12| / 'x'||", "taken off 3 numbers"},
		{"all with flags", columnOf(",", "9.5 p", "21.4 e"), "k|v|v_text / 'x'|9.5|'9.5 p' / 'x'|21.4|'21.4 e'", "taken off 2 numbers"},
		{"suppressed", columnOf(",", "x", "F", "1", "2"), "k|v|v_text / 'x'||'x' / 'x'||'F' / 'x'|1| / 'x'|2|", "are NULL"},
		{"a tab after a quoted amount", "k,n,unit\na,\"1,200.50\"\t,HKD\nb,\t\"3\",HKD\n", "k|n|unit / 'a'|1200.5|'HKD' / 'b'|3|'HKD'", "thousands"},
		{"a tab after every value", "k\t,n\t,m\na\t,1\t,2\nb\t,3\t,4\n", "k|n|m / 'a'|1|2 / 'b'|3|4", ""},
	})
	checkColumns(t, ",", []example{
		{"missing", ":|…|[x]|(D)|7", "||||7", "are NULL"},
		{"seconds", "5 s|7 s", "5|7", "in s"},
		{"seconds and days", "5 s|7 d", "text", "units differ"},
		{"square metres", "5 m²|7 m²", "5|7", "in m²"},
		{"sizes", "S|S|M|38", "text", ""},
		{"Chinese", "2024年2月5日|２０２４年１０月１５日|2024年9月1日 星期日", "2024-02-05|2024-10-15|2024-09-01", ""},
		{"Japanese", "令和6年2月5日|平成元年1月8日|2024/02/05(月)", "2024-02-05|1989-01-08|2024-02-05", ""},
		{"Korean", "2024년 2월 5일|2024. 10. 15.", "2024-02-05|2024-10-15", ""},
		{"with times", "2024年2月5日 10時30分|2024. 2. 5. 오후 3:20:05|2024/2/5 下午 12:01|2024年2月5日 08:00:00", "2024-02-05 10:30:00|2024-02-05 15:20:05|2024-02-05 12:01:00|2024-02-05 08:00:00", ""},
		{"months", "2024年9月|2024年10月", "2024-09-01|2024-10-01", "its first day"},
		{"European", "5. März 2024|1er févr. 2024|7 de enero de 2024|3 giugno 2024|9 mrt 2024|2 października 2024|4 мая 2024 г.|12-dic-2024",
			"2024-03-05|2024-02-01|2024-01-07|2024-06-03|2024-03-09|2024-10-02|2024-05-04|2024-12-12", ""},
		{"weekdays", "Mo., 4. März 2024|mar. 5 mars 2024|Mar 6 2024|sexta-feira, 8 de março de 2024", "2024-03-04|2024-03-05|2024-03-06|2024-03-08", ""},
	})
}

// TestLongFiles has more rows than an outline keeps.
func TestLongFiles(t *testing.T) {
	const n = 40_000
	var rows strings.Builder
	for i := range n {
		fmt.Fprintf(&rows, "a,%d,\n", i%10)
	}
	long := "k,n,\n" + rows.String()
	for _, c := range []struct {
		name, file, want string
		passes           int
	}{
		{"plain", long, "40000", 1},
		{"titles and totals", "Report\n\n" + long + "Total,180000,\n\nSource: us\n", "40000", 1},
		{"joined", long + long, "80000", 1},
		{"a gap", long + "\n" + rows.String(), "80000", 1},
		{"a short table below", long + "\nPeople\n" + staff, "40000 2", 1},
		{"a value far down a column without a name", long + "b,1,7\n" + rows.String(), "80001", 2},
		{"two long tables", long + "\nMore\n" + long, "40000 40000", 3},
	} {
		o, passes := options(t), 0
		o.Progress = func(rows, _ int) {
			if rows == batchCells/3 { // the first batch
				passes++
			}
		}
		f, err := CSV(t.Context(), save(t, "t.csv", c.file), o)
		if err != nil {
			t.Fatal(c.name, err)
		}
		var counts []string
		for _, tab := range f.Tables {
			counts = append(counts, fmt.Sprint(tab.Rows))
		}
		if got := strings.Join(counts, " "); got != c.want || passes != c.passes {
			t.Errorf("%s: %s rows in %d passes, want %s in %d: %v", c.name, got, passes, c.want, c.passes, f.Tables[0].Notes)
		}
	}
}

func TestAFileNamedLogIsLines(t *testing.T) {
	f, err := CSV(t.Context(), save(t, "app.log", "starting\ndisk low\n"), options(t))
	example{want: "line / 'starting' / 'disk low'", note: "as a log"}.check(t, f, err)
}

func TestAHiddenRowOfNumbersIsNoHeader(t *testing.T) {
	f, err := Workbook(t.Context(), save(t, "t.xls", `<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet><Row Hidden="1">`+
		strings.NewReplacer("[", "<Cell><Data>", "]", "</Data></Cell>", "/", "</Row><Row>").Replace("[7][8]/[k][n]/[a][4]/[b][9]")+"</Row></Worksheet></Workbook>"), options(t))
	example{want: "k|n / 'a'|4 / 'b'|9", note: `above the header: row 1 "7 | 8"`}.check(t, f, err)
}
